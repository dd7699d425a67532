"""How far a fair ranking is from PageRank."""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import Array, all_reduce, map_blocks
from fairspark.metrics.shares import top_sizes
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.walks.targets import Targets

_UNMOVED = 0.999  # a score that keeps this much of itself has not fallen


def squared_distance(one: Array, other: Array) -> Array:
    """Between a ranking and PageRank, this is the utility loss."""
    difference = one - other
    return difference @ difference


def members_losing(targets: Targets, pagerank: Array, fair: Array) -> Array:
    """The part of the protected group whose score falls."""
    groups, protected = targets.groups, targets.protected
    losers = (groups.codes == protected) & (fair < _UNMOVED * pagerank)
    return np.count_nonzero(losers) / groups.sizes[protected]


def cost_sums(
    pagerank: Array, fair: Array, ranks: Array, fair_ranks: Array, node_count: int
) -> Array:
    """All that `cost` needs, as one value to fetch."""
    return all_reduce(map_blocks(_sums, fair - pagerank, ranks, fair_ranks, top_sizes(node_count)))


def cost(summary: FairRankingSummary, sums: np.ndarray, node_count: int) -> FairRankingSummary:
    """Spearman's correlation is 1 − 6·Σd² / (n³ − n), where d is a node's change of rank."""
    loss, moved, places, squared_places, *kept = sums.tolist()
    return replace(
        summary,
        utility_loss=loss,
        total_variation=moved / 2,
        mean_rank_change=places / node_count,
        rank_correlation=1 - 6 * squared_places / max(1, node_count**3 - node_count),
        top_overlap={k: count / k for k, count in zip(top_sizes(node_count), kept, strict=True)},
    )


def _sums(
    change: np.ndarray, ranks: np.ndarray, fair_ranks: np.ndarray, sizes: list[int]
) -> np.ndarray:
    places, worse = (fair_ranks - ranks).astype(float), np.maximum(ranks, fair_ranks)
    kept = [np.count_nonzero(worse <= k) for k in sizes]
    return np.array([change @ change, abs(change).sum(), abs(places).sum(), places @ places, *kept])
