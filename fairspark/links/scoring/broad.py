"""Scores for links that lift the group's members widely.

The share is a sum, so the cheapest way to raise it is a rank trap: send mass to a few members who
link only to each other. That takes it from everyone else, the rest of the group included.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairspark.engine.array import Array, all_reduce, compute, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.links.arrays import together
from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.edits import Edits, scatter, updated, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.exact import Exact
from fairspark.links.scoring.first_order import FirstOrder
from fairspark.links.scoring.scorer import Shortlist, foremost
from fairspark.links.state import State
from fairspark.settings.links import Links

_LIFT = 1.5
_BREADTH = 3  # how strongly the first round prefers breadth
_PASSES = 5  # the values only order the candidates, so they need not converge
_TARGETS = 30_000  # the most valuable that a search passes around, and 64 more for each source
_SMALLEST, _TIERS = 1 / 16, 40  # tier t holds flows up to 2^t / 16 of the average score


class ByOtherValues(FirstOrder):
    """An edit must raise the share, but scores its gain in the values of `aim`."""

    def scored(self, edits: Edits) -> Edits:
        gains = self.gains(edits, self.nodes)
        scores = np.where(gains > 0, self.gains(edits, self.aim), 0.0)
        return with_fields(self.with_gains(edits, scores), gain=gains)

    def finished(self, chosen: np.ndarray) -> np.ndarray:
        if self.settings.gains != "exact" or not len(chosen):
            return chosen
        edits = scatter(self.graph, updated(chosen, rank=np.arange(len(chosen))))
        return np.sort(compute(Exact(self.state, self.settings).exactly(edits))[0], order="rank")


class Broad(ByOtherValues):
    """An edit scores what it adds to Σ log p_i over the members.

    That is proportional fairness (Kelly, Maulloo and Tan, 1998): doubling a small score counts as
    much as doubling a large one. Its gradient is the first-order gain with the values Q(1_R / p).
    Two rules cover what first order does not see:

    - No target is lifted beyond its original score times 1.5 · (target share / original share).
    - A sink's first edge takes all that it used to spread over everyone. So sinks are sources only
      when no other is left, and the median member has gained more than the group still lacks.
    """

    first_sources = 0

    def __init__(self, state: State, settings: Links, start: State) -> None:
        super().__init__(state, settings)
        self.start, self.is_bound, problem = start, False, state.problem
        gamma, count = problem.jump_probability, problem.graph.node_count
        members = problem.targets.groups.codes == problem.targets.protected
        weights = (members / (count * state.pagerank))[:, None]
        # Far from a node, these values are about proportional to its mass on the group.
        mean_weight = problem.targets.groups.sizes[problem.targets.protected] / count
        values = state.masses[:, :1] * (mean_weight / (state.share * state.labelled_mass))
        for _ in range(_PASSES):
            values = gamma * weights + state.edited.walk.backward(values)
        self.aim = self.nodes_with(values)
        lift = _LIFT * problem.targets.phi / start.share
        self.headroom = lift * start.pagerank - state.pagerank
        # A source is searched among the targets that have room for the largest flow of its tier.
        unit, flows = _SMALLEST / count, (1 - gamma) * state.pagerank * self.moved
        self.tiers = np.ceil(np.log2(np.maximum(flows / unit, 1))).astype(np.int8)
        self.target_tiers = np.floor(np.log2(np.maximum(self.headroom / unit, 0.5))).astype(np.int8)

    def highest_values(self) -> Array:
        if self.settings.action == "remove":
            return super().highest_values()
        by_tier = all_reduce(map_blocks(_highest, self.target_tiers, self.aim["value"]), np.maximum)
        return by_tier[self.tiers]

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        sinks, found = self.state.edited.out_links[0] == 0, 0
        for shortlist in super().shortlists(limits.only(~sinks), wanted, quota):
            found += len(shortlist.edits)
            yield shortlist
        lacking = self.state.problem.targets.phi / self.state.share - 1
        if not found and (self.state.gainers.median_change or 0) > lacking:
            yield from super().shortlists(limits.only(sinks), wanted, quota)

    def search(self, limits: Limits, width: int) -> Edits:
        values = self.aim["value"]
        (sizes,) = compute(np.bincount(self.tiers[limits.sources], None, _TIERS))

        def of_tier(tier: int) -> Edits:
            targets = limits.targets & (self.target_tiers >= tier)
            count = _TARGETS + 64 * int(sizes[tier])
            within = replace(limits, targets=foremost(self.graph, targets, values, count))
            return best_nearby(within.only(self.tiers == tier), values, width, widen=False)

        tiers = np.flatnonzero(sizes).tolist() or [0]
        return together(*limits.graph.blocks.map_concurrently(of_tier, tiers))

    def scored(self, edits: Edits) -> Edits:
        edits, lifts = super().scored(edits), 0.0
        if self.settings.action != "remove":
            src, weights = at_own(self.nodes, edits["src"]), edits["weight"]
            moved = weights / (src["weight"] + weights * (self.settings.action == "add"))
            flows = (1 - self.state.problem.jump_probability) * src["pagerank"] * moved
            lifts = flows / np.maximum(fetch(edits["new"], self.headroom), flows / 2)
        scores = np.where(lifts <= 1, edits["score"], 0.0)
        if self.settings.action == "add" and self.state is self.start:
            scores = scores * self._breadth(edits)
        return with_fields(edits, lift=lifts, score=scores)

    def _breadth(self, additions: Edits) -> Array:
        """Near 1 if the target passes its gain on to many more nodes than the source takes from.

        All whom the source links to lose a little. Later rounds can draw on what members have
        gained, but in the first every such loss leaves somebody worse off.
        """
        degrees = self.state.edited.out_links[0]
        reach = np.where(degrees > 0, degrees, self.graph.node_count)
        gaining = fetch(additions["new"], reach)
        return (gaining / (gaining + at_own(degrees, additions["src"]) + 1)) ** _BREADTH


class BroadUndirected(ByOtherValues):
    """A new undirected edge scores the group's gain, less half of its ends' own.

    Undirected PageRank is close to degree, so there are no traps. But a new edge's two ends can
    take their gain from all other members, who gain only if the edge also brings mass their way.
    """

    discount = 0.5

    def __init__(self, state: State, settings: Links, start: State) -> None:
        super().__init__(state, settings)
        self.start, targets = start, state.problem.targets
        self.members = targets.groups.codes == targets.protected
        own = state.problem.jump_probability * self.members
        self.aim = with_fields(self.nodes, value=self.nodes["value"] - self.discount * own)

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        found = 0
        for shortlist in super().shortlists(limits, wanted, quota):
            found += len(shortlist.edits)
            yield shortlist
        # Where members link mostly to members, as in a majority, no edge may bring others that
        # much. Edges then go by their whole gain, and the members gain by being their ends.
        if not found:
            yield from FirstOrder(self.state, self.settings).shortlists(limits, wanted, quota)


class OneByOne(BroadUndirected):
    """For a target that is reached before the edges have touched most of the members.

    An edge scores for touching a member who has not gained yet, and no more for touching two. Its
    ends' own gain counts for nothing. So the share rises slowly, and many more edges share it out.
    """

    discount = 1.0

    def scored(self, edits: Edits) -> Edits:
        edits, behind = super().scored(edits), self.state.pagerank <= self.start.pagerank
        behind = behind & self.members
        touches = (at_own(behind, edits["src"]) | fetch(edits["new"], behind)) & (edits["gain"] > 0)
        # An average edge gives each end 1 / edge_count, so this outweighs most effects on others.
        bonus = touches * self.chances(edits) * 2 / self.graph.edge_count
        return with_fields(edits, score=edits["score"] + bonus)


def _highest(tiers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each tier, the highest value of a target in that tier or above."""
    highest = np.zeros(_TIERS + 1)  # the last is for tier -1: no room for any flow
    np.maximum.at(highest, np.minimum(tiers, _TIERS - 1), values)
    return np.maximum.accumulate(highest[-2::-1])[::-1]
