"""Ordinary recommenders, which ignore the groups (Liben-Nowell and Kleinberg, 2007)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.links.arrays import hashed, pair_codes
from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.candidates.neighbours import Neighbours, tickets_from
from fairspark.links.edits import Edits, new_edits, source_sums, union, with_fields
from fairspark.links.limits import Limits, occurrences
from fairspark.links.scoring.scorer import Scorer
from fairspark.links.state import State

_TINY = 500  # nodes, so few that every candidate can be scored
_LOOK_UPS = 32_000_000  # of neighbours, to find the overlaps of one search's pairs
_HUB = 32  # neighbours


def widely(
    search: Callable[[Limits, int], Edits], neighbours: Neighbours, limits: Limits, width: int
) -> Edits:
    """Candidates for a score that the search cannot rank by, since it depends on their overlap.

    The lists are as long as can be afforded. A hub's followers would still crowd out a source's
    close friends, so a second search avoids the hubs.
    """
    nodes, hops = limits.graph.node_count, limits.settings.hops
    look_ups = int((neighbours.degrees + _HUB)[limits.sources].sum())
    width = nodes if nodes <= _TINY else max(width, _LOOK_UPS // max(1, 2 * look_ups))
    near = replace(limits.settings, hops=1 if hops == 1 else 2)
    close = replace(limits, settings=near, passable=neighbours.degrees <= _HUB)
    return union([search(limits, width), search(close, width)])


class Recommender(Scorer):
    least = -np.inf  # it always recommends something
    first_sources = 5000

    def __init__(self, state: State, neighbours: Neighbours, limits: Limits) -> None:
        super().__init__(state)
        self.neighbours, self.limits = neighbours, limits


class Random(Recommender):
    """A hash of the pair and the seed."""

    def promise(self) -> Array:
        return self._hashed(self.graph.order, "source")

    def search(self, limits: Limits, width: int) -> Edits:
        """Draws may miss, so a source that is left with too few takes any others."""
        graph, settings, draws = limits.graph, limits.settings, 2 * width + 2
        sources = map_blocks(np.repeat, graph.keys[limits.sources], draws)
        tickets = tickets_from(graph.order[limits.sources] << 31, draws)
        targets = self.neighbours.random_targets(sources, tickets, settings.hops, settings.seed)
        drawn = map_blocks(new_edits, sources, targets)[limits.are_new(sources, targets)]
        drawn = union([limits.allowed(drawn, "new")])
        short = limits.only(occurrences(graph, drawn["src"]) < width)
        return union([drawn, best_nearby(short, self._hashed(graph.order, "target"), width)])

    def scored(self, edits: Edits) -> Edits:
        order = self.graph.order
        pairs = map_blocks(pair_codes, at_own(order, edits["src"]), fetch(edits["new"], order))
        return with_fields(edits, score=self._hashed(pairs, "score"))

    def _hashed(self, values: Array, purpose: str) -> Array:
        return map_blocks(hashed, values, self.limits.settings.seed, purpose)


class PreferentialAttachment(Recommender):
    """The product of the degrees."""

    is_bound = True

    def promise(self) -> Array:
        return self.neighbours.degrees * self.neighbours.degrees.max(initial=0)

    def search(self, limits: Limits, width: int) -> Edits:
        return best_nearby(limits, self.neighbours.degrees, width)

    def scored(self, edits: Edits) -> Edits:
        degrees = self.neighbours.degrees
        return with_fields(
            edits, score=at_own(degrees, edits["src"]) * fetch(edits["new"], degrees)
        )


class AdamicAdar(PreferentialAttachment):
    """It is highest between well connected nodes, so the same search finds its candidates."""

    is_bound = False

    def search(self, limits: Limits, width: int) -> Edits:
        return widely(super().search, self.neighbours, limits, width)

    def scored(self, edits: Edits) -> Edits:
        return with_fields(edits, score=self.neighbours.overlaps(edits).adamic_adar)


class Jaccard(Recommender):
    """It is highest between nodes with few neighbours, all of which they share."""

    def promise(self) -> Array:
        """Degrees say little of a source, so each is searched for its one best pair."""
        best = self.best(self.limits, 1)
        return source_sums(self.graph, best, best["score"])

    def search(self, limits: Limits, width: int) -> Edits:
        def least_connected(within: Limits, count: int) -> Edits:
            return best_nearby(within, -self.neighbours.degrees, count)

        return widely(least_connected, self.neighbours, limits, width)

    def scored(self, edits: Edits) -> Edits:
        return with_fields(edits, score=self.neighbours.overlaps(edits).jaccard)


RECOMMENDERS: dict[str, type[Recommender]] = {
    "random": Random,
    "adamic-adar": AdamicAdar,
    "jaccard": Jaccard,
    "preferential-attachment": PreferentialAttachment,
}
