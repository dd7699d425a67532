"""Why there is a gap: each figure against its definition, and on graphs with a planted cause."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from fairspark.analyses import audit as auditing
from fairspark.analyses.measurements import measure_audit
from tests.analyses.test_audit import close, phis
from tests.graphs import Example, blocks, graphs, published, random_graph
from tests.harness import StagedBlocks

# Chance range; trimmed ratio, median ratio, Gini, assortativity; the gap contributions of red and
# of blue; the expected share within strata of ⌊log₂(out-degree + 1)⌋.
PUBLISHED = {
    "books": (0.88, 1.12, 1.0266, 1.0488, 0.2786, 0.9357, 0.199416, -0.195422, 0.483487),
    "blogs": (0.85, 1.16, 0.8121, 0.8855, 0.5733, 0.8309, 0.061392, -0.212914, 0.485153),
    "twitter": (0.985, 1.015, 0.9476, 0.9911, 0.2941, 0.9538, 0.062541, -0.101377, 0.602082),
    "dblp_gender": (0.976, 1.024, 0.9781, 0.9781, 0.3659, 0.0607, 0.009405, -0.017178, 0.247247),
    "deezer": (0.987, 1.013, 0.9842, 0.9946, 0.4038, 0.0304, 0.000128, -0.016367, None),
}


def gini(scores):
    return abs(scores[:, None] - scores).mean() / (2 * scores.mean())


def followers(seed, appeal, links=8):
    """Each node links to some others, chosen in proportion to their appeal."""
    count = len(appeal)
    targets = np.random.default_rng(seed).choice(count, links * count, p=appeal / appeal.sum())
    return pd.DataFrame({"src": np.arange(count).repeat(links), "dst": targets})


def audit(edges, blocks=1, **given):
    """Arrays become columns of the node table, and the rest are settings."""
    columns = {name: own for name, own in given.items() if isinstance(own, np.ndarray)}
    nodes = pd.DataFrame(columns).rename_axis("id").reset_index()
    chosen = {name: own for name, own in given.items() if name not in columns}
    return Example(edges, nodes).run(
        "audit", blocks=blocks, **{"top_k": 0, "tolerance": 1e-8} | chosen
    )


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_graphs(published_graphs, name, blocks):
    graph, (low, high, *figures, of_red, of_blue, expected) = (
        published(published_graphs, name),
        PUBLISHED[name],
    )
    degrees = graph.edges.drop_duplicates()["src"].value_counts()
    graph.nodes["activity"] = np.log2(graph.nodes["id"].map(degrees).fillna(0) + 1).astype(int)
    found = graph.run(
        "audit", protected="1", controls="activity", blocks=blocks, tolerance=1e-7, top_k=0
    )
    red, summary = found.groups.loc["1"], found.summary
    close(red[["chance_low", "chance_high"]], [low, high], 0.01)
    overall = summary["gini"], summary["assortativity"]
    close([red["trimmed_ratio"], red["median_ratio"], *overall], figures, 5.1e-5)
    close(found.groups.loc[["1", "0"], "gap_contribution"], [of_red, of_blue], 1e-6)
    assert expected is None or red["expected_share"] == pytest.approx(expected, abs=1e-6)


@settings(max_examples=25)
@given(graphs(), blocks, phis)
def test_the_causes_are_the_definitions(graph, blocks, phi):
    rng, dense = np.random.default_rng(0), graph.dense
    own = pd.DataFrame({"id": dense.ids, "views": rng.pareto(1, dense.n)})
    own["country"] = rng.choice(np.array(["x", "y", None]), dense.n)
    graph = Example(graph.edges, graph.nodes.merge(own), graph.undirected)
    found = graph.run(
        "audit", blocks=blocks, phi=phi, top_k=0, controls="country", score_column="views"
    )
    p, labelled, targets = dense.pagerank(), dense.labelled, dense.targets("a", phi)
    excess = dense.members("a") - targets["a"] * labelled
    passed_on = 0.85 * p * (dense.transition() @ excess) / p[labelled].sum()
    links = (dense.weights > 0) & np.outer(labelled, labelled)
    kept = labelled & (found.nodes["rank"] != found.nodes["rank"][labelled].min()).to_numpy()
    typical = pd.Series(p).where(labelled).groupby(own["country"].fillna("")).transform("mean")

    close(found.nodes["gap_contribution"], passed_on)
    close(sum(found.summary["gap_sources"].values()), dense.share("a") - targets["a"])
    close(found.summary["gini"], gini(p[labelled]), 1e-6)
    for name, row in found.groups.iterrows():
        members = dense.members(name)
        close(row["gini"], gini(p[members]), 1e-6)
        close(row["median_ratio"], np.median(p[members]) / np.median(p[labelled]), 1e-6)
        close(row["trimmed_ratio"], pd.Series(p[kept & members]).mean() / p[kept].mean())
        close(row["gap_contribution"], passed_on[members & dense.weights.any(axis=1)].sum())
        close(row["adjusted_ratio"], p[members].sum() / typical[members].sum())
        share = own["views"][members].sum() / own["views"][labelled].sum()
        close(row[["score_share", "score_ratio"]], [share, share / targets[name]])
        if links[members].any():
            close(row["link_share"], links[:, members].sum() / links.sum())
            close(
                row["within_group_edges"], links[members][:, members].sum() / links[members].sum()
            )


def test_controls_reverse_a_simpsons_paradox():
    """Group a is ahead among the old and among the new, but most of it is new."""
    rng = np.random.default_rng(1)
    is_a = np.arange(3000) < 1200
    is_old = rng.random(3000) < np.where(is_a, 0.1, 0.7)
    edges = followers(1, np.where(is_old, 8.0, 1) * np.where(is_a, 1.5, 1))
    days = np.where(is_old, 400, 0) + rng.integers(0, 365, 3000)
    given = {"group": np.where(is_a, "a", "b"), "days": days, "controls": "days"}
    for bins in ("days=365.0", "days=10", ()):
        row = audit(edges, 2, bins=bins, **given).groups.loc["a"]
        assert row["ratio"] < 0.7 < row["chance_low"]
        assert row["adjusted_ratio"] > row["adjusted_chance"]["high"] > 1
        assert row["adjusted_chance"]["q_value"] < 0.05


def test_members_with_nobody_to_compare_with_are_counted():
    group, city = np.array(list("aaaabbbb")), np.array(list("xxxyyzzz"))
    found = audit(followers(0, np.ones(8), 2), group=group, city=city, controls="city")
    close(found.groups["unmatched_share"], [0.75, 0.75])


@pytest.mark.parametrize("undirected", [False, True])
def test_popularity_is_not_taken_for_homophily(undirected):
    rng = np.random.default_rng(2)
    group = rng.choice(list("abcdefgh"), 2000, p=[0.02, 0.03, 0.05, 0.1, 0.1, 0.2, 0.2, 0.3])
    edges = followers(2, rng.pareto(2, 2000) * np.where(group == "a", 30, 1) + 0.1)
    nodes = pd.DataFrame({"id": range(2000), "group": group})
    same = group[edges["src"]] == group[edges["dst"]]
    edges = edges[same | (rng.random(len(edges)) < 0.3)]
    shuffled = edges.assign(dst=rng.permutation(edges["dst"]))
    planted, neutral = (
        Example(own, nodes, undirected).run("audit", top_k=0, tolerance=1e-6)
        for own in (edges, shuffled)
    )
    assert planted.groups.loc[list("defgh"), "homophilic"].all()
    assert planted.summary["assortativity"] > 0.1
    assert not neutral.groups["homophilic"].any()
    assert undirected or abs(neutral.summary["assortativity"]) < 0.02
    assert undirected or neutral.groups.loc["a", "homophily"] < 0.9  # so this one misleads


@pytest.mark.parametrize("name", ["books", "blogs", "twitter"])
def test_a_published_graph_is_not_homophilic_once_shuffled(published_graphs, name):
    graph = published(published_graphs, name)
    graph.edges["dst"] = np.random.default_rng(0).permutation(graph.edges["dst"])
    found = graph.run("audit", protected="1", top_k=0, tolerance=1e-6)
    assert not found.groups["homophilic"].any()


@pytest.mark.parametrize("blocks", [1, 3])
def test_probabilities_recover_the_ratio_that_guessed_labels_hide(blocks):
    rng = np.random.default_rng(3)
    chances = rng.beta(0.6, 0.9, 6000)
    truth = rng.random(6000) < chances
    found = audit(
        followers(3, np.where(truth, 0.4, 1)),
        blocks,
        group=np.where(chances > 0.5, "a", "b"),
        chances=chances,
        probability_column="chances",
    )
    p, inferred, r = found.nodes["pagerank"].to_numpy(), found.summary["inferred"], chances.mean()
    slope = np.polyfit(chances, p, 1)[0]
    close(inferred["weighted_ratio"], chances @ p / r)
    close(inferred["regression_ratio"], 1 + 6000 * (1 - r) * slope)
    true_ratio = p[truth].sum() / truth.mean()
    assert (
        abs(inferred["regression_ratio"] - true_ratio) < 0.03 < found.summary["ratio"] - true_ratio
    )
    shuffled = [rng.permutation(chances) @ p / r for _ in range(1000)]
    chance = inferred["weighted_chance"]
    close([chance["low"], chance["high"]], np.quantile(shuffled, [0.025, 0.975]), 0.003)


def test_the_error_bound_is_the_one_that_was_reached():
    graph = random_graph(4, 30, unlabelled=True)
    for job in ("audit", "rank"):
        summary = graph.run(job, tolerance=1e-5).summary
        assert abs(summary["pagerank_share"] - graph.dense.share("a")) <= summary["error_bound"]
        labelled_mass = graph.dense.pagerank() @ graph.dense.labelled
        reached = summary["solves"][0]["error_bound"]
        assert summary["error_bound"] == pytest.approx(reached / labelled_mass, rel=1e-3)


def test_all_the_measuring_is_one_job_that_fetches_nothing_the_size_of_the_graph(monkeypatch):
    def fetched(count):
        runner, looks, rng = StagedBlocks(3), [], np.random.default_rng(5)

        def counted(values):
            looks.append(gather(values))
            return looks[-1]

        def watched(*arguments):
            with monkeypatch.context() as patched:
                patched.setattr(runner, "gather", counted)
                return measure_audit(*arguments)

        gather = runner.gather
        monkeypatch.setattr(auditing, "measure_audit", watched)
        columns = {"group": rng.choice(["a", "b"], count), "x": rng.random(count)}
        asked = dict.fromkeys(["controls", "score_column", "probability_column"], "x")
        given = {"group_column": ["group", "x"], "intersect": True, **asked, **columns}
        edges = followers(5, np.ones(count), 2)
        found = audit(edges, 3, staged=runner, tolerance=1e-3, **given)
        pd.testing.assert_frame_equal(found.groups, audit(edges, 3, tolerance=1e-3, **given).groups)
        return looks

    small, large = fetched(2000), fetched(10_000)
    assert len(small) == len(large) == 1
    assert len(pickle.dumps(large)) < 1.05 * len(pickle.dumps(small))
