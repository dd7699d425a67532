"""Ascend a programme's dual until a walk that is exactly fair is certified to be near the best.

The certificate is the duality gap. The loss of a feasible x exceeds the dual's value at the
multipliers y, and so the least loss, by at most

    ‖x − x(y)‖² + 2·y·slack(x)

The loss is strongly convex, so x is within the square root of that gap of the best scores.
"""

import math

import numpy as np

from fairspark.engine.array import Array, compute
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.rankings.dual import Dual, Iterate, Programme
from fairspark.rankings.problem import FairRanking, Problem, squared_distance
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.results.sections.solving import Solve

_CYCLE = 8  # passes between two checks of the violation


def fine_tolerance(problem: Problem) -> float:
    """For the linear solves that the certificate rests on."""
    return max(problem.tolerance / 100, 1e-13)


def optimise(problem: Problem, programme: Programme, pagerank: Array) -> FairRanking:
    """The duality gap takes a solve, so it is found only when the violation predicts success.

    The violation is the squared distance of the slack from one that is feasible: none that is
    negative, and none where a multiplier is positive. The gap is about proportional to it.
    """
    solver, dual = problem.solver, Dual(problem, programme, pagerank)
    # A smaller loss drowns in the linear solves' own error, so a gap is taken relative to this.
    least_loss = (2 * fine_tolerance(problem)) ** 2 / problem.tolerance
    iterate = Iterate(0 * pagerank, 0 * pagerank, age=0 * pagerank.blocks.numbers())
    gap, gap_per_violation = math.inf, 100.0
    for passes in range(1, solver.max_passes + 1):
        multipliers = iterate.multipliers
        scores = dual.scores(multipliers)
        slack = programme.slack(scores)
        iterate = dual.step(iterate, slack)
        if passes % _CYCLE and passes < solver.max_passes:
            continue
        feasible = np.maximum(slack, 0) * (multipliers == programme.least_multiplier)
        loss, violation = compute(
            squared_distance(scores, pagerank), squared_distance(slack, feasible)
        )
        violation /= max(loss, least_loss)
        gap = gap_per_violation * violation
        log.info("  %s, pass %d: duality gap about %.1e", programme.name, passes, gap)
        if gap <= problem.tolerance and (walk := programme.fair_walk(feasible)):
            system = walk.ranking(f"{programme.name} walk", start=scores[:, None])
            (solved,) = solver.solve(system, tolerance=fine_tolerance(problem))
            walked = np.maximum(solved[:, 0], 0)  # extrapolation may take a 0 just below
            loss, distance, complementarity = compute(
                squared_distance(walked, pagerank),
                squared_distance(walked, scores),
                multipliers @ programme.slack_under(walk, walked),
            )
            gap = float((distance + 2 * abs(complementarity)) / max(loss, least_loss))
            if gap <= problem.tolerance:
                solver.solves.append(Solve(name=programme.name, passes=passes, duality_gap=gap))
                return FairRanking(walked, walk, summary=FairRankingSummary(duality_gap=gap))
            gap_per_violation = 2 * gap / max(violation, 1e-300)
    raise ConvergenceError(
        f"No convergence: after {passes} passes the duality gap of {programme.name} is about "
        f"{gap:.1e}, not {problem.tolerance:g}. Raise --max-passes or --tolerance."
    )
