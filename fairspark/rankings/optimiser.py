"""Ascend a programme's dual until a walk that is exactly fair is certified to be near the best."""

import math
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array, compute
from fairspark.errors import ConvergenceError
from fairspark.metrics.cost import squared_distance
from fairspark.progress import log
from fairspark.rankings.dual import Dual, Iterate, Programme
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.results.sections.solving import Solve
from fairspark.walks.walk import Walk

_CYCLE = 8  # passes between two checks of the violation


class _Point(NamedTuple):
    """Some multipliers, and what follows from them."""

    multipliers: Array
    scores: Array
    feasible_slack: Array  # none that is negative, and none where a multiplier is positive
    violation: Array  # the squared distance of the scores' own slack from that


def fine_tolerance(problem: Problem) -> float:
    """For the linear solves that the certificate rests on."""
    return max(problem.tolerance / 100, 1e-13)


def optimise(problem: Problem, programme: Programme, pagerank: Array) -> FairRanking:
    """The duality gap takes a solve, so it is found only when the violation predicts success."""
    solver, dual = problem.solver, Dual(problem, programme, pagerank)
    iterate = dual.start()
    passes, gap, gap_per_violation = 0, math.inf, 100.0
    while passes < solver.max_passes:
        length = min(_CYCLE, solver.max_passes - passes)
        passes += length
        iterate, point = _cycle(dual, iterate, length)
        loss, violation = compute(squared_distance(point.scores, pagerank), point.violation)
        violation /= max(loss, _least_loss(problem))
        gap = gap_per_violation * violation
        log.info("  %s, pass %d: duality gap about %.1e", programme.name, passes, gap)
        if gap <= problem.tolerance and (walk := programme.fair_walk(point.feasible_slack)):
            scores, gap = _certified(problem, dual, point, walk)
            if gap <= problem.tolerance:
                solver.solves.append(Solve(name=programme.name, passes=passes, duality_gap=gap))
                return FairRanking(scores, walk, summary=FairRankingSummary(duality_gap=gap))
            gap_per_violation = 2 * gap / max(violation, 1e-300)
    raise ConvergenceError(
        f"No convergence: after {passes} passes the duality gap of {programme.name} is about "
        f"{gap:.1e}, not {problem.tolerance:g}. Raise --max-passes or --tolerance."
    )


def _cycle(dual: Dual, iterate: Iterate, length: int) -> tuple[Iterate, _Point]:
    for _ in range(length):
        multipliers = iterate.multipliers
        scores = dual.scores(multipliers)
        slack = dual.programme.slack(scores)
        iterate = dual.step(iterate, slack)
    # With complementary slackness, the gap is of second order in the violation.
    feasible = np.maximum(slack, 0) * (multipliers == dual.programme.least_multiplier)
    return iterate, _Point(multipliers, scores, feasible, squared_distance(slack, feasible))


def _certified(problem: Problem, dual: Dual, point: _Point, walk: Walk) -> tuple[Array, float]:
    """The walk's scores x, and their relative duality gap.

    The loss of a feasible x exceeds the dual's value at y by ‖x − x(y)‖² + 2·y·slack(x).
    """
    programme = dual.programme
    system = walk.ranking(f"{programme.name} walk", start=point.scores[:, None])
    (solved,) = problem.solver.solve(system, tolerance=fine_tolerance(problem))
    scores = np.maximum(solved[:, 0], 0)  # extrapolation may take a 0 just below
    # The slack is what the walk hands each node beyond the programme's own P and b.
    slack = walk.forward(scores[:, None])[:, 0] - programme.forward(scores)
    slack += walk.jump_probability * walk.jump[:, 0] - programme.constant
    loss, distance, complementarity = compute(
        squared_distance(scores, dual.pagerank),
        squared_distance(scores, point.scores),
        point.multipliers @ slack,
    )
    return scores, float((distance + 2 * abs(complementarity)) / max(loss, _least_loss(problem)))


def _least_loss(problem: Problem) -> float:
    """A smaller loss drowns in the linear solves' own error, so a gap is taken relative to this."""
    return (2 * fine_tolerance(problem)) ** 2 / problem.tolerance
