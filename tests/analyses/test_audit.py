from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from fairspark import ConvergenceError, InputError
from tests.graphs import Example, blocks, graphs, random_graph
from tests.harness import run

phis = st.sampled_from([None, 0.2, 0.7])


def close(found, expected, tolerance=1e-8):
    assert_allclose(np.array(found, float), np.array(expected, float), rtol=0, atol=tolerance)


@given(graphs(), blocks, phis)
def test_node_values_are_the_definitions(graph, blocks, phi):
    dense, nodes = graph.dense, graph.run("audit", blocks=blocks, phi=phi, top_k=0).nodes
    targets, personalized = dense.targets("a", phi), dense.personalized()
    assert list(nodes.index) == dense.ids
    assert list(nodes["group"]) == list(dense.labels)
    close(nodes["in_degree"], (dense.weights > 0).sum(axis=0))
    close(nodes["out_degree"], (dense.weights > 0).sum(axis=1))
    close(nodes["pagerank"], dense.pagerank())
    close(nodes["protected_mass"], personalized @ dense.members("a"))
    close(nodes["protected_share"], dense.organic("a"), 1e-6)
    close(nodes["gap"], dense.organic("a") - targets["a"], 1e-6)
    for name in dense.names:
        close(nodes["mass_to"].str[name], personalized @ dense.members(name))
        close(nodes["rank_from"].str[name], personalized[dense.members(name)].mean(axis=0))
    fair = dense.fair_jump(targets) @ dense.personalized(dense.neighbour_transition(targets))
    close(nodes["fair_pagerank"], fair)


@given(graphs(), blocks, phis)
def test_group_values_are_the_definitions(graph, blocks, phi):
    dense, found = graph.dense, graph.run("audit", blocks=blocks, phi=phi, top_k=0)
    nodes, summary, organic = found.nodes, found.summary, dense.organic("a")
    links, labelled = dense.weights > 0, dense.labelled
    for name, target in dense.targets("a", phi).items():
        row, members = found.groups.loc[name], dense.members(name)
        close(row["population_share"], members.sum() / labelled.sum())
        close(row[["target_share", "fair_pagerank_share"]], [target, target])
        close(row[["pagerank_share", "ratio"]], [dense.share(name), dense.share(name) / target])
        close(row["highest_share"], dense.pagerank() @ (members | ~labelled))
        if links[:, labelled].any():
            close(row["in_degree_share"], links[:, members].sum() / links[:, labelled].sum())
        close(row["mean_protected_share"], pd.Series(organic[members]).mean(), 1e-6)
        close(row["mass_to"]["b"], (dense.personalized() @ dense.members("b"))[members].mean())
        if dense.n >= 10:
            close(
                row["top_share"][10], (nodes[nodes["rank"] <= 10]["group"].dropna() == name).mean()
            )
    among = links[np.ix_(labelled, labelled)]
    if among.any():
        crossing = among[np.not_equal.outer(*[dense.labels[labelled]] * 2)].sum() / among.sum()
        close(summary["homophily"], crossing / (1 - (found.groups["population_share"] ** 2).sum()))
    sides = [
        organic[m & ~np.isnan(organic)]
        for m in (dense.members("a"), labelled & ~dense.members("a"))
    ]
    if all(map(len, sides)):
        close(summary["personalized"]["wasserstein"], stats.wasserstein_distance(*sides), 1e-6)
    close(summary["utility_loss"], ((nodes["fair_pagerank"] - dense.pagerank()) ** 2).sum())
    close(
        summary["fair_ranking"]["rank_correlation"],
        stats.spearmanr(nodes["rank"], nodes["fair_rank"])[0],
    )
    close(nodes["rank"], nodes["pagerank"].astype("float32").rank(method="first", ascending=False))


@given(graphs(), blocks, st.integers(1, 5), st.integers(0, 99))
def test_blocks_partitions_and_row_order_do_not_matter(graph, blocks, partitions, seed):
    shuffled = Example(
        *(t.sample(frac=1, random_state=seed) for t in (graph.edges, graph.nodes)), graph.undirected
    )
    settings = {"phi": 0.8, "top_k": 3, "tolerance": 1e-8}
    first = graph.run("audit", **settings)
    second = shuffled.run("audit", blocks=blocks, partitions=partitions, **settings)
    for column in ("pagerank", "fair_pagerank", "protected_mass", "rank"):
        close(first.nodes[column], second.nodes[column], 2e-8)
    assert first.summary["input"] == second.summary["input"]
    pd.testing.assert_frame_equal(first.recommendations, second.recommendations, atol=1e-7)


@pytest.mark.parametrize("undirected", [False, True])
def test_staging_for_spark_changes_nothing(undirected):
    graph = random_graph(1, 30, 3, unlabelled=True, weighted=True, undirected=undirected)
    direct, staged = (
        graph.run("audit", blocks=3, staged=s, phi=0.6, top_k=3) for s in (False, True)
    )
    for name, table in direct.tables.items():
        pd.testing.assert_frame_equal(table, staged.tables[name], check_exact=True)


@given(graphs(), st.sampled_from([1e-2, 1e-4, 1e-7]), st.sampled_from([0.02, 0.15, 0.9]))
def test_the_error_is_within_the_reported_bound(graph, tolerance, gamma):
    dense, found = graph.dense, graph.run("rank", tolerance=tolerance, jump_probability=gamma)
    dense.gamma = gamma
    (solve,) = found.summary["solves"]
    assert abs(found.nodes["pagerank"] - dense.pagerank()).sum() <= solve["error_bound"] + 1e-13
    assert solve["error_bound"] <= tolerance
    close(found.nodes["pagerank"].sum(), 1, 1e-10)


