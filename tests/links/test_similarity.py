from collections import Counter
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspark.engine.array import compute, map_blocks
from fairspark.links import arrays
from fairspark.links.candidates.neighbours import Neighbours, tickets_from
from fairspark.links.edits import new_edits
from fairspark.links.scoring import similarity
from fairspark.links.scoring.acceptance import features
from fairspark.links.scoring.similarity import RECOMMENDERS
from tests.graphs import blocks, graphs, random_graph
from tests.links.running import allowed_pairs, call, example_of, frame, plain_graph


def similar(name, width):
    def run(limits, start):
        scorer = RECOMMENDERS[name](start, Neighbours.of(limits.graph), limits)
        return frame(limits.graph, scorer.best(limits, width)).query("score > 0")

    return run


@settings(max_examples=15)
@given(graphs(text_ids=False), blocks, st.sampled_from([40, 10**6]))
def test_overlaps_agree_with_networkx(example, blocks, batch):
    dense = example.dense

    def run(limits, _):
        graph, neighbours = limits.graph, Neighbours.of(limits.graph)
        (keys,) = compute(graph.keys)
        edits = map_blocks(
            lambda own: new_edits(own.repeat(dense.n), np.tile(keys, len(own))), graph.keys
        )
        overlap = neighbours.overlaps(edits)
        columns = features(neighbours, edits) | vars(overlap)
        found = frame(graph, edits)
        return found.assign(**dict(zip(columns, compute(*columns.values()), strict=True)))

    with mock.patch.object(arrays, "BATCH", batch):
        found = call(run, example, blocks=blocks).query("src != dst")
    src, dst = (found[end].map(dense.index).to_numpy() for end in ("src", "dst"))
    graph, pairs = plain_graph(dense), list(zip(src, dst, strict=True))
    linked = (dense.weights > 0) & ~np.eye(dense.n, dtype=bool)
    assert len(set(pairs)) == dense.n * (dense.n - 1)
    assert list(found["common"]) == [len(nx.common_neighbors(graph, *pair)) for pair in pairs]
    for ours, theirs in (
        (found["adamic_adar"], nx.adamic_adar_index),
        (found["jaccard"], nx.jaccard_coefficient),
        (found["degree"] * found["other_degree"], nx.preferential_attachment),
    ):
        np.testing.assert_allclose(ours, [score for *_, score in theirs(graph, pairs)])
    if not example.undirected:
        np.testing.assert_array_equal(found["reverse_edge"], linked[dst, src])
        np.testing.assert_allclose(found["log_target_in_degree"], np.log1p(linked.sum(axis=0)[dst]))


@settings(max_examples=15)
@given(graphs(text_ids=False), blocks, st.booleans(), st.sampled_from([40, 10**6]))
def test_the_search_finds_each_sources_most_similar(example, blocks, by_jaccard, batch):
    dense = example.dense
    graph, allowed = plain_graph(dense), allowed_pairs(example, 2)
    ours, theirs = (
        ("jaccard", nx.jaccard_coefficient) if by_jaccard else ("adamic-adar", nx.adamic_adar_index)
    )
    expected = set()
    for i in graph:
        scores = theirs(graph, [(i, j) for j in np.flatnonzero(allowed[i])])
        best = sorted((-np.float32(score), j) for _, j, score in scores if score)[:2]
        expected |= {(dense.ids[i], dense.ids[j]) for _, j in best}
    with mock.patch.object(arrays, "BATCH", batch):
        found = call(similar(ours, 2), example, blocks=blocks)
    assert set(zip(found["src"], found["dst"], strict=True)) == expected


def test_a_hubs_followers_do_not_crowd_out_a_close_friend(monkeypatch):
    graph = nx.star_graph(3000)
    graph.add_edges_from(
        [(2901, 2950), (2950, 2999), *zip(range(1, 2000, 2), range(2, 2000, 2), strict=False)]
    )
    monkeypatch.setattr(similarity, "_LOOK_UPS", 0)
    one, three = (
        call(similar("adamic-adar", 1), example_of(graph, True), blocks=blocks)[["src", "dst"]]
        for blocks in (1, 3)
    )
    assert one.query("src == 2901")["dst"].iloc[0] == 2999
    assert set(one.itertuples(index=False)) == set(three.itertuples(index=False))


@pytest.mark.parametrize("hops", [1, 2, 3, "any"])
def test_random_pairs_lie_within_the_hops_and_follow_each_path_alike(hops):
    example, draws = random_graph(3, size=14, density=1.0), 3000
    dense = example.dense

    def run(limits, _):
        graph = limits.graph
        sources, tickets = (
            map_blocks(np.repeat, graph.keys, draws),
            tickets_from(graph.order << 31, draws),
        )
        targets = Neighbours.of(graph).random_targets(sources, tickets, hops, 0)
        return frame(graph, map_blocks(new_edits, sources, targets))

    found, counts = call(run, example, blocks=3), np.zeros((dense.n, dense.n))
    for (src, dst), count in Counter(zip(found["src"], found["dst"], strict=True)).items():
        counts[dense.index[src], dense.index[dst]] = count
    linked = nx.to_numpy_array(plain_graph(dense))
    alone = np.diag(~linked.any(axis=1))
    one, two = (
        ways / ways.sum(axis=1, keepdims=True)
        for ways in (linked + alone, (linked @ linked + linked) * (1 - np.eye(dense.n)) + alone)
    )
    expected = {1: one, 2: two, 3: two @ one, "any": np.full_like(one, 1 / dense.n)}[hops]
    np.testing.assert_array_equal(counts > 0, expected > 0)
    np.testing.assert_allclose(counts / draws, expected, atol=0.035)
