from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.rankings.oracle import Fair

phis = st.sampled_from([None, 0.15, 0.4, 0.7])
few_blocks = st.sampled_from([1, 1, 3])
targeted_sets = st.none() | st.integers(0, 100)


def close(found, expected, tolerance=1e-8):
    assert_allclose(np.array(found, float), np.array(expected, float), rtol=0, atol=tolerance)


def ids(*values):
    return pd.DataFrame({"id": list(values)})


def posed(graph, phi, targeted=None):
    """The oracle and the settings. A number seeds a targeted set that holds every group."""
    dense = graph.dense
    if targeted is None:
        return Fair(dense, phi), {"phi": phi}
    rng = np.random.default_rng(targeted)
    inside = rng.random(dense.n) < 0.4
    inside[[rng.choice(np.flatnonzero(dense.members(name))) for name in dense.names]] = True
    listed = ids(*np.array(dense.ids)[inside].tolist() * 2)
    return Fair(dense, phi, inside), {"phi": phi, "targeted_nodes": listed}


def with_extreme_weights(graph):
    """Rows that are tiny throughout, and rows that mix weights from 1e-310 to 1e16."""
    edges, rng = graph.edges, np.random.default_rng(0)
    weights = rng.choice([1e-310, np.exp(-120), 1, 3, 1e16], len(edges))
    for source, weight in zip(edges["src"].unique(), [1e-310, np.exp(-120)], strict=False):
        weights[edges["src"] == source] = weight
    return replace(graph, edges=edges.assign(weight=weights))
