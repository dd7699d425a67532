"""Raise the protected group's share by changing the probabilities of the edges that exist.

Each probability may move within a factor of 1 ± δ, and each row still adds up to 1. Let q be the
value of a node: its personalized PageRank on the group, less the share σ times that on all labelled
nodes. The best row raises the half of its probability that leads to the highest q, and lowers the
other half:

    P′ = P + δ·D,    D_ij = P_ij · sign(q_j − the median of q over row i)

This is a Markov decision process, so finding q and D in turn ends at the global optimum (Howard,
"Dynamic Programming and Markov Processes", 1960). Each round also takes a Newton step towards the
smallest δ that reaches the target, with dσ/dδ = κ·p·Dq / p(labelled) and κ = (1−γ)/γ.

Wang, Zhou and Gionis (FairGD, WSDM 2026) pose the problem, and find a local optimum.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, compute, map_blocks
from fairspark.engine.lookup import pull
from fairspark.engine.solver import Columns, Solver
from fairspark.errors import ConvergenceError
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.gainers import who_gains
from fairspark.progress import log
from fairspark.results.sections.reweighting import Reweighting
from fairspark.walks.tables import probability_table
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, ordinary_walk

_MOST_ROUNDS = 100
# Values lie between −1 and 1. They are compared as whole multiples of this, so that rounding noise
# does not break a tie, and so that a row and a value fit into one integer that is quick to sort.
_VALUE_STEP = 2.0**-29


class Reweighted(NamedTuple):
    summary: Reweighting
    weights: Distributed[pa.Table]
    before: Array  # PageRank
    after: Array


@dataclass(frozen=True)
class _Solution:
    """The walk P + δ·D, solved to some tolerance."""

    bound: float  # δ
    direction: Edges | None  # D
    edges: Edges
    pagerank: Columns
    masses: Columns  # personalized: on the group and, unless all nodes are, on the labelled
    tolerance: float


@dataclass(frozen=True)
class _Outlook:
    """A solution's share, and what the best direction for its values would make of that."""

    direction: Edges
    share: float
    error: float  # the most that the share is off
    gain: float  # of the new direction at the same bound, to first order
    most_gain: float  # of any direction at the same bound
    slope: float  # of the share in the bound


def reweight(
    graph: Graph,
    targets: Targets,
    solver: Solver,
    jump_probability: float,
    *,
    max_reweight: float | None,
    maximize: bool,
) -> Reweighted:
    """The smallest bound that reaches the target or, failing that, the highest share."""
    process = _Process(graph, targets, solver, ordinary_walk(graph, jump_probability))
    start = process.start()
    before = process.outlook(start)
    solution, after, rounds = start, before, 0
    if maximize or before.share < targets.phi - before.error:
        # It aims a little higher, so that the exact share is at the target too.
        aim = np.inf if maximize else targets.phi + 2 * before.error
        solution, after, rounds = _optimum(process, start, before, aim, max_reweight or 1.0)
    stopped = "target_reached" if after.share >= targets.phi else "out_of_reach"
    stopped = "maximized" if maximize else stopped if rounds else "already_fair"
    old, new = start.pagerank[:, 0], solution.pagerank[:, 0]
    changed = np.count_nonzero(_weights(solution.edges) != _weights(start.edges))
    summary = Reweighting(
        **vars(who_gains(targets, old, new)),
        max_reweight=max_reweight,
        bound=solution.bound,
        share_before=before.share,
        share_after=after.share,
        stopped=stopped,
        message=_MESSAGES[stopped].format(bound=f"{100 * solution.bound:.3g}%"),
        edges_changed=int(changed),
        rounds=rounds,
    )
    return Reweighted(summary, probability_table(graph, solution.edges), old, new)


_MESSAGES = {
    "already_fair": "The group is already at or above its target, so no weight is changed.",
    "target_reached": "Changes of up to {bound} reach the target, and no smaller ones do.",
    "out_of_reach": "The target is out of reach: no changes of up to {bound} give a higher share.",
    "maximized": "No changes of up to {bound} give a higher share.",
}


