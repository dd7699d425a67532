"""A locally fair walk as tables, so that another system can walk it."""

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.graph.graph import Graph
from fairspark.walks.local import Pools, landing_shares
from fairspark.walks.tables import probability_table
from fairspark.walks.walk import Walk


def transition_columns(pools: Pools, walk: Walk) -> dict[str, Array]:
    return {
        "jump": walk.jump[:, 0],
        "pool": pools.codes.astype(np.int32),
        "residual_share": landing_shares(walk),
    }


def transition_tables(graph: Graph, walk: Walk) -> dict[str, Distributed[pa.Table]]:
    return {
        "transition": probability_table(graph, *walk.layers),
        "residuals": map_blocks(_residuals, walk.residual, graph.ids, graph.groups.names),
    }


def _residuals(residual: np.ndarray, ids: pa.Array, names: list[str]) -> pa.Table:
    nodes, pools = np.nonzero(residual)
    return pa.table(
        {
            "id": ids.take(nodes),
            "pool": pools.astype(np.int32),
            "group": pa.array([*names, None, None], pa.string()).take(pools),
            "probability": residual[nodes, pools],
        }
    )
