import copy
import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fairspark.report.privacy import suppressed
from fairspark.results.complements import Census
from fairspark.results.sections.findings import Change
from fairspark.results.sections.rankings import Comparison, SeedLists
from fairspark.results.summary import Summary
from fairspark.results.suppression import suppress
from tests.results.runs import graph, summary_of


def audit_of(sizes, columns=("group",), **settings):
    first = next(iter(sizes))
    usual = {
        "protected": first[0] if isinstance(first, tuple) else first,
        "group_column": list(columns),
        "intersect": len(columns) > 1,
    }
    return summary_of("audit", graph(sizes, columns=columns), **usual | settings)


def hidden(summary, attribute="group"):
    labels = [
        {row["group"] for row in own["groups"] if row["attribute"] == attribute}
        for own in (summary, suppressed(summary))
    ]
    return labels[0] - labels[1]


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
    assert hidden(audit_of(sizes)) == expected


def test_the_limit_is_a_setting():
    sizes = {"f": 40, "m": 50, "x": 3}
    assert hidden(audit_of(sizes, min_group_size=1)) == set()
    assert hidden(audit_of(sizes, min_group_size=41)) == {"f", "x"}


def test_no_figure_or_name_of_a_withheld_group_is_left(tmp_path):
    sizes = {"f": 40, "m": 50, "second": 20, "rare": 3}
    summary = audit_of(sizes, history=tmp_path / "history", output=tmp_path / "out", top_k=5)
    before, safe = copy.deepcopy(summary), suppressed(summary)
    history = pd.read_parquet(tmp_path / "history")
    passed_on = numbers_in(safe) | set(history["value"])
    for row in (row for row in summary["groups"] if row["group"] in ("second", "rare")):
        secrets = {row["pagerank_share"], row["population_share"], *row["mass_to"].values()}
        secrets |= {other["rank_from"][row["group"]] for other in summary["groups"]}
        assert not secrets & passed_on
    assert (
        "rare"
        not in json.dumps(safe) + history.to_csv() + (tmp_path / "out/report.html").read_text()
    )
    assert [row["suppressed"] for row in safe["groups"]] == [False, False, True, True]
    assert set(safe["groups"][0]["mass_to"]) == {"f", "m"}
    assert safe["pagerank_share"] == summary["pagerank_share"]
    assert summary == before
    assert suppressed(safe) == safe


def test_no_figure_can_be_solved_for_a_withheld_size():
    """Homophily is (crossing edges / edges) / (1 − Σ share²), so only the true sizes make the
    crossing edges a whole number."""
    summary = audit_of({"f": 76, "m": 221, "rare": 3})

    def fitting(figures):
        mixing = {x: 1 - (76**2 + x**2 + (224 - x) ** 2) / 300**2 for x in range(1, 112)}
        counts = [(x, f * summary["input"]["edges"] * mixing[x]) for x in mixing for f in figures]
        return {x for x, count in counts if count > 1 and abs(count - round(count)) < 1e-9}

    assert fitting([summary["homophily"]]) == {3}
    assert 3 not in fitting({n for n in numbers_in(suppressed(summary)) if 0 < n < 2})
    assert not {"homophily", "assortativity"} & suppressed(summary).keys()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"n", "x"}),
        ({"phi": 0.3}, {"n", "x"}),
        # The target of m is 0.9 times its part of f, m and x together, which would give x.
        ({"targets": "n=0.1"}, {"m", "x"}),
        ({"targets": "x=0.1"}, {"f", "m", "n", "x"}),
        ({"protected": "x", "phi": 0.1}, {"f", "m", "n", "x"}),
    ],
)
def test_targets_that_split_the_rest_by_size_give_no_size_away(settings, expected):
    assert hidden(audit_of({"f": 40, "m": 50, "n": 20, "x": 3}, **settings)) == expected


def test_a_small_protected_group_takes_its_name_and_every_figure_of_it_along(tmp_path):
    settings = {"history": tmp_path, "fail_below": 5, "top_k": 5}
    summary = audit_of({"rare": 4, "f": 40, "m": 50}, **settings)
    safe = suppressed(summary)
    assert safe["suppression"] == {"min_group_size": 10, "groups": 2, "protected": True}
    assert safe["protected"] is safe["pagerank_share"] is safe["phi"] is safe["ratio"] is None
    assert not {"recommendations", "history", "fair_ranking", "personalized"} & set(safe)
    (shown,) = (row for row in safe["groups"] if not row["suppressed"])
    assert shown["mean_protected_share"] is shown["gap_contribution"] is None
    assert (safe["verdict"], safe["gate"]["reasons"]) == ("fail", ["The ratio is below 5."])
    assert "rare" not in json.dumps(safe) + pd.read_parquet(tmp_path).to_csv()