@given(graphs(), st.sampled_from([1e-3, 1e-7, 1e-12]))
def test_the_bound_holds_with_messages_in_single_precision(graph, tolerance):
    with patch("fairspark.graph.graph._MIXED_PRECISION_FROM_NODES", 0):
        nodes = graph.run("audit", blocks=3, tolerance=tolerance, top_k=0).nodes
    dense = graph.dense
    assert abs(nodes["pagerank"] - dense.pagerank()).sum() <= tolerance
    close(nodes["protected_mass"], dense.personalized() @ dense.members("a"), tolerance)


def test_networkx_agrees():
    graph = random_graph(5, 200, weighted=True)
    other = nx.from_pandas_edgelist(graph.edges, "src", "dst", "weight", nx.MultiDiGraph)
    other.add_nodes_from(graph.nodes["id"])
    expected = pd.Series(nx.pagerank(other, tol=1e-14, max_iter=999)).sort_index()
    close(graph.run("rank").nodes["pagerank"], expected)


def test_a_long_chain_converges_at_least_as_fast_as_plain_steps():
    found = run("rank", pd.DataFrame({"src": range(5000), "dst": range(1, 5001)}))
    assert found.summary["solves"][0]["passes"] <= np.log(1e-6 * 0.15 / 2) / np.log(0.85)


def test_no_convergence_is_an_error():
    with pytest.raises(ConvergenceError, match="after 2 passes"):
        random_graph(0, 50).run("rank", max_passes=2)


def small(edges, labels, **settings):
    edges = pd.DataFrame(edges, columns=["src", "dst", "weight"][: len(edges[0])])
    return run(
        "audit",
        edges,
        pd.DataFrame(labels, columns=["id", "group"]),
        **{"protected": "F", "blocks": 2} | settings,
    )


def test_the_input_is_counted():
    edges = [(1, 2, 1.0), (1, 2, 2.0), (2, 2, 1.0), (2, 9, 1.0), (3, 1, 0.0)]
    labels = [(1, "F"), (1, "F"), (1, " f"), (2, "M"), (2, None), (3, "M"), (4, " ")]
    found = small(edges, labels, protected="f")
    assert list(found.groups.index) == ["F", "M"]
    assert (
        found.summary["input"].items()
        >= {
            **{"edge_rows": 5, "node_rows": 7, "bad_rows": 0, "nodes": 5, "edges": 3},
            **{"repeated_edges": 1, "zero_weight_rows": 1, "self_loops": 1, "sinks": 3},
            **{"isolated_nodes": 2, "repeated_node_rows": 3, "nodes_missing_from_table": 1},
            **{"unlabelled_nodes": 2, "unlabelled_nodes_with_edges": 1, "merged_label_rows": 1},
        }.items()
    )


def test_an_accent_is_one_label_however_it_is_composed():
    found = small([(1, 2)], [(1, "\u00e9"), (2, "e\u0301"), (3, "F")])
    assert sorted(found.groups["nodes"]) == [1, 2]


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        ([(1, "F"), (1, "M"), (2, "M")], {}, "Conflicting labels: 1 node"),
        ([(1, "F"), (2, "M")], {"protected": "X"}, "names 'X'.*'F', 'M'"),
        ([(1, "F"), (2, "M")], {"protected": None, "phi": 0.3}, "--phi.*--protected"),
        ([(1, "F"), (2, "F")], {}, "no other group"),
        ([(7, "F"), (8, "M")], {}, "2 of the 2 nodes.*--id-column"),
        ([(1, "F"), (2, "M")], {"phi": 1}, "--phi"),
        ([(1, "F"), (2, "M")], {"targets": {"F": 0.5, "M": 0.6}}, "add up to 1.1"),
        ([(1, "F"), (2, "M")], {"targets": "F"}, "LABEL=SHARE"),
        ([(1, "F"), (2, "M")], {"targets": "F=0.4", "phi": 0.3}, "two different"),
        ([(i, f"g{i}") for i in range(300)], {}, "more than 256 values"),
        ([(1, "F"), (2, "M" * 100_000)], {}, "label of more than 256 characters"),
    ],
)
def test_bad_input_names_its_cause(labels, settings, cause):
    with pytest.raises(InputError, match=cause):
        small([(1, 2)], labels, **settings)


def test_several_attributes_and_their_intersection():
    graph = random_graph(3, 40, 3)
    nodes = graph.nodes.drop_duplicates().assign(age=["young", "old", "old", None] * 10)
    settings = {"group_column": ["group", "age"], "targets": ["b=0.5", "age:young=0.6"]}
    found = Example(graph.edges, nodes).run("audit", blocks=3, intersect=True, top_k=0, **settings)
    both = nodes.assign(group=(nodes["group"] + " & " + nodes["age"]).replace(np.nan, None))
    for table in (nodes, nodes.assign(group=nodes["age"]), both):
        dense = Example(graph.edges, table).dense
        close(
            found.groups.loc[dense.names, "pagerank_share"], [dense.share(g) for g in dense.names]
        )
    close(found.groups.loc[["b", "young", "old"], "target_share"], [0.5, 0.6, 0.4])
    close(found.groups.loc["b", "fair_pagerank_share"], 0.5)


def test_digits_break_ties_as_numbers_do():
    edges = pd.DataFrame({"src": ["10", "9", "007", "7"], "dst": ["x"] * 4})
    nodes = pd.DataFrame({"id": ["10", "9", "007", "7", "x"], "group": list("ababa")})
    found = Example(edges, nodes).run("audit", blocks=2).nodes
    assert list(found.sort_values("rank").index) == ["x", "007", "7", "9", "10"]
