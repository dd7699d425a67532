"""Recommendations against solving the changed graph again, densely."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fairspark import InputError
from tests.graphs import Example, blocks, graphs, random_graph
from tests.links.running import allowed_pairs

quickly = settings(max_examples=20)
hops = st.sampled_from([1, 2, 3, "any"])
actions = st.sampled_from(["add", "remove", "rewire"])
near = lambda value, within=1e-8: pytest.approx(value, abs=within)  # noqa: E731


def pairs(dense, table):
    return [
        (dense.index[src], dense.index[dst])
        for src, dst in zip(table["src"], table["dst"], strict=True)
    ]


def removable(graph):
    listed = np.isin(graph.dense.ids, graph.nodes["id"])
    return (graph.dense.weights > 0) & listed & listed[:, None]


def first_order_gains(dense):
    """Of every directed addition."""
    transition, scores = dense.transition(), dense.pagerank()
    values = dense.personalized() @ (dense.members("a") - dense.share("a") * dense.labelled)
    moved = scores / ((dense.weights > 0).sum(axis=1) + 1) / scores[dense.labelled].sum()
    return 0.85 / 0.15 * moved[:, None] * (values - (transition @ values)[:, None])


@quickly
@given(
    graphs(),
    blocks,
    hops,
    actions,
    st.integers(1, 3),
    st.sampled_from([None, 1, 2]),
    st.sampled_from(["first-order", "exact"]),
    st.sampled_from(["broad", "parity"]),
)
def test_edits_keep_the_rules_and_the_share_is_recomputed(
    graph, blocks, hops, action, per_source, per_target, gains, objective
):
    limits = {"hops": hops, "per_source": per_source, "per_target": per_target, "top_k": 5}
    how = {"action": action, "gains": gains, "objective": objective, "phi": 0.9}
    found = graph.run("recommend", blocks=blocks, **how, **limits)
    dense, table, facts = graph.dense, found.recommendations, found.summary["recommendations"]
    assume(len(table))
    chosen = pairs(dense, table)
    assert list(table["rank"]) == list(range(1, facts["count"] + 1))
    assert len(set(map(frozenset if graph.undirected else tuple, chosen))) == len(chosen) <= 5
    allowed = removable(graph) if action == "remove" else allowed_pairs(graph, hops)
    assert all(allowed[pair] for pair in chosen)
    assert (table["src"].value_counts() <= per_source).all()
    assert (table["dst"].value_counts() <= (per_target or 5)).all()
    assert facts["share_before"] == near(dense.share("a"))
    assert facts["share_after"] == near(dense.share("a", dense.changed(table)))
    assert facts["share_after"] >= facts["share_before"] - 1e-9


@quickly
@given(graphs(undirected=False), blocks, hops)
def test_each_source_offers_its_best_first_order_gain(graph, blocks, hops):
    dense = graph.dense
    found = graph.run(
        "recommend", blocks=blocks, hops=hops, objective="maximize", score_once=True, per_source=2
    )
    gains = np.where(allowed_pairs(graph, hops), first_order_gains(dense), 0)
    best = np.sort(gains)[:, -2:].ravel()
    assert list(found.recommendations["gain"]) == near(sorted(best[best > 1e-11], reverse=True))
    assert [gains[pair] for pair in pairs(dense, found.recommendations)] == near(
        list(found.recommendations["gain"])
    )


@quickly
@given(graphs(size=st.integers(7, 11)), blocks, actions)
def test_exact_gains_equal_recomputation(graph, blocks, action):
    dense = graph.dense
    once = {"objective": "maximize", "score_once": True, "per_source": 2, "top_k": "all"}
    table = graph.run(
        "recommend", blocks=blocks, action=action, gains="exact", **once
    ).recommendations
    assume(len(table))
    for row in range(len(table)):
        after = dense.share("a", dense.changed(table[row : row + 1]))
        assert table["gain"][row] == near(after - dense.share("a"))


@quickly
@given(graphs(size=st.integers(7, 11)), blocks, st.sampled_from(["add", "remove"]))
def test_the_best_exact_move_is_the_best_of_all(graph, blocks, action):
    dense = graph.dense
    allowed = allowed_pairs(graph, 2) if action == "add" else removable(graph)
    best = max((dense.gain("a", i, **{action: j}) for i, j in np.argwhere(allowed)), default=0)
    found = graph.run(
        "recommend", blocks=blocks, action=action, gains="exact", objective="maximize", top_k=1
    )
    assert found.recommendations["gain"].sum() == near(max(best, 0))


@quickly
@given(
    graphs(size=7, groups=st.sampled_from([2, 3]), undirected=False),
    blocks,
    st.sampled_from([2, "any"]),
)
def test_the_optimum_equals_exhaustive_search(graph, blocks, hops):
    dense, sources = graph.dense, [0, 3, 5]
    choices = [
        [
            [(i, j) for j in targets]
            for count in range(3)
            for targets in combinations(np.flatnonzero(allowed_pairs(graph, hops)[i]), count)
        ]
        for i in sources
    ]

    def share(choice):
        weights = dense.weights.copy()
        for i, j in (edge for edges in choice for edge in edges):
            weights[i, j] = dense.new_weight(i)
        return dense.share("a", weights)

    listed = pd.DataFrame({"id": [dense.ids[i] for i in sources]})
    found = graph.run(
        "recommend",
        blocks=blocks,
        hops=hops,
        sources=listed,
        per_source=2,
        top_k="all",
        objective="maximize",
    )
    facts = found.summary["recommendations"]
    assert facts["share_after"] == near(max(map(share, product(*choices))))
    assert facts["share_after"] == near(dense.share("a", dense.changed(found.recommendations)))
    assert found.recommendations["gain"].sum() == near(facts["share_after"] - facts["share_before"])


@quickly
@given(graphs(size=st.integers(15, 30)), blocks, st.sampled_from(["broad", "parity"]))
def test_the_last_edge_is_the_first_that_reaches_the_target(graph, blocks, objective):
    dense = graph.dense
    phi = min(dense.share("a") + 0.04, 0.999)
    found = graph.run("recommend", blocks=blocks, phi=phi, top_k="all", objective=objective)
    facts, table = found.summary["recommendations"], found.recommendations
    assume(len(table))
    assert dense.share("a", dense.changed(table[:-1])) < phi
    assert (facts["stopped"] == "parity") == (facts["share_after"] >= phi)


def test_a_group_at_its_target_gets_nothing():
    found = random_graph(1).run("audit", phi=0.01)
    assert found.recommendations.empty
    assert "already" in found.summary["recommendations"]["message"]


def test_ties_go_to_the_lower_ids():
    edges = pd.DataFrame({"src": [5, 4, 3, 9, 8, 7], "dst": [1] * 6})
    nodes = pd.DataFrame({"id": [1, 3, 4, 5, 7, 8, 9], "group": list("bbbbaaa")})
    table = (
        Example(edges, nodes)
        .run("recommend", blocks=3, score_once=True, top_k=3, phi=0.9, objective="parity")
        .recommendations
    )
    assert list(zip(table["src"], table["dst"], strict=True)) == [(1, 7), (3, 7), (4, 7)]


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_list_that_neighbours_use_up_is_widened(blocks):
    """Node 0 already follows all but the worst of the hub's 300 targets."""
    edges = pd.DataFrame(
        [(0, 1), *((1, t) for t in range(2, 302)), *((0, t) for t in range(2, 301))],
        columns=["src", "dst"],
    )
    nodes = pd.DataFrame({"id": range(302), "group": ["b", "b", *"a" * 300]})
    found = Example(edges, nodes).run(
        "recommend", blocks=blocks, sources=nodes[:1][["id"]], objective="maximize"
    )
    assert list(found.recommendations["dst"]) == [301]


