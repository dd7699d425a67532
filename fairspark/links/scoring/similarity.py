"""Ordinary recommenders, which ignore the groups (Liben-Nowell and Kleinberg, 2007)."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.links.arrays import batches, hashed, leading, pair_codes, together
from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.candidates.paths import (
    OVERLAP,
    Neighbours,
    most_similar,
    random_targets,
    rarity,
)
from fairspark.links.edits import Edits, distinct, new_edits, with_fields
from fairspark.links.limits import Limits, occurrences
from fairspark.links.scoring.scorer import Scorer

_SPARE = 2  # draws may miss, and what only some of the paths show may mislead


class Recommender(Scorer):
    least = -np.inf  # it always recommends something
    first_sources = 20_000

    def __init__(self, neighbours: Neighbours, limits: Limits, new_weights: Array) -> None:
        self.neighbours, self.limits, self.graph = neighbours, limits, limits.graph
        self.new_weights = new_weights

    @abstractmethod
    def scores(self, edits: Edits) -> Array: ...

    def scored(self, edits: Edits) -> Edits:
        weights = at_own(self.new_weights, edits["src"])
        return with_fields(edits, weight=weights, score=self.scores(edits))

    def filled_up(self, found: Edits, limits: Limits, preference: Array, width: int) -> Edits:
        """With other candidates for the sources that have too few."""
        short = limits.only(occurrences(self.graph, found["src"]) < width)
        return map_blocks(distinct, together(found, best_nearby(short, preference, width)))


class Random(Recommender):
    """A hash of the pair and the seed."""

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        return self._hashed(self.graph.order, "source")

    def search(self, limits: Limits, width: int) -> Edits:
        graph, settings, draws = self.graph, limits.settings, 2 * width + _SPARE
        sources = map_blocks(np.repeat, graph.keys[limits.sources], draws)
        tickets = tickets_from(graph.order[limits.sources] << 31, draws)
        targets = random_targets(self.neighbours, sources, tickets, settings.hops, settings.seed)
        drawn = map_blocks(distinct, map_blocks(new_edits, sources, targets))
        drawn = limits.allowed(drawn[limits.are_new(drawn)], "new")
        return self.filled_up(drawn, limits, self._hashed(graph.order, "target"), width)

    def scores(self, edits: Edits) -> Array:
        ends = at_own(self.graph.order, edits["src"]), fetch(edits["new"], self.graph.order)
        return self._hashed(map_blocks(pair_codes, *ends), "score")

    def _hashed(self, values: Array, purpose: str) -> Array:
        return map_blocks(hashed, values, self.limits.settings.seed, purpose)


class PreferentialAttachment(Recommender):
    """The product of the degrees."""

    is_bound = True

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        return self.neighbours.degrees * self.neighbours.degrees.max(initial=0)

    def search(self, limits: Limits, width: int) -> Edits:
        return best_nearby(limits, self.neighbours.degrees, width)

    def scores(self, edits: Edits) -> Array:
        degrees = self.neighbours.degrees
        return at_own(degrees, edits["src"]) * fetch(edits["new"], degrees)


class AdamicAdar(Recommender):
    """The sum of 1 / ln(degree) over the common neighbours."""

    @staticmethod
    def index(overlap: np.ndarray) -> np.ndarray:
        return overlap["adamic_adar"]

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        return self.neighbours.degrees

    def search(self, limits: Limits, width: int) -> Edits:
        anyone = self.graph.full(0)
        if limits.settings.hops == 1:  # there are no more candidates than edges
            return best_nearby(limits, anyone, self.graph.node_count)
        similar = most_similar(self.neighbours, limits, self.index, width + _SPARE)
        return self.filled_up(similar, limits, anyone, width)

    def scores(self, edits: Edits) -> Array:
        return map_blocks(self.index, overlaps(self.neighbours, edits))


class Jaccard(AdamicAdar):
    """The common neighbours, over all neighbours of the two."""

    @staticmethod
    def index(overlap: np.ndarray) -> np.ndarray:
        union = overlap["degree"] + overlap["other_degree"] - overlap["common"]
        return overlap["common"] / np.maximum(union, 1)

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        """Degrees say little here, so every source is searched for its one best pair."""
        best, graph = self.best(self.limits, 1), self.graph
        return map_blocks(
            np.bincount, best["src"] // graph.blocks.count, best["score"], graph.sizes
        )


RECOMMENDERS: dict[str, type[Recommender]] = {
    "random": Random,
    "adamic-adar": AdamicAdar,
    "jaccard": Jaccard,
    "preferential-attachment": PreferentialAttachment,
}


def tickets_from(firsts: Array, count: int) -> Array:
    """So many consecutive integers from each of these, to hash for as many draws."""
    return map_blocks(lambda own: np.add.outer(own, np.arange(count)).ravel(), firsts)


def overlaps(neighbours: Neighbours, edits: Edits) -> Array:
    """The OVERLAP of each addition's two ends, exactly.

    The pairs are grouped by the end of higher degree, so a hub's list is fetched once for all.
    """
    degrees = at_own(neighbours.degrees, edits["src"]), fetch(edits["new"], neighbours.degrees)
    turned = degrees[0] < degrees[1]
    hosts = np.where(turned, edits["new"], edits["src"])
    guests = np.where(turned, edits["src"], edits["new"])
    order = map_blocks(np.argsort, hosts)
    rows = np.column_stack([hosts, guests, np.maximum(*degrees), np.minimum(*degrees)])[order]
    costs = rows[:, 2] * map_blocks(leading, rows[:, 0], 1) + rows[:, 3] + 1
    found = together(*[_shared(neighbours, rows[part]) for part in batches(costs)])
    columns = np.column_stack([found[map_blocks(np.argsort, order)], *degrees])
    return map_blocks(lambda own: np.ascontiguousarray(own, float).view(OVERLAP)[:, 0], columns)


def _shared(neighbours: Neighbours, rows: Array) -> Array:
    """The count and the Adamic-Adar index, from rows of host, guest and their degrees."""
    hosts = rows[map_blocks(leading, rows[:, 0], 1)]
    of_hosts = fetch(neighbours.addresses(hosts[:, 0], hosts[:, 2]), neighbours.entries)
    addresses = neighbours.addresses(rows[:, 1], rows[:, 3])
    of_guests = fetch(addresses, neighbours.entries), fetch(addresses, neighbours.entry_degrees)

    def sums(rows: np.ndarray, hosts: np.ndarray, *lists: np.ndarray) -> np.ndarray:
        of_hosts, of_guests, degrees = lists
        pairs = np.arange(len(rows)).repeat(rows[:, 3])
        known = pair_codes(hosts[:, 0].repeat(hosts[:, 2]), of_hosts)
        shared = np.isin(pair_codes(rows[pairs, 0], of_guests), known)
        weights = None, rarity(degrees[shared])
        return np.column_stack([np.bincount(pairs[shared], w, len(rows)) for w in weights])

    return map_blocks(sums, rows, hosts, of_hosts, *of_guests)
