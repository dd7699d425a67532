"""`fspr`: the ordinary walk, with the jump vector that is fair at the least loss."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy  # its parts load when they are first used, which most runs never do

from fairspark.engine.array import all_reduce, compute, gather, map_blocks
from fairspark.engine.solver import Columns
from fairspark.errors import ConvergenceError
from fairspark.rankings.dual import Conserved, Programme
from fairspark.rankings.goal import FairRanking, Goal, InfeasibleError, Vector
from fairspark.rankings.optimiser import fine_tolerance, optimise
from fairspark.walks.walk import Walk, column, ordinary_walk


def optimal_jumps(goal: Goal, pagerank: Vector) -> FairRanking:
    walk = ordinary_walk(goal.graph, goal.jump_probability)
    conserved = _conserved(goal, walk)
    realise = partial(_with_fair_jump, walk, conserved, fine_tolerance(goal))
    found = optimise(goal, Programme("fspr", walk, realise, conserved=conserved), pagerank)
    assert found.walk is not None
    return replace(found, node_columns={"jump": found.walk.jump[:, 0]})


def _conserved(goal: Goal, walk: Walk) -> Conserved:
    """What a jump to each node brings each group beyond its share. A fair jump averages them to 0.

    The last group gets what the others leave. Its column holds ones, as the slack adds up to γ.
    """
    pools, tolerance = goal.pools, fine_tolerance(goal)
    codes = np.flatnonzero(pools.shares)
    members = goal.members((codes if pools.is_targeted else codes[:-1]).tolist())
    (masses,) = goal.solver.solve(walk.expectation("mass_to", members), tolerance=tolerance)
    if not pools.is_targeted:
        masses = map_blocks(lambda m: np.column_stack([m, 1 - m.sum(axis=1)]), masses)
    # A jump that never reaches the targeted set would be fair only by leaving it nothing.
    reaching = map_blocks(lambda m: m[m.sum(axis=1) > 10 * len(codes) * tolerance], masses)
    _refuse_out_of_range(goal, reaching)
    shares = pools.shares[codes]
    if len(codes) > 2:
        offsets = map_blocks(lambda m: m / column(m.sum(axis=1)) - shares, reaching)
        _refuse_outside_hull(goal, offsets, len(codes))
    products = goal.jump_probability * np.eye(len(codes))[-1]
    return Conserved(map_blocks(_surpluses_and_ones, masses, shares), products)


def _surpluses_and_ones(masses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    columns = masses - column(masses.sum(axis=1)) * shares
    columns[:, -1] = 1
    return columns


def _refuse_out_of_range(goal: Goal, masses: Columns) -> None:
    targets, tolerance = goal.targets, fine_tolerance(goal)
    names = targets.groups.names
    ranges = np.array(gather(map_blocks(_share_range, masses[:, : len(names)], tolerance))[0])
    lowest, highest = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
    for code in (targets.protected, *range(len(names))):
        if not lowest[code] - tolerance <= targets.shares[code] <= highest[code] + tolerance:
            raise InfeasibleError(
                f"No jump vector gives '{names[code]}' a share of {targets.shares[code]:g}: fspr "
                f"reaches {lowest[code]:.6f} to {highest[code]:.6f} here. Choose a target in that "
                "range, or --method lfpr-o, which reaches any."
            )


def _refuse_outside_hull(goal: Goal, offsets: Columns, width: int) -> None:
    """Find the mixture of rows that is nearest to 0, adding the row that helps most each round.

    If no row helps, that mixture's direction separates the targets from every jump vector.
    """
    rows, nearest = np.zeros((0, width)), np.eye(width)[0]
    for _ in range(goal.solver.max_passes):
        found = np.vstack(gather(map_blocks(_extreme_rows, offsets, nearest))[0])
        if (found @ nearest).min() > fine_tolerance(goal) * np.linalg.norm(nearest):
            raise InfeasibleError(
                "No jump vector meets all the groups' targets at once. Choose targets nearer to "
                "their shares of PageRank, or --method lfpr-o, which reaches any."
            )
        rows = np.unique(np.vstack([rows, found]), axis=0)
        weights, _ = scipy.optimize.nnls(
            np.vstack([rows.T, np.ones(len(rows))]), np.eye(width + 1)[-1]
        )
        rows, nearest = rows[weights > 0], weights @ rows / weights.sum()
        if np.linalg.norm(nearest) <= max(2 * fine_tolerance(goal), 1e-7):
            return
    raise ConvergenceError("No convergence: fspr may not reach these targets. Raise --max-passes.")


def _with_fair_jump(
    walk: Walk, conserved: Conserved, tolerance: float, slack: Vector
) -> Walk | None:
    """Tilt the slack until it is fair. Unlike mixing in a node, that leaves its zeros alone."""
    columns = conserved.columns
    moments = all_reduce(map_blocks(lambda c, weights: (c.T * weights) @ c, columns, slack))
    tilted = map_blocks(_tilted, slack, columns, moments, conserved.products)
    ((*left, mass),) = compute(tilted @ columns)
    if not mass or np.abs(left).max() > tolerance * mass:
        return None
    return replace(walk, jump=tilted[:, None] / mass)


def _tilted(
    slack: np.ndarray, columns: np.ndarray, moments: np.ndarray, products: np.ndarray
) -> np.ndarray:
    tilt = np.linalg.lstsq(moments, products - moments[-1], rcond=None)[0]
    return slack * np.maximum(1 + columns @ tilt, 0)


def _share_range(masses: np.ndarray, tolerance: float) -> np.ndarray:
    labelled = masses.sum(axis=1)
    shares = (masses / column(np.maximum(labelled, tolerance)))[labelled > 10 * tolerance]
    return np.array([shares.min(axis=0, initial=1), shares.max(axis=0, initial=0)]).clip(0, 1)


def _extreme_rows(offsets: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The lowest row in this direction, and the highest in each column."""
    if not len(offsets):
        return offsets
    return offsets[[np.argmin(offsets @ direction), *offsets.argmax(axis=0)]]
