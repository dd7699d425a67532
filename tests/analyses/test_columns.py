"""From the node table's columns to groups, bins and covariates, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import fairspark
from fairspark import InputError
from fairspark.engine.solver import Solver
from tests.analyses.test_audit import close
from tests.analyses.test_findings import audit, followers

COUNT = 400
EDGES = followers(0, np.ones(COUNT), 2)
GROUP = np.array(["a", "b"] * (COUNT // 2))
RISING = np.arange(COUNT)


def with_one(value, rest=0.5):
    return np.array([value, 0.25, *[rest] * (COUNT - 2)])


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("as_text", [False, True])
def test_many_numbers_are_cut_into_quartiles(blocks, as_text):
    days = np.random.default_rng(0).permutation(COUNT) * 3
    found = audit(EDGES, blocks, group=days.astype(str) if as_text else days, protected="under 300")
    names = ["under 300", "300 to under 600", "600 to under 900", "900 and over"]
    assert list(found.groups.index) == names
    assert list(found.groups["bin"]) == [0, 1, 2, 3]
    assert list(found.nodes["group"]) == list(pd.qcut(days, 4, names))


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        (RISING, "group=30,365", {"under 30": 30, "30 to under 365": 335, "365 and over": 35}),
        (RISING, "GROUP=30.0", {"under 30": 30, "30 and over": 370}),
        (RISING, "group=-5,100,999", {"-5 to under 100": 100, "100 to under 999": 300}),
        (RISING + 1.7e9, "group=2", {"under 1700000200": 200, "1700000200 and over": 200}),
        ((RISING - 380).clip(0), "group=4", {"under 1": 381, "1 and over": 19}),
        (
            np.where(RISING < 100, np.nan, RISING),
            "group=2",
            {"under 250": 150, "250 and over": 150},
        ),
    ],
)
def test_bins_show_their_range(values, bins, expected):
    found = audit(EDGES, 2, group=values, bins=bins, protected=next(iter(expected)))
    assert list(found.groups["nodes"].items()) == list(expected.items())


AGES = 18 + RISING % 20


@pytest.mark.parametrize(
    ("values", "settings", "count"),
    [
        (AGES, {}, 4),
        (AGES / 2, {}, 4),
        (AGES, {"targets": "under 23=0.3"}, 4),
        (AGES, {"protected": "25"}, 20),
        (AGES, {"targets": "25=0.1"}, 20),
        (AGES, {"bins": "group=none"}, 20),
        (18 + RISING % 16, {}, 16),
        (RISING % 20, {}, 20),
        (RISING % 20 + 1, {}, 20),
    ],
)
def test_numbers_are_cut_unless_they_are_few_or_named_or_a_numbering(values, settings, count):
    assert len(audit(EDGES, group=values, **{"protected": None} | settings).groups) == count


@pytest.mark.parametrize(
    ("targets", "count"), [("a=0.4", 4), ("AGE:25=0.1", 20), ("group & age:b & 25=0.1", 20)]
)
def test_a_target_keeps_a_further_columns_numbers_as_labels(targets, count):
    columns = {"group_column": ["group", "age"], "group": GROUP, "age": AGES}
    found = audit(EDGES, **columns, intersect=True, targets=targets)
    assert (found.groups["attribute"] == "age").sum() == count


@pytest.mark.parametrize(
    ("labels", "protected", "name"),
    [
        ([1.0, 0.0], 1, "1.0"),
        (["1.0", "0.0"], "1", "1.0"),
        ([1, 0], 1.0, "1"),
        ([True, False], True, "True"),
        (["TRUE", "FALSE"], True, "TRUE"),
    ],
)
def test_a_label_matches_whatever_its_type(labels, protected, name):
    found = audit(EDGES, 2, group=np.array(labels * (COUNT // 2)), protected=protected)
    assert found.summary["protected"].lower() == name.lower()
    close(found.summary["pagerank_share"], found.nodes["pagerank"][::2].sum())


@pytest.mark.parametrize(
    ("x", "settings", "cause"),
    [
        (with_one(-1), {"score_column": "x"}, "from -1 to 0.5.*negative"),
        (RISING * 0, {"score_column": "x"}, "above 0"),
        (with_one(np.nan), {"score_column": "x"}, "missing for 1 labelled node"),
        (with_one(np.inf), {"score_column": "x"}, "finite numbers in 'x', and 1 row"),
        (with_one("1,5"), {"score_column": "x"}, "finite numbers in 'x', and 1 row"),
        (with_one(1.01), {"probability_column": "x"}, "between 0 and 1"),
        (with_one(-0.1), {"probability_column": "x"}, "between 0 and 1"),
        (RISING * np.nan, {"probability_column": "x"}, "empty for every node"),
        (RISING * np.nan, {"controls": "x"}, "--controls names 'x', which is empty"),
        (RISING, {"controls": "group"}, "holds the groups themselves"),
        (RISING, {"controls": "x", "bins": "y=4"}, "--bins names 'y'"),
        (RISING, {"controls": "x", "bins": "x=1"}, "Write COLUMN=4"),
        (RISING, {"controls": "x", "bins": "x=a,b"}, "Write COLUMN=4"),
        (RISING, {"bins": "group=4"}, "finite numbers in 'group'"),
        (np.full(COUNT, None), {"group_column": ["group", "x"], "intersect": True}, "'x'.*empty"),
    ],
)
def test_bad_columns_stop_before_any_solve(x, settings, cause, monkeypatch):
    monkeypatch.delattr(Solver, "solve")
    with pytest.raises(InputError, match=cause):
        audit(EDGES, 2, group=GROUP, x=x, **settings)


@pytest.mark.parametrize("column", ["controls", "score_column", "probability_column"])
def test_a_column_that_the_table_lacks_is_named(column):
    nodes = pd.DataFrame({"id": RISING, "group": GROUP})
    with pytest.raises(InputError, match="tenure"):
        fairspark.audit(EDGES, nodes, engine="local", **{column: "tenure"})


def test_probabilities_need_no_labels_and_booleans_no_text():
    nodes = pd.DataFrame({"id": RISING, "p": RISING / COUNT, "new": RISING >= COUNT / 2})
    summaries = []
    for settings in ({"probability_column": "p"}, {"group_column": "new", "protected": True}):
        with fairspark.audit(EDGES, nodes, engine="local", top_k=0, **settings) as found:
            summaries.append(found.summary)
    guessed, known = summaries
    assert (guessed["protected"], known["protected"]) == ("likely", "true")
    close(guessed["ratio"], known["ratio"])
    close(guessed["inferred"]["population_share"], nodes["p"].mean())
