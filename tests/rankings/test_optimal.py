"""`fspr` and `lfpr-o` against a general solver of quadratic programmes."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspark import ConvergenceError, InputError
from tests.graphs import Example, graphs, published, random_graph
from tests.rankings.cases import close, few_blocks, phis, posed, targeted_sets

some_groups = st.sampled_from([2, 3, 3])


def assert_optimal(fair, found, expected):
    scores, facts = found.nodes["fair_pagerank"], found.summary["fair_ranking"]
    close(scores, expected, 2e-6)
    assert scores.min() >= 0
    assert fair.unfairness(scores) < 1e-11
    assert facts["duality_gap"] <= 1e-11
    assert facts["duality_gap"] == found.summary["solves"][-1]["duality_gap"]
    assert facts["lower_bound"] <= facts["utility_loss"] + 1e-12


@settings(max_examples=30)
@given(graphs(groups=some_groups), few_blocks, phis, targeted_sets)
def test_optimal_residuals(graph, blocks, phi, targeted):
    fair, asked = posed(graph, phi, targeted)
    found = graph.run("rank", method="lfpr-o", blocks=blocks, **asked)
    assert_optimal(fair, found, fair.lfpr_o())
    landing = found.nodes["residual_share"].to_numpy()
    assert landing.min() >= 0
    close([landing @ members for members, _ in fair.classes], 1)
    close(found.nodes["fair_pagerank"], fair.walked("lfpr-o", landing))


@settings(max_examples=80)
@given(graphs(groups=some_groups), few_blocks, phis, targeted_sets)
def test_optimal_jumps(graph, blocks, phi, targeted):
    fair, asked = posed(graph, phi, targeted)
    if not fair.has_fair_jump():
        with pytest.raises(InputError, match="No jump vector"):
            graph.run("rank", method="fspr", blocks=blocks, **asked)
        return
    found = graph.run("rank", method="fspr", blocks=blocks, **asked)
    assert_optimal(fair, found, fair.fspr())
    jump = found.nodes["jump"]
    assert jump.min() >= 0
    close(jump.sum(), 1, 1e-14)
    close(found.nodes["fair_pagerank"], jump @ fair.dense.personalized())


@pytest.mark.parametrize("method", ["fspr", "lfpr-o"])
@pytest.mark.parametrize("tolerance", [1e-1, 1e-3, 1e-6])
def test_the_gap_bounds_the_excess_loss(method, tolerance):
    graph = random_graph(5, size=60, weighted=True)
    fair, asked = posed(graph, 0.75)
    found = graph.run("rank", method=method, tolerance=tolerance, **asked)
    loss, gap = (found.summary["fair_ranking"][key] for key in ("utility_loss", "duality_gap"))
    fair.pagerank = found.nodes["pagerank"].to_numpy()
    least = fair.loss(fair.fspr() if method == "fspr" else fair.lfpr_o())
    assert gap <= tolerance
    assert loss - least <= (gap + tolerance / 10) * loss
    assert fair.unfairness(found.nodes["fair_pagerank"]) <= tolerance / 50


def test_a_refusal_names_the_range_that_can_be_reached():
    graph = random_graph(3, size=30, density=4)
    masses = graph.dense.personalized() @ graph.dense.members("a")
    with pytest.raises(InputError, match=r"gives 'a' a share of 0\.99") as refusal:
        graph.run("rank", method="fspr", phi=0.99)
    low, high = map(float, re.search(r"reaches (\S+) to (\S+) ", str(refusal.value)).groups())
    close([low, high], [masses.min(), masses.max()], 1e-6)
    for phi in (low + 1e-4, high - 1e-4):
        found = graph.run("rank", method="fspr", phi=phi, tolerance=1e-6)
        close(found.groups.loc["a", "fair_pagerank_share"], phi)


def test_targets_in_range_may_still_be_out_of_reach_together():
    graph = random_graph(3, size=30, groups=3, density=4)
    masses = np.column_stack([graph.dense.personalized() @ graph.dense.members(g) for g in "abc"])
    a = masses[:, 0].max() - 1e-3
    b = max(masses[:, 1].min(), 1 - a - masses[:, 2].max()) + 1e-3
    with pytest.raises(InputError, match="all the groups' targets at once"):
        graph.run("rank", method="fspr", targets={"a": a, "b": b})


@pytest.mark.parametrize("method", ["fspr", "lfpr-o", "projection", "fairrari"])
@pytest.mark.parametrize("tolerance", [1e-6, 1e-13])
def test_a_fair_network_still_converges(method, tolerance):
    graph = random_graph(2, size=40)
    found = graph.run("rank", method=method, phi=graph.dense.share("a"), tolerance=tolerance)
    assert found.summary["fair_ranking"]["lower_bound"] < 1e-12
    assert method == "lfpr-o" or found.summary["utility_loss"] < 1e-12


def test_an_open_gap_is_an_error():
    graph = random_graph(0, size=40, density=8)
    needed = graph.run("rank").summary["solves"][0]["passes"]
    with pytest.raises(ConvergenceError, match="duality gap of lfpr-o"):
        graph.run("rank", method="lfpr-o", phi=0.9, max_passes=needed)


def test_scores_that_still_move_are_an_error():
    ring = np.arange(40)  # whose PageRank is known from the start
    edges = pd.DataFrame({"src": ring, "dst": np.roll(ring, 1)})
    graph = Example(edges, pd.DataFrame({"id": ring, "group": np.where(ring < 20, "a", "b")}))
    needed = graph.run("rank", method="fairrari", phi=0.8).summary["solves"][-1]["passes"]
    with pytest.raises(ConvergenceError, match="a step of fairrari"):
        graph.run("rank", method="fairrari", phi=0.8, max_passes=needed - 1)


def test_a_target_far_from_parity_takes_few_passes(published_graphs):
    graph = published(published_graphs, "twitter")
    found = graph.run("rank", method="fspr", protected="1", phi=0.97, tolerance=1e-6)
    assert found.summary["solves"][-1]["passes"] < 300
    close(found.groups.loc["1", "fair_pagerank_share"], 0.97, 2e-8)