def test_what_is_not_declared_safe_is_withheld_at_any_depth():
    rows = [Comparison(method="fspr", refused="Group x is too small.")]
    safe = suppress(Summary(change=Change(joined=2, relabelled=1), comparison=rows))
    assert (safe.change, safe.comparison) == (Change(joined=2), [Comparison(method="fspr")])
    passed_on = suppressed({"new": 1, "input": {"nodes": 50, "new": 2}})
    assert "new" not in passed_on and passed_on["input"] == {"nodes": 50}


@pytest.mark.parametrize(("label", "typed"), [("f", "F"), ("\u00e9", "e\u0301")])
def test_a_validation_hides_the_same_groups(label, typed):
    tables = graph({label: 40, "m": 50, "x": 3})
    summary = summary_of("audit", tables, protected=typed, validate_only=True)
    assert suppressed(summary)["group_sizes"] == {"group": {label: 40}}


def test_filters_and_tiny_sets_of_nodes_stay_out():
    options = {"protected": "f", "method": "lfpr-n", "targeted_top": 29, "min_group_size": 30}
    summary = summary_of("rank", graph({"f": 40, "m": 50}), **options)
    summary["settings"] |= {"node_filter": "id != 31337"}
    safe = suppressed(summary)
    assert "31337" not in json.dumps(safe)
    assert "targeted" in summary and "targeted" not in safe
    lists = SeedLists(entries=20, protected_share=0.9)
    assert suppress(Summary(seeds=2, seed_lists=lists)).seed_lists == SeedLists(entries=20)
    assert suppress(Summary(seeds=10, seed_lists=lists)).seed_lists == lists


def test_one_small_cell_costs_a_rectangle_and_not_the_table():
    sizes = dict.fromkeys(product("fm", ("old", "mid", "young")), 30) | {("m", "old"): 2}
    summary = audit_of(sizes, columns=("sex", "age"))
    assert hidden(summary, "sex") == hidden(summary, "age") == set()
    assert hidden(summary, "sex & age") == {"f & old", "m & old", "f & mid", "m & mid"}


def test_a_group_that_is_withheld_anyway_covers_for_small_cells():
    sizes = {"f": 20, "m": 30, "x": 2}
    cells = {(sex, land): size for sex, size in sizes.items() for land in "abc"}
    withheld = hidden(audit_of(cells, ("sex", "land")), "sex & land")
    assert withheld == {f"{sex} & {land}" for sex in "mx" for land in "abc"}


def test_a_large_group_of_small_cells_does_not_cost_the_other_cells():
    sizes = dict.fromkeys(product("fm", "abcd"), 30) | {("f", "c"): 7, ("m", "c"): 8}
    summary = audit_of(sizes, columns=("sex", "land"))
    assert hidden(summary, "sex") == hidden(summary, "land") == set()
    assert hidden(summary, "sex & land") == {"f & c", "m & c", "f & a", "m & a"}


def test_a_country_less_its_other_city_does_not_give_a_small_one():
    sizes = {("north", "a"): 40, ("north", "b"): 3, ("south", "c"): 20, ("south", "d"): 50}
    summary = audit_of(sizes, columns=("land", "city"))
    assert hidden(summary, "land") == set()
    assert hidden(summary, "city") > {"a", "b"}


@st.composite
def tables(draw):
    shape = draw(st.sampled_from([(2, 2), (2, 3), (3, 3), (4, 3), (2, 2, 2), (2, 2, 2), (2, 3, 2)]))
    sizes = st.sampled_from([0, 1, 4, 9, 10, 15, 20, 25, 30, 50, 70])
    cells = {cell: draw(sizes) for cell in product(*map(range, shape))}
    return {cell: size for cell, size in cells.items() if size} or {(0,) * len(shape): 1}


@settings(max_examples=80)
@given(tables())
@example({(0, 1): 1, (0, 2): 30, (1, 1): 1, (2, 0): 1, (2, 1): 30, (2, 2): 1})  # hangs a presolve
def test_no_sum_or_difference_of_what_is_shown_gives_a_small_group(cells):
    places = range(len(next(iter(cells))))
    members = {}
    for own in [*combinations(places, 1), *combinations(places, 2), places]:
        labels = np.array([" & ".join(str(cell[place]) for place in own) for cell in cells])
        name = " & ".join("abc"[place] for place in own)
        members[name] = {str(label): labels == label for label in labels}
    counts = np.array(list(cells.values()))
    sizes = {a: {g: int(m @ counts) for g, m in own.items()} for a, own in members.items()}
    withheld = Census(sizes, {}, None).withheld(10)
    known = [members[a][g] * 1.0 for a in sizes for g in sizes[a] if g not in withheld[a]]
    if counts.sum() >= 10:
        known.append(np.ones(len(cells)))
    known = np.reshape(known, (-1, len(cells)))
    projection = np.linalg.pinv(known) @ known
    for count in range(1, 5):
        for chosen in combinations(np.eye(len(cells))[counts < 10], count):
            if (union := sum(chosen)) @ counts < 10:
                assert not np.allclose(projection @ union, union)
