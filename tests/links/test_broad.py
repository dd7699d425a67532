"""The default objective and who gains, against PageRank solved again with SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairspark.results.sections.links import CHANGE_EDGES
from fairspark.synthetic.attachment import Model
from tests.graphs import Example, blocks, graphs, published, random_graph


def pagerank(size, src, dst, undirected):
    links = sparse.csr_array((np.ones(len(src)), (src, dst)), (size, size))
    links = (links + links.T if undirected else links).sign()
    degrees, scores = links.sum(axis=1), np.full(size, 1 / size)
    for _ in range(120):
        spread = scores[degrees == 0].sum() / size
        scores = 0.15 / size + 0.85 * (links.T @ (scores / np.maximum(degrees, 1)) + spread)
    return scores


def figures(before, after):
    gains, changes = after - before, after / before - 1
    return {
        "members_gaining": np.mean(changes > 1e-6),
        "median_change": np.median(changes),
        "top_10_part": np.sort(gains[gains > 0])[-10:].sum() / gains.sum(),
    }


def recomputed(example, **settings):
    """On a graph whose ids count from 0, and whose protected group is "1"."""
    found = example.run("recommend", protected="1", tolerance=1e-6, **settings)
    members = example.nodes.sort_values("id")["group"].to_numpy() == "1"
    before, after = (
        pagerank(len(members), edges["src"], edges["dst"], example.undirected)[members]
        for edges in (example.edges, pd.concat([example.edges, found.recommendations]))
    )
    return figures(before, after) | {
        "ratio": after.sum() / members.mean(),
        "links": len(found.recommendations),
    }


def skewed(size=2000):
    """Half the nodes are sinks, and the protected group is less popular."""
    rng = np.random.default_rng(0)
    red = rng.random(size) < 0.35
    popularity = (rng.pareto(1.3, size) + 1) * np.where(red, 0.6, 1)
    activity = (rng.pareto(1.8, size) + 1) * (rng.random(size) < 0.5)
    src, dst = (rng.choice(size, 8 * size, p=odds / odds.sum()) for odds in (activity, popularity))
    kept = (red[src] == red[dst]) | (rng.random(len(src)) < 0.4)
    nodes = pd.DataFrame({"id": range(size), "group": np.where(red, "1", "0")})
    return Example(pd.DataFrame({"src": src[kept], "dst": dst[kept]}), nodes)


def test_the_default_helps_the_members_whom_the_fewest_links_harm():
    broad, fewest = (
        recomputed(skewed(), top_k="all", **how) for how in ({}, {"objective": "parity"})
    )
    assert min(broad["ratio"], fewest["ratio"]) > 1 - 1e-6
    assert fewest["median_change"] < 0 < broad["median_change"]
    assert broad["top_10_part"] < 0.2


def attached(undirected, size=2000):
    network = Model(size, 5, red_share=0.3, red_homophily=0.5, blue_homophily=0.8).grow(seed=1)
    nodes = pd.DataFrame({"id": range(size), "group": network.colours.astype(str)})
    return Example(network.edges().to_pandas(), nodes, undirected)


@pytest.mark.parametrize("undirected", [False, True])
def test_the_default_budget_grows_until_most_members_gain(undirected):
    example = attached(undirected)
    assert recomputed(example, top_k=100)["median_change"] < -0.001
    found = recomputed(example)
    assert found["members_gaining"] > 0.5
    assert found["links"] == (200 if undirected else 400)


def test_a_near_target_is_reached_by_more_edges_that_lift_more_members():
    example = attached(undirected=True, size=300)
    near = {"phi": example.dense.share("1") + 0.01, "top_k": "all"}
    broad, fewest = recomputed(example, **near), recomputed(example, objective="parity", **near)
    assert broad["ratio"] == pytest.approx(fewest["ratio"], abs=1e-3)
    assert broad["links"] > 2 * fewest["links"]
    assert fewest["median_change"] < 0 < broad["median_change"]


def test_a_majority_gets_links_too():
    network = Model(600, 5, red_share=0.7, red_homophily=0.5, blue_homophily=0.5).grow(seed=1)
    nodes = pd.DataFrame({"id": range(600), "group": network.colours.astype(str)})
    example = Example(network.edges().to_pandas(), nodes, undirected=True)
    found = recomputed(example, phi=example.dense.share("1") + 0.05)
    assert found["links"] >= 100 and found["median_change"] > 0


def test_links_that_harm_most_members_are_given_only_to_those_who_ask():
    example = attached(undirected=True, size=300)
    near = {"phi": example.dense.share("1") + 0.003}
    assert recomputed(example, top_k=20, **near)["median_change"] < -0.001
    found = example.run("recommend", protected="1", tolerance=1e-6, **near)
    assert found.recommendations.empty
    assert found.summary["recommendations"]["stopped"] == "harm"


@pytest.mark.parametrize(("name", "least"), [("blogs", 0.9), ("twitter", 0.8)])
def test_most_members_of_real_groups_gain(published_graphs, name, least):
    found = recomputed(published(published_graphs, name), top_k="all")
    assert found["ratio"] > 1 - 1e-6
    assert found["members_gaining"] >= least
    assert found["top_10_part"] <= 0.12


@pytest.mark.parametrize("name", ["blogs", "twitter", "deezer"])
def test_the_median_member_gains_from_the_default_budget(published_graphs, name):
    found = recomputed(published(published_graphs, name))
    assert found["median_change"] > 0
    assert found["links"] == 100


@pytest.mark.parametrize("undirected", [False, True])
def test_blocks_and_stages_change_no_link(undirected, monkeypatch):
    monkeypatch.setattr("fairspark.links.scoring.broad._TARGETS", 10)  # as on a large graph
    example = random_graph(3, 300, density=4, unlabelled=True, undirected=undirected)
    one, three = (
        example.run("recommend", phi=0.6, top_k=10, tolerance=1e-9, **how).recommendations
        for how in ({}, {"blocks": 3, "staged": True})
    )
    assert len(one) == 10
    pd.testing.assert_frame_equal(one, three)


@settings(max_examples=15)
@given(graphs(size=st.integers(15, 40), undirected=False, weighted=False), blocks)
def test_no_link_lifts_its_target_beyond_the_bound(graph, blocks):
    dense = graph.dense
    phi = min(1.2 * dense.share("a"), 0.99)
    table = graph.run("recommend", blocks=blocks, phi=phi, score_once=True, top_k=1).recommendations
    assume(len(table))
    i, j, scores = dense.index[table["src"][0]], dense.index[table["dst"][0]], dense.pagerank()
    degree = np.count_nonzero(dense.weights[i])
    assert degree > 0
    assert scores[j] + 0.85 * scores[i] / (degree + 1) <= 1.8 * scores[j]
    assert dense.gain("a", i, j) > 0


@settings(max_examples=15)
@given(graphs(size=st.integers(12, 40)), blocks)
def test_who_gains_agrees_with_solving_again(graph, blocks):
    dense, how = graph.dense, {"objective": "maximize", "top_k": 3}
    advised = graph.run("recommend", blocks=blocks, **how)
    assume(len(advised.recommendations))
    changes = advised.recommendations[["src", "dst", "weight"]]
    checked = graph.run("recommend", blocks=blocks, changes=changes)
    members = dense.members("a")
    before, after = dense.pagerank(), dense.pagerank(dense.changed(advised.recommendations))
    expected = figures(before[members], after[members])
    if after[members].sum() <= before[members].sum():  # the unlabelled can take it
        del expected["top_10_part"]
    relative = (after / before - 1)[members].round(9)
    histogram = np.bincount(np.searchsorted(CHANGE_EDGES, relative), None, 12)
    for found in (advised.summary["recommendations"], checked.summary["what_if"]):
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)
        assert found["change_histogram"] == list(histogram)


def test_the_personalized_objective_reports_what_it_lowers():
    graph = random_graph(2, 40, density=3)
    found = graph.run("recommend", objective="personalized", top_k=8)
    dense, facts = graph.dense, found.summary["recommendations"]
    for when, weights in (("before", None), ("after", dense.changed(found.recommendations))):
        masses = dense.personalized(dense.transition(weights)) @ dense.members("a")
        spread = abs(masses - masses.mean()).mean()
        assert facts[f"personalized_spread_{when}"] == pytest.approx(spread)
    assert facts["personalized_spread_after"] < facts["personalized_spread_before"]
