"""`fairrari`: the fixed point of one PageRank step followed by the projection."""

import math

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.projection import (
    Levels,
    cut_off,
    first_levels,
    floor_masses,
    next_levels,
    project,
)
from fairspark.walks.walk import Walk, ordinary_walk

_CYCLE = 6  # passes between two looks at the last step


def fairrari(goal: Goal, pagerank: Vector) -> FairRanking:
    gamma, solver = goal.jump_probability, goal.solver
    walk, owed = ordinary_walk(goal.graph, gamma), goal.pools.shares - floor_masses(goal)
    scores, damping, change = pagerank, 1.0, math.inf
    levels: Levels = first_levels(goal.pools)
    goal.graph.blocks.save()
    for passes in range(_CYCLE, solver.max_passes + 1, _CYCLE):
        scores, levels, sums = _cycle(goal, walk, owed, scores, levels, damping)
        earlier, (change, agreement, squares) = change, gather_sums(sums)[0].tolist()
        log.info("  fairrari, pass %d: last step %.1e", passes, change)
        # As small a step as certifies a linear solve, although this map need not contract.
        if change <= solver.tolerance * min(1, gamma / (1 - gamma)):
            solver.solves.append({"name": "fairrari", "passes": passes, "last_step": change})
            fair, _ = project(goal, _stepped(walk, scores))
            return FairRanking(fair, facts={"last_step": change})
        is_slow = change > earlier * (1 - gamma * damping / 2) ** _CYCLE
        if is_slow and agreement < 0.9 * squares:  # the steps turn, so the scores oscillate
            damping /= 2
    raise ConvergenceError(
        f"No convergence: within {solver.max_passes} passes a step of fairrari still moves the "
        f"scores by {change:.1e}. Raise --max-passes or --tolerance, or use --method projection."
    )


def _cycle(
    goal: Goal, walk: Walk, owed: np.ndarray, scores: Vector, levels: Levels, damping: float
) -> tuple[Vector, Levels, Vector]:
    """The projection's levels move little, so each pass refines those of the pass before."""
    pools, floors, steps = goal.pools, 0 if goal.floors is None else goal.floors, list[Vector]()
    for _ in range(_CYCLE):
        excess = _stepped(walk, scores) - floors
        levels = next_levels(pools, excess, owed, levels)
        steps = [*steps[-1:], map_blocks(cut_off, pools.codes, excess, levels) + floors - scores]
        scores = scores + damping * steps[-1]
    return scores, levels, map_blocks(_step_sums, *steps)


def _stepped(walk: Walk, scores: Vector) -> Vector:
    return (walk.forward(scores[:, None]) + walk.jump_probability * walk.jump)[:, 0]


def _step_sums(before: np.ndarray, last: np.ndarray) -> np.ndarray:
    return np.array([abs(last).sum(), before @ last, (before @ before + last @ last) / 2])
