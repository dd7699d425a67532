from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import special

from fairspark.errors import InputError
from fairspark.links import advice
from fairspark.links.scoring import acceptance, similarity
from fairspark.links.scoring.acceptance import (
    area_under_curve,
    fitted,
    train,
    with_likely_candidates,
)
from tests.graphs import random_graph
from tests.links.running import call, clustered, example_of, frame, plain_graph


def trained(example, **settings):
    return call(
        lambda limits, _: train(limits.graph, limits.settings), example, tolerance=1e-2, **settings
    )


def modelled(limits, start):
    model = train(limits.graph, limits.settings)
    scorer = advice.scorer_for(limits.settings, start, start)
    listed = frame(limits.graph, with_likely_candidates(limits, model, scorer).listed)
    return listed.sort_values(["src", "dst"], ignore_index=True), model


def test_the_fit_recovers_known_coefficients():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(3, 2, 40_000), "y": rng.random(40_000), "flat": np.full(40_000, 0.1)}
    labels = rng.random(40_000) < special.expit(0.7 * columns["x"] - 2 * columns["y"] - 1)
    expected = {"intercept": -1, "x": 0.7, "y": -2, "flat": 0}
    assert fitted(columns, labels) == pytest.approx(expected, abs=0.08)


def test_the_auc_counts_wins_and_half_the_ties():
    positive, negative = np.random.default_rng(0).poisson([[3], [2]], (2, 200))
    expected = (np.sign(positive[:, None] - negative).mean() + 1) / 2
    assert area_under_curve(positive, negative) == pytest.approx(expected)


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("hops", [2, "any"])
def test_triadic_closure_is_learnt(hops, undirected):
    model = trained(clustered(1500, undirected), hops=hops)
    assert model.auc > 0.85
    assert model.hops == hops


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("hops", [2, "any"])
def test_nothing_is_learnt_from_a_random_graph(hops, undirected):
    graph = nx.fast_gnp_random_graph(1500, 0.03, seed=2, directed=not undirected)
    example = example_of(graph, undirected)
    example.edges = pd.DataFrame(list(graph.edges), columns=["src", "dst"])
    model = trained(example, hops=hops)
    assert model.training_pairs > 3000
    assert model.auc == pytest.approx(0.5, abs=0.04)


def test_too_few_close_edges_make_it_learn_from_any_pairs():
    assert trained(example_of(nx.random_labeled_tree(600, seed=0), True)).hops == "any"


def test_a_small_graph_is_refused():
    with pytest.raises(InputError, match="too small"):
        call(modelled, random_graph(0))


@pytest.mark.parametrize("undirected", [False, True])
def test_only_the_edges_and_the_seed_decide_the_model(undirected):
    example = clustered(200, undirected)
    other = replace(
        example,
        edges=example.edges.sample(frac=1, random_state=0),
        nodes=example.nodes.assign(group=example.nodes["group"].to_numpy()[::-1]),
    )
    model = trained(example)
    assert trained(other, blocks=3, partitions=2, staged=True) == model
    assert trained(example, seed=1) != model


@pytest.mark.parametrize("undirected", [False, True])
def test_every_candidate_of_a_tiny_graph_gets_the_models_probability(undirected):
    example = clustered(70, undirected)
    found, model = call(modelled, example, blocks=3, objective="parity")
    dense, pairs = example.dense, list(zip(found["src"], found["dst"], strict=True))
    assert pairs == [tuple(pair) for pair in np.argwhere(dense.within(2))]
    graph = plain_graph(dense)
    source, target = np.log1p([[graph.degree(node) for node in pair] for pair in pairs]).T
    columns = {
        "intercept": 1,
        "log_common_neighbours": np.log1p([len(nx.common_neighbors(graph, *p)) for p in pairs]),
        "log_adamic_adar": np.log1p([s for *_, s in nx.adamic_adar_index(graph, pairs)]),
        "jaccard": np.array([s for *_, s in nx.jaccard_coefficient(graph, pairs)]),
        "log_lower_degree": np.minimum(source, target),
        "log_higher_degree": np.maximum(source, target),
        "log_source_degree": source,
        "log_target_degree": target,
        "log_target_in_degree": np.log1p(dense.weights.sum(axis=0)[found["dst"]]),
        "reverse_edge": dense.weights[found["dst"], found["src"]],
    }
    odds = sum(weight * columns[name] for name, weight in model.coefficients.items())
    np.testing.assert_allclose(found["probability"], special.expit(odds))


def test_the_users_candidates_get_the_models_probabilities():
    example = clustered(70)
    everything, _ = call(modelled, example, objective="parity")
    some = everything[::9].reset_index(drop=True)[["src", "dst", "probability"]]
    found, _ = call(modelled, example, candidates=some.assign(probability=0.5), blocks=2)
    pd.testing.assert_frame_equal(found[some.columns], some)


@pytest.mark.parametrize("undirected", [False, True])
def test_the_shortlist_leads_to_the_same_edges_as_all_candidates(undirected, monkeypatch):
    def chosen(limits, start):
        listed, model = modelled(limits, start)
        edits = frame(limits.graph, advice.choose(limits, start, model).edits)
        return edits.sort_values("rank")[["src", "dst"]].to_numpy().tolist(), len(listed)

    example = clustered(300, undirected)
    settings = {"hops": "any", "top_k": 10, "objective": "maximize", "acceptance": "model"}
    expected, all_pairs = call(chosen, example, **settings)
    monkeypatch.setattr(similarity, "_TINY", 0)
    monkeypatch.setattr(similarity, "_LOOK_UPS", 500_000)
    monkeypatch.setattr(acceptance, "_FIRST_SOURCES", 100)
    found, listed = call(chosen, example, blocks=3, staged=True, **settings)
    assert found == expected
    assert listed < all_pairs / 4
