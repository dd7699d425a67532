"""Run a function of (limits, start) on an example, and graphs to learn from."""

from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd

from fairspark.analyses.recommend import link_problem
from fairspark.engine.array import gather
from fairspark.engine.program import Outcome
from fairspark.graph.ids import ids_for
from fairspark.links.limits import read_limits
from fairspark.links.state import State
from fairspark.results.summary import Summary
from tests.graphs import Example


def call(function, example, **settings):
    found = []

    def analysis(context):
        limits = read_limits(context.graph, context.settings, context.side_tables)
        start = State.original(link_problem(context))
        return found.append(function(limits, start)) or Outcome(Summary())

    with mock.patch("fairspark.analyses.recommend.recommend", analysis):
        example.run("recommend", **{"tolerance": 1e-9} | settings)
    return found[0]


def frame(graph, edits, rows=None):
    """The edits in the users' ids, with the fields of a row for each."""
    src, dst, rows = gather(
        ids_for(graph.ids, edits["src"]),
        ids_for(graph.ids, edits["new"]),
        edits if rows is None else rows,
    )
    ends = {
        name: [node for part in parts for node in part.to_pylist()]
        for name, parts in (("src", src), ("dst", dst))
    }
    return pd.DataFrame(np.concatenate(rows)).assign(**ends)


def allowed_pairs(example, hops):
    """The candidates by place: neither end may be missing from the node table."""
    listed = np.isin(example.dense.ids, example.nodes["id"])
    return example.dense.within(hops) & listed & listed[:, None]


def plain_graph(dense):
    """By each node's place among the ids, without directions, weights or self-loops."""
    graph = nx.from_numpy_array((dense.weights + dense.weights.T > 0).astype(int))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def example_of(graph, undirected, seed=0):
    """Labels are random. So is the one direction of each edge."""
    rng = np.random.default_rng(seed)
    edges = pd.DataFrame(rng.permuted(np.array(graph.edges), axis=1), columns=["src", "dst"])
    nodes = pd.DataFrame({"id": list(graph), "group": rng.choice(["a", "b"], len(graph))})
    return Example(edges, nodes, undirected)


def clustered(size, undirected=False):
    return example_of(nx.watts_strogatz_graph(size, 12, 0.15, seed=1), undirected)
