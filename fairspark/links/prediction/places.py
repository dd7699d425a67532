"""Nodes by their place among all ids, which does not depend on the number of blocks.

A place serves as a key: it belongs to block `place % blocks`. A pair of places is one integer.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairspark.engine.array import Distributed, exchange, gather, map_blocks
from fairspark.engine.lookup import cuts_between, deliver, fetch, group_by_owner, inverse, joined
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.moves import Moves

Array = Distributed[np.ndarray]

_BATCH = 1 << 21  # neighbours that a block holds at a time for the pairs or sources in hand


def paired(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return src.astype(np.int64) << 31 | dst


def source_of(pairs: np.ndarray) -> np.ndarray:
    return pairs >> 31


def target_of(pairs: np.ndarray) -> np.ndarray:
    return pairs & 0x7FFFFFFF


def flipped(pairs: np.ndarray) -> np.ndarray:
    return paired(target_of(pairs), source_of(pairs))


def pairs_of(graph: Graph, moves: Moves) -> Array:
    return map_blocks(paired, fetch(moves["src"], graph.order), fetch(moves["new"], graph.order))


def edge_pairs(graph: Graph, layer: Edges) -> Array:
    """A layer's edges without its self-loops."""
    return map_blocks(_edge_pairs, layer.matrix, graph.order, layer.at_targets(graph.order))


def to_sources(pairs: Array) -> Array:
    count = pairs.blocks.count
    return deliver(map_blocks(lambda own: source_of(own) % count, pairs), pairs)


def chance(values: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """For each integer, a number in [0, 1) that looks random and depends on the arguments alone."""
    salt = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    mixed = pd.util.hash_array(pd.util.hash_array(values.astype(np.uint64)) ^ salt)
    return (mixed >> np.uint64(11)) / 2.0**53


def batches(costs: Array) -> Iterator[Distributed[slice]]:
    """Slices of bounded cost. What is made of one is stored before the next begins."""
    numbers = map_blocks(lambda own: (np.cumsum(own) - own) // _BATCH, costs)
    last = max(gather(map_blocks(lambda own: int(own.max(initial=0)), numbers))[0])
    for number in range(last + 1):
        if number:
            costs.blocks.save()
        yield map_blocks(lambda own, n: slice(*np.searchsorted(own, [n, n + 1])), numbers, number)


class Errand:
    """Takes questions to the blocks of some nodes, and brings the answers back in order."""

    def __init__(self, nodes: Array, *questions: Array) -> None:
        count = nodes.blocks.count
        grouping = map_blocks(lambda own: group_by_owner(own % count, count), nodes)
        self._order, cuts = grouping[0], grouping[1]
        inboxes = [exchange(map_blocks(np.split, rows[self._order], cuts)) for rows in questions]
        self._senders = map_blocks(cuts_between, inboxes[0])
        self.questions = [map_blocks(joined, inbox) for inbox in inboxes]

    def back(self, answers: Array) -> Array:
        inbox = exchange(map_blocks(np.split, answers, self._senders))
        return map_blocks(joined, inbox)[map_blocks(inverse, self._order)]


def _edge_pairs(matrix: BlockMatrix, places: np.ndarray, targets: np.ndarray) -> np.ndarray:
    sources = places.repeat(matrix.degrees)
    return paired(sources, targets)[sources != targets]
