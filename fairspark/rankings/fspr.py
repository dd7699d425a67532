"""`fspr`: the ordinary walk, with the jump vector that is fair at the least loss.

    minimise ‖x − p‖²  over fair x,  subject to  x − (1−γ)Pᵀx ≥ 0

The left side is γ times the jump vector. There is one only if the targets are a mixture of the
nodes' personalized shares.

Tsioutsiouliklis, Pitoura, Tsaparas, Kleftakis and Mamoulis, "Fairness-Aware PageRank", WWW 2021.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import nnls

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.solver import Columns
from fairspark.errors import ConvergenceError
from fairspark.rankings.dual import Equalities, Programme
from fairspark.rankings.optimiser import fine_tolerance, optimise
from fairspark.rankings.problem import FairRanking, InfeasibleError, Problem
from fairspark.walks.walk import Walk


def optimal_jumps(problem: Problem, pagerank: Array) -> FairRanking:
    walk = problem.ordinary_walk()
    equalities = _fairness_of_jumps(problem, walk)
    fair_walk = partial(_with_fair_jump, walk, equalities, fine_tolerance(problem))
    found = optimise(problem, Programme("fspr", walk, fair_walk, equalities=equalities), pagerank)
    assert found.walk is not None
    return replace(found, node_columns={"jump": found.walk.jump[:, 0]})


def _fairness_of_jumps(problem: Problem, walk: Walk) -> Equalities:
    """A jump to a node brings each group a surplus over its share. Fair jumps average these to 0.

    The last group's equation follows from the others. In its place, the slack must add up to γ.
    """
    pools, tolerance = problem.pools, fine_tolerance(problem)
    codes = np.flatnonzero(pools.shares)
    members = pools.members(codes if pools.is_targeted else codes[:-1])
    (masses,) = problem.solver.solve(walk.expectation("mass_to", members), tolerance=tolerance)
    if not pools.is_targeted:
        masses = np.column_stack([masses, 1 - masses.sum(axis=1)])
    reached, shares = masses.sum(axis=1), pools.shares[codes]
    # A jump that never reaches the targeted set would be fair only by leaving it nothing.
    reaches = reached > 10 * len(codes) * tolerance
    _refuse_out_of_range(problem, masses[reaches])
    if len(codes) > 2:
        offsets = masses[reaches] / reached[reaches][:, None] - shares
        _refuse_outside_hull(problem, offsets, len(codes))
    surpluses = masses - reached[:, None] * shares
    columns = np.column_stack([surpluses[:, :-1], np.ones_like(reached)])
    return Equalities(columns, problem.jump_probability * np.eye(len(codes))[-1])


def _refuse_out_of_range(problem: Problem, masses: Columns) -> None:
    targets, tolerance = problem.targets, fine_tolerance(problem)
    names = targets.groups.names
    labelled = masses[:, : len(names)]
    labelled = labelled[labelled.sum(axis=1) > 10 * tolerance]
    shares = (labelled / labelled.sum(axis=1)[:, None]).clip(0, 1)
    lowest, highest = compute(shares.min(axis=0, initial=1), shares.max(axis=0, initial=0))
    for code in (targets.protected, *range(len(names))):
        if not lowest[code] - tolerance <= targets.shares[code] <= highest[code] + tolerance:
            raise InfeasibleError(
                f"No jump vector gives '{names[code]}' a share of {targets.shares[code]:g}: fspr "
                f"reaches {lowest[code]:.6f} to {highest[code]:.6f} here. Choose a target in that "
                "range, or --method lfpr-o, which reaches any."
            )


def _refuse_outside_hull(problem: Problem, offsets: Columns, width: int) -> None:
    """Find the mixture of rows that is nearest to 0, adding the row that helps most each round.

    If no row helps, that mixture's direction separates the targets from every jump vector.
    Wolfe, "Finding the Nearest Point in a Polytope", 1976.
    """
    tolerance = fine_tolerance(problem)
    rows, nearest = np.zeros((0, width)), np.eye(width)[0]
    for _ in range(problem.solver.max_passes):
        (found,) = compute(map_blocks(_extreme_rows, offsets, nearest))
        if (found @ nearest).min() > tolerance * np.linalg.norm(nearest):
            raise InfeasibleError(
                "No jump vector meets all the groups' targets at once. Choose targets nearer to "
                "their shares of PageRank, or --method lfpr-o, which reaches any."
            )
        rows = np.unique(np.vstack([rows, found]), axis=0)
        weights, _ = nnls(np.vstack([rows.T, np.ones(len(rows))]), np.eye(width + 1)[-1])
        rows, nearest = rows[weights > 0], weights @ rows / weights.sum()
        if np.linalg.norm(nearest) <= max(2 * tolerance, 1e-7):
            return
    raise ConvergenceError("No convergence: fspr may not reach these targets. Raise --max-passes.")


def _extreme_rows(offsets: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The lowest row in this direction, and the highest in each column."""
    if not len(offsets):
        return offsets
    return offsets[[np.argmin(offsets @ direction), *offsets.argmax(axis=0)]]


def _with_fair_jump(walk: Walk, fair: Equalities, tolerance: float, slack: Array) -> Walk | None:
    """Rescale each node's slack a little, so that it meets the equalities and keeps its zeros."""
    moments = (fair.columns.T * slack) @ fair.columns
    tilt = map_blocks(
        lambda m, b: np.linalg.lstsq(m, b - m[-1], rcond=None)[0], moments, fair.values
    )
    jump = slack * np.maximum(1 + fair.columns @ tilt, 0)
    ((*surpluses, total),) = compute(jump @ fair.columns)
    if not total or np.abs(surpluses).max() > tolerance * total:
        return None
    return replace(walk, jump=jump[:, None] / total)