@dataclass(frozen=True)
class _Process:
    graph: Graph
    targets: Targets
    solver: Solver
    walk: Walk  # the ordinary one

    def start(self) -> _Solution:
        walk, (edges,) = self.walk, self.walk.layers
        pagerank, masses = self.solver.solve(
            walk.ranking("pagerank"),
            walk.expectation("protected_mass", self.targets.protected_and_labelled()),
        )
        probabilities = Edges(edges.plan, map_blocks(_probabilities, edges.matrix, edges.scale))
        return _Solution(0.0, None, probabilities, pagerank, masses, self.solver.tolerance)

    def solve(self, direction: Edges, bound: float, near: _Solution, tolerance: float) -> _Solution:
        (edges,) = self.walk.layers
        matrix = map_blocks(_moved, edges.matrix, edges.scale, direction.matrix, bound)
        walk = replace(self.walk, layers=(Edges(edges.plan, matrix),))
        members = self.targets.protected_and_labelled()
        pagerank, masses = self.solver.solve(
            walk.ranking("pagerank after the change", start=near.pagerank),
            walk.expectation("protected_mass after the change", members, near.masses),
            tolerance=tolerance,
        )
        return _Solution(bound, direction, walk.layers[0], pagerank, masses, tolerance)

    def outlook(self, solution: _Solution) -> _Outlook:
        groups, (edges,), masses = self.targets.groups, self.walk.layers, solution.masses
        pagerank, gamma = solution.pagerank[:, 0], self.walk.jump_probability
        labelled = pagerank @ (groups.codes != groups.unlabelled)
        share = pagerank @ (groups.codes == self.targets.protected) / labelled
        # If all nodes are labelled, σ lowers all values alike, which changes no row's choice.
        values = masses[:, 0] - share * masses[:, 1] if groups.sizes[-1] else masses[:, 0]
        ghost_values = pull(edges.plan, values)
        direction = map_blocks(_best_direction, edges.matrix, edges.scale, ghost_values)
        slopes = advantages = Edges(edges.plan, direction).backward(values)
        if solution.direction:
            advantages = slopes - solution.direction.backward(values)
        share, labelled, slope, advantage, largest = map(
            float,
            compute(
                share, labelled, pagerank @ slopes, pagerank @ advantages, advantages.max(initial=0)
            ),
        )
        scale = (1 - gamma) / gamma / labelled
        return _Outlook(
            Edges(edges.plan, direction),
            share,
            error=solution.tolerance / labelled,
            gain=scale * solution.bound * advantage,
            most_gain=scale * solution.bound * largest,  # whatever the new PageRank is
            slope=scale * slope,
        )


def _optimum(
    process: _Process, solution: _Solution, outlook: _Outlook, aim: float, limit: float
) -> tuple[_Solution, _Outlook, int]:
    """Early rounds are solved loosely, since they only point the way."""
    finest, enough = process.solver.tolerance, np.inf  # the least bound known to pass the aim
    for rounds in range(1, _MOST_ROUNDS + 1):
        missing = aim - outlook.share - outlook.gain
        step = missing / outlook.slope if outlook.slope > 0 else np.inf
        step = min(step, 0.9 * (enough - solution.bound))
        bound = float(np.clip(solution.bound + step, solution.bound / 2, limit))
        change = abs(outlook.gain + outlook.slope * (bound - solution.bound))
        solution = process.solve(outlook.direction, bound, solution, max(finest, change**2))
        outlook = process.outlook(solution)
        log.info("  reweighting, round %d: share %.6f within ±%.6f", rounds, outlook.share, bound)
        if outlook.share - outlook.error > aim:
            enough = bound
        is_best = solution.tolerance == finest and outlook.most_gain <= outlook.error
        is_at_aim = abs(outlook.share - aim) <= outlook.error
        if is_best and (is_at_aim or (bound == limit and outlook.share < aim)):
            return solution, outlook, rounds
    raise ConvergenceError("No convergence: the new weights did not settle. Raise --tolerance.")


def _weights(edges: Edges) -> Array:
    return map_blocks(lambda matrix: matrix.weights, edges.matrix)


def _probabilities(matrix: BlockMatrix, scale: np.ndarray | None) -> BlockMatrix:
    """Normalised edges have either probabilities, or no weights and a factor for each row."""
    return matrix if scale is None else matrix.weighted(scale.repeat(matrix.degrees))


def _moved(
    matrix: BlockMatrix, scale: np.ndarray | None, direction: BlockMatrix, bound: float
) -> BlockMatrix:
    return matrix.weighted(_probabilities(matrix, scale).weights + bound * direction.weights)


def _best_direction(
    matrix: BlockMatrix, scale: np.ndarray | None, ghost_values: np.ndarray
) -> BlockMatrix:
    """D. The edges at a row's median share what it takes to keep the row's sum."""
    probabilities, degrees = _probabilities(matrix, scale).weights, matrix.degrees
    rows = np.arange(len(degrees)).repeat(degrees)
    keys = rows << 32
    keys += np.rint(ghost_values / _VALUE_STEP).astype(np.int32).take(matrix.columns)
    cells = np.sign(keys - _medians(matrix, keys).repeat(degrees[degrees > 0]))
    cells += 3 * rows + 1
    below, tied, above = np.bincount(cells, probabilities, 3 * len(degrees)).reshape(-1, 3).T
    balance = np.divide(np.clip(below - above, -tied, tied), tied, 0.0 * tied, where=tied > 0)
    signs = np.column_stack(np.broadcast_arrays(-1.0, balance, 1.0))
    return matrix.weighted(probabilities * signs.take(cells))


def _medians(matrix: BlockMatrix, keys: np.ndarray) -> np.ndarray:
    """For each row that has edges, the key at which half of its probability is reached."""
    linked = matrix.degrees > 0
    starts, ends = matrix.starts[:-1][linked], matrix.starts[1:][linked]
    if matrix.weights is None:
        return np.sort(keys)[starts + (ends - starts) // 2]
    order = np.argsort(keys)
    sums = np.append(0, matrix.weights[order].cumsum())
    return keys[order[np.searchsorted(sums, (sums[starts] + sums[ends]) / 2) - 1]]
