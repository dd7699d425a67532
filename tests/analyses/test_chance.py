"""Chance ranges and p-values, against real shuffles of the labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairspark.engine.array import Distributed
from fairspark.engine.local import LocalBlocks
from fairspark.graph.groups import Groups
from fairspark.graph.intersection import Strata
from fairspark.metrics import chance
from fairspark.metrics.inequality import Ordered, medians_and_ginis
from fairspark.metrics.measuring import measure
from fairspark.metrics.shares import shares_of
from fairspark.results.sections.groups import Chance, GroupMetrics
from tests.analyses.test_audit import close
from tests.analyses.test_findings import audit, followers
from tests.graphs import random_graph
from tests.harness import run

NODES = 5000


@pytest.fixture(scope="module")
def edges():
    return followers(0, np.random.default_rng(0).pareto(1.1, NODES), 3)


@pytest.fixture(scope="module")
def pagerank(edges):
    """Heavy at the top, and a third of the nodes tie at the bottom."""
    return np.sort(run("rank", edges).nodes["pagerank"])[::-1]


def in_one_block(values):
    return Distributed(LocalBlocks(1), [values])


def groups_of(codes):
    count = codes.max() + 1
    sizes = np.bincount(codes, None, count + 1)
    return Groups("g", list(map(str, range(count))), in_one_block(codes), sizes)


def shares(scores, codes, strata=None):
    return measure(shares_of(groups_of(codes), in_one_block(scores), strata))


def test_random_groups_of_any_size_miss_their_range_once_in_twenty(pagerank):
    rng = np.random.default_rng(1)
    for size in (20, 150, 2500, 4900):
        (found, _) = shares(pagerank, (np.arange(NODES) >= size) * 1).chance(np.ones(2))
        sums = np.array([rng.choice(pagerank, size, replace=False).sum() for _ in range(2000)])
        assert 0.03 < np.mean((sums < found.low) | (sums > found.high)) < 0.07
        assert 0.012 < np.mean(sums < found.low) < 0.04


def test_labels_are_shuffled_within_their_strata(pagerank):
    rng = np.random.default_rng(2)
    is_low = np.arange(NODES) >= 500
    codes = (rng.random(NODES) > np.where(is_low, 0.3, 0.02)) * 1
    found = shares(pagerank, codes, Strata(in_one_block(is_low * 1), 2)).chance(np.ones(2))[0]
    sums = np.array(
        [
            sum(pagerank[own] @ rng.permutation(codes[own] == 0) for own in (is_low, ~is_low))
            for _ in range(1500)
        ]
    )
    assert 0.03 < np.mean((sums < found.low) | (sums > found.high)) < 0.07


def test_random_medians_miss_their_range_once_in_twenty():
    rng = np.random.default_rng(3)
    scores, missed, p_values = np.sort(rng.pareto(1, NODES))[::-1], [], []
    for _ in range(8):
        ordered = Ordered(in_one_block(scores), groups_of(rng.permutation(NODES) % 250))
        found = measure(medians_and_ginis(ordered))
        pairs = zip(found["median_ratio"], found["median_chance"], strict=True)
        missed += [not own.low <= ratio <= own.high for ratio, own in pairs]
        p_values += [own.p_value for own in found["median_chance"]]
    assert 0.03 < np.mean(missed) < 0.07
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.07


def test_a_scan_of_250_random_groups_seldom_flags_one(pagerank):
    rng, flagged = np.random.default_rng(4), 0
    for _ in range(100):
        found = shares(pagerank, rng.permutation(NODES) % 250).chance(np.ones(250))
        flagged += min(own.q_value for own in chance.with_q_values(found)) <= 0.05
    assert flagged <= 8


@pytest.mark.parametrize("size", [20, 1000, 4980])
def test_the_bound_on_far_tails_is_above_the_truth(pagerank, size, monkeypatch):
    rng = np.random.default_rng(5)
    drawn = [rng.choice(NODES, min(size, NODES - size), replace=False) for _ in range(4000)]
    drawn.sort(key=lambda own: pagerank[own].sum())
    monkeypatch.setattr(chance, "_FEW_DRAWS", np.inf)  # so that the bound is always tried
    for members in (drawn[40], drawn[-40]):
        codes = np.isin(np.arange(NODES), members, invert=size < NODES / 2) * 1
        assert 0.012 < shares(pagerank, codes).chances.p_values[0] < 0.03


def test_a_scan_finds_a_planted_gap_among_250_groups():
    group = np.random.default_rng(6).permutation(7500) % 250
    appeal = np.random.default_rng(7).lognormal(0, 1, 7500) * np.where(group == 17, 0.1, 1)
    nodes = pd.DataFrame({"id": range(7500), "group": group})
    found = run("rank", followers(6, appeal), nodes).groups
    assert list(found.index[found["q_value"] <= 0.05]) == ["17"]
    assert (found["ratio"] < 0.8).sum() > 10


def test_a_scan_puts_the_worst_first_and_protects_it():
    rng = np.random.default_rng(8)
    group = np.array(["tiny"] * 2 + ["short"] * 300 + ["rest"] * 898)
    age, region = rng.choice(["old", "young"], 1200), rng.choice(["north", "south"], 1200)
    appeal = np.select([group == "tiny", group == "short"], [0, 0.6], 1)
    appeal *= np.where((age == "old") & (region == "south"), 0.2, 1)
    columns = {"group": group, "age": age, "region": region}
    given = {"group_column": list(columns), "intersect": True, **columns}
    edges = followers(8, appeal)
    found, named = (audit(edges, 2, protected=label, **given) for label in (None, "short"))
    rows = found.groups
    assert (found.summary["protected"], found.summary["scanned"]) == ("short", True)
    assert rows.index[rows["nodes"] > 2][0] == "short & old & south"
    assert list(rows.loc["old & south", "columns"]) == ["age", "region"]
    assert rows["attribute"].nunique() == 7
    short = (rows["q_value"] <= 0.05) & (rows["ratio"] < 1)
    assert short.is_monotonic_decreasing
    assert rows["ratio"][short].is_monotonic_increasing
    close(rows["q_value"], stats.false_discovery_control(rows["p_value"]))
    pd.testing.assert_frame_equal(found.nodes, named.nodes)
    pd.testing.assert_frame_equal(rows.sort_index(), named.groups.sort_index())


def test_a_target_that_no_random_group_meets_is_not_missed_by_chance():
    row = GroupMetrics(ratio=0.6, chance_low=0.58, chance_high=0.62, q_value=0.9)
    assert replace(row, population_share=0.3, target_share=0.5).falls_short
    assert not replace(row, population_share=0.3, target_share=0.3).falls_short


def test_equal_scores_are_never_beyond_chance():
    ring = pd.DataFrame({"src": range(1024), "dst": np.roll(range(1024), 1)})
    for row in audit(ring, 3, group=np.where(np.arange(1024) < 100, "a", "b")).summary["groups"]:
        close([row["chance_low"], row["chance_high"], row["p_value"]], [1, 1, 1], 1e-6)
        assert row["median_chance"]["p_value"] == row["in_degree_chance"]["p_value"] == 1


def test_the_draws_are_the_same_in_any_number_of_blocks_and_in_every_job():
    graph, columns = (
        random_graph(9, 300, 3, unlabelled=True),
        ["chance_low", "chance_high", "q_value"],
    )
    first = graph.run("audit", top_k=0).groups[columns]
    for job, blocks in (("audit", 7), ("rank", 3), ("recommend", 2)):
        limit = {} if job == "rank" else {"top_k": 0}
        close(graph.run(job, blocks=blocks, **limit).groups[columns], first, 1e-7)


@given(st.lists(st.sampled_from([1e-12, 0.01, 0.5]) | st.floats(1e-9, 1), min_size=1, max_size=30))
def test_q_values_are_scipys(p_values):
    found = chance.with_q_values([Chance(p_value=p) for p in [np.nan, *p_values]])
    close([own.q_value for own in found], [np.nan, *stats.false_discovery_control(p_values)], 1e-12)


@given(st.integers(1, 10**5), st.integers(1, 10**5), st.floats(0, 1), st.floats(0.001, 0.999))
def test_places_in_the_top_are_hypergeometric(size, others, top, luck):
    places = int(top * (size + others))
    exact = stats.hypergeom(size + others, size, places)
    mean = places * size / (size + others)
    seen = int(np.clip(mean + stats.norm.ppf(luck) * np.sqrt(mean), *exact.support()))
    counts = np.array([seen, places - seen])
    found = chance.chances_of_counts(np.array([size, others]), places, counts)
    assert exact.cdf(found.low[0] - 1) <= 0.025 + 1e-9 <= exact.cdf(found.low[0]) + 2e-9
    close(found.p_values[0], 2 * min(exact.cdf(seen), exact.sf(seen - 1)), 1e-7)


def test_two_billion_nodes_can_be_sampled():
    counts, means = np.array([[2e9, 1e6, 3]]), np.array([[1.0, 500, 1e7]])
    histogram = chance.Histogram(counts, counts * means, counts * means**2)
    members = np.array([[10**5], [int(counts.sum()) - 10**5]])
    found = chance.chances_of_sums(histogram, members, np.array([1e5, histogram.sums.sum() - 1e5]))
    close([found.low[0], found.high[0]], 1e5 + 499 * stats.poisson(50).ppf([0.025, 0.975]), 600)
    assert found.p_values[0] < 1e-9
