"""Each node's neighbours: what two nodes have in common, and where a random path ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.lookup import at_own, deliver, fetch, placed
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.arrays import (
    batches,
    hashed,
    leading,
    pair_codes,
    places_among,
    ranges,
    together,
)
from fairspark.links.edits import Edits


@dataclass(frozen=True)
class Overlap:
    """What the two ends of each of some additions have in common."""

    degree: Array
    other_degree: Array
    common: Array  # how many neighbours
    adamic_adar: Array  # the sum of 1 / ln(degree) over those (Adamic and Adar, 2003)

    @property
    def jaccard(self) -> Array:
        """The common neighbours, over all neighbours of the two."""
        return self.common / np.maximum(self.degree + self.other_degree - self.common, 1)


@dataclass(frozen=True)
class Neighbours:
    """Each node's neighbours in either direction, in order of id. Self-loops play no part."""

    graph: Graph
    edges: Edges  # with their directions
    degrees: Array
    entries: Array  # the neighbours' keys, end to end

    @classmethod
    def of(cls, graph: Graph, kept: Array | None = None) -> "Neighbours":
        """In the graph, or along some of its edges."""
        blocks, rows = graph.blocks.count, map_blocks(lambda own: own.rows, graph.edges.matrix)
        proper = graph.edges.at_targets(graph.keys) != graph.keys[rows]
        kept = proper if kept is None else proper & kept
        edges = Edges(graph.edges.plan, map_blocks(_with_only, graph.edges.matrix, kept))
        rows, targets = rows[kept], edges.at_targets(graph.keys)
        there = map_blocks(pair_codes, rows, edges.at_targets(graph.order))
        back = map_blocks(pair_codes, targets // blocks, graph.order[rows])
        pairs = map_blocks(np.sort, together(there, deliver(targets % blocks, back)))
        pairs = pairs[map_blocks(leading, pairs, 1)].astype(np.int64)
        degrees = map_blocks(np.bincount, pairs >> 32, None, graph.sizes)
        return cls(graph, edges, degrees, keys_at(graph, pairs.astype(np.uint32)))

    @cached_property
    def starts(self) -> Array:
        return map_blocks(np.cumsum, self.degrees) - self.degrees

    @cached_property
    def entry_degrees(self) -> Array:
        return fetch(self.entries, self.degrees.astype(np.int32))

    def addresses(self, nodes: Array, counts: Array, offsets: Array | int = 0) -> Array:
        """The keys of so many entries of each of any nodes, after skipping some."""
        blocks = self.graph.blocks.count
        places = map_blocks(ranges, fetch(nodes, self.starts) + offsets, counts)
        return places * blocks + map_blocks(np.repeat, nodes % blocks, counts)

    def overlaps(self, edits: Edits) -> Overlap:
        """The pairs are grouped by the end of higher degree, so a hub's list is fetched once."""
        degrees = at_own(self.degrees, edits["src"]), fetch(edits["new"], self.degrees)
        turned = degrees[0] < degrees[1]
        larger = np.where(turned, edits["new"], edits["src"])
        smaller = np.where(turned, edits["src"], edits["new"])
        order = map_blocks(np.argsort, larger)
        rows = np.column_stack([larger, smaller, np.maximum(*degrees), np.minimum(*degrees)])[order]
        costs = rows[:, 2] * map_blocks(leading, rows[:, 0], 1) + rows[:, 3] + 1
        sums = together(*[self._common(rows[part]) for part in batches(costs)])
        sums = sums[map_blocks(np.argsort, order)]
        return Overlap(*degrees, common=sums[:, 0], adamic_adar=sums[:, 1])

    def _common(self, rows: Array) -> Array:
        """From rows of the larger end, the smaller end, and their degrees."""
        larger = rows[map_blocks(leading, rows[:, 0], 1)]
        known = fetch(self.addresses(larger[:, 0], larger[:, 2]), self.entries)
        known = map_blocks(pair_codes, map_blocks(np.repeat, larger[:, 0], larger[:, 2]), known)
        asked = self.addresses(rows[:, 1], rows[:, 3])
        return map_blocks(
            _sums, rows, known, fetch(asked, self.entries), fetch(asked, self.entry_degrees)
        )

    def random_targets(self, sources: Array, tickets: Array, hops: int | str, seed: int) -> Array:
        """A node within the hops of each source, decided by its ticket. It may be the source.

        Each path of up to two steps is as likely as any other. Further steps go to any neighbour.
        """

        def draws(purpose: str) -> Array:
            return map_blocks(hashed, tickets, seed, purpose)

        if not isinstance(hops, int):
            return keys_at(self.graph, (draws("any") * self.graph.node_count).astype(np.int64))
        ends = sources
        if hops >= 2:
            lists = at_own(self.starts, sources), at_own(self.degrees, sources)
            path = map_blocks(_random_path, self.entry_degrees, *lists, draws("path"))
            middles = self._step(sources, path[0])
            ends = self._step(middles, path[1])
            ends = np.where(
                ends == sources, middles, ends
            )  # the way back stands for the first step
        for step in range(hops - 2 if hops >= 2 else 1):
            ends = self._step(ends, draws(f"step {step}") * fetch(ends, self.degrees))
        return ends

    def _step(self, nodes: Array, offsets: Array) -> Array:
        """To one neighbour of each of any nodes. A node that has none stays where it is."""
        linked = fetch(nodes, self.degrees) > 0
        addresses = self.addresses(nodes, linked.astype(int), offsets.astype(int))
        return map_blocks(_replaced, nodes, linked, fetch(addresses, self.entries))


def keys_at(graph: Graph, places: Array) -> Array:
    """The nodes at these places in the order of all ids."""
    return fetch(places, placed(graph.order, graph.keys))


def tickets_from(firsts: Array, count: int) -> Array:
    """So many consecutive integers from each of these, to hash for as many draws."""
    return map_blocks(lambda own: np.add.outer(own, np.arange(count)).ravel(), firsts)


def _with_only(matrix: BlockMatrix, kept: np.ndarray) -> BlockMatrix:
    shape = len(matrix.degrees), matrix.ghosts
    return BlockMatrix.of(matrix.rows[kept], matrix.columns[kept], None, shape)


def _sums(
    rows: np.ndarray, known: np.ndarray, asked: np.ndarray, degrees: np.ndarray
) -> np.ndarray:
    """How many of the smaller end's neighbours the larger has too, and their Adamic-Adar index."""
    pairs = np.arange(len(rows)).repeat(rows[:, 3])
    common = places_among(known, pair_codes(rows[pairs, 0], asked)) >= 0
    weights = None, 1 / np.log(np.maximum(degrees[common], 2))
    return np.column_stack([np.bincount(pairs[common], w, len(rows)) for w in weights])


def _replaced(values: np.ndarray, where: np.ndarray, others: np.ndarray) -> np.ndarray:
    values = values.copy()
    values[where] = others
    return values


def _random_path(
    onward: np.ndarray, starts: np.ndarray, degrees: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which neighbour each path takes first, and which of that one's it takes next."""
    before = np.r_[0, np.cumsum(onward)]
    paths = before[starts] + (draws * (before[starts + degrees] - before[starts])).astype(np.int64)
    steps = np.searchsorted(before, paths, "right") - 1
    return steps - starts, paths - before[steps]
