"""A random walk with jumps, as a description that the solver runs."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fairspark.engine.array import Distributed, all_reduce, map_blocks, recomputed
from fairspark.engine.solver import Columns, System
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph


@dataclass(frozen=True)
class Walk:
    """The transition matrix is P = diag(scale) · (the sum of the layers) + residual · landingᵀ.

    So a node hands part of its mass along its edges. Column k of `residual` is the part that it
    hands to the distribution in column k of `landing` instead. These two may be sparse.
    """

    layers: tuple[Edges, ...]
    scale: Columns
    residual: Columns
    landing: Columns
    jump: Columns  # where its jumps land
    jump_probability: float

    def forward(self, mass: Columns) -> Columns:
        """(1−γ) Pᵀ · mass"""
        scaled = map_blocks(lambda m, s: (m * s).astype(m.dtype, copy=False), mass, self.scale)
        linked = reduce(operator.add, (layer.forward(scaled) for layer in self.layers))
        handed = all_reduce(map_blocks(_transposed_product, self.residual, mass))
        return map_blocks(_damped, self.jump_probability, linked, self.landing, handed)

    def backward(self, values: Columns) -> Columns:
        """(1−γ) P · values"""
        linked = reduce(operator.add, (layer.backward(values) for layer in self.layers))
        landed = all_reduce(map_blocks(_transposed_product, self.landing, values))
        return map_blocks(
            _damped, self.jump_probability, linked * self.scale, self.residual, landed
        )

    def ranking(
        self, name: str, jumps: Columns | None = None, start: Columns | None = None
    ) -> System:
        """The stationary distribution for each column of jumps."""
        jumps, gamma = self.jump if jumps is None else jumps, self.jump_probability
        constant = recomputed(np.multiply, gamma, jumps)
        return System(
            name, self.forward, constant, jumps if start is None else start, 1 - gamma, "sum"
        )

    def expectation(self, name: str, values: Columns, start: Columns | None = None) -> System:
        """For every node at once, the mean of the values under its personalized ranking."""
        gamma = self.jump_probability
        constant = recomputed(np.multiply, gamma, values)
        return System(
            name, self.backward, constant, values if start is None else start, 1 - gamma, "max"
        )


def ordinary_walk(graph: Graph, jump_probability: float, changes: Edges | None = None) -> Walk:
    """PageRank's walk. A sink hands its mass to all nodes alike, whatever the jump vector is.

    `changes` holds edges to add, and edges to remove with their weight negated.
    """
    layers = (graph.edges,) if changes is None else (graph.edges, changes)
    degrees, weights = out_links(layers)
    scale = map_blocks(
        lambda d, w: column(np.divide(1, w, np.zeros(len(w)), where=d > 0)), degrees, weights
    )
    sinks = map_blocks(lambda d: column(d == 0), degrees)
    uniform = map_blocks(column, graph.full(1 / graph.node_count))
    return Walk(layers, scale, sinks, uniform, uniform, jump_probability)


def out_links(layers: tuple[Edges, ...]) -> tuple[Distributed[np.ndarray], Distributed[np.ndarray]]:
    """Each node's out-degree and out-weight."""
    both = reduce(operator.add, (map_blocks(_out_links, layer.matrix) for layer in layers))
    return both[0], both[1]


def column(vector: np.ndarray) -> np.ndarray:
    return vector[:, None]


def _out_links(matrix: BlockMatrix) -> np.ndarray:
    if matrix.weights is None:
        return np.array([matrix.degrees] * 2, float)
    ones = np.ones(matrix.ghosts)
    return np.array([matrix.weighted(np.sign(matrix.weights)).csr @ ones, matrix.csr @ ones])


def _transposed_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left.T @ right.astype(float, copy=False)


def _damped(gamma: float, linked: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # BLAS is slow at an outer product.
    result = left * right if left.shape[1] == 1 and isinstance(left, np.ndarray) else left @ right
    result += linked
    result *= 1 - gamma
    return result
