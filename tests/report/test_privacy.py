import copy
import json
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fairspark.report.finding import finding
from fairspark.report.page import render, summary_html
from fairspark.report.privacy import suppressed
from tests.report.summaries import audit_of, graph, summary_of, with_every_section


def hidden(summary, attribute="group"):
    rows = suppressed(summary)["groups"]
    return {row["group"] for row in rows if row["suppressed"] and row["attribute"] == attribute}


def numbers_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return {number for item in value for number in numbers_in(item)}
    return {value} if isinstance(value, float) else set()


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"f": 40, "m": 50, "x": 10}, set()),
        ({"f": 40, "m": 50, "x": 3}, {"m", "x"}),  # the protected group is spared
        ({"f": 40, "m": 50, "n": 20, "x": 3}, {"n", "x"}),
        ({"f": 40, "m": 50, "x": 3, "y": 4}, {"m", "x", "y"}),  # together still too few
        ({"f": 40, "m": 50, "x": 6, "y": 7}, {"x", "y"}),
        ({"f": 40, "x": 3}, {"f", "x"}),
    ],
)
def test_small_groups_go_with_what_would_give_them_away(sizes, expected):
    assert hidden(audit_of(sizes, top_k=0)) == expected


def test_the_limit_is_a_setting():
    sizes = {"f": 40, "m": 50, "x": 3}
    assert hidden(audit_of(sizes, top_k=0, min_group_size=1)) == set()
    assert hidden(audit_of(sizes, top_k=0, min_group_size=41)) == {"f", "x"}


def test_no_figure_or_name_of_a_suppressed_group_is_left():
    summary = audit_of({"f": 40, "m": 50, "other": 20, "rare": 3}, targets=["rare=0.1"])
    before, safe = copy.deepcopy(summary), suppressed(summary)
    for row in summary["groups"][2:]:
        secrets = {row["pagerank_share"], row["population_share"], *row["mass_to"].values()}
        secrets |= {other["rank_from"][row["group"]] for other in summary["groups"]}
        assert not secrets & numbers_in(safe)
    assert set(safe["groups"][0]["mass_to"]) == {"f", "m"}
    assert safe["pagerank_share"] == summary["pagerank_share"]
    assert "rare" not in render(summary) + summary_html(summary) + finding(summary)
    assert repr(summary) == repr(before)
    assert suppressed(safe) == safe


def test_a_suppressed_protected_group_takes_every_figure_of_it_along():
    summary = with_every_section(audit_of({"x": 4, "f": 40, "m": 50}))
    safe = suppressed(summary)
    assert safe["suppression"] == {"min_group_size": 10, "groups": 2, "protected": True}
    assert safe["pagerank_share"] is safe["phi"] is safe["ratio"] is None
    assert not {"recommendations", "history", "comparison", "personalized"} & set(safe)
    (shown,) = (row for row in safe["groups"] if not row["suppressed"])
    assert shown["mean_protected_share"] is shown["protected_share_histogram"] is None
    assert (safe["verdict"], safe["gate"]["fail_below"]) == ("fail", 0.8)
    assert f"{summary['pagerank_share']:.1%}" not in render(summary)


@pytest.mark.parametrize(("label", "typed"), [("f", "F"), ("\u00e9", "e\u0301")])
def test_a_validation_hides_the_same_groups(label, typed):
    tables = graph({label: 40, "m": 50, "x": 3})
    summary = summary_of("audit", *tables, protected=typed, validate_only=True)
    assert suppressed(summary)["group_sizes"] == {"group": {label: 40, "m": None, "x": None}}


def test_filters_paths_and_tiny_targeted_sets_stay_out():
    options = {"protected": "f", "method": "lfpr-n", "targeted_top": 29, "min_group_size": 30}
    summary = summary_of("rank", *graph({"f": 40, "m": 50}), **options)
    summary["settings"] |= {"node_filter": "id != 31337", "edges": "egos/271828.csv"}
    safe = suppressed(summary)
    assert "31337" not in json.dumps(safe)
    assert "targeted" in summary and "targeted" not in safe
    assert "271828" not in render(summary)


def test_one_small_cell_costs_a_rectangle_and_not_the_table():
    sizes = dict.fromkeys(product("fm", ("old", "mid", "young")), 30) | {("m", "old"): 2}
    summary = audit_of(sizes, columns=("sex", "age"), top_k=0)
    assert hidden(summary, "sex") == hidden(summary, "age") == set()
    assert hidden(summary, "sex & age") == {"f & old", "m & old", "f & mid", "m & mid"}


def test_a_large_group_of_small_cells_does_not_cost_the_other_cells():
    sizes = dict.fromkeys(product("fm", "abcd"), 30) | {("f", "c"): 7, ("m", "c"): 8}
    summary = audit_of(sizes, columns=("sex", "land"), top_k=0)
    assert hidden(summary, "sex") == hidden(summary, "land") == set()
    assert hidden(summary, "sex & land") == {"f & c", "m & c", "f & a", "m & a"}


def test_a_country_less_its_other_city_does_not_give_a_small_one():
    sizes = {("north", "a"): 40, ("north", "b"): 3, ("south", "c"): 20, ("south", "d"): 50}
    summary = audit_of(sizes, columns=("land", "city"), top_k=0)
    assert hidden(summary, "land") == set()
    assert hidden(summary, "city") > {"a", "b"}


@st.composite
def tables(draw):
    shape = draw(st.sampled_from([(2, 2), (2, 3), (3, 3), (4, 3), (2, 2, 2)]))
    sizes = st.sampled_from([0, 1, 4, 9, 10, 15, 20, 25, 30, 50, 70])
    cells = {cell: draw(sizes) for cell in product(*map(range, shape))}
    return {cell: size for cell, size in cells.items() if size} or {(0,) * len(shape): 1}


@settings(max_examples=120)
@given(tables())
@example({(0, 1): 1, (0, 2): 30, (1, 1): 1, (2, 0): 1, (2, 1): 30, (2, 2): 1})  # hangs a presolve
def test_no_sum_or_difference_of_what_is_shown_gives_a_small_group(cells):
    names = list("abc")[: len(next(iter(cells)))]
    members = {name: {} for name in [*names, " & ".join(names)]}
    for place, cell in enumerate(cells):
        labels = [*map(str, cell), " & ".join(map(str, cell))]
        for by_label, label in zip(members.values(), labels, strict=True):
            by_label.setdefault(label, np.zeros(len(cells)))[place] = 1
    counts = np.array(list(cells.values()))
    sizes = {a: {g: int(m @ counts) for g, m in own.items()} for a, own in members.items()}
    shown = suppressed({"group_sizes": sizes})["group_sizes"]
    known = [members[a][g] for a in shown for g, size in shown[a].items() if size]
    if counts.sum() >= 10:
        known.append(np.ones(len(cells)))
    known = np.reshape(known, (-1, len(cells)))
    projection = np.linalg.pinv(known) @ known
    for count in range(1, 5):
        for chosen in combinations(np.eye(len(cells))[counts < 10], count):
            if (union := sum(chosen)) @ counts < 10:
                assert not np.allclose(projection @ union, union)
