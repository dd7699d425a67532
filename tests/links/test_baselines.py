from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspark.links.candidates.neighbours import Neighbours
from fairspark.links.evaluate import baselines
from fairspark.links.scoring import similarity
from fairspark.links.scoring.acceptance import train
from fairspark.links.scoring.similarity import RECOMMENDERS, Recommender
from fairspark.links.selection.greedy import Choice, choose_in_rounds
from fairspark.results.sections.links import Round
from tests.graphs import blocks, graphs, random_graph
from tests.harness import plain
from tests.links.running import allowed_pairs, call, clustered, frame, plain_graph

SCORES = {
    "adamic-adar": nx.adamic_adar_index,
    "jaccard": nx.jaccard_coefficient,
    "preferential-attachment": nx.preferential_attachment,
}
ALL = ("random", *SCORES)
HOPS = st.sampled_from([1, 2, 2, 3, "any"])


def at(*counts, modelled=False):
    """The baselines beside a main method whose rounds had so many edges."""
    main = Choice(None, None, max(counts, default=0), [Round(edges=count) for count in counts])

    def run(limits, start):
        model = train(limits.graph, limits.settings) if modelled else None
        return plain(baselines(limits, start, main, model))

    return run


def in_turn(dense, pairs, per_source, per_target):
    sent, received, taken = Counter(), Counter(), []
    for i, j in pairs:
        ends = (i, j) if dense.undirected else (i,)
        full = any(sent[end] >= per_source for end in ends) or received[j] == per_target
        if not full and not (dense.undirected and (j, i) in taken):
            sent.update(ends)
            received[j] += 1
            taken.append((i, j))
    return taken


def best_pairs(dense, name, allowed, per_source=1, per_target=None):
    scores = SCORES[name](plain_graph(dense), np.argwhere(allowed).tolist())
    ranked = sorted((-np.float32(score), i, j) for i, j, score in scores)
    return in_turn(dense, [(i, j) for _, i, j in ranked], per_source, per_target)


def share_with(dense, pairs):
    weights = dense.weights.copy()
    for i, j in pairs:
        weights[i, j] = dense.new_weight(i)
        if dense.undirected:
            weights[j, i] = weights[i, j]
    return dense.share("a", weights)


def restrictions(example, hops):
    """Side tables, and the pairs that they leave."""
    dense = example.dense
    ids, allowed = np.array(dense.ids), allowed_pairs(example, hops)
    src, dst = np.nonzero(np.random.default_rng(0).random(allowed.shape) < 0.15)
    allowed[src, dst] = allowed[0] = allowed[2] = allowed[:, 2] = False
    if dense.undirected:
        allowed[dst, src] = False
    return allowed, {
        "hops": hops,
        "sources": pd.DataFrame({"id": ids[1:]}),
        "blocked_nodes": pd.DataFrame({"id": ids[2:3]}),
        "blocked_pairs": pd.DataFrame({"src": ids[src], "dst": ids[dst]}),
    }


@settings(max_examples=12)
@given(graphs(text_ids=False), blocks, HOPS, st.integers(1, 3), st.sampled_from([None, 1, 2]))
def test_shares_agree_with_a_dense_greedy_choice(example, blocks, hops, per_source, per_target):
    dense, limits = example.dense, {"per_source": per_source, "per_target": per_target}
    allowed, tables = restrictions(example, hops)
    found = call(at(3, 30), example, baselines=tuple(SCORES), blocks=blocks, **limits, **tables)
    for name in SCORES:
        pairs = best_pairs(dense, name, allowed, **limits)
        counts = sorted({min(count, len(pairs)) for count in (3, 30)} - {0})
        assert [step["edges"] for step in found[name]] == counts
        for step in found[name]:
            expected = share_with(dense, pairs[: step["edges"]])
            assert step["share"] == pytest.approx(expected, abs=1e-8)


@settings(max_examples=20)
@given(graphs(text_ids=False), blocks, HOPS, st.sampled_from(ALL), st.sampled_from([None, None, 1]))
def test_searching_finds_what_listing_all_candidates_would(example, blocks, hops, name, per_target):
    def searched(limits, start):
        scorer = RECOMMENDERS[name](start, Neighbours.of(limits.graph), limits)
        return frame(limits.graph, choose_in_rounds(limits, start, lambda _: scorer).edits)

    once = {"objective": "maximize", "score_once": True, "top_k": 1000}
    dense, limits = example.dense, {"per_source": 2, "per_target": per_target}
    allowed, tables = restrictions(example, hops)
    edits = call(searched, example, blocks=blocks, **once, **limits, **tables).sort_values("rank")
    pairs = [(dense.index[row.src], dense.index[row.dst]) for row in edits.itertuples()]
    assert list(edits["rank"]) == list(range(len(set(pairs))))
    assert all(allowed[pair] for pair in pairs)
    others = [pair for pair in map(tuple, np.argwhere(allowed)) if pair not in pairs]
    assert in_turn(dense, pairs + others, **limits) == pairs
    if name != "random":
        expected = best_pairs(dense, name, allowed, **limits)
        # A source with no neighbour scores 0 with everyone, and still prefers the well connected.
        linked = plain_graph(dense).degree
        count = next((k for k, (i, _) in enumerate(expected) if not linked(i)), len(expected))
        assert pairs[:count] == expected[:count]


