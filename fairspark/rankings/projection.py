"""The fair scores that are nearest to some given ones: max(score − level, floor), by pool."""

from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import all_reduce, gather, gather_sums, map_blocks
from fairspark.errors import ConvergenceError
from fairspark.rankings.goal import Goal, InfeasibleError, Vector
from fairspark.walks.local import Pools, fair_masses

Levels = np.ndarray | Vector  # one for each pool, on the driver or alike in every block

_STEPS = 4  # between two looks at the result, after the first
_ROUNDING = 1e-13


class _Cut(NamedTuple):
    levels: np.ndarray
    counts: np.ndarray  # of each pool's nodes above its level
    loss: float


def project(goal: Goal, scores: Vector) -> tuple[Vector, float]:
    """The nearest fair scores, and their squared distance from the given ones."""
    pools, floors = goal.pools, floor_masses(goal)
    excess = scores if goal.floors is None else scores - goal.floors
    if pools.is_targeted:
        cut = _targeted(goal, excess, floors)
    else:
        cut = _settled(goal, excess, pools.shares - floors, first_levels(pools))
    return map_blocks(cut_off, pools.codes, excess, cut.levels) + (
        0 if goal.floors is None else goal.floors
    ), cut.loss


def squared_distance(one: Vector, other: Vector) -> Vector:
    """Each block's part of it."""
    return map_blocks(lambda difference: difference @ difference, one - other)


def floor_masses(goal: Goal) -> np.ndarray:
    """Each pool's sum of floors. They are refused if no fair ranking can meet them."""
    pools = goal.pools
    if goal.floors is None:
        return np.zeros(len(pools.sizes))
    (floors,) = gather_sums(pools.sums(goal.floors))
    least, most = _inside_range(pools, floors)
    if least > most + _ROUNDING:
        code = int(np.argmax(floors[: len(pools.shares)] - most * pools.shares))
        names = [*(f"'{name}'" for name in goal.targets.groups.names), "the unlabelled nodes"]
        raise InfeasibleError(
            f"The floors of {names[code]} add up to {floors[code]:.6g}, but a fair ranking gives "
            f"them at most {max(0, most) * pools.shares[code]:.6g}. Lower the floors."
        )
    return floors


def first_levels(pools: Pools) -> np.ndarray:
    """Below every score's excess over its floor."""
    return np.full(len(pools.sizes), -1.0)


def next_levels(pools: Pools, excess: Vector, owed: np.ndarray, levels: Levels) -> Vector:
    """Newton's step. A pool's mass is convex in its level, so later steps only rise to the root."""
    return map_blocks(
        _newton, all_reduce(map_blocks(_sums_above, pools.codes, excess, levels)), owed, levels
    )


def cut_off(codes: np.ndarray, excess: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.maximum(excess - levels.take(codes), 0)


def _settled(goal: Goal, excess: Vector, owed: np.ndarray, levels: Levels) -> _Cut:
    """One step is exact if it cuts no node off, as is usual near parity. So look after that."""
    pools = goal.pools
    for steps in chain([1], repeat(_STEPS, goal.solver.max_passes // _STEPS)):
        for _ in range(steps):
            levels = stepped = next_levels(pools, excess, owed, levels)
        (found, *_), sums, losses = gather(
            stepped,
            map_blocks(_sums_above, pools.codes, excess, stepped),
            squared_distance(map_blocks(cut_off, pools.codes, excess, stepped), excess),
        )
        counts, above, *_ = np.sum(sums, axis=0)
        if abs(above - counts * found - np.maximum(owed, 0)).max() <= _ROUNDING:
            return _Cut(found, counts, float(sum(losses)))
    raise ConvergenceError("No convergence: the projection did not settle. Raise --max-passes.")


def _targeted(goal: Goal, excess: Vector, floors: np.ndarray) -> _Cut:
    """The loss is convex in the targeted set's mass: find its least by Newton, within a bracket."""
    pools, levels = goal.pools, first_levels(goal.pools)
    least, most = low, high = _inside_range(pools, floors)
    direction = np.append(pools.shares, -1)
    inside = float(np.clip(1 - floors[-1] - gather_sums(pools.sums(excess))[0][-1], low, high))
    tried = set()
    while True:
        owed = fair_masses(pools.shares, len(floors), inside) - floors
        levels, counts, _ = cut = _settled(goal, excess, owed, levels)
        descent = direction @ levels
        low, high = (inside, high) if descent > 0 else (low, inside)
        step = descent / (direction**2 @ (1 / np.maximum(counts, 1)))
        if abs(step) <= _ROUNDING or high - low <= _ROUNDING:
            return cut
        tried.add(inside)
        inside = float(np.clip(inside + step, least, most))
        if inside in tried or not low <= inside <= high:
            inside = (low + high) / 2


def _inside_range(pools: Pools, floors: np.ndarray) -> tuple[float, float]:
    """The masses of the targeted set at which every pool covers its floors."""
    owed = np.flatnonzero(pools.shares)
    return (floors[owed] / pools.shares[owed]).max(), 1 - floors[len(pools.shares) :].sum()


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
