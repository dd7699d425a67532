"""The convex programme of `fspr` and `lfpr-o`, and a step of accelerated ascent on its dual.

    minimise ‖x − p‖²  over fair x,  subject to  slack = Ax − base ≥ 0,  with A = I − (1−γ)Pᵀ

Each node has a price for its slack. Given the prices, the best fair x has a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Distributed, all_reduce, map_blocks
from fairspark.engine.solver import Columns
from fairspark.rankings.goal import Goal, Vector
from fairspark.walks.local import fair_masses
from fairspark.walks.walk import Walk

_LEAST_DAMPING = 0.02


class Conserved(NamedTuple):
    """The slack of every fair x has these products with these columns."""

    columns: Columns
    products: np.ndarray


@dataclass(frozen=True)
class Programme:
    name: str
    walk: Walk  # P
    realise: Callable[[Vector], Walk | None]  # a fair walk with about this slack, if there is one
    base: Vector | float = 0.0
    lowest_price: Vector | float = 0.0  # minus infinity where the slack must be 0
    conserved: Conserved | None = None

    def forward(self, mass: Vector) -> Vector:
        return self.walk.forward(mass[:, None])[:, 0]

    def backward(self, values: Vector) -> Vector:
        return self.walk.backward(values[:, None])[:, 0]


class Ascent(NamedTuple):
    prices: Vector
    aim: Vector  # where a plain step from the previous prices led
    age: Distributed[int]  # steps since the momentum was last dropped


class Dual:
    def __init__(self, goal: Goal, programme: Programme, pagerank: Vector) -> None:
        self.programme, self.pagerank, self.pools = programme, pagerank, goal.pools
        ones = goal.graph.full(1.0)
        # The row sums of |A||A|ᵀ bound the curvature AAᵀ.
        column_sums = ones + programme.backward(ones)
        self.curvature = column_sums + programme.forward(column_sums)
        # With these, the pools' sums need not wait for the backward product.
        members = goal.members(list(range(len(self.pools.sizes))))
        self.images = members - programme.walk.forward(members)
        self.pagerank_sums = self.pools.sums(pagerank)
        if conserved := programme.conserved:
            sums = all_reduce(map_blocks(_short_sums, -1 * ones, conserved.columns, self.curvature))
            self.mean_moments = sums[:, :-1] / goal.graph.node_count

    def start(self) -> Ascent:
        zeros = 0 * self.pagerank
        return Ascent(zeros, zeros, 0 * zeros.blocks.numbers())

    def scores(self, prices: Vector) -> Vector:
        """The fair x that is nearest to p + Aᵀ·prices."""
        pools = self.pools
        sums = all_reduce(self.pagerank_sums) + prices @ self.images
        shifts = map_blocks(_shifts, sums, pools.sizes, pools.shares)
        moved = self.pagerank + prices - self.programme.backward(prices)
        return moved + map_blocks(np.take, shifts, pools.codes)

    def slack(self, scores: Vector) -> Vector:
        return scores - self.programme.forward(scores) - self.programme.base

    def advanced(self, ascent: Ascent, slack: Vector) -> Ascent:
        """Nesterov's step, with restarts. The slack is affine, so plain steps extrapolate."""
        aim = ascent.prices - slack / self.curvature
        ahead = aim + ascent.age / (ascent.age + 3) * (aim - ascent.aim)
        prices = map_blocks(np.maximum, self._balanced(ahead), self.programme.lowest_price)
        overshoot = slack @ (prices - ascent.prices)
        return Ascent(
            prices, aim, map_blocks(lambda n, o: 0 if o > 0 else n + 1, ascent.age, overshoot)
        )

    def _balanced(self, prices: Vector) -> Vector:
        """Shift the prices along the conserved columns, which leaves x as it is.

        What they then fall short of 0 stands for the slack, and one Newton step makes it conserve
        the products. Plain steps would take thousands of passes over that if few nodes have slack.
        """
        if not (conserved := self.programme.conserved):
            return prices
        sums = all_reduce(map_blocks(_short_sums, prices, conserved.columns, self.curvature))
        shift = map_blocks(_newton_shift, sums, conserved.products, self.mean_moments)
        return prices - conserved.columns @ shift


def _shifts(sums: np.ndarray, sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The least change, alike for all nodes of a pool, that makes these sums fair."""
    per_node, inside = 1 / np.maximum(sizes, 1), 1.0
    if len(sizes) > len(shares):
        direction = np.append(shares, -1)
        offset = sums - fair_masses(shares, len(sizes), 0)
        inside = (direction * offset) @ per_node / (direction**2 @ per_node)
    return (fair_masses(shares, len(sizes), inside) - sums) * per_node


def _short_sums(prices: np.ndarray, columns: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Over the negative prices, the weighted products of the columns with themselves and those."""
    short = np.flatnonzero(prices < 0)
    rows = columns.take(short, axis=0)
    weighted = rows.T * curvature[short]
    return np.column_stack([weighted @ rows, weighted @ prices[short]])


def _newton_shift(sums: np.ndarray, products: np.ndarray, mean_moments: np.ndarray) -> np.ndarray:
    """Too few nodes may have slack, so it is damped: by up to an average node's worth."""
    missing, inverse = products + sums[:, -1], np.linalg.pinv(mean_moments)
    error = np.sqrt(abs(missing @ inverse @ missing / (products @ inverse @ products)))
    damped = sums[:, :-1] + np.clip(error, _LEAST_DAMPING, 1) * mean_moments
    return np.linalg.lstsq(damped, missing, rcond=None)[0]
