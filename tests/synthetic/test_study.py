"""The findings of Tsioutsiouliklis and others, Fairness-Aware PageRank (WWW 2021)."""

import networkx as nx
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from fairspark.synthetic.attachment import Model
from fairspark.synthetic.measuring import measure
from tests.report.summaries import study_of

SIZES, HOMOPHILIES = (0.1, 0.3, 0.5), (0.1, 0.5, 0.9)
# Red PageRank by an independent implementation: means of 10 graphs, a row for each size.
REFERENCE = {
    "symmetric": [[0.397, 0.104, 0.080], [0.456, 0.306, 0.285], [0.500, 0.492, 0.501]],
    "asymmetric": [[0.095, 0.102, 0.140], [0.245, 0.298, 0.403], [0.368, 0.500, 0.626]],
}
NOISE = 0.018  # the most that one graph's share deviates there, as a standard deviation


@pytest.fixture(scope="module")
def points():
    summary = study_of(sizes=SIZES, homophily=HOMOPHILIES)
    return {(p["case"], p["size"], p["homophily"]): p for p in summary["study"]}


def test_one_graph_is_measured_as_networkx_would():
    network = Model(60, 2, 0.3, 0.8, 0.4).grow(3)
    graph, red = nx.Graph(zip(network.newer, network.older, strict=True)), network.colours == 1

    def red_mass(jumps):
        scores = nx.pagerank(graph, 0.8, jumps, max_iter=1000, tol=1e-12)
        return sum(score for node, score in scores.items() if red[node])

    organic = (np.array([red_mass({node: 1}) for node in range(60)]) - 0.2 * red) / 0.8
    expected = {
        "pagerank_share": red_mass(None),
        "red_mean_share": organic[red].mean(),
        "blue_mean_share": organic[~red].mean(),
        "mean_absolute_gap": abs(organic - red.mean()).mean(),
        "wasserstein": wasserstein_distance(organic[red], organic[~red]),
        "degree_share": sum(d for n, d in graph.degree if red[n]) / 2 / len(graph.edges),
    }
    found = measure(network, jump_probability=0.2)
    assert {key: getattr(found, key) for key in expected} == pytest.approx(expected, abs=3e-6)
    assert sum(found.red_histogram) == red.sum()


@pytest.mark.parametrize("case", REFERENCE)
def test_the_reference_table_is_reproduced_within_its_noise(points, case):
    found = [[points[case, s, h]["pagerank_share"] for h in HOMOPHILIES] for s in SIZES]
    error_of_difference = NOISE * (2 / 10) ** 0.5
    assert np.array(found) == pytest.approx(
        np.array(REFERENCE[case]), abs=2.5 * error_of_difference
    )


@pytest.mark.parametrize("size", SIZES)
def test_symmetric_homophily_is_nearly_fair_overall_but_not_node_by_node(points, size):
    point = points["symmetric", size, 0.9]
    assert point["pagerank_share"] == pytest.approx(size, abs=0.03)
    assert point["blue_mean_share"] < 0.7 * size and point["red_mean_share"] > size + 0.1
    assert point["wasserstein"] > 10 * points["symmetric", size, 0.5]["wasserstein"]


@pytest.mark.parametrize("size", [0.1, 0.3])
def test_symmetric_heterophily_favours_the_smaller_group(points, size):
    assert points["symmetric", size, 0.1]["ratio"] > 1.4


@pytest.mark.parametrize("size", [0.3, 0.5])
def test_against_a_neutral_group_homophily_keeps_rank_and_heterophily_gives_it_away(points, size):
    assert points["asymmetric", size, 0.9]["ratio"] > 1.2
    assert points["asymmetric", size, 0.1]["ratio"] < 0.85


@pytest.mark.parametrize("case", REFERENCE)
def test_neutral_groups_of_equal_size_are_fair_in_both_senses(points, case):
    point = points[case, 0.5, 0.5]
    assert point["ratio"] == pytest.approx(1, abs=0.03)
    assert point["wasserstein"] < 0.02 and point["mean_absolute_gap"] < 0.04
