"""What all methods share: targeted sets, the comparison, the settings and the staged runner."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairspark.errors import FairsparkError, InputError
from fairspark.rankings import lfpr
from fairspark.rankings.problem import FairRanking
from fairspark.settings.rankings import FAIR_METHODS
from tests.graphs import published, random_graph
from tests.rankings.cases import close, ids, posed, with_extreme_weights
from tests.rankings.oracle import Fair

TABULATED = ["lfpr-n", "lfpr-u", "lfpr-p", "lfpr-o", "fspr", "projection"]
LOSSES = {
    "books": [3.256946e-03, 8.755925e-04, 1.138040e-04, 3.575280e-05, 3.575280e-05, 3.575280e-05],
    "blogs": [2.838996e-03, 3.042536e-03, 9.469086e-04, 1.026012e-04, 1.889785e-04, 9.060186e-05],
    "twitter": [3.621873e-05, 3.773848e-05, 7.730839e-06, 1.318532e-06, 1.39408e-06, 1.318532e-06],
    "dblp_gender": [
        4.257785e-05, 3.613695e-05, 3.902793e-05, 2.347034e-05, 7.383579e-05, 1.995133e-05
    ],
}  # fmt: skip
GRAPH = random_graph(4, size=40, groups=3, weighted=True, text_ids=True, density=4)


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("name", LOSSES)
def test_losses_on_the_published_graphs(published_graphs, name, blocks):
    graph, asked = published(published_graphs, name), {"protected": "1", "tolerance": 1e-6}
    found = [graph.run("rank", method=m, phi=0.5, blocks=blocks, **asked) for m in TABULATED]
    assert [run.summary["utility_loss"] for run in found] == pytest.approx(LOSSES[name], rel=1e-4)
    for run in found:
        close(run.groups.loc["1", "fair_pagerank_share"], 0.5, 2e-8)


@pytest.mark.parametrize(
    "asked",
    [
        {"method": "lfpr-n"},
        {"method": "lfpr-p", "targeted_top": 15, "write_transition": True},
        {"method": "lfpr-o", "targeted_nodes": GRAPH.nodes[["id"]][:25]},
        {"method": "fspr", "fair_list": 15},
        {"method": "fairrari", "floors": GRAPH.nodes[["id"]][:3].assign(floor=0.05)},
        {"compare": ["pagerank", "lfpr-u", "projection"]},
    ],
    ids=lambda asked: asked.get("method", "compare"),
)
def test_staged_blocks_agree_with_one(asked):
    one, staged = (
        GRAPH.run("rank", phi=0.4, tolerance=1e-6, **asked, **runner)
        for runner in ({}, {"blocks": 3, "staged": True})
    )
    assert one.tables.keys() == staged.tables.keys()
    for name in one.tables.keys() - {"groups"}:
        keys = [key for key in ("id", "src", "dst", "pool", "method") if key in one.tables[name]]
        tables = [run.tables[name].sort_values(keys, ignore_index=True) for run in (one, staged)]
        pd.testing.assert_frame_equal(*tables, rtol=0, atol=1e-6)


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize(("job", "settings"), [("rank", {}), ("audit", {"top_k": 0})])
def test_members_who_lose_are_counted(job, settings, blocks):
    run = GRAPH.run(job, method="lfpr-n", blocks=blocks, **settings)
    members = run.nodes[run.nodes["group"] == run.summary["protected"]]
    losing = (members["fair_pagerank"] < 0.999 * members["pagerank"]).mean()
    assert 0 < run.summary["fair_ranking"]["members_losing"] == losing


@pytest.mark.parametrize("method", [*TABULATED, "fairrari"])
@pytest.mark.parametrize("runner", [{}, {"blocks": 2}], ids=["double", "single"])
def test_extreme_weights(method, runner, monkeypatch):
    monkeypatch.setattr("fairspark.graph.graph._MIXED_PRECISION_FROM_NODES", 0)
    graph = with_extreme_weights(random_graph(2, size=20, density=4))
    fair, asked = posed(graph, 0.45)
    scores = graph.run("rank", method=method, **asked, **runner).nodes["fair_pagerank"].to_numpy()
    stepped = 0.15 / fair.n + 0.85 * scores @ fair.dense.transition()
    oracles = {
        "lfpr-o": fair.lfpr_o,
        "fspr": fair.fspr,
        "projection": fair.projection,
        "fairrari": lambda: fair.projection(of=stepped),
    }
    close(scores, oracles[method]() if method in oracles else fair.walked(method), 2e-6)


@pytest.mark.parametrize("method", FAIR_METHODS)
def test_a_method_does_what_the_table_says_and_refuses_the_rest(method):
    """This covers any method that is added to the table."""
    first = GRAPH.nodes[["id"]][:1]
    features = {
        "targeted": {"targeted_top": 25},
        "floors": {"floors": first.assign(floor=0.2)},
        "seeds": {"seeds": first},
        "transition": {"write_transition": True},
    }
    asked = {"method": method, "phi": 0.4, "tolerance": 1e-6}
    close(GRAPH.run("rank", **asked).groups.loc["a", "fair_pagerank_share"], 0.4, 1e-6)
    for feature, given in features.items():
        if not getattr(FAIR_METHODS[method], feature):
            with pytest.raises(InputError, match=f"does not go with {method}"):
                GRAPH.run("rank", **asked, **given)
            continue
        found = GRAPH.run("rank", **asked, **given)
        if feature == "targeted":
            close(found.summary["targeted"]["fair_pagerank_share"], 0.4, 1e-6)
        elif feature == "floors":
            assert found.nodes.loc[first["id"], "fair_pagerank"].item() >= 0.2
        else:
            assert len(found.tables["personalized" if feature == "seeds" else feature])


@pytest.mark.parametrize(
    ("job", "asked"),
    [
        ("rank", {"method": "lfpr-p"}),
        ("rank", {"method": "lfpr-p", "targeted_top": 25}),
        ("rank", {"compare": "lfpr-p"}),
        ("audit", {"method": "lfpr-p", "top_k": 0}),
    ],
)
def test_scores_that_are_not_fair_give_no_result(job, asked, monkeypatch):
    monkeypatch.setattr(lfpr, "proportional_residuals", lambda _, pagerank: FairRanking(pagerank))
    with pytest.raises(FairsparkError, match="lfpr-p miss a group's target"):
        GRAPH.run(job, phi=0.6, **asked)


@pytest.mark.parametrize("method", FAIR_METHODS)
def test_the_audit_writes_the_same_ranking(method):
    ranked = GRAPH.run("rank", method=method, phi=0.4)
    audited = GRAPH.run("audit", method=method, phi=0.4, top_k=0)
    close(audited.nodes["fair_pagerank"], ranked.nodes["fair_pagerank"], 1e-6)


@pytest.mark.parametrize("blocks", [1, 3])
def test_the_top_is_targeted_and_the_smallest_that_works_is_named(blocks):
    dense = GRAPH.dense
    order = np.argsort(-dense.pagerank(), kind="stable")
    needed = max(list(dense.labels[order]).index(name) for name in dense.names) + 1
    with pytest.raises(InputError, match=f"holds every group is {needed}\\."):
        GRAPH.run("rank", method="lfpr-u", targeted_top=needed - 1, blocks=blocks)
    found = GRAPH.run("rank", method="lfpr-u", targeted_top=needed, phi=0.6, blocks=blocks)
    inside = np.isin(np.arange(dense.n), order[:needed])
    assert list(found.nodes["targeted"]) == list(inside)
    close(found.nodes["fair_pagerank"], Fair(dense, 0.6, inside).walked("lfpr-u"))
    before = dense.pagerank() @ (inside & dense.members("a")) / (dense.pagerank() @ inside)
    assert found.summary["targeted"] == pytest.approx(
        {"nodes": needed, "pagerank_share": before, "fair_pagerank_share": 0.6}
    )


def test_targeting_everything_is_not_targeting():
    plain, top = (GRAPH.run("rank", method="lfpr-n", targeted_top=k) for k in (None, 10**20))
    close(top.nodes["fair_pagerank"], plain.nodes["fair_pagerank"])


@pytest.mark.parametrize("blocks", [1, 3])
def test_comparison(blocks):
    methods = ["pagerank", "lfpr-p", "fspr", "projection"]
    found = GRAPH.run("rank", compare=methods, compare_phi=[0.4, 0.99], blocks=blocks)
    rows = {(row["method"], row["phi"]): row for row in found.summary["comparison"]}
    table = found.tables["comparison"]
    assert list(zip(table["method"], table["phi"], strict=True)) == list(rows)
    assert [key for key, row in rows.items() if row["refused"]] == [("fspr", 0.99)]
    assert rows["fspr", 0.99]["utility_loss"] is None
    fair, _ = posed(GRAPH, 0.4)
    dense, bound = fair.dense, fair.loss(fair.projection())
    rankings = [fair.pagerank, fair.walked("lfpr-p"), fair.fspr(), fair.projection()]
    for method, scores in zip(methods, rankings, strict=True):
        row, top = rows[method, 0.4], np.argsort(-scores)[:10]
        close(row["utility_loss"], fair.loss(scores))
        close(row["total_variation"], abs(scores - fair.pagerank).sum() / 2, 1e-5)
        assert row["top_overlap"] == {10: np.isin(top, np.argsort(-fair.pagerank)[:10]).mean()}
        assert row["top_share"] == {10: dense.members("a")[top].mean()}
        ratio = None if method == "pagerank" else pytest.approx(fair.loss(scores) / bound)
        assert row["loss_over_bound"] == ratio
    organic, red = dense.organic("a"), dense.members("a")
    ordinary = [stats.wasserstein_distance(organic[red], organic[~red]), abs(organic - 0.4).mean()]
    for method, expected in zip(methods, [ordinary, [0, 0], ordinary, [None] * 2], strict=True):
        close([rows[method, 0.4][key] for key in ("wasserstein", "mean_absolute_gap")], expected)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"targeted_top": 5}, "--targeted-top does not go with pagerank"),
        ({"method": "fairrari", "targeted_top": 5}, "does not go with fairrari"),
        ({"method": "fspr", "targeted_top": 5, "targeted_nodes": "x"}, "not both"),
        ({"method": "projection", "compare": "fspr", "floors": "x"}, "does not go with fspr"),
        ({"method": "fspr", "seeds": "x"}, "--seeds does not go with fspr"),
        ({"method": "projection", "write_transition": True}, "does not go with projection"),
        ({"new_only": True}, "--new-only needs --seeds"),
        ({"fair_list": 10_001}, "--fair-list"),
        ({"fair_list": 10, "protected": None}, "--protected"),
        ({"compare_phi": 0.3}, "needs --compare"),
        ({"compare": "fspr", "compare_phi": [0.3, 1]}, "above 0 and below 1"),
        ({"compare": "fspr", "compare_phi": [0.3] * 21}, "at most 20"),
        ({"compare": "fspr", "protected": None}, "--protected"),
        ({"seeds": ids("nobody", None)}, r"--seeds has 2 row\(s\) whose id is not in the graph"),
        ({"seeds": pd.DataFrame({"id": []}, dtype="string")}, "--seeds has no rows"),
        ({"method": "lfpr-n", "targeted_nodes": GRAPH.nodes[["id"]][:1]}, "has no node of"),
    ],
)
def test_refusals(asked, message):
    with pytest.raises(InputError, match=message):
        GRAPH.run("rank", blocks=2, **asked)