@pytest.mark.parametrize("undirected", [False, True])
def test_blocks_and_stages_change_nothing_when_few_sources_are_asked(undirected, monkeypatch):
    monkeypatch.setattr(similarity, "_TINY", 0)
    monkeypatch.setattr(Recommender, "first_sources", -60)
    example, asked = clustered(60, undirected), {"baselines": ALL, "per_target": 1}
    one, three = (
        call(at(10, modelled=True), example, tolerance=1e-4, **asked, **how)
        for how in ({}, {"blocks": 3, "staged": True})
    )
    for name in ALL:
        assert three[name] == [pytest.approx(step, abs=1e-6) for step in one[name]]
        assert one[name][0]["edges"] == 10
    assert one["jaccard"][0]["mean_acceptance"] > one["random"][0]["mean_acceptance"]


@pytest.mark.parametrize("name", ["jaccard", "preferential-attachment"])
def test_asking_only_the_sources_with_the_best_pairs_loses_nothing(name, monkeypatch):
    monkeypatch.setattr(similarity, "_TINY", 0)
    monkeypatch.setattr(Recommender, "first_sources", -36)
    example = random_graph(2, size=50)
    dense, found = example.dense, call(at(6), example, baselines=(name,), per_source=3, blocks=2)
    pairs = best_pairs(dense, name, dense.within(2), per_source=3)[:6]
    assert found[name][0]["share"] == pytest.approx(share_with(dense, pairs), abs=1e-8)


def test_the_users_table_gives_the_candidates_and_their_acceptance():
    example = random_graph(5, size=20)
    dense, chances = example.dense, np.random.default_rng(0).random((20, 20))
    allowed, ids = dense.within("any") & (chances.T < 0.3), np.array(dense.ids)
    src, dst = np.nonzero(allowed)
    table = pd.DataFrame({"src": ids[src], "dst": ids[dst], "probability": chances[src, dst]})
    found = call(at(9), example, baselines=tuple(SCORES), candidates=table, blocks=3)
    for name in SCORES:
        pairs = best_pairs(dense, name, allowed)[:9]
        acceptance = np.mean([chances[pair] for pair in pairs])
        expected = {"edges": 9, "share": share_with(dense, pairs), "mean_acceptance": acceptance}
        assert found[name] == [pytest.approx(expected, abs=1e-8)]


def test_the_models_shortlist_is_not_what_the_baselines_choose_from(monkeypatch):
    monkeypatch.setattr(similarity, "_TINY", 0)
    example = clustered(90)
    asked = {"baselines": ("jaccard",), "acceptance": "model", "objective": "maximize", "top_k": 10}
    found = example.run("recommend", **asked).summary["recommendations"]["baselines"]["jaccard"]
    pairs = best_pairs(example.dense, "jaccard", example.dense.within(2))[:10]
    assert found[-1]["share"] == pytest.approx(share_with(example.dense, pairs), abs=1e-8)


@pytest.mark.parametrize(
    ("rounds", "asked", "counts"),
    [
        (range(1, 16), {}, [1, 3, 5, 7, 9, 11, 13, 15]),
        ((), {"top_k": 8}, [2, 4, 6, 8]),
        ((), {"top_k": 0}, []),
        ((), {"top_k": "all"}, [5, 10, 15, 20]),
    ],
)
def test_the_counts_follow_the_rounds_or_divide_the_budget(rounds, asked, counts):
    found = call(at(*rounds), random_graph(1, size=20), baselines=("random",), hops="any", **asked)
    assert [step["edges"] for step in found["random"]] == counts
    assert all(step["mean_acceptance"] is None for step in found["random"])


def test_the_counts_divide_the_optimum():
    asked = {"top_k": "all", "objective": "maximize", "hops": "any", "baselines": ("random",)}
    found = random_graph(1, size=20).run("recommend", **asked).summary["recommendations"]
    quarters = np.ceil(found["count"] * np.arange(1, 5) / 4)
    assert found["stopped"] == "optimum"
    assert [step["edges"] for step in found["baselines"]["random"]] == list(quarters)


def test_the_seed_decides_the_random_baseline():
    example, asked = random_graph(1, size=20), {"baselines": ("random",)}
    first, again, other = (call(at(9), example, seed=seed, **asked) for seed in (0, 0, 2**70))
    assert first == again != other
