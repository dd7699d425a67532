"""Ascend a programme's dual until a walk that is really fair is certified to be near the best."""

import math

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.rankings.dual import Ascent, Dual, Programme
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.projection import squared_distance
from fairspark.walks.walk import Walk

_CYCLE = 8  # passes between two looks at the violation


def fine_tolerance(goal: Goal) -> float:
    """For the linear solves that the certificate rests on."""
    return max(goal.solver.tolerance / 100, 1e-13)


def optimise(goal: Goal, programme: Programme, pagerank: Vector) -> FairRanking:
    solver, dual = goal.solver, Dual(goal, programme, pagerank)
    ascent = dual.start()
    goal.graph.blocks.save()
    # The relative gap means nothing for a loss that is lost in the linear solves' own error.
    least_loss = (2 * fine_tolerance(goal)) ** 2 / solver.tolerance
    passes, gap, gap_per_violation = 0, math.inf, 100.0
    while passes < solver.max_passes:
        length = min(_CYCLE, solver.max_passes - passes)
        passes += length
        ascent, prices, scores, kept, sums = _cycle(dual, ascent, length)
        loss, violation = gather_sums(*sums)
        violation /= max(loss, least_loss)
        gap = gap_per_violation * violation
        log.info("  %s, pass %d: duality gap about %.1e", programme.name, passes, gap)
        if gap <= solver.tolerance and (walk := programme.realise(kept)):
            system = walk.ranking(f"{programme.name} walk", start=scores[:, None])
            (solved,) = solver.solve(system, tolerance=fine_tolerance(goal))
            fair = map_blocks(np.maximum, solved[:, 0], 0)  # extrapolation may take a 0 just below
            # A feasible x is above the dual's value by ‖x − scores‖² + 2·prices·slack.
            loss, distance, paid = gather_sums(
                squared_distance(fair, pagerank),
                squared_distance(fair, scores),
                map_blocks(np.dot, prices, _slack_of(walk, programme, fair)),
            )
            gap = float((distance + 2 * abs(paid)) / max(loss, least_loss))
            if gap <= solver.tolerance:
                solver.solves.append({"name": programme.name, "passes": passes, "duality_gap": gap})
                return FairRanking(fair, facts={"duality_gap": gap}, walk=walk)
            gap_per_violation = 2 * gap / max(violation, 1e-300)
        del prices, scores, kept
    raise ConvergenceError(
        f"No convergence: after {passes} passes the duality gap of {programme.name} is about "
        f"{gap:.1e}, not {solver.tolerance:g}. Raise --max-passes or --tolerance."
    )


def _cycle(
    dual: Dual, ascent: Ascent, length: int
) -> tuple[Ascent, Vector, Vector, Vector, list[Vector]]:
    """Also the last prices, their scores and usable slack, and the loss and the violation."""
    for _ in range(length):
        prices = ascent.prices
        scores = dual.scores(prices)
        slack = dual.slack(scores)
        ascent = dual.advanced(ascent, slack)
    # With no slack where a price is paid, the gap is of second order in the violation.
    kept = map_blocks(np.maximum, slack, 0) * map_blocks(
        np.equal, prices, dual.programme.lowest_price
    )
    sums = [squared_distance(scores, dual.pagerank), squared_distance(slack, kept)]
    return ascent, prices, scores, kept, sums


def _slack_of(walk: Walk, programme: Programme, scores: Vector) -> Vector:
    """What the walk hands each node beyond the programme's own walk and base."""
    beyond = walk.forward(scores[:, None])[:, 0] - programme.forward(scores)
    return beyond + (walk.jump_probability * walk.jump[:, 0] - programme.base)
