"""Fair lists, against a solver of assignment problems; and what the seeds' lists show."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from fairspark.rankings.fair_list import fair_order
from tests.graphs import Example, graphs, published, random_graph
from tests.rankings.cases import close, ids, phis, posed

blocks = st.sampled_from([1, 3])

# The protected nodes in the top 10 and 100, the same in the fair list of 100, and its NDCG.
PUBLISHED = {
    "blogs": ([1, 26], [4, 48], 0.964782),
    "twitter": ([8, 48], [7, 61], 0.991170),
    "dblp_gender": ([1, 26], [2, 26], 0.998820),
}


def discounts(length):
    return 1 / np.log2(np.arange(length) + 2)


def due(length, share):
    return int(length * share + 1e-9)


def best_gain(scores, labels, shares, weights):
    """Of any list in which each group's best stand as early as its share asks, while it has any."""
    length = len(weights)
    gains = np.zeros((len(scores), len(scores)))  # later positions stand for being left out
    gains[:, :length] = np.outer(scores, weights)
    for label, share in shares.items():
        members = [i for i in np.argsort(-scores, kind="stable") if labels[i] == label]
        for k in range(1, length + 1):
            gains[members[: due(k, share)], k:] = -np.inf
    return gains[linear_sum_assignment(gains, maximize=True)].sum()


def assert_best_fair_list(listed, scores, labels, shares, length):
    """Unlabelled nodes stand where they stood, and the labelled ones fill the other positions."""
    labelled = pd.notna(labels)
    plain = np.argsort(-scores.astype(np.float32), kind="stable")[:length]
    assert len(set(listed)) == len(plain)
    assert list(listed[~labelled[plain]]) == list(plain[~labelled[plain]])
    listed, weights = listed[labelled[plain]], discounts(len(plain))[labelled[plain]]
    for label, share in shares.items():
        counts, size = np.cumsum(labels[listed] == label), np.sum(labels == label)
        assert all(count >= min(size, due(k, share)) for k, count in enumerate(counts, 1))
    close(scores[listed] @ weights, best_gain(scores[labelled], labels[labelled], shares, weights))


@pytest.mark.parametrize("seed", range(40))
def test_the_order_is_the_best_under_any_falling_weights(seed):
    rng = np.random.default_rng(seed)
    groups, length = rng.integers(2, 6), rng.integers(1, 40)
    scores, shares = np.sort(rng.pareto(1, 60))[::-1], rng.dirichlet(np.ones(groups))
    codes, weights = rng.integers(0, groups, 60), np.sort(rng.random(length))[::-1]
    best = best_gain(scores, codes, dict(enumerate(shares)), weights)
    close(scores[fair_order(codes, shares, length)] @ weights, best)


@given(graphs(), st.sampled_from(["pagerank", "lfpr-n"]), blocks, phis, st.sampled_from([1, 6, 30]))
def test_the_list_is_the_best_fair_one(graph, method, blocks, phi, length):
    found = graph.run("rank", fair_list=length, method=method, phi=phi, blocks=blocks)
    dense, table, summary = graph.dense, found.tables["fair_list"], found.summary["fair_list"]
    pagerank = found.nodes["pagerank"].to_numpy()
    scores = found.nodes.get("fair_pagerank", found.nodes["pagerank"]).to_numpy()
    listed = table["id"].map(dense.index).to_numpy()
    assert_best_fair_list(listed, scores, dense.labels, dense.targets("a", phi), length)
    assert list(table["position"]) == list(range(1, min(length, dense.n) + 1))
    assert list(table["group"].fillna("")) == [label or "" for label in dense.labels[listed]]
    assert list(table["score"]) == list(scores[listed])
    plain = np.argsort(-pagerank.astype(np.float32), kind="stable")[:length]
    weights = discounts(len(plain))
    close(summary["ndcg"], pagerank[listed] @ weights / (pagerank[plain] @ weights))
    close(summary["overlap"], np.isin(plain, listed).mean())


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_graphs(published_graphs, name, blocks):
    graph = published(published_graphs, name)
    found = graph.run("rank", fair_list=100, protected="1", tolerance=1e-6, blocks=blocks)
    summary, (before, after, ndcg) = found.summary["fair_list"], PUBLISHED[name]
    assert [round(k * share) for k, share in summary["top_share_before"].items()] == before
    assert [round(k * share) for k, share in summary["top_share"].items()] == after
    assert summary["fair_length"] == summary["length"] == 100
    close(summary["ndcg"], ndcg, 1e-6)


@pytest.mark.parametrize("blocks", [1, 3])
def test_ties_go_to_the_lower_id_and_a_group_may_run_out(blocks):
    ring = np.arange(12).astype(str)
    nodes = pd.DataFrame({"id": ring, "group": ["b"] * 10 + ["a"] * 2})
    graph = Example(pd.DataFrame({"src": ring, "dst": np.roll(ring, 1)}), nodes)
    found = graph.run("rank", fair_list=8, phi=0.5, blocks=blocks)
    assert list(found.tables["fair_list"]["id"]) == ["0", "10", "1", "11", "2", "3", "4", "5"]
    assert found.summary["fair_list"]["fair_length"] == 5


@settings(max_examples=25)
@given(graphs(), st.sampled_from(["pagerank", "lfpr-u"]), blocks, st.booleans(), st.booleans())
def test_seeds_lists_may_be_new_and_fair(graph, method, blocks, new_only, is_fair):
    fair, asked = posed(graph, 0.4)
    dense, seeds = fair.dense, fair.dense.ids[::4]
    asked |= {"new_only": new_only, "fair_list": 3 if is_fair else None, "seed_results": 5}
    found = graph.run("rank", method=method, seeds=ids(*seeds), blocks=blocks, **asked)
    table = found.tables["personalized"].sort_values("rank")
    expected = dense.personalized(None if method == "pagerank" else fair.transition(method))
    if new_only:
        expected[dense.weights + np.eye(dense.n) > 0] = 0
    for seed in seeds:
        scores = expected[dense.index[seed]]
        allowed = np.flatnonzero(scores > 1e-15)
        listed = table["id"][table["seed"] == seed].map(dense.index).to_numpy(int)
        assert set(listed) <= set(allowed)
        if is_fair:
            listed, labels = np.searchsorted(allowed, listed), dense.labels[allowed]
            assert_best_fair_list(listed, scores[allowed], labels, dense.targets("a", 0.4), 5)
        else:
            close(scores[listed], np.sort(scores[allowed])[::-1][:5])


@pytest.mark.parametrize("runner", [{}, {"blocks": 3, "staged": True}])
def test_the_summary_says_what_the_seeds_lists_show(runner):
    graph = random_graph(6, size=40, unlabelled=True, text_ids=True)
    dense = graph.dense
    found = graph.run("rank", seeds=ids(*dense.ids[::2]), seed_results=3, **runner)
    shown = found.tables["personalized"].query("seed != id")
    labelled = shown.dropna(subset="group")
    is_protected = labelled["group"] == "a"
    for_protected = dense.members("a")[labelled["seed"].map(dense.index)]
    without = 1 - labelled["seed"][is_protected].nunique() / shown["seed"].nunique()
    assert 0 < without < 1
    assert found.summary["seed_lists"] == pytest.approx(
        {
            "entries": len(shown),
            "distinct_nodes": shown["id"].nunique(),
            "new_only": False,
            "fair": False,
            "protected_share": is_protected.mean(),
            "share_for_protected": is_protected[for_protected].mean(),
            "share_for_others": is_protected[~for_protected].mean(),
            "lists_without_protected": without,
        }
    )
