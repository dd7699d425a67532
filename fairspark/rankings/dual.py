"""The quadratic programme of `fspr` and `lfpr-o`, and accelerated ascent on its dual.

    minimise ‖x − p‖²  over fair x,  subject to  slack = Ax − b ≥ 0,  with A = I − (1−γ)Pᵀ

Each node's constraint has a Lagrange multiplier. For given multipliers y, the best x is the fair
vector nearest to p + Aᵀy, and the dual's gradient is minus its slack. So a step takes one backward
and one forward product.

Beck and Teboulle, "A Fast Iterative Shrinkage-Thresholding Algorithm", 2009; with the restarts of
O'Donoghue and Candès, "Adaptive Restart for Accelerated Gradient Schemes", 2015.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array, all_reduce, map_blocks
from fairspark.engine.solver import Columns
from fairspark.rankings.problem import Problem, power_step
from fairspark.walks.local import fair_masses
from fairspark.walks.walk import Walk

_LEAST_DAMPING = 0.02


class Equalities(NamedTuple):
    """Linear equations that the slack of every fair x meets: slack @ columns = values."""

    columns: Columns
    values: np.ndarray


@dataclass(frozen=True)
class Programme:
    name: str
    walk: Walk  # P
    fair_walk: Callable[[Array], Walk | None]  # one that has about this slack, if there is any
    constant: Array | float = 0.0  # b
    least_multiplier: Array | float = 0.0  # minus infinity where the slack must be 0
    equalities: Equalities | None = None

    def slack(self, scores: Array) -> Array:
        return scores - self.forward(scores) - self.constant

    def slack_under(self, walk: Walk, scores: Array) -> Array:
        """Of a walk's own scores: what it hands each node beyond the programme's P and b."""
        return power_step(walk, scores) - self.forward(scores) - self.constant

    def forward(self, mass: Array) -> Array:
        return self.walk.forward(mass[:, None])[:, 0]

    def backward(self, values: Array) -> Array:
        return self.walk.backward(values[:, None])[:, 0]


class Iterate(NamedTuple):
    multipliers: Array
    plain: Array  # where the last step would have led without momentum
    age: Array  # steps since the momentum was last dropped


class Dual:
    def __init__(self, problem: Problem, programme: Programme, pagerank: Array) -> None:
        self.programme, self.pagerank, self.pools = programme, pagerank, problem.pools
        ones = problem.graph.full(1.0)
        # The row sums of |A||A|ᵀ bound the curvature AAᵀ, so their reciprocals are safe steps.
        column_sums = ones + programme.backward(ones)
        self.curvature = column_sums + programme.forward(column_sums)
        # The sum of Aᵀy over a pool is y · (A·members), which need not wait for the product Aᵀy.
        members = self.pools.members(np.arange(len(self.pools.sizes)))
        self.member_images = members - programme.walk.forward(members)
        self.pagerank_sums = self.pools.totals(pagerank)
        if programme.equalities:
            columns = programme.equalities.columns
            self.mean_moments = (columns.T * self.curvature) @ columns / problem.graph.node_count

    def scores(self, multipliers: Array) -> Array:
        """The fair x that is nearest to p + Aᵀy."""
        pools = self.pools
        sums = self.pagerank_sums + multipliers @ self.member_images
        shifts = map_blocks(_fair_shifts, sums, pools.sizes, pools.shares)
        unfair = self.pagerank + multipliers - self.programme.backward(multipliers)
        return unfair + pools.at_nodes(shifts)

    def step(self, iterate: Iterate, slack: Array) -> Iterate:
        """Nesterov's step. The slack is affine in y, so plain steps can be extrapolated."""
        plain = iterate.multipliers - slack / self.curvature
        ahead = plain + iterate.age / (iterate.age + 3) * (plain - iterate.plain)
        multipliers = np.maximum(self._shifted(ahead), self.programme.least_multiplier)
        overshot = slack @ (multipliers - iterate.multipliers) > 0
        return Iterate(multipliers, plain, np.where(overshot, 0, iterate.age + 1))

    def _shifted(self, multipliers: Array) -> Array:
        """Shift the multipliers along the equalities' columns, which leaves x as it is.

        A negative multiplier times its curvature estimates that node's slack. The shift is one
        Newton step towards estimates that meet the equalities. If few nodes have slack, plain steps
        would take thousands of passes to get there.
        """
        if not self.programme.equalities:
            return multipliers
        columns, values = self.programme.equalities
        moments = all_reduce(map_blocks(_moments_of_negative, multipliers, columns, self.curvature))
        return multipliers - columns @ map_blocks(_newton_shift, moments, values, self.mean_moments)


def _fair_shifts(sums: np.ndarray, sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The least change, alike for all nodes of a pool, that makes these sums fair."""
    per_node, inside = 1 / np.maximum(sizes, 1), 1.0
    if len(sizes) > len(shares):  # the targeted set's score is free: fit it by least squares
        direction = np.append(shares, -1)
        offset = sums - fair_masses(shares, len(sizes), 0)
        inside = (direction * offset) @ per_node / (direction**2 @ per_node)
    return (fair_masses(shares, len(sizes), inside) - sums) * per_node


def _moments_of_negative(
    multipliers: np.ndarray, columns: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """[CᵀDC, CᵀDy] over the nodes with y < 0, for the columns C and the curvatures D."""
    negative = np.flatnonzero(multipliers < 0)
    rows = columns.take(negative, axis=0)
    weighted = rows.T * curvature[negative]
    return np.column_stack([weighted @ rows, weighted @ multipliers[negative]])


def _newton_shift(moments: np.ndarray, values: np.ndarray, mean_moments: np.ndarray) -> np.ndarray:
    """The step is damped by up to an average node's moments, in case too few nodes have slack."""
    missing, inverse = values + moments[:, -1], np.linalg.pinv(mean_moments)
    error = np.sqrt(abs(missing @ inverse @ missing / (values @ inverse @ values)))
    damped = moments[:, :-1] + np.clip(error, _LEAST_DAMPING, 1) * mean_moments
    return np.linalg.lstsq(damped, missing, rcond=None)[0]