@pytest.mark.parametrize("blocks", [1, 3])
def test_sources_that_are_not_looked_at_could_not_have_won(blocks, monkeypatch):
    graph = random_graph(2, 400, 3, unlabelled=True, density=1.2)
    once = {"objective": "maximize", "score_once": True, "top_k": 4, "hops": 1, "blocks": blocks}
    expected = graph.run("recommend", **once).recommendations
    assert len(expected) == 4
    monkeypatch.setattr("fairspark.links.scoring.scorer.Scorer.first_sources", -30)
    pd.testing.assert_frame_equal(graph.run("recommend", **once).recommendations, expected)


@quickly
@given(graphs(undirected=False), blocks)
def test_personalized_moves_each_source_towards_the_overall_share(graph, blocks):
    dense = graph.dense
    table = graph.run(
        "recommend", blocks=blocks, objective="personalized", score_once=True
    ).recommendations
    above = dense.personalized() @ (dense.members("a") - dense.share("a") * dense.labelled) > 1e-9
    scores = np.where(
        allowed_pairs(graph, 2), first_order_gains(dense) * np.where(above, -1, 1)[:, None], 0
    )
    best = scores.max(axis=1)
    assert [scores[pair] for pair in pairs(dense, table)] == near(
        sorted(best[best > 1e-11], reverse=True)
    )


