"""`projection`: the fair scores that are nearest to some given ones, in Euclidean distance.

    x = max(p − λ_g, floor),  with the level λ_g at which group g has its share

Its loss is the lower bound for every other method.

Tsioutsiouliklis, Pitoura, Tsaparas, Kleftakis and Mamoulis, "Fairness-Aware PageRank", WWW 2021.
The levels are found as by Michelot, "A Finite Algorithm for Finding the Projection of a Point onto
the Canonical Simplex", 1986.
"""

from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

import numpy as np

from fairspark.engine.array import Array, all_reduce, compute, map_blocks
from fairspark.errors import ConvergenceError
from fairspark.rankings.problem import FairRanking, InfeasibleError, Problem, squared_distance
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.walks.local import fair_masses

Levels: TypeAlias = np.ndarray | Array  # one for each pool

_STEPS = 4  # between two checks of the result, after the first
_ROUNDING = 1e-13


def projection(problem: Problem, pagerank: Array) -> FairRanking:
    found = Projector(problem).project(pagerank)
    return FairRanking(found.scores, summary=FairRankingSummary(lower_bound=found.loss))


class Projected(NamedTuple):
    scores: Array
    loss: float
    levels: np.ndarray
    counts: np.ndarray  # of each pool's nodes that are above their floor


class Projector:
    def __init__(self, problem: Problem) -> None:
        """It refuses floors that no fair ranking can meet."""
        self.pools, self.max_passes = problem.pools, problem.solver.max_passes
        self.first_levels: Levels = np.full(len(self.pools.sizes), -1.0)  # these cut off nothing
        self.floors: Array | float = 0.0
        self.floor_sums = np.zeros(len(self.pools.sizes))
        if problem.floors is not None:
            self.floors = problem.floors
            (self.floor_sums,) = compute(self.pools.totals(problem.floors))
            self._refuse_high_floors()

    def project(self, scores: Array) -> Projected:
        if self.pools.is_targeted:
            return self._with_best_inside(scores)
        return self._settled(scores, self.first_levels, 1.0)

    def cut(self, scores: Array, levels: Levels) -> Array:
        return np.maximum(scores - self.pools.at_nodes(levels), self.floors)

    def next_levels(self, scores: Array, levels: Levels, inside: float = 1.0) -> Array:
        """One step of Newton's method, which converges as a pool's score is convex in its level."""
        return map_blocks(_newton, self._sums_above(scores, levels), self._owed(inside), levels)

    def _settled(self, scores: Array, levels: Levels, inside: float) -> Projected:
        """The projection that puts so much of the score inside the targeted set."""
        for steps in chain([1], repeat(_STEPS, self.max_passes // _STEPS)):
            for _ in range(steps):
                levels = stepped = self.next_levels(scores, levels, inside)
            fair = self.cut(scores, stepped)
            found, (counts, above, *_), loss = compute(
                stepped, self._sums_above(scores, stepped), squared_distance(fair, scores)
            )
            if abs(above - counts * found - np.maximum(self._owed(inside), 0)).max() <= _ROUNDING:
                return Projected(fair, float(loss), found, counts)
        raise ConvergenceError("No convergence: the projection did not settle. Raise --max-passes.")

    def _with_best_inside(self, scores: Array) -> Projected:
        """The loss is convex in the targeted set's score: Newton's method, within a bracket."""
        least, most = low, high = self._inside_range()
        direction, levels = np.append(self.pools.shares, -1), self.first_levels
        inside = float(np.clip(1 - float(self.pools.totals(scores)[-1]), low, high))
        tried = set()
        while True:
            found = self._settled(scores, levels, inside)
            levels, descent = found.levels, direction @ found.levels
            low, high = (inside, high) if descent > 0 else (low, inside)
            step = descent / (direction**2 @ (1 / np.maximum(found.counts, 1)))
            if abs(step) <= _ROUNDING or high - low <= _ROUNDING:
                return found
            tried.add(inside)
            inside = float(np.clip(inside + step, least, most))
            if inside in tried or not low <= inside <= high:
                inside = (low + high) / 2

    def _owed(self, inside: float) -> np.ndarray:
        """What each pool must get beyond its floors."""
        return fair_masses(self.pools.shares, len(self.floor_sums), inside) - self.floor_sums

    def _sums_above(self, scores: Array, levels: Levels) -> Array:
        return all_reduce(map_blocks(_sums_above, self.pools.codes, scores - self.floors, levels))

    def _inside_range(self) -> tuple[float, float]:
        """The scores of the targeted set at which every pool covers its floors."""
        shares, floors = self.pools.shares, self.floor_sums
        owed = np.flatnonzero(shares)
        return (floors[owed] / shares[owed]).max(), 1 - floors[len(shares) :].sum()

    def _refuse_high_floors(self) -> None:
        (least, most), shares, floors = self._inside_range(), self.pools.shares, self.floor_sums
        if least > most + _ROUNDING:
            code = int(np.argmax(floors[: len(shares)] - most * shares))
            names = [*(f"'{name}'" for name in self.pools.names), "the unlabelled nodes"]
            raise InfeasibleError(
                f"The floors of {names[code]} add up to {floors[code]:.6g}, but a fair ranking "
                f"gives them at most {max(0, most) * shares[code]:.6g}. Lower the floors."
            )


def _sums_above(codes: np.ndarray, excess: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each pool, the count and the sum of the values above its level, and of all of them."""
    sums = []
    for code, level in enumerate(levels):
        own = excess.compress(codes == code)
        above = own.compress(own > level)
        sums.append([len(above), above.sum(), len(own), own.sum()])
    return np.array(sums).T


def _newton(sums: np.ndarray, owed: np.ndarray, levels: np.ndarray) -> np.ndarray:
    counts, above, sizes, everything = sums
    # A level that is above all of a pool's values starts afresh, unless the pool is owed nothing.
    idle = np.where(owed > _ROUNDING, (everything - owed) / np.maximum(sizes, 1), levels)
    return np.divide(above - np.maximum(owed, 0), counts, idle, where=counts > 0)
