"""A locally fair walk as tables, so that another system can walk it."""

from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix
from fairspark.rankings.goal import Goal
from fairspark.walks.local import landing_shares
from fairspark.walks.walk import Walk


def transition_columns(goal: Goal, walk: Walk) -> dict[str, Distributed[Any]]:
    return {
        "jump": walk.jump[:, 0],
        "pool": map_blocks(np.ndarray.astype, goal.pools.codes, np.int32),
        "residual_share": landing_shares(walk),
    }


def transition_tables(goal: Goal, walk: Walk) -> dict[str, Distributed[pa.Table]]:
    ids, (edges,) = goal.graph.ids, walk.layers
    ghost_ids = pull(edges.plan, map_blocks(lambda own: own.to_numpy(zero_copy_only=False), ids))
    return {
        "transition": map_blocks(_edges, edges.matrix, ids, ghost_ids),
        "residuals": map_blocks(_residuals, walk.residual, ids, goal.targets.groups.names),
    }


def _edges(matrix: BlockMatrix, ids: pa.Array, ghost_ids: np.ndarray) -> pa.Table:
    targets = pa.array(ghost_ids, ids.type).take(matrix.columns)
    return pa.table({"src": ids.take(matrix.rows), "dst": targets, "probability": matrix.weights})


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
