"""What selection needs of a way to score edits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array, all_reduce, map_blocks
from fairspark.engine.lookup import at_own
from fairspark.engine.sorting import descending, smallest
from fairspark.graph.graph import Graph
from fairspark.links.arrays import first_of_each
from fairspark.links.edits import Edits, with_fields
from fairspark.links.limits import Limits
from fairspark.links.state import State

LONGEST_SHORTLIST = 100_000  # the most edits that come to the driver at once
UNKNOWN = 1e-300  # stands for a ceiling where none is known: any edit that helps is above it

_PAIRS = 200_000  # scored in one search, or one for every two nodes if that is more
_SAMPLE = 1000  # of some nodes' values, to tell where the foremost of them end


class Shortlist(NamedTuple):
    edits: np.ndarray  # on the driver, best first
    ceiling: float  # no edit of a later shortlist scores more


class Scorer(ABC):
    is_bound = False  # whether no edit scores more than its source's promise
    least = 0.0  # an edit must score more than this
    first_sources = 2000  # searched at first, beyond eight for each edit that is wanted
    search_exact: bool | None = None  # with exact gains: whether no better edit can be missed

    def __init__(self, state: State) -> None:
        self.state, self.graph = state, state.problem.graph

    @abstractmethod
    def promise(self) -> Array:
        """For each source, about the best that it can score."""

    @abstractmethod
    def search(self, limits: Limits, width: int) -> Edits:
        """Allowed additions within the hops, among which are each source's `width` best."""

    @abstractmethod
    def scored(self, edits: Edits) -> Edits:
        """The same edits, with their scores and whatever else the scorer knows of them."""

    def candidates(self, limits: Limits, width: int) -> Edits:
        listed = limits.listed
        new = self.search(limits, width) if listed is None else limits.allowed(listed, "new")
        return with_fields(new, weight=at_own(self.state.edited.new_weights, new["src"]))

    def finished(self, chosen: np.ndarray) -> np.ndarray:
        """A round's edits, with what was too costly to work out for every candidate."""
        return chosen

    def best(self, limits: Limits, width: int) -> Edits:
        """Each source's `width` best edits, best first, with ties in order of the target's id."""
        edits = self.candidates(limits, width)
        edits = with_fields(self.scored(edits), **limits.annotations(edits))
        return map_blocks(best_per_source, edits[edits["score"] > self.least], width)

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        """The best edits of ever more sources, the most promising first.

        The caller wants so many edits in all, and at most `quota` of one source. It stops asking
        when what it has cannot be beaten, so most sources are never searched.
        """
        graph, promise = limits.graph, self.promise()
        count = 8 * min(wanted, 1000) + self.first_sources
        pairs = max(_PAIRS, graph.node_count // 2)
        existing = 0 if limits.settings.action == "add" else graph.edge_count // graph.node_count
        new = 0 if limits.settings.action == "remove" else quota
        limits = limits.only(promise > self.least)
        while True:
            count = min(count, graph.node_count, max(1, pairs // (4 + new + existing)))
            spare = int(np.clip(pairs // count, 2, np.clip(wanted, 32, 256)))
            width = quota + spare * limits.has_rivals
            batch = foremost(graph, limits.sources, promise, count)
            edits = gathered(self.best(limits.only(batch), width), wanted * width)
            limits = limits.only(~batch)
            rest = np.where(limits.sources, promise, -np.inf).max(initial=-np.inf)
            yield Shortlist(edits, float(rest) if self.is_bound else UNKNOWN)
            if not int(limits.sources.any()):
                return
            count *= 8


def foremost(graph: Graph, nodes: Array, values: Array, count: int) -> Array:
    """Marks about so many of the marked nodes, by falling value."""
    if count >= graph.node_count:
        return nodes
    stride = -(-count // _SAMPLE)
    codes, lowest = map_blocks(descending, values, graph.order), partial(_lowest, count // stride)
    # Fibonacci hashing, since every k-th id would follow any pattern that the ids have.
    sample = codes[nodes & ((graph.order * 2654435769 & 0xFFFFFFFF) < 2**32 // stride)]
    return nodes & (codes <= all_reduce(map_blocks(lowest, sample), lowest)[-1])


def gathered(edits: Edits, count: int = LONGEST_SHORTLIST) -> np.ndarray:
    """The best of the edits, on the driver."""
    codes = map_blocks(descending, edits["score"], edits["src_order"])
    return smallest(codes, edits, min(count, LONGEST_SHORTLIST))


def best_first(*parts: np.ndarray) -> np.ndarray:
    """The edits by falling score, then by the ids of source and target."""
    edits = np.concatenate(parts)
    return edits[np.lexsort((edits["dst_order"], descending(edits["score"], edits["src_order"])))]


def best_per_source(edits: np.ndarray, width: int) -> np.ndarray:
    return edits[first_of_each(edits["src"], descending(edits["score"], edits["dst_order"]), width)]


def _lowest(count: int, *parts: np.ndarray) -> np.ndarray:
    """So many of the codes, with the highest of these last. A code past all others fills gaps."""
    filler = np.full(count, np.iinfo(np.int64).max)
    return np.partition(np.concatenate([*parts, filler]), count - 1)[:count]
