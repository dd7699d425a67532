"""Locally fair walks: every node hands each group exactly its target share.

A node hands part of a group's share along its edges into that group, in proportion to their
weights. A *rule* says how much. What is left, the *residual*, is spread over the whole group.

Tsioutsiouliklis, Pitoura, Tsaparas, Kleftakis and Mamoulis, "Fairness-Aware PageRank", WWW 2021.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairspark.engine.array import Array, Distributed, map_blocks, recomputed
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.walks.walk import Walk

# From each node's out-weight into each group, and the groups' shares: the probability that the
# node hands each group along its edges. It has a row for each node and a column for each group.
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]

_ROUNDING = 1e-14


@dataclass(frozen=True, kw_only=True)
class Pools(Groups):
    """The sets of nodes among which a fair ranking divides the score.

    Each group is a pool, and so are the unlabelled nodes. With a targeted set these pools hold
    only the nodes inside it, and all other nodes form one more pool, which comes last.
    """

    shares: np.ndarray  # what each pool inside the set is owed, of the score on the set

    @property
    def is_targeted(self) -> bool:
        return len(self.sizes) > len(self.shares)

    @property
    def inside(self) -> Array:
        return self.codes < len(self.shares)

    def columns(self, values: Array) -> Distributed[sparse.csr_array]:
        """A sparse column for each pool, which holds the values of its nodes."""
        return recomputed(_sparse_columns, self.codes, values, len(self.sizes))


def fair_masses(shares: np.ndarray, pools: int, inside: float) -> np.ndarray:
    """Each pool's score, if so much of the score is inside the targeted set."""
    return np.append(shares * inside, 1 - inside)[:pools]


def to_neighbours(weight_to: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """All of φ_g, if the node has a neighbour in g."""
    return shares * (weight_to > 0)


def to_all_alike(weight_to: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """ρ·W_g, with ρ = min φ_g / W_g: the most for each unit of weight that overpays no group."""
    fractions = _ratio(weight_to, weight_to.sum(axis=1, keepdims=True))
    return _ratio(fractions, _ratio(fractions, shares).max(axis=1, keepdims=True))


def local_walk(graph: Graph, pools: Pools, rule: Rule, jump_probability: float) -> Walk:
    """The rule's walk. Residuals land uniformly in their pool, and so does a fair jump."""
    edges, shares, sizes = graph.edges, pools.shares, pools.sizes
    jumps = fair_masses(shares, len(sizes), sizes[: len(shares)].sum() / graph.node_count)
    ghost_pools = pull(edges.plan, pools.codes)
    both = map_blocks(_fair_rows, edges.matrix, ghost_pools, rule, shares, jumps)
    landing = pools.columns(pools.at_nodes(1 / np.maximum(sizes, 1)))
    return Walk(
        layers=(Edges(edges.plan, both[0]).tiled(),),
        residual=both[1],
        landing=landing,
        jump=landing @ jumps[:, None],
        jump_probability=jump_probability,
    )


def landing_by(walk: Walk, pools: Pools, weights: Array) -> Walk:
    """The walk whose residuals land in proportion to the weights, in each pool that has any."""
    totals = pools.at_nodes(pools.totals(weights * pools.inside))
    uniform = 1 / pools.at_nodes(pools.sizes)
    landing = np.where(totals > 0, map_blocks(_ratio, weights, totals), uniform)
    return replace(walk, landing=pools.columns(landing))


def landing_shares(walk: Walk) -> Array:
    """Each node's share of the residuals that are handed to its pool."""
    return map_blocks(lambda landing: landing.data, walk.landing)


def _fair_rows(
    matrix: BlockMatrix, ghost_pools: np.ndarray, rule: Rule, shares: np.ndarray, jumps: np.ndarray
) -> tuple[BlockMatrix, np.ndarray]:
    """The edges with their probabilities, and the residuals with a column for each pool."""
    probabilities = np.empty(len(matrix.columns))
    residual = np.empty((len(matrix.degrees), len(jumps)), order="F")  # a pass reads it by column

    def fill(band: BlockMatrix, rows: slice, entries: slice) -> None:
        pools = ghost_pools.take(band.columns)
        probabilities[entries], residual[rows] = _divided(band, pools, rule, shares, jumps)

    matrix.map_bands(fill)
    return matrix.weighted(probabilities), residual


def _divided(
    matrix: BlockMatrix, pools: np.ndarray, rule: Rule, shares: np.ndarray, jumps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's probability, given its target's pool, and each row's residuals.

    `jumps` is the part of a fair jump that lands in each pool.
    """
    # Each edge's place in a table with a row for each node and a column for each pool.
    nodes, width = len(matrix.degrees), len(jumps)
    cells = np.arange(0, nodes * width, width).repeat(matrix.degrees)
    cells += pools
    weight_to = np.bincount(cells, matrix.weights, nodes * width).reshape(nodes, width)

    along_edges = rule(weight_to[:, : len(shares)], shares)
    residual = shares - along_edges
    residual *= residual > _ROUNDING * shares
    if width > len(shares):
        # The rule divides only what the ordinary walk hands to the targeted set.
        weight = weight_to.sum(axis=1, keepdims=True)
        ordinary, is_sink = _ratio(weight_to, weight), weight == 0
        handed = ordinary[:, :-1].sum(axis=1, keepdims=True) + is_sink * (1 - jumps[-1])
        along_edges = np.hstack([handed * along_edges, ordinary[:, -1:]])
        residual = np.hstack([handed * residual, is_sink * jumps[-1]])

    if matrix.weights is None:
        return _ratio(along_edges, weight_to).take(cells), residual
    # Weights are divided first, since the reciprocal of a tiny one would overflow.
    within_pool = _ratio(matrix.weights, weight_to.take(cells))
    return within_pool * along_edges.take(cells), residual


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where the bottom is 0."""
    return np.divide(top, bottom, np.zeros(top.shape), where=bottom > 0)


def _sparse_columns(codes: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    content = values, codes.astype(np.int32), np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array(content, shape=(len(codes), width))
