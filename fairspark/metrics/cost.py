"""What a fair ranking changes."""

from typing import Any

import numpy as np

from fairspark.engine.array import Distributed, map_blocks
from fairspark.metrics.shares import top_sizes

Vector = Distributed[np.ndarray]


def cost_sums(
    pagerank: Vector, fair: Vector, ranks: Vector, fair_ranks: Vector, node_count: int
) -> Vector:
    return map_blocks(_cost_sums, fair - pagerank, ranks, fair_ranks, top_sizes(node_count))


def cost(sums: np.ndarray, node_count: int) -> dict[str, Any]:
    loss, moved, steps, squared_steps, *kept = sums.tolist()
    return {
        "utility_loss": loss,
        "total_variation": moved / 2,
        "mean_rank_change": steps / node_count,
        "rank_correlation": 1 - 6 * squared_steps / max(1, node_count**3 - node_count),
        "top_overlap": {k: count / k for k, count in zip(top_sizes(node_count), kept, strict=True)},
    }


def _cost_sums(
    change: np.ndarray, ranks: np.ndarray, fair_ranks: np.ndarray, sizes: list[int]
) -> np.ndarray:
    steps, worse = (fair_ranks - ranks).astype(float), np.maximum(ranks, fair_ranks)
    kept = [np.count_nonzero(worse <= k) for k in sizes]
    return np.array([change @ change, abs(change).sum(), abs(steps).sum(), steps @ steps, *kept])
