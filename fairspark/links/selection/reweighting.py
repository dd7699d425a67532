"""Raise the protected group's share by changing the probabilities of the edges that exist.

Each probability may move within a factor of 1 ± δ, and each row still adds up to 1. Let q be the
value of a node: its personalized PageRank on the group, less the share σ times that on all labelled
nodes. The best row raises the half of its probability that leads to the highest q, and lowers the
other half:

    P′ = P + δ·D,    D_ij = P_ij · sign(q_j − the median of q over row i)

This is a Markov decision process, so finding q and D in turn ends at the global optimum (Howard,
"Dynamic Programming and Markov Processes", 1960). Each round also takes a Newton step towards the
smallest δ that reaches the target, with dσ/dδ = κ·p·Dq / p(labelled) and κ = (1−γ)/γ.

That optimum can starve most members. It turns down the edges to those who pass little on to the
group, above all to sinks, and traps the score among a few who link to each other. So if many
members lose, the objective `broad` *spares* some nodes, whose incoming edges may then only rise,
and searches again. Each search is still exact.

Wang, Zhou and Gionis (FairGD, WSDM 2026) pose the problem, and find a local optimum.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, compute, map_blocks, recomputed
from fairspark.engine.lookup import pull
from fairspark.engine.solver import Columns, Solver
from fairspark.errors import ConvergenceError
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.gainers import who_gains
from fairspark.progress import log
from fairspark.results.sections.reweighting import Reweighting
from fairspark.settings.jobs import RecommendSettings
from fairspark.walks.tables import probability_table
from fairspark.walks.targets import Targets
from fairspark.walks.walk import ordinary_walk

_MOST_LOSING = 0.2  # the part of the members who may lose by weights that count as broad
_MOST_ROUNDS = 100
_FIRST_TOLERANCE = 0.5  # one cycle of the solver is enough to choose the first direction
# Values lie between −1 and 1. They are compared as whole multiples of this, so that rounding noise
# does not break a tie, and so that a row and a value fit into one integer that is quick to sort.
_VALUE_STEP = 2.0**-29

_MESSAGES = {
    "already_fair": "The group is already at or above its target, so no weight is changed.",
    "target_reached": "Changes of up to {bound} reach the target, and no smaller ones{rule} do.",
    "out_of_reach": "The target is out of reach: no changes of up to {bound}{rule} give a higher "
    "share.",
    "maximized": "No changes of up to {bound} give a higher share.",
}
_RULES = {
    "sinks": "So that few members lose, links to members who link to nobody may only gain weight.",
    "members": "So that few members lose, links to members may only gain weight.",
}
_HARMFUL = "No weight is changed: most members would lose by the weights that raise the share."


class Reweighted(NamedTuple):
    summary: Reweighting
    weights: Distributed[pa.Table]
    before: Array  # PageRank


def reweight(
    graph: Graph, targets: Targets, solver: Solver, settings: RecommendSettings
) -> Reweighted:
    search = _Search(graph, targets, solver, settings.jump_probability)
    ordinary, members = search.ordinary(), targets.groups.codes == targets.protected
    old, sinks = ordinary.pagerank[:, 0], graph.out_degrees == 0
    choices = {"nobody": np.zeros_like(members), "sinks": members & sinks, "members": members}
    for spared in choices:
        before = search.evaluated(ordinary, choices[spared])
        after, stopped = search.best(before, settings)
        gains = who_gains(targets, old, after.policy.pagerank[:, 0])
        losing = gains.members_losing or 0
        if settings.objective != "broad" or losing <= _MOST_LOSING:
            break
    bound, rule = f"{100 * after.policy.bound:.3g}%", _RULES.get(spared)
    message = _MESSAGES[stopped].format(bound=bound, rule=" under that rule" if rule else "")
    message = f"{rule} {message}" if rule else message
    if spared == "members" and losing > max(_MOST_LOSING, gains.members_gaining or 0):
        after, stopped, message = before, "out_of_reach", _HARMFUL
        gains = who_gains(targets, old, old)
    weights = after.policy.probabilities
    summary = Reweighting(
        **vars(gains),
        max_reweight=settings.max_reweight,
        bound=after.policy.bound,
        spared=spared,
        share_before=before.share,
        share_after=after.share,
        stopped=stopped,
        message=message,
        edges_changed=int(np.count_nonzero(weights != ordinary.probabilities)),
        rounds=search.rounds,
    )
    return Reweighted(summary, probability_table(graph, search.weighted(weights)), old)


@dataclass(frozen=True)
class _Policy:
    """The walk P + δ·D, solved."""

    direction: Array | None  # D, with an entry for each edge. The ordinary walk has none
    bound: float  # δ
    probabilities: Array  # of each edge
    pagerank: Columns
    masses: Columns  # personalized: on the group and, unless all nodes are, on the labelled


@dataclass(frozen=True)
class _Evaluation:
    """A policy's share, and what the best direction for its values would make of that."""

    policy: _Policy
    spared: Array  # whether no edge to a node may be turned down
    share: float
    labelled: float  # the PageRank of the labelled nodes
    next_direction: Array
    gain: float  # of the next direction at the same bound, to first order
    most_gain: float  # of any direction at the same bound
    slope: float  # of the share in the bound


