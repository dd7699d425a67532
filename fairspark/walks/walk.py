"""A random walk with jumps, as a description that the solver runs."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fairspark.engine.solver import Columns, System
from fairspark.engine.spread import Spread, each, recomputed, total
from fairspark.graph.edges import Edges, Stripe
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
        scaled = each(lambda m, s: (m * s).astype(m.dtype, copy=False), mass, self.scale)
        linked = reduce(operator.add, (layer.forward(scaled) for layer in self.layers))
        handed = total(each(_transposed_product, self.residual, mass))
        return each(_damped, self.jump_probability, linked, self.landing, handed)

    def backward(self, values: Columns) -> Columns:
        """(1−γ) P · values"""
        linked = reduce(operator.add, (layer.backward(values) for layer in self.layers))
        landed = total(each(_transposed_product, self.landing, values))
        return each(_damped, self.jump_probability, linked * self.scale, self.residual, landed)

    def ranking(
        self, name: str, jumps: Columns | None = None, start: Columns | None = None
    ) -> System:
        """The stationary distribution for each column of jumps."""
        jumps, gamma = jumps or self.jump, self.jump_probability
        constant = recomputed(np.multiply, gamma, jumps)
        return System(name, self.forward, constant, start or jumps, 1 - gamma, "sum")

    def expectation(self, name: str, values: Columns, start: Columns | None = None) -> System:
        """For every node at once, the mean of the values under its personalized ranking."""
        gamma = self.jump_probability
        constant = recomputed(np.multiply, gamma, values)
        return System(name, self.backward, constant, start or values, 1 - gamma, "max")


def ordinary_walk(graph: Graph, jump_probability: float, changes: Edges | None = None) -> Walk:
    """PageRank's walk. A sink hands its mass to all nodes alike, whatever the jump vector is.

    `changes` holds edges to add, and edges to remove with their weight negated.
    """
    layers = (graph.edges,) if changes is None else (graph.edges, changes)
    degrees, weights = out_links(layers)
    scale = each(
        lambda d, w: column(np.divide(1, w, np.zeros(len(w)), where=d > 0)), degrees, weights
    )
    sinks = each(lambda d: column(d == 0), degrees)
    uniform = each(column, graph.full(1 / graph.node_count))
    return Walk(layers, scale, sinks, uniform, uniform, jump_probability)


def out_links(layers: tuple[Edges, ...]) -> tuple[Spread[np.ndarray], Spread[np.ndarray]]:
    """Each node's out-degree and out-weight."""
    both = reduce(operator.add, (each(_out_links, layer.stripe) for layer in layers))
    return both[0], both[1]


def column(vector: np.ndarray) -> np.ndarray:
    return vector[:, None]


def _out_links(stripe: Stripe) -> np.ndarray:
    if stripe.weights is None:
        return np.array([stripe.degrees] * 2, float)
    ones = np.ones(stripe.slots)
    return np.array([stripe.weighted(np.sign(stripe.weights)).matrix @ ones, stripe.matrix @ ones])


def _transposed_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left.T @ right.astype(float, copy=False)


def _damped(gamma: float, linked: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # BLAS is slow at an outer product.
    result = left * right if left.shape[1] == 1 and isinstance(left, np.ndarray) else left @ right
    result += linked
    result *= 1 - gamma
    return result
