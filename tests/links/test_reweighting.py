"""Reweighting, against a linear programme over the flows on the edges."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import Example, graphs, published, random_graph
from tests.rankings.cases import close, with_extreme_weights

blocks = st.sampled_from([1, 3])

HIGHEST = {
    "books": (0.490459, 0.565677),
    "blogs": (0.349644, 0.419456),
    "twitter": (0.583492, 0.614026),
    "dblp_gender": (0.278196, 0.406174),
}


def highest_share(dense, bound, spared=False):
    """Scores and flows are scaled so that the labelled nodes hold 1, which makes it linear."""
    scores, flows = cp.Variable(dense.n, nonneg=True), cp.Variable((dense.n, dense.n))
    usual = cp.diag(scores) @ dense.transition()
    freedom = bound * dense.weights.any(axis=1)[:, None] * np.ones(dense.n)  # none for a sink
    rules = [
        scores == dense.gamma * cp.sum(scores) / dense.n + (1 - dense.gamma) * cp.sum(flows, 0),
        cp.sum(flows, 1) == scores,
        flows <= cp.multiply(1 + freedom, usual),
        flows >= cp.multiply(1 - freedom * np.logical_not(spared), usual),
        scores @ dense.labelled == 1,
    ]
    return cp.Problem(cp.Maximize(scores @ dense.members("a")), rules).solve(cp.SCIPY)


def checked(graph, **asked):
    """The summary and the written weights, which must keep the bound and give the stated share."""
    found, dense = graph.run("recommend", action="reweight", **asked), graph.dense
    summary, table = found.summary["reweighting"], found.tables["weights"]
    assert len(table) == np.count_nonzero(dense.weights)
    new = np.zeros((dense.n, dense.n))
    new[table["src"].map(dense.index), table["dst"].map(dense.index)] = table["probability"]
    assert max(solve["error_bound"] for solve in found.summary["solves"]) <= 1e-11
    linked = dense.weights.any(axis=1)
    old = dense.transition() * linked[:, None]
    close(new.sum(axis=1), linked, 1e-13)
    assert (abs(new - old) <= (summary["bound"] + 1e-12) * old + 1e-320).all()
    close(
        [summary["share_before"], summary["share_after"]], [dense.share("a", w) for w in (old, new)]
    )
    return summary, new


@settings(max_examples=25)
@given(graphs(), blocks, st.sampled_from([0.05, 0.5, 1.0]))
def test_the_share_is_the_highest_within_the_bound(graph, blocks, bound):
    summary, _ = checked(graph, objective="maximize", max_reweight=bound, blocks=blocks)
    assert (summary["stopped"], summary["bound"]) == ("maximized", bound)
    close(summary["share_after"], highest_share(graph.dense, bound), 1e-7)


@settings(max_examples=25)
@given(graphs(density=4.0), blocks, st.sampled_from([0.02, 0.3, 0.9]))
def test_the_bound_is_the_smallest_that_reaches_the_target(graph, blocks, bound):
    phi = highest_share(graph.dense, bound)
    summary, _ = checked(graph, objective="parity", phi=phi, blocks=blocks)
    assert summary["stopped"] == "target_reached"
    assert summary["share_after"] >= phi
    close(summary["bound"], bound, 1e-5)


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("name", HIGHEST)
def test_the_published_graphs(published_graphs, name, blocks):
    graph = published(published_graphs, name)
    asked = {"action": "reweight", "objective": "maximize", "protected": "1", "tolerance": 1e-6}
    for bound, share in zip((0.1, 0.5), HIGHEST[name], strict=True):
        found = graph.run("recommend", max_reweight=bound, blocks=blocks, **asked)
        close(found.summary["reweighting"]["share_after"], share, 2e-6)
        assert found.summary["reweighting"]["rounds"] <= 4


def spared_nodes(dense, name):
    members, sinks = dense.members("a"), ~dense.weights.any(axis=1)
    return {"nobody": False, "sinks": members & sinks, "members": members}[name]


@settings(max_examples=25)
@given(graphs(), blocks, st.sampled_from([0.3, 1.0]))
def test_broad_weights_are_the_best_that_spare_whom_they_say(graph, blocks, bound):
    summary, new = checked(graph, phi=0.99, max_reweight=bound, blocks=blocks)
    dense = graph.dense
    changes = (dense.pagerank(new) / dense.pagerank() - 1)[dense.members("a")]
    losing, gaining = (changes < -1e-6).mean(), (changes > 1e-6).mean()
    assert losing <= (gaining if summary["spared"] == "members" else 0.2)
    if summary["bound"]:
        spared = spared_nodes(dense, summary["spared"])
        close(summary["share_after"], highest_share(dense, bound, spared), 1e-7)


def from_links(links, labels):
    edges = pd.DataFrame([(s, d) for s, own in links.items() for d in own], columns=["src", "dst"])
    return Example(edges, pd.DataFrame({"id": range(len(labels)), "group": list(labels)}))


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("spared", ["sinks", "members"])
def test_the_default_does_not_starve_the_members_to_feed_a_few(spared, blocks):
    """Two pairs of members could keep their score from 4 and 5, who hand it on to everyone."""
    links = {0: [1, 4], 1: [0, 4], 2: [3, 5], 3: [2, 5], 12: [13, 14], 13: [12, 14]}
    links |= {4: [14], 5: [14]} if spared == "members" else {}
    graph = from_links(links, "a" * 12 + "bbb")
    asked = {"phi": 0.99, "blocks": blocks}
    assert checked(graph, objective="parity", **asked)[0]["members_losing"] > 0.5
    summary, _ = checked(graph, **asked)
    assert (summary["spared"], summary["members_gaining"]) == (spared, 1)
    assert "may only gain weight" in summary["message"]
    close(summary["share_after"], highest_share(graph.dense, 1, spared_nodes(graph.dense, spared)))


def test_the_default_changes_nothing_if_most_members_would_lose_anyway():
    """Most members live on what the sink 13 spreads, and the only choice is to starve that."""
    graph = from_links({0: [1], 1: [0], 12: [0, 13]}, "a" * 12 + "bb")
    assert checked(graph, objective="parity", phi=0.99)[0]["members_losing"] > 0.5
    summary, _ = checked(graph, phi=0.99)
    assert (summary["stopped"], summary["edges_changed"]) == ("out_of_reach", 0)
    assert "most members would lose" in summary["message"]


@pytest.mark.parametrize("name", ["blogs", "twitter", "dblp_gender"])
def test_the_default_reaches_the_target_and_lifts_most_members(published_graphs, name):
    asked = {"action": "reweight", "protected": "1", "tolerance": 1e-6}
    summary = published(published_graphs, name).run("recommend", **asked).summary["reweighting"]
    assert summary["stopped"] == "target_reached"
    assert summary["members_gaining"] > 0.8


def test_a_target_out_of_reach_is_said_to_be_and_the_best_is_written():
    graph = random_graph(3, size=20, density=4)
    summary, new = checked(graph, objective="parity", phi=0.9, max_reweight=0.2)
    assert summary["stopped"] == "out_of_reach"
    assert "out of reach" in summary["message"]
    assert "20%" in summary["message"]
    dense = graph.dense
    close(summary["share_after"], highest_share(dense, 0.2), 1e-7)
    changes = (dense.pagerank(new) / dense.pagerank() - 1)[dense.members("a")]
    close(summary["members_gaining"], (changes > 1e-9).mean())
    close(summary["median_change"], np.median(changes))


def test_a_group_at_its_target_keeps_its_weights():
    summary, _ = checked(random_graph(3, size=20, density=4), phi=0.1, max_reweight=0.5)
    assert (summary["stopped"], summary["bound"], summary["edges_changed"]) == (
        "already_fair",
        0,
        0,
    )


def test_targets_of_equal_value_are_treated_alike():
    edges = pd.DataFrame({"src": [0, 0, 0, 0, 5, 5], "dst": [1, 2, 3, 4, 2, 3]})
    graph = Example(edges, pd.DataFrame({"id": range(6), "group": list("babbbb")}))
    summary, new = checked(graph, objective="maximize", max_reweight=0.6, blocks=3)
    close(new[[0, 5], 1:5], [[0.4, 0.2, 0.2, 0.2], [0, 0.5, 0.5, 0]])
    assert summary["edges_changed"] == 4


def test_a_graph_with_nothing_to_choose_cannot_reach_its_target():
    edges = pd.DataFrame({"src": [0, 1, 2], "dst": [1, 2, 1]})
    summary, _ = checked(Example(edges, pd.DataFrame({"id": range(3), "group": list("abb")})))
    assert (summary["stopped"], summary["edges_changed"]) == ("out_of_reach", 0)


def test_extreme_weights_in_single_precision(monkeypatch):
    monkeypatch.setattr("fairspark.graph.graph._MIXED_PRECISION_FROM_NODES", 0)
    monkeypatch.setattr("fairspark.graph.edges._ENTRIES_IN_A_BAND", 2)
    graph = with_extreme_weights(random_graph(2, size=20, density=4))
    summary, _ = checked(graph, objective="maximize", max_reweight=0.5, blocks=3, staged=True)
    close(summary["share_after"], highest_share(graph.dense, 0.5), 1e-7)