class _Search:
    def __init__(self, graph: Graph, targets: Targets, solver: Solver, gamma: float) -> None:
        self.graph, self.targets, self.solver = graph, targets, solver
        self.walk, self.kappa = ordinary_walk(graph, gamma), (1 - gamma) / gamma
        self.probabilities = map_blocks(_probabilities, graph.edges.matrix)
        self.rounds = 0

    def ordinary(self) -> _Policy:
        rough, masses = self._solver(_FIRST_TOLERANCE).solve(
            self.walk.ranking("pagerank"),
            self.walk.expectation("protected_mass", self.targets.protected_and_labelled()),
        )
        (pagerank,) = self.solver.solve(self.walk.ranking("pagerank", start=rough))
        return _Policy(None, 0.0, self.probabilities, pagerank, masses)

    def best(self, start: _Evaluation, settings: RecommendSettings) -> tuple[_Evaluation, str]:
        """The smallest bound that reaches the target, or else the highest share; and which."""
        target, limit = self.targets.phi, settings.max_reweight or 1.0
        if settings.objective == "maximize":
            return self._optimum(start, np.inf, limit), "maximized"
        if start.share >= target - self.solver.tolerance / start.labelled:
            return start, "already_fair"
        found = self._optimum(start, target, limit)
        return found, "target_reached" if found.share >= target else "out_of_reach"

    def _optimum(self, last: _Evaluation, target: float, limit: float) -> _Evaluation:
        finest, enough = self.solver.tolerance, np.inf  # the least bound known to be too high
        while self.rounds < _MOST_ROUNDS:
            self.rounds += 1
            bound = _next_bound(last, target + 2 * finest / last.labelled, enough, limit)
            # While the share still moves, a loose solve is enough to point the way.
            change = last.gain + last.slope * (bound - last.policy.bound)
            tolerance = max(finest, change**2)
            last = self.evaluated(self._solved(last, bound, tolerance), last.spared)
            log.info("  reweighting, round %d: share %.6f at ±%.6f", self.rounds, last.share, bound)
            # In units of the share's error. From 1 up, the exact share is at the target too.
            excess = (last.share - target) * last.labelled / tolerance
            is_best = tolerance == finest and last.most_gain <= finest / last.labelled
            if excess > 3:
                enough = bound
            elif is_best and (excess >= 1 or bound == limit):
                return last
        raise ConvergenceError(f"No convergence: the weights still change in round {self.rounds}.")

    def weighted(self, weights: Array) -> Edges:
        edges = self.graph.edges
        return Edges(edges.plan, recomputed(BlockMatrix.weighted, edges.matrix, weights))

    def _solver(self, tolerance: float) -> Solver:
        """Loose solves stay out of the summary, since no reported figure has their error."""
        if tolerance <= self.solver.tolerance:
            return self.solver
        return replace(self.solver, tolerance=tolerance, solves=[])

    def _solved(self, last: _Evaluation, bound: float, tolerance: float) -> _Policy:
        probabilities = self.probabilities + bound * last.next_direction
        walk = replace(self.walk, layers=(self.weighted(probabilities).tiled(),))
        members, near = self.targets.protected_and_labelled(), last.policy
        pagerank, masses = self._solver(tolerance).solve(
            walk.ranking("pagerank after the change", start=near.pagerank),
            walk.expectation("protected_mass after the change", members, near.masses),
        )
        return _Policy(last.next_direction, bound, probabilities, pagerank, masses)

    def evaluated(self, policy: _Policy, spared: Array) -> _Evaluation:
        groups, edges = self.targets.groups, self.graph.edges
        pagerank, masses = policy.pagerank[:, 0], policy.masses
        labelled = pagerank @ (groups.codes != groups.unlabelled)
        share = pagerank @ (groups.codes == self.targets.protected) / labelled
        # If all nodes are labelled, σ lowers all values alike, which changes no row's choice.
        values = masses[:, 0] - share * masses[:, 1] if groups.sizes[-1] else masses[:, 0]
        ghosts = pull(edges.plan, values), pull(edges.plan, spared)
        direction = map_blocks(_best_direction, edges.matrix, self.probabilities, *ghosts)
        slopes = self.kappa * self.weighted(direction).backward(values)
        gains = slopes
        if policy.direction is not None:
            gains = slopes - self.kappa * self.weighted(policy.direction).backward(values)
        share, labelled, slope, gain, most_gain = compute(
            share,
            labelled,
            pagerank @ slopes,
            pagerank @ gains,
            gains.max(initial=0),  # no PageRank could weigh the rows' gains to more than this
        )
        return _Evaluation(
            policy,
            spared,
            share=float(share),
            labelled=float(labelled),
            next_direction=direction,
            gain=policy.bound * gain / labelled,
            most_gain=policy.bound * most_gain / labelled,
            slope=slope / labelled,
        )


