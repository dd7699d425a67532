"""Locally fair walks: every node hands each group exactly its target."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairspark.engine.array import Distributed, all_reduce, map_blocks, recomputed
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, column

# From each node's weight into each pool and what it owes that pool: the probability that a unit of
# that weight gets, and the residual. All four have a row for each node and a column for each pool.
Rule = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Pools:
    """The nodes among which a ranking is fair, by group code.

    If these are a targeted set, all other nodes form one more pool, which comes last.
    """

    codes: Distributed[np.ndarray]
    sizes: np.ndarray
    shares: np.ndarray  # what each group code is owed, of the mass on all of them

    @classmethod
    def of_all(cls, targets: Targets) -> "Pools":
        return cls(targets.groups.codes, targets.groups.sizes, targets.masses)

    @property
    def is_targeted(self) -> bool:
        return len(self.sizes) > len(self.shares)

    @property
    def inside(self) -> Distributed[np.ndarray]:
        return map_blocks(np.less, self.codes, len(self.shares))

    def sums(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """Each block's sum of a vector by pool."""
        return map_blocks(np.bincount, self.codes, values, len(self.sizes))

    def spread_by(self, weights: Distributed[np.ndarray]) -> Distributed[sparse.csr_array]:
        """A column for each pool, which holds the weights of its nodes."""
        return recomputed(_by_pool, self.codes, weights, len(self.sizes))


def fair_masses(shares: np.ndarray, pools: int, inside: float) -> np.ndarray:
    """Each pool's mass, if so much is inside the targeted set."""
    return np.append(shares * inside, 1 - inside)[:pools]


def to_neighbours(weight_to: np.ndarray, owed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A group's part goes to the node's neighbours in it, or to the residual if none is."""
    factors = np.divide(owed, weight_to, np.zeros(owed.shape), where=weight_to > 0)
    return factors, owed * (weight_to == 0)


def to_all_alike(weight_to: np.ndarray, owed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All neighbours get the most that overpays no group. What is still owed is the residual."""
    most = np.divide(owed, weight_to, np.full(owed.shape, np.inf), where=weight_to > 0).min(axis=1)
    factors = column(np.where(np.isinf(most), 0, most)).repeat(owed.shape[1], axis=1)
    residual = owed - factors * weight_to
    return factors, residual * (residual > _ROUNDING * owed)


def local_walk(graph: Graph, pools: Pools, rule: Rule, jump_probability: float) -> Walk:
    """The rule divides what the ordinary walk hands to the pools. Residuals land uniformly."""
    edges, shares, sizes = graph.edges, pools.shares, pools.sizes
    inside = sizes[: len(shares)].sum() / graph.node_count
    ghost_codes = pull(edges.plan, pools.codes)
    weight_to = map_blocks(_weight_to, edges.matrix, ghost_codes, len(sizes))
    division = recomputed(_division, weight_to, rule, shares, inside)
    landing = pools.spread_by(recomputed(np.take, 1 / np.maximum(sizes, 1), pools.codes))
    return Walk(
        layers=(
            Edges(edges.plan, recomputed(_probabilities, edges.matrix, ghost_codes, division)),
        ),
        scale=map_blocks(column, graph.full(1.0)),
        residual=recomputed(lambda both: both[1], division),
        landing=landing,
        jump=landing @ column(fair_masses(shares, len(sizes), inside)),
        jump_probability=jump_probability,
    )


def landing_by(walk: Walk, pools: Pools, weights: Distributed[np.ndarray]) -> Walk:
    """The walk whose residuals land in proportion to the weights, in each group that has any."""
    sums = all_reduce(pools.sums(weights * pools.inside))
    landing = map_blocks(_within_pools, pools.codes, weights, sums, pools.sizes)
    return replace(walk, landing=pools.spread_by(landing))


def landing_shares(walk: Walk) -> Distributed[np.ndarray]:
    """Each node's share of the residuals that are handed to its pool."""
    return map_blocks(lambda landing: landing.data, walk.landing)


def _cells(matrix: BlockMatrix, ghost_codes: np.ndarray, width: int) -> np.ndarray:
    """Each edge's place in a table with a row for each node and a column for each pool."""
    cells = np.arange(0, len(matrix.degrees) * width, width).repeat(matrix.degrees)
    cells += ghost_codes.take(matrix.columns)
    return cells


def _weight_to(matrix: BlockMatrix, ghost_codes: np.ndarray, width: int) -> np.ndarray:
    sums = np.bincount(
        _cells(matrix, ghost_codes, width), matrix.weights, len(matrix.degrees) * width
    )
    if matrix.weights is None:
        sums = sums.astype(np.min_scalar_type(int(sums.max(initial=0))))
    return sums.reshape(-1, width)


def _division(
    weight_to: np.ndarray, rule: Rule, shares: np.ndarray, inside: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rule's factors and residuals. What goes outside a targeted set goes as it did."""
    weight_to = weight_to.astype(float)
    if weight_to.shape[1] == len(shares):
        return rule(weight_to, np.broadcast_to(shares, weight_to.shape))
    weight = weight_to.sum(axis=1)
    linked, within = weight > 0, weight_to[:, :-1]
    handed = np.divide(within.sum(axis=1), weight, np.full(len(weight), inside), where=linked)
    factors, residual = rule(within, column(handed) * shares)
    plain = np.divide(1, weight, np.zeros(len(weight)), where=linked)
    return np.column_stack([factors, plain]), np.column_stack([residual, ~linked * (1 - inside)])


def _probabilities(
    matrix: BlockMatrix, ghost_codes: np.ndarray, division: tuple[np.ndarray, np.ndarray]
) -> BlockMatrix:
    factors = division[0]
    probabilities = factors.take(_cells(matrix, ghost_codes, factors.shape[1]))
    if matrix.weights is not None:
        probabilities *= matrix.weights
    return matrix.weighted(probabilities)


def _within_pools(
    codes: np.ndarray, weights: np.ndarray, sums: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    return np.divide(weights, sums[codes], 1 / sizes[codes], where=sums[codes] > 0)


def _by_pool(codes: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    content = weights, codes.astype(np.int32), np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array(content, shape=(len(codes), width))
