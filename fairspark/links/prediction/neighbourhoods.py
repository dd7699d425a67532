"""Each node's neighbours in either direction, by place. Weights and self-loops play no part."""

from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Distributed, exchange, map_blocks
from fairspark.engine.lookup import deliver, fetch, joined, placed, plan_for
from fairspark.graph.graph import Graph
from fairspark.links.lists import ranges
from fairspark.links.moves import Moves, additions_between, leading
from fairspark.links.prediction.places import (
    Array,
    Errand,
    edge_pairs,
    flipped,
    source_of,
    target_of,
    to_sources,
)

OUT, IN = 1, 2


@dataclass(frozen=True)
class Neighbours:
    """Those of one block's nodes."""

    pairs: np.ndarray  # (node, neighbour), rising
    ways: np.ndarray  # OUT, IN or both
    starts: np.ndarray
    degrees: np.ndarray
    in_degrees: np.ndarray
    blocks: int

    @classmethod
    def between(
        cls, out: np.ndarray, into: np.ndarray | None, size: int, blocks: int
    ) -> "Neighbours":
        """`into` holds the flipped edges, or nothing if they are the same as `out`."""
        if into is None:
            pairs, ways = np.sort(out), np.full(len(out), OUT | IN, np.int8)
        else:
            pairs, ways = _merged(out, into)
        rows = source_of(pairs) // blocks
        degrees = np.bincount(rows, None, size)
        in_degrees = np.bincount(rows[ways >= IN], None, size)
        return cls(pairs, ways, np.cumsum(degrees) - degrees, degrees, in_degrees, blocks)

    def way(self, pairs: np.ndarray) -> np.ndarray:
        """How each pair is linked, or 0. Its source must be of this block."""
        if not len(self.pairs):
            return np.zeros(len(pairs), np.int8)
        found = np.searchsorted(self.pairs[:-1], pairs)
        return self.ways[found] * (self.pairs[found] == pairs)

    def degree(self, nodes: np.ndarray) -> np.ndarray:
        return self.degrees[nodes // self.blocks]

    def around(self, nodes: np.ndarray) -> np.ndarray:
        """The pairs that begin at these nodes."""
        return self.pairs[ranges(self.starts[nodes // self.blocks], self.degree(nodes))]

    def lists(self, rows: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.minimum(self.degrees[rows], limit)
        return lengths, target_of(self.pairs[ranges(self.starts[rows], lengths)]).astype(np.int32)

    def at(self, nodes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """A node that has no such neighbour stands for itself."""
        found, exists = nodes.copy(), offsets < self.degree(nodes)
        found[exists] = target_of(self.pairs[(self.starts[nodes // self.blocks] + offsets)[exists]])
        return found


class Neighbourhoods:
    def __init__(self, graph: Graph, edges: Array | None = None) -> None:
        """Of the graph, or of some of its edges, given as pairs."""
        edges = edge_pairs(graph, graph.edges) if edges is None else edges
        into = None if graph.undirected else to_sources(map_blocks(flipped, edges))
        self.graph, self.keys = graph, placed(graph.order, graph.keys)
        self.own: Distributed[Neighbours] = map_blocks(
            Neighbours.between,
            to_sources(edges),
            into,
            map_blocks(len, self.keys),
            graph.blocks.count,
        )
        self.degrees = map_blocks(lambda own: own.degrees, self.own)

    def by_place(self, values: Array) -> Array:
        """From the order in which the graph keeps its nodes."""
        return fetch(self.keys, values)

    def by_key(self, values: Array) -> Array:
        return fetch(self.graph.order, values)

    def as_moves(self, pairs: Array) -> Moves:
        src, dst = (fetch(map_blocks(end, pairs), self.keys) for end in (source_of, target_of))
        moves = map_blocks(additions_between, src, dst)
        return deliver(map_blocks(np.mod, src, self.graph.blocks.count), moves)

    def lists(self, nodes: Array, lengths: Array, limit: int) -> Array:
        """So many neighbours of each of any nodes, joined. No length may be above the limit."""
        plan, ghosts = plan_for(nodes, map_blocks(len, self.keys))
        sent = map_blocks(
            lambda r, own: [own.lists(rows, limit) for rows in r.exports], plan, self.own
        )
        return map_blocks(_unpacked, exchange(sent), ghosts, lengths)

    def at(self, nodes: Array, offsets: Array) -> Array:
        """One neighbour of each of any nodes."""
        errand = Errand(nodes, nodes, offsets)
        return errand.back(map_blocks(Neighbours.at, self.own, *errand.questions))


def _merged(out: np.ndarray, into: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.concatenate([out, into])
    pairs <<= 1
    pairs[len(out) :] |= 1
    pairs.sort()
    ways = (pairs.astype(np.int8) & 1) + np.int8(OUT)
    pairs >>= 1
    first = leading(pairs, 1)
    ways[:-1][~first[1:]] = OUT | IN
    return pairs[first], ways[first]


def _unpacked(
    inbox: list[tuple[np.ndarray, np.ndarray]], ghosts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    sent, members = (joined(list(parts)) for parts in zip(*inbox, strict=True))
    return members[ranges((np.cumsum(sent) - sent)[ghosts], lengths)]