def _next_bound(last: _Evaluation, aim: float, enough: float, limit: float) -> float:
    """Newton's step. It stays short of a bound that was too high, so that it cannot cycle."""
    bound = last.policy.bound
    step = (aim - last.share - last.gain) / last.slope if last.slope > 0 else np.inf
    return float(np.clip(bound + min(step, 0.9 * (enough - bound)), bound / 2, limit))


def _probabilities(matrix: BlockMatrix) -> np.ndarray:
    weights = 1 if matrix.weights is None else matrix.weights
    return weights / matrix.row_sums().repeat(matrix.degrees)


def _best_direction(
    matrix: BlockMatrix, probabilities: np.ndarray, ghost_values: np.ndarray, spared: np.ndarray
) -> np.ndarray:
    """D, made a band of rows at a time: its many intermediate arrays then stay small."""
    values, direction = np.rint(ghost_values / _VALUE_STEP).astype(np.int32), probabilities.copy()

    def fill(band: BlockMatrix, _: slice, edges: slice) -> None:
        degrees, targets = band.degrees, band.columns.astype(np.intp)
        weights = None if band.weights is None else probabilities[edges]
        direction[edges] *= _signs(degrees[degrees > 0], values[targets], weights, spared[targets])

    matrix.map_bands(fill)
    return direction


def _signs(
    degrees: np.ndarray, values: np.ndarray, weights: np.ndarray | None, spared: np.ndarray
) -> np.ndarray:
    """For each edge, how far it moves: from −1, or from 0 if it is spared, up to 1.

    All edges of a row start at their lowest. What that frees goes to the highest values first, as
    far as they have room. The edges at the value where it runs out all get the same part of theirs.
    """
    rows = np.arange(len(degrees)).repeat(degrees)
    keys = (rows << 32) - values
    sides = np.sign(keys - _last_raised(degrees, keys, weights, spared).repeat(degrees))
    # Each edge's place in a table by row, by side (above, at or below that value), and by spared.
    cells = 2 * (3 * rows + 1 + sides) + spared
    given_up, kept = np.bincount(cells, weights, 6 * len(degrees)).reshape(-1, 3, 2).T
    above, at, _ = 2 * given_up + kept  # their room
    left = np.clip(given_up.sum(axis=0) - above, 0, at)
    part = np.divide(left, at, np.zeros(len(at)), where=at > 0)
    return np.column_stack(np.broadcast_arrays(1, 1, 2 * part - 1, part, -1, 0)).take(cells)


def _last_raised(
    degrees: np.ndarray, keys: np.ndarray, weights: np.ndarray | None, spared: np.ndarray
) -> np.ndarray:
    """For each row, the key at which the freed weight runs out. If none is spared, its median."""
    starts = degrees.cumsum() - degrees
    if weights is None and not spared.any():
        return np.sort(keys)[starts + degrees // 2]
    weights, order = np.ones(len(keys)) if weights is None else weights, np.argsort(keys)
    given_up = np.where(spared, 0, weights)
    room = np.append(0, (weights + given_up)[order].cumsum())
    freed = np.add.reduceat(given_up, starts)
    return keys[order[np.searchsorted(room, room[starts] + freed, "right") - 1]]
