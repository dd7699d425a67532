from collections import Counter
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspark.engine.array import map_blocks
from fairspark.links.market import Market
from fairspark.links.prediction import places, search
from fairspark.links.prediction.neighbourhoods import Neighbourhoods
from fairspark.links.prediction.sampling import random_pairs
from fairspark.links.prediction.similarity import adamic_adar, jaccard, likeness
from tests.graphs import blocks, graphs, random_graph
from tests.links.prediction.running import call, example_of, frame, plain_graph


def similar(score, width):
    def run(problem, rules, start):
        market = Market.of(problem, rules, start)
        hoods = Neighbourhoods(problem.graph)
        return frame(problem.graph, search.most_similar(hoods, market, rules.sources, score, width))

    return run


@settings(max_examples=15)
@given(graphs(text_ids=False), blocks, st.sampled_from([40, 10**6]))
def test_likeness_agrees_with_networkx(example, blocks, batch):
    dense = example.dense

    def run(problem, *_):
        graph, hoods = problem.graph, Neighbourhoods(problem.graph)
        pairs = map_blocks(
            lambda o: places.paired(o[:, None], np.arange(dense.n)).ravel(), graph.order
        )
        moves = hoods.as_moves(pairs)
        return frame(graph, moves, likeness(hoods, places.pairs_of(graph, moves)))

    with mock.patch.object(places, "_BATCH", batch):
        found = call(run, example, blocks=blocks).query("src != dst")
    src, dst = (found[end].map(dense.index).to_numpy() for end in ("src", "dst"))
    graph, pairs = plain_graph(dense), list(zip(src, dst, strict=True))
    linked = (dense.weights > 0) & ~np.eye(dense.n, dtype=bool)
    assert len(set(pairs)) == dense.n * (dense.n - 1)
    assert list(found["common"]) == [len(nx.common_neighbors(graph, *pair)) for pair in pairs]
    for ours, theirs in (
        (adamic_adar(found), nx.adamic_adar_index),
        (jaccard(found), nx.jaccard_coefficient),
        (found["source_degree"] * found["target_degree"], nx.preferential_attachment),
    ):
        np.testing.assert_allclose(ours, [score for *_, score in theirs(graph, pairs)])
    np.testing.assert_array_equal(found["linked"], linked[src, dst])
    np.testing.assert_array_equal(found["reverse_edge"], linked[dst, src])
    np.testing.assert_array_equal(found["target_in_degree"], linked.sum(axis=0)[dst])


@settings(max_examples=15)
@given(graphs(text_ids=False), blocks, st.booleans(), st.sampled_from([40, 10**6]))
def test_the_search_finds_each_sources_most_similar(example, blocks, by_jaccard, batch):
    dense = example.dense
    graph, allowed = plain_graph(dense), dense.within(2)
    ours, theirs = (
        (jaccard, nx.jaccard_coefficient) if by_jaccard else (adamic_adar, nx.adamic_adar_index)
    )
    expected = set()
    for i in graph:
        scores = theirs(graph, [(i, j) for j in np.flatnonzero(allowed[i])])
        best = sorted((-np.float32(score), j) for _, j, score in scores if score)[:2]
        expected |= {(dense.ids[i], dense.ids[j]) for _, j in best}
    with mock.patch.object(places, "_BATCH", batch):
        found = call(similar(ours, 2), example, blocks=blocks)
    assert set(zip(found["src"], found["dst"], strict=True)) == expected


def test_a_hubs_followers_are_not_all_paired_and_close_friends_are_still_found(monkeypatch):
    graph = nx.star_graph(3000)
    graph.add_edges_from([(2900, 2950), (2950, 2999)])
    monkeypatch.setattr(search, "_PATHS", 100_000)
    one, three = (
        call(similar(adamic_adar, 3000), example_of(graph, True), blocks=blocks)[["src", "dst"]]
        for blocks in (1, 3)
    )
    assert one.groupby("src").size().max() == 32
    assert one.query("src == 2900")["dst"].iloc[0] == 2999
    assert set(one.itertuples(index=False)) == set(three.itertuples(index=False))


@pytest.mark.parametrize("hops", [1, 2, 3, "any"])
def test_random_pairs_lie_within_the_hops_and_follow_each_path_alike(hops):
    example, draws = random_graph(3, size=14, density=1.0), 3000
    dense = example.dense

    def run(problem, *_):
        hoods = Neighbourhoods(problem.graph)
        tickets = map_blocks(
            lambda o: places.paired(o[:, None], np.arange(draws)).ravel(), problem.graph.order
        )
        drawn = random_pairs(hoods, map_blocks(places.source_of, tickets), tickets, hops, 0, "test")
        return frame(problem.graph, hoods.as_moves(drawn))

    found, counts = call(run, example, blocks=3), np.zeros((dense.n, dense.n))
    for (src, dst), count in Counter(zip(found["src"], found["dst"], strict=True)).items():
        counts[dense.index[src], dense.index[dst]] = count
    linked = nx.to_numpy_array(plain_graph(dense))
    alone = np.diag(~linked.any(axis=1))
    one, two = (
        paths / paths.sum(axis=1, keepdims=True)
        for paths in (linked + alone, (linked @ linked + linked) * (1 - np.eye(dense.n)) + alone)
    )
    expected = {1: one, 2: two, 3: two @ one, "any": np.full_like(one, 1 / dense.n)}[hops]
    np.testing.assert_array_equal(counts > 0, expected > 0)
    np.testing.assert_allclose(counts / draws, expected, atol=0.035)
