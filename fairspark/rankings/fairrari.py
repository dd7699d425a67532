"""`fairrari`: the fixed point of one PageRank step followed by the projection.

    x = project(γ/n + (1−γ)Pᵀx)

On a directed graph this map need not contract, so its steps are damped when they oscillate.

Kariotakis and Konar, "FairRARI", ICML 2026.
"""

import math
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array, compute
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.rankings.projection import Projector
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.results.sections.solving import Solve
from fairspark.walks.walk import Walk

_CYCLE = 6  # passes between two checks of the last step


class _Iterate(NamedTuple):
    scores: Array
    levels: np.ndarray | Array  # of the last projection
    step: Array  # the last one, before damping
    previous_step: Array


def fairrari(problem: Problem, pagerank: Array) -> FairRanking:
    gamma, solver = problem.jump_probability, problem.solver
    walk, projector = problem.ordinary_walk(), Projector(problem)
    iterate = _Iterate(pagerank, projector.first_levels, 0 * pagerank, 0 * pagerank)
    damping, change = 1.0, math.inf
    for passes in range(_CYCLE, solver.max_passes + 1, _CYCLE):
        for _ in range(_CYCLE):
            iterate = _advanced(walk, projector, iterate, damping)
        earlier, (change, agreement, squares) = change, _measured(iterate)
        log.info("  fairrari, pass %d: last step %.1e", passes, change)
        # As small a step as would certify a linear solve.
        if change <= problem.tolerance * min(1, gamma / (1 - gamma)):
            solver.solves.append(Solve(name="fairrari", passes=passes, last_step=change))
            scores = projector.project(_pagerank_step(walk, iterate.scores)).scores
            return FairRanking(scores, summary=FairRankingSummary(last_step=change))
        is_slow = change > earlier * (1 - gamma * damping / 2) ** _CYCLE
        if is_slow and agreement < 0.9 * squares:  # the steps turn, so the scores oscillate
            damping /= 2
    raise ConvergenceError(
        f"No convergence: within {solver.max_passes} passes a step of fairrari still moves the "
        f"scores by {change:.1e}. Raise --max-passes or --tolerance, or use --method projection."
    )


def _advanced(walk: Walk, projector: Projector, iterate: _Iterate, damping: float) -> _Iterate:
    """The projection's levels move little, so one Newton step from the last ones is enough."""
    stepped = _pagerank_step(walk, iterate.scores)
    levels = projector.next_levels(stepped, iterate.levels)
    step = projector.cut(stepped, levels) - iterate.scores
    return _Iterate(iterate.scores + damping * step, levels, step, iterate.step)


def _pagerank_step(walk: Walk, scores: Array) -> Array:
    return (walk.forward(scores[:, None]) + walk.jump_probability * walk.jump)[:, 0]


def _measured(iterate: _Iterate) -> list[float]:
    """The last step's L1 norm, its product with the previous one, and their mean square."""
    step, previous = iterate.step, iterate.previous_step
    squares = ((step**2 + previous**2) / 2).sum()
    return list(map(float, compute(abs(step).sum(), step @ previous, squares)))
