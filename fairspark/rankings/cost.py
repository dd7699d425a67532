"""How far a fair ranking is from PageRank, and the check that it is fair."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array
from fairspark.errors import FairsparkError
from fairspark.graph.graph import Graph
from fairspark.metrics.measuring import Measurement
from fairspark.metrics.shares import top_sizes
from fairspark.rankings.problem import FairRanking, Problem, squared_distance
from fairspark.rankings.projection import Projector
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.walks.local import fair_masses

_UNMOVED = 0.999  # a score that keeps this much of itself has not fallen
_ROUNDING = 1e-9


class Moves(NamedTuple):
    """Some fields of `FairRankingSummary`."""

    total_variation: float
    mean_rank_change: float
    rank_correlation: float
    top_overlap: dict[int, float]


def cost(problem: Problem, pagerank: Array, fair: FairRanking) -> Measurement[FairRankingSummary]:
    """The loss, the least loss of any fair scores, and the part of the protected who lose."""
    pools, groups, protected = problem.pools, problem.targets.groups, problem.targets.protected
    loss, losers, fair_sums, sums, lowest = yield (
        squared_distance(fair.scores, pagerank),
        np.count_nonzero((groups.codes == protected) & (fair.scores < _UNMOVED * pagerank)),
        pools.totals(fair.scores),
        pools.totals(pagerank),
        pagerank.min(initial=np.inf),
    )
    _check_fairness(problem, fair, fair_sums)
    return replace(
        fair.summary,
        utility_loss=float(loss),
        lower_bound=fair.summary.lower_bound or _least_loss(problem, pagerank, sums, lowest),
        members_losing=float(losers / groups.sizes[protected]),
    )


def moves(
    graph: Graph, pagerank: Array, scores: Array, ranks: Array, new_ranks: Array
) -> Measurement[Moves]:
    """Spearman's correlation is 1 − 6·Σd² / (n³ − n), where d is a node's change of rank."""
    count = graph.node_count
    moved, places, squared_places, *kept = yield (
        abs(scores - pagerank).sum(),
        abs(new_ranks - ranks).sum(),
        squared_distance(new_ranks.astype(float), ranks),
        *(np.count_nonzero(new_ranks[ranks <= k] <= k) for k in top_sizes(count)),
    )
    return Moves(
        total_variation=float(moved / 2),
        mean_rank_change=int(places) / count,
        rank_correlation=1 - 6 * float(squared_places) / max(1, count**3 - count),
        top_overlap={k: int(own) / k for k, own in zip(top_sizes(count), kept, strict=True)},
    )


def _least_loss(problem: Problem, pagerank: Array, sums: np.ndarray, lowest: float) -> float:
    """The projection's. Near parity it cuts no score off, and is Σ |g|·λ_g² with no more work."""
    pools = problem.pools
    if problem.floors is None and not pools.is_targeted:
        levels = (sums - pools.shares) / np.maximum(pools.sizes, 1)
        if levels.max() <= lowest:
            return float(pools.sizes @ levels**2)
    return Projector(problem).project(pagerank).loss


def _check_fairness(problem: Problem, fair: FairRanking, sums: np.ndarray) -> None:
    """So that a faulty method cannot publish scores as fair."""
    pools = problem.pools
    owed = fair_masses(pools.shares, len(sums), 1 - sums[-1] if pools.is_targeted else 1)
    if not (error := abs(sums - owed).max()) <= 2 * problem.tolerance + _ROUNDING:
        raise FairsparkError(
            f"The scores of {fair.summary.method} miss a group's target by {error:.2g}, so there "
            "is no result. That is a fault of the method, and not of the input."
        )
