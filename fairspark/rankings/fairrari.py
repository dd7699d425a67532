"""`fairrari`: the fixed point of one PageRank step followed by the projection.

    x = project(γ/n + (1−γ)Pᵀx)

On a directed graph this map need not contract, so its steps are damped when they oscillate.

Kariotakis and Konar, "FairRARI", ICML 2026.
"""

import math

from fairspark.engine.array import Array, compute
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.rankings.problem import FairRanking, Problem, power_step
from fairspark.rankings.projection import Projector
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.results.sections.solving import Solve

_CYCLE = 6  # passes between two checks of the last step


def fairrari(problem: Problem, pagerank: Array) -> FairRanking:
    gamma, solver = problem.jump_probability, problem.solver
    walk, projector = problem.ordinary_walk(), Projector(problem)
    scores, step, levels = pagerank, 0 * pagerank, projector.first_levels
    damping, change = 1.0, math.inf
    for passes in range(_CYCLE, solver.max_passes + 1, _CYCLE):
        for _ in range(_CYCLE):
            unfair = power_step(walk, scores)
            # The projection's levels move little, so one Newton step from the last ones is enough.
            levels = projector.next_levels(unfair, levels)
            previous, step = step, projector.cut(unfair, levels) - scores
            scores = scores + damping * step
        earlier = change
        change, agreement, squares = map(
            float, compute(abs(step).sum(), step @ previous, (step**2 + previous**2).sum())
        )
        log.info("  fairrari, pass %d: last step %.1e", passes, change)
        # As small a step as would certify a linear solve.
        if change <= problem.tolerance * min(1, gamma / (1 - gamma)):
            solver.solves.append(Solve(name="fairrari", passes=passes, last_step=change))
            scores = projector.project(power_step(walk, scores)).scores
            return FairRanking(scores, summary=FairRankingSummary(last_step=change))
        is_slow = change > earlier * (1 - gamma * damping / 2) ** _CYCLE
        if is_slow and agreement < 0.9 * squares / 2:  # the steps turn, so the scores oscillate
            damping /= 2
    raise ConvergenceError(
        f"No convergence: within {solver.max_passes} passes a step of fairrari still moves the "
        f"scores by {change:.1e}. Raise --max-passes or --tolerance, or use --method projection."
    )