@quickly
@given(
    graphs(undirected=False, size=st.integers(10, 20)),
    blocks,
    st.sampled_from(["first-order", "exact"]),
)
def test_probabilities_weigh_the_gains(graph, blocks, gains):
    dense = graph.dense
    allowed = np.argwhere(allowed_pairs(graph, "any"))[::3]
    chances = np.random.default_rng(0).random(len(allowed))
    listed = pd.DataFrame(
        np.array(dense.ids, object)[allowed].tolist(), columns=["src", "dst"]
    ).assign(probability=chances)
    found = graph.run(
        "recommend", blocks=blocks, candidates=listed, gains=gains, objective="maximize", top_k=1
    )
    first_order = first_order_gains(dense)
    scores = chances * [
        dense.gain("a", i, j) if gains == "exact" else first_order[i, j] for i, j in allowed
    ]
    assert (found.recommendations["gain"] * found.recommendations["probability"]).sum() == near(
        max(0, *scores)
    )
    if len(found.recommendations):
        chance = found.recommendations["probability"][0]
        average = (1 - chance) * dense.transition() + chance * dense.transition(
            dense.changed(found.recommendations)
        )
        assert found.summary["recommendations"]["expected_share"] == near(dense.share("a", average))


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("gains", ["first-order", "exact"])
def test_blocklists_hold(undirected, gains):
    graph = random_graph(4, 30, undirected=undirected)
    usual = {"objective": "maximize", "top_k": 6, "blocks": 3, "gains": gains}
    free = graph.run("recommend", **usual).recommendations
    blocked = {
        "blocked_pairs": free[["src", "dst"]],
        "blocked_nodes": pd.DataFrame({"id": [free["dst"][0], 1]}),
    }
    found = graph.run("recommend", staged=True, **usual, **blocked)
    table = found.recommendations
    assert len(table) >= 5
    assert table.merge(free, on=["src", "dst"]).empty
    assert free["dst"][0] not in {*table["src"], *table["dst"]}
    assert found.summary["recommendations"]["side_tables"]["blocked_nodes"]["unknown_nodes"] == 1


@pytest.mark.parametrize("blocks", [1, 2, 3])
def test_a_pair_whose_two_directions_cancel_is_not_recommended(blocks):
    graph = random_graph(71, 7, density=0.7, undirected=True)
    found = graph.run("recommend", blocks=blocks, phi=0.8, tolerance=1e-8, objective="parity")
    assert found.summary["recommendations"]["stopped"] == "candidates"
    assert found.recommendations.empty


@quickly
@given(graphs(size=st.integers(7, 11)), blocks)
def test_edge_effects_are_the_extremes_of_removal(graph, blocks):
    dense = graph.dense
    table = graph.run("recommend", blocks=blocks, top_k=0, edge_effects=2).tables["edge_effects"]
    edges = np.argwhere(np.triu(dense.weights) if graph.undirected else dense.weights)
    gains = sorted((dense.gain("a", i, remove=j) for i, j in edges), reverse=True)
    expected = [g for g in gains[:2] if g > 1e-11] + [g for g in gains[-2:] if g < -1e-11]
    assert list(table["gain"]) == near(expected)
    assert list(table["effect"]) == ["harmful" if gain > 0 else "helpful" for gain in expected]


@quickly
@given(graphs(size=st.integers(12, 20), density=2.0), blocks, actions)
def test_what_if_agrees_with_the_recommendations_it_is_given(graph, blocks, action):
    advised = graph.run("recommend", action=action, objective="maximize", top_k=4)
    assume(len(advised.recommendations))
    columns = ["src", "dst", "action", "weight", *(["old_dst"] if action == "rewire" else [])]
    checked = graph.run("recommend", blocks=blocks, changes=advised.recommendations[columns])
    after = graph.dense.share("a", graph.dense.changed(advised.recommendations))
    assert checked.summary["what_if"]["share_after"] == near(after)
    assert checked.groups.loc["a", "pagerank_share_after"] == near(after)


TRIANGLE = Example(
    pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 1]}),
    pd.DataFrame({"id": [1, 2, 3], "group": list("abb")}),
)


def test_unusable_candidates_are_counted():
    listed = pd.DataFrame({"src": [1, 1, 2, 2, 3, 8], "dst": [2, 9, 1, 1, 3, 1]})
    found = TRIANGLE.run(
        "recommend", blocks=2, candidates=listed, phi=0.9, objective="parity"
    ).summary["recommendations"]
    counts = {
        "rows": 6,
        "unknown_nodes": 2,
        "existing_edges": 1,
        "self_loops": 1,
        "repeated": 1,
        "usable": 1,
    }
    assert found["side_tables"]["candidates"] == counts
    assert (found["count"], found["stopped"]) == (1, "candidates")


@pytest.mark.parametrize(
    ("setting", "table", "cause"),
    [
        ("candidates", {"src": [2], "dst": [1], "probability": [1.5]}, r"not in \[0, 1\]"),
        ("candidates", {"src": [2], "dst": [1], "probability": [np.nan]}, r"not in \[0, 1\]"),
        ("candidates", {"src": [1, 7], "dst": [2, 1]}, "1 name unknown nodes, 1 are existing"),
        ("sources", {"id": [7]}, "None of the 1 rows"),
        ("changes", {"src": [1], "dst": [2]}, "already there: 1"),
        ("changes", {"src": [2], "dst": [1], "action": ["drop"]}, "not add, remove or rewire"),
        ("changes", {"src": [2], "dst": [1], "weight": [-1.0]}, "not a positive number"),
        (
            "changes",
            {"src": [1, 1], "dst": [2, 2], "action": ["add", "remove"]},
            "another row removes",
        ),
    ],
)
def test_bad_side_tables_are_refused(setting, table, cause):
    with pytest.raises(InputError, match=cause):
        TRIANGLE.run("recommend", blocks=2, **{setting: pd.DataFrame(table)})
