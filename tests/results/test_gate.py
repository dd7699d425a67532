import numpy as np
import pandas as pd
import pytest

from fairspark import InputError
from fairspark.cli import main
from fairspark.results.complements import Census
from fairspark.results.gate import judge
from fairspark.results.history import StoredRun
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings
from fairspark.settings.parsing import parse
from tests.harness import run
from tests.results.runs import arguments, graph, summary_of

LIMITS = {"fail_below": 0.8, "warn_below": 0.9, "fail_above": 1.25}
CHANGE = {"max_change": 0.05, "history": "h"}
SIZES = {"f": 80, "m": 220}


def exact_ratio(edges, nodes, label="f"):
    """From a dense solve. The ids are the places of the nodes."""
    count, inside = len(nodes), (nodes["group"] == label).to_numpy()
    links = np.zeros((count, count))
    links[edges["src"], edges["dst"]] = 1
    links[links.sum(axis=1) == 0] = 1
    steps = links / links.sum(axis=1, keepdims=True)
    scores = np.linalg.solve(np.eye(count) - 0.85 * steps.T, np.full(count, 0.15 / count))
    return scores[inside].sum() / inside.mean()


@pytest.mark.parametrize(
    ("limits", "ratio", "previous", "verdict", "decided"),
    [
        ({}, 0.1, None, "none", True),
        (LIMITS, 1.0, None, "pass", True),
        (LIMITS, 0.85, None, "warn", True),
        (LIMITS, 0.79, None, "fail", True),
        (LIMITS, 1.3, None, "fail", True),
        (LIMITS, 0.8000001, None, "undefined", False),
        (LIMITS, 0.7999999, None, "undefined", False),
        (LIMITS, 0.8999999, None, "pass", False),
        (CHANGE, 1.0, None, "undefined", True),
        (CHANGE, 1.0, 0.97, "pass", True),
        (CHANGE, 1.0, 1.06, "fail", True),
        (CHANGE, 1.0, 1.0500001, "undefined", False),
        (CHANGE | LIMITS, 1.0, None, "pass", True),
        (CHANGE | LIMITS, 0.85, 0.95, "fail", True),
        (CHANGE | LIMITS, 0.8, 0.95, "fail", True),
    ],
)
def test_verdicts(limits, ratio, previous, verdict, decided):
    row = GroupMetrics(attribute="a", group="f", target_share=0.5, ratio=ratio)
    summary = Summary(protected="f", ratio=ratio, error_bound=1e-6, groups=[row])
    metrics = {
        (None, None): {"ratio": previous},
        ("a", "f"): {"ratio": previous, "target_share": 0.5},
    }
    baseline = previous and StoredRun("2026-01-05", "pass", "f", {}, metrics)
    census = Census({"a": {"f": 50, "m": 50}}, {}, "f")
    judgement = judge(parse(AuditSettings, limits), summary, census, baseline)
    assert (judgement.summary.verdict, judgement.decided) == (verdict, decided)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fail_below": 0.9, "warn_below": 0.8}, "must rise"),
        ({"gate_on": "median"}, "needs a limit"),
        ({"gate_on": "adjusted", "fail_below": 0.8}, "controls"),
        ({"gate_on": "top-100", "fail_below": 0.8}, "needs 100 nodes"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        summary_of("audit", graph({"f": 40, "m": 50}), protected="f", **settings)


@pytest.mark.parametrize("validate_only", [False, True])
@pytest.mark.parametrize(
    ("sizes", "protected"), [(SIZES | {"x": 5}, "x"), ({"f": 80, "x": 5}, "f")]
)
def test_a_change_that_the_history_would_withhold_is_refused(
    sizes, protected, validate_only, tmp_path
):
    settings = {"protected": protected, "history": tmp_path / "h", "max_change": 0.05}
    with pytest.raises(InputError, match="nothing to compare"):
        summary_of("rank", graph(sizes), **settings, validate_only=validate_only)
    assert summary_of("rank", graph(sizes), **settings, min_group_size=5)["verdict"] == "undefined"


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize(("side", "verdict"), [(1, "fail"), (-1, "pass")])
def test_it_solves_on_until_a_near_limit_is_decided(side, verdict, blocks):
    tables = graph(SIZES, appeal={"f": 0.3})
    limit = exact_ratio(*tables) + side * 1e-9
    found = run("rank", *tables, protected="f", fail_below=limit, blocks=blocks).summary
    assert found["verdict"] == verdict
    assert found["error_bound"] / found["phi"] < 1e-9


def test_a_ratio_exactly_at_the_limit_is_not_past_it():
    nodes = pd.DataFrame({"id": range(40), "group": ["f", "m"] * 20})
    ring = pd.DataFrame({"src": range(40), "dst": np.roll(range(40), 1)})
    found = run("rank", ring, nodes, protected="f", fail_below=1, fail_above=1).summary
    assert found["verdict"] == "pass"


def test_a_small_group_gets_three_digits_and_a_verdict():
    """A tolerance of 0.01 is to 10 nodes in 1,000 what the default is to 10 in ten million."""
    tables = graph({"f": 10, "m": 990}, appeal={"f": 0.4})
    exact = exact_ratio(*tables)
    found = run("rank", *tables, protected="f", tolerance=0.01).summary
    assert abs(found["ratio"] - exact) <= found["error_bound"] / found["phi"] <= 5e-4 * exact
    gated = run("rank", *tables, protected="f", tolerance=0.01, fail_below=exact + 0.05).summary
    assert (gated["verdict"], len(gated["solves"])) == ("fail", 1)


@pytest.mark.parametrize(("target", "limit", "verdict"), [(299, 0.85, "fail"), (0, 1.15, "pass")])
def test_with_changes_it_judges_the_graph_after_them(target, limit, verdict):
    edges, nodes = graph(SIZES)
    changes = pd.DataFrame({"src": range(300), "dst": [abs(target - i % 40) for i in range(300)]})
    changes = pd.concat([changes, changes.assign(dst=abs(target - (changes["src"] + 7) % 40))])
    changes = changes[changes["src"] != changes["dst"]]
    after = exact_ratio(pd.concat([edges, changes]), nodes)
    found = run("recommend", edges, nodes, protected="f", changes=changes, fail_below=limit).summary
    assert (found["ratio"] < limit) != (after < limit)
    assert found["verdict"] == verdict
    if verdict == "fail":
        assert found["gate"]["reasons"] == [
            f"The ratio after the changes is below {limit}: it is {after:#.3g}."
        ]


@pytest.mark.parametrize("name", ["top-100", "median", "adjusted"])
def test_it_judges_the_ratios_that_it_is_asked_to(name):
    edges, nodes = graph(SIZES, appeal={"f": 0.6})
    nodes["tenure"] = np.where((nodes["id"] < 120) & (nodes["id"] % 5 > 0), "new", "old")
    settings = {"protected": "f", "controls": "tenure", "top_k": 0}
    row = run("audit", edges, nodes, **settings).groups.loc["f"]
    ratio = row["top_ratio"][100] if name == "top-100" else row[f"{name}_ratio"]
    limit = (ratio + row["ratio"]) / 2
    verdicts = [
        run("audit", edges, nodes, **settings, gate_on=on, fail_below=limit).summary["verdict"]
        for on in (["share"], [name], ["share", name])
    ]
    assert verdicts == (["pass", "fail", "fail"] if ratio < limit else ["fail", "pass", "fail"])


def test_a_scan_fails_on_any_group_beyond_chance_and_on_no_other():
    lands = {(sex, f"l{k}"): 6 for sex in "fm" for k in range(30)}
    settings = {"group_column": ["sex", "land"], "fail_below": 0.9, "top_k": 0}
    luck = run("audit", *graph(lands, columns=("sex", "land")), **settings)
    assert luck.groups["ratio"].min() < 0.9
    assert luck.summary["verdict"] == "pass"
    shunned = {("f", "l7"): 0.05, ("m", "l7"): 0.05}
    found = run("audit", *graph(lands, columns=("sex", "land"), appeal=shunned), **settings).summary
    assert found["verdict"] == "fail"
    assert found["gate"]["reasons"][0].startswith("The ratio of l7 (land) is below 0.9")


def test_a_scan_does_not_take_a_missed_target_for_chance():
    found = run("audit", *graph(SIZES), targets="f=0.5", fail_below=0.8, top_k=0)
    assert found.groups.loc["f", "q_value"] > 0.05
    assert found.summary["verdict"] == "fail"


def test_a_scan_fails_on_a_small_group_without_naming_it():
    tables = graph(SIZES | {"n": 20, "rare": 8}, appeal={"rare": 0.001})
    found = run("audit", *tables, fail_below=0.5, top_k=0).summary
    assert found["gate"]["reasons"] == ["The ratio of a withheld group is below 0.5."]


def test_withheld_groups_are_one_reason_whose_place_tells_nothing():
    appeal = {"rare": 0.001, "scarce": 0.001, "n": 0.3}
    tables = graph(SIZES | {"n": 30, "rare": 8, "scarce": 8}, appeal=appeal)
    shown, withheld = run("audit", *tables, fail_below=0.8, top_k=0).summary["gate"]["reasons"]
    assert shown.startswith("The ratio of n (group)")
    assert withheld == "The ratio of a withheld group is below 0.8."


def test_a_failed_gate_exits_3_though_the_history_cannot_be_written(tmp_path, capsys):
    (tmp_path / "file").touch()
    places = {"history": tmp_path / "file/history", "output": tmp_path / "out"}
    flags = arguments(graph(SIZES, appeal={"f": 0.3}), tmp_path, protected="f", **places)
    with pytest.raises(SystemExit) as stop:
        main(["rank", *flags, "--fail-below", "0.8"])
    assert stop.value.code == 3
    assert "history" in capsys.readouterr().err
