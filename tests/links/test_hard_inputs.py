"""Missing users, extreme weights, and searches that must not stop early."""

import numpy as np
import pandas as pd
import pytest

import fairspark
from fairspark import InputError
from fairspark.links.scoring import exact, scorer
from tests.graphs import Example, random_graph


@pytest.mark.parametrize("action", ["add", "remove", "rewire"])
@pytest.mark.parametrize("how", [{}, {"objective": "maximize", "gains": "exact", "blocks": 3}])
def test_no_link_touches_a_node_that_the_node_table_lacks(action, how):
    whole = random_graph(1, 60, density=4)
    graph = Example(whole.edges, whole.nodes[:35])
    table = graph.run("recommend", action=action, phi=0.9, top_k=12, **how).recommendations
    assert len(table) == 12
    assert {*table["src"], *table["dst"]} <= set(graph.nodes["id"])


def with_heavy_edges(heavy, light, undirected):
    """Node 0 has one edge that dwarfs its others, and so has node 3."""
    rows = [(0, 1, heavy), (0, 2, 3 * light), (0, 4, light), (3, 2, heavy), (3, 1, light)]
    rows += [(1, 3, 1), (2, 5, 1), (4, 5, 2), (5, 1, 1), (5, 6, 1), (6, 4, 1)]
    nodes = pd.DataFrame({"id": range(7), "group": list("abababb")})
    return Example(pd.DataFrame(rows, columns=["src", "dst", "weight"]), nodes, undirected)


extreme = pytest.mark.parametrize(
    "graph",
    [
        with_heavy_edges(*weights, way)
        for weights in ((1e16, 1), (1, 1e-310))
        for way in (False, True)
    ],
)


@extreme
@pytest.mark.parametrize("blocks", [1, 3])
def test_removing_a_dominant_edge_leaves_the_others(graph, blocks):
    changes = pd.DataFrame({"src": [0], "dst": [1], "action": ["remove"]})
    found = graph.run("recommend", blocks=blocks, changes=changes)
    after = graph.dense.share("a", graph.dense.changed(changes))
    assert found.summary["what_if"]["share_after"] == pytest.approx(after, abs=1e-9)
    assert found.summary["what_if"]["ratio_after"] == pytest.approx(after * 7 / 3, abs=1e-8)
    assert found.groups.loc["a", "ratio_after"] == pytest.approx(after * 7 / 3, abs=1e-8)


@extreme
def test_the_effect_of_a_dominant_edge_is_exact(graph):
    found = graph.run("recommend", blocks=2, top_k=0, edge_effects=11)
    table, dense = found.tables["edge_effects"], graph.dense
    pairs = list(zip(table["src"], table["dst"], strict=True))
    assert (0, 1) in pairs
    assert list(table["gain"]) == pytest.approx(
        [dense.gain("a", i, remove=j) for i, j in pairs], abs=1e-9
    )
    assert found.summary["recommendations"]["edge_effects_exact"] != graph.undirected


def test_a_harmful_change_fails_the_gate():
    graph = with_heavy_edges(1, 1, False)
    changes = pd.DataFrame({"src": [6, 6], "dst": [4, 5], "action": ["remove", "add"]})
    ratios = graph.run("recommend", changes=changes).summary["what_if"]
    assert ratios["ratio_after"] < ratios["ratio_before"] - 0.02
    limit = ratios["ratio_before"] - 0.01
    with fairspark.recommend(
        graph.edges,
        graph.nodes,
        protected="a",
        weight_column="weight",
        changes=changes,
        fail_below=limit,
    ) as result:
        assert result.summary["verdict"] == "fail"


@pytest.mark.parametrize("action", ["add", "remove"])
def test_an_exact_search_stays_exact_when_few_columns_fit(action, monkeypatch):
    """As on a huge graph, where few sources are searched and solved for at a time."""
    monkeypatch.setattr(exact, "_NUMBERS_AT_ONCE", 1)
    monkeypatch.setattr(scorer, "_PAIRS", 1)
    graph = random_graph(6, 40, weighted=True, unlabelled=False)
    dense = graph.dense
    allowed = dense.within(2) if action == "add" else dense.weights > 0
    best = np.zeros(dense.n)
    for i, j in np.argwhere(allowed):
        best[i] = max(best[i], dense.gain("a", i, **{action: j}))
    how = {"gains": "exact", "objective": "maximize", "score_once": True, "top_k": 5}
    found = graph.run("recommend", action=action, blocks=2, **how)
    assert list(found.recommendations["gain"]) == pytest.approx(np.sort(best)[:-6:-1], abs=1e-9)
    assert found.summary["recommendations"]["search_exact"] is True


def test_estimates_find_the_extreme_undirected_edges_with_few_solves():
    graph = random_graph(3, 150, density=2, undirected=True)
    dense = graph.dense
    gains = sorted(dense.gain("a", i, remove=j) for i, j in np.argwhere(np.triu(dense.weights)))
    found = graph.run("recommend", blocks=2, top_k=0, edge_effects=3)
    assert list(found.tables["edge_effects"]["gain"]) == pytest.approx(gains[:-4:-1] + gains[2::-1])
    assert len(found.summary["solves"]) < 12


def test_an_exact_search_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(exact, "MAX_SOURCES", 10)
    with pytest.raises(InputError, match="at most 10 sources"):
        random_graph(6, 80).run("recommend", gains="exact", objective="maximize", score_once=True)


@pytest.mark.parametrize(
    ("job", "settings", "cause"),
    [
        ("audit", {"action": "reweight"}, "for the job recommend"),
        ("recommend", {"max_reweight": 0.1}, "reweight only"),
        ("recommend", {"action": "reweight", "objective": "maximize"}, "needs --max-reweight"),
        ("recommend", {"action": "reweight", "edge_effects": 3}, "leave out"),
    ],
)
def test_settings_that_do_not_go_with_reweighting_are_refused(job, settings, cause):
    with pytest.raises(InputError, match=cause):
        random_graph(0).run(job, **settings)
