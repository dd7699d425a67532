"""What selection needs of a way to score edits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.sorting import descending, smallest
from fairspark.links.arrays import first_of_each
from fairspark.links.edits import Edits, with_fields
from fairspark.links.limits import Limits

LONGEST_SHORTLIST = 100_000  # the most edits that come to the driver at once

_PAIRS = 200_000  # scored in one search, or one for every two nodes if that is more
_SAMPLE = 10_000  # of the sources' promises, to tell where a batch of sources ends
SOMETHING = 1e-300  # stands for a bound where none is known: it yields to any edit that helps


class Shortlist(NamedTuple):
    edits: np.ndarray  # on the driver
    ceiling: float  # no edit of a later shortlist scores more


class Scorer(ABC):
    promise: Array  # for each source, about the best that it can score; minus infinity if nothing
    is_bound = False  # whether no edit scores more than its source's promise
    least = 0.0  # an edit must score more than this
    first_sources = 2000  # searched at first, beyond eight for each edit that is wanted
    has_rivals = False  # whether, whatever the limits, one source can use up another's target
    lists_all = False  # whether a shortlist must go on past the edits that are wanted
    search_exact: bool | None = None  # with exact gains: whether no better edit can be missed

    @abstractmethod
    def search(self, limits: Limits, width: int) -> Edits:
        """Allowed additions within the hops, among which are each source's `width` best."""

    @abstractmethod
    def scored(self, edits: Edits) -> Edits:
        """The same edits, with their scores and whatever else the scorer knows of them."""

    def candidates(self, limits: Limits, width: int) -> Edits:
        if limits.listed is None:
            return self.search(limits, width)
        return limits.allowed(limits.listed, "new")

    def best(self, limits: Limits, width: int) -> Edits:
        """Each source's `width` best edits, best first, with ties in order of the target's id."""
        edits = self.candidates(limits, width)
        edits = with_fields(self.scored(edits), **limits.annotations(edits))
        return map_blocks(best_per_source, edits[edits["score"] > self.least], width)

    def finished(self, chosen: np.ndarray) -> np.ndarray:
        """A round's edits, with what was too costly to work out for every candidate."""
        return chosen

    def competes(self, limits: Limits) -> bool:
        """Whether sources can be after the same node, and so need alternatives."""
        return self.has_rivals or limits.graph.undirected or limits.settings.per_target is not None

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        """The best edits of ever more sources, the most promising first.

        The caller wants so many edits in all, and at most `quota` of one source. It stops asking
        when what it has cannot be beaten, so most sources are never searched.
        """
        graph, count = limits.graph, 8 * min(wanted, 1000) + self.first_sources
        pairs = max(_PAIRS, graph.node_count // 2)
        existing = 0 if limits.settings.action == "add" else graph.edge_count // graph.node_count
        new = 0 if limits.settings.action == "remove" else quota
        limits = limits.only(self.promise > self.least)
        while True:
            count = min(count, graph.node_count, max(1, pairs // (4 + new + existing)))
            spare = int(np.clip(pairs // count, 2, np.clip(wanted, 32, 256)))
            width = quota + spare * self.competes(limits)
            batch, ceiling = foremost(limits, self.promise, count)
            length = LONGEST_SHORTLIST if self.lists_all else wanted * width
            edits = gathered(self.best(limits.only(batch), width), length)
            yield Shortlist(edits, ceiling if self.is_bound else min(ceiling, SOMETHING))
            if ceiling == -np.inf:
                return
            limits, count = limits.only(~batch), 8 * count


def foremost(limits: Limits, promise: Array, count: int) -> tuple[Array, float]:
    """About so many of the sources by falling promise, and the highest promise of the rest."""
    graph = limits.graph
    if count < graph.node_count:
        stride = -(-count // _SAMPLE)
        sample = limits.sources & (graph.order % stride == 0)
        codes = map_blocks(descending, promise, graph.order)
        rows = np.column_stack([promise[sample], graph.order[sample]])
        found = smallest(codes[sample], rows, count // stride + 1)
        if len(found) > count // stride:
            next_promise, next_order = found[-1:].T
            return codes < descending(next_promise, next_order.astype(int)), float(next_promise[0])
    return limits.sources, -np.inf


def gathered(edits: Edits, count: int) -> np.ndarray:
    """The best of the edits, on the driver."""
    codes = map_blocks(descending, edits["score"], edits["src_order"])
    return smallest(codes, edits, min(count, LONGEST_SHORTLIST))


def best_first(edits: np.ndarray) -> np.ndarray:
    """By falling score, then by the ids of source and target."""
    return edits[np.lexsort((edits["dst_order"], descending(edits["score"], edits["src_order"])))]


def best_per_source(edits: np.ndarray, width: int) -> np.ndarray:
    return edits[first_of_each(edits["src"], descending(edits["score"], edits["dst_order"]), width)]
