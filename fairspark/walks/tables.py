"""A walk's edges as a table for other systems."""

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph


def probability_table(graph: Graph, edges: Edges) -> Distributed[pa.Table]:
    """A row of src, dst and probability for each edge. The weights must be probabilities."""
    ids = map_blocks(lambda own: own.to_numpy(zero_copy_only=False), graph.ids)
    return map_blocks(_table, edges.matrix, graph.ids, pull(edges.plan, ids))


def _table(matrix: BlockMatrix, ids: pa.Array, ghost_ids: np.ndarray) -> pa.Table:
    targets = pa.array(ghost_ids, ids.type).take(matrix.columns)
    return pa.table({"src": ids.take(matrix.rows), "dst": targets, "probability": matrix.weights})
