"""A random walk with jumps, as a description that the solver runs."""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from fairspark.engine.array import Array, all_reduce, map_blocks, recomputed
from fairspark.engine.solver import Columns, System
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph


@dataclass(frozen=True)
class Walk:
    """The transition matrix is P = (the sum of the layers) + residual · landingᵀ.

    So a node hands part of its mass along its edges. Column k of `residual` is the part that it
    hands to the distribution in column k of `landing` instead. These two may be sparse.
    """

    layers: tuple[Edges, ...]
    residual: Columns
    landing: Columns
    jump: Columns  # where its jumps land
    jump_probability: float

    def forward(self, mass: Columns) -> Columns:
        """(1−γ) Pᵀ · mass"""
        linked = reduce(operator.add, (layer.forward(mass) for layer in self.layers))
        handed = all_reduce(map_blocks(_transposed_product, self.residual, mass))
        return map_blocks(_damped, self.jump_probability, linked, self.landing, handed)

    def backward(self, values: Columns) -> Columns:
        """(1−γ) P · values"""
        linked = reduce(operator.add, (layer.backward(values) for layer in self.layers))
        landed = all_reduce(map_blocks(_transposed_product, self.landing, values))
        return map_blocks(_damped, self.jump_probability, linked, self.residual, landed)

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


def ordinary_walk(
    graph: Graph, jump_probability: float, added: Edges | None = None, removed: Array | None = None
) -> Walk:
    """PageRank's walk. A sink hands its mass to all nodes alike, whatever the jump vector is.

    The graph may be changed: `removed` marks some of its edges, as `Edges.without` takes them.
    """
    layers = changed_layers(graph, added, removed)
    degrees, weights = out_links(layers)
    transitions = [layer.normalised for layer in layers]
    if len(layers) > 1:  # each has its part of a row's weight
        whole = np.where(degrees > 0, weights, 1)
        transitions = [layer.normalised.scaled(layer.out_weights / whole) for layer in layers]
    uniform = graph.full(1 / graph.node_count)[:, None]
    return Walk(tuple(transitions), (degrees == 0)[:, None], uniform, uniform, jump_probability)


def changed_layers(graph: Graph, added: Edges | None, removed: Array | None) -> tuple[Edges, ...]:
    """The edges of the changed graph, with their own weights."""
    kept = graph.edges if removed is None else graph.edges.without(removed)
    return (kept,) if added is None else (kept, added)


def out_links(layers: tuple[Edges, ...]) -> tuple[Array, Array]:
    """Each node's out-degree and out-weight, in the `changed_layers`."""
    degrees = [map_blocks(_weighty_degrees, layer.matrix) for layer in layers]
    return reduce(operator.add, degrees), reduce(operator.add, (x.out_weights for x in layers))


def _weighty_degrees(matrix: BlockMatrix) -> np.ndarray:
    signs = None if matrix.weights is None else np.sign(matrix.weights)
    return matrix.weighted(signs).row_sums()


def _transposed_product(left: Any, right: np.ndarray) -> np.ndarray:
    """`left` may be sparse. The sums are long, so they are in double precision."""
    if sparse.issparse(left):
        return np.column_stack([left.T @ own for own in right.T.astype(float, copy=False)])
    return np.einsum("ij,ik->jk", left, right, dtype=float)


def _damped(gamma: float, linked: np.ndarray, left: Any, right: np.ndarray) -> np.ndarray:
    """(1−γ) · (linked + left · right), in the precision of `linked`."""
    result = np.multiply(linked, 1 - gamma, order="F")
    for own, factors in zip(result.T, (1 - gamma) * right.T, strict=True):
        own += left[:, 0] * factors[0] if _is_one_column(left) else left @ factors
    return result


def _is_one_column(matrix: Any) -> bool:
    """BLAS is slow at that."""
    return isinstance(matrix, np.ndarray) and matrix.shape[1] == 1
