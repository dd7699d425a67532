"""Candidates at the ends of short paths: those with common neighbours, and random ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Array, all_reduce, compute, map_blocks
from fairspark.engine.lookup import at_own, fetch, placed
from fairspark.engine.sorting import descending
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.arrays import (
    batches,
    first_of_each,
    hashed,
    leading,
    pair_codes,
    ranges,
    together,
)
from fairspark.links.candidates.lists import Lists
from fairspark.links.candidates.nearby import passed_on
from fairspark.links.edits import Edits, new_edits
from fairspark.links.limits import Limits

# What two nodes have in common.
OVERLAP = np.dtype([(name, float) for name in ("common", "adamic_adar", "degree", "other_degree")])

_PATHS = 32_000_000  # that all sources together may follow, unless each has the least allowance
_ALLOWANCES = 2 ** np.arange(5, 21)


@dataclass(frozen=True)
class Neighbours:
    """Each node's neighbours in either direction, in order of id. Self-loops play no part."""

    graph: Graph
    edges: Edges
    degrees: Array
    firsts: Array  # the key of each node's first entry; the next is one number of blocks on
    entries: Array  # the neighbours, end to end
    entry_degrees: Array

    @classmethod
    def of(cls, graph: Graph, kept: Array | None = None) -> "Neighbours":
        """In the graph, or along some of its edges."""
        matrix, keys, everyone = graph.edges.matrix, graph.keys, graph.full(True)
        proper = graph.edges.at_targets(keys) != map_blocks(lambda m, k: k[m.rows], matrix, keys)
        kept = proper if kept is None else proper & kept
        edges = Edges(graph.edges.plan, map_blocks(_with_only, matrix, kept))
        own = map_blocks(Lists.of_themselves, everyone, graph.order, keys)
        lists = passed_on(edges, graph.undirected, own, everyone, graph.node_count)
        degrees = map_blocks(lambda found: found.lengths.astype(np.int64) - 1, lists)
        entries = map_blocks(_without_themselves, lists, keys)
        starts = map_blocks(np.cumsum, degrees) - degrees
        firsts = starts * graph.blocks.count + graph.blocks.numbers()
        # Each neighbour's degree is fetched once, and not once for each entry.
        at_members = fetch(map_blocks(lambda found: found.keys, lists), degrees)
        entry_degrees = map_blocks(_without_themselves, lists, keys, at_members)
        return cls(graph, edges, degrees, firsts, entries, entry_degrees)

    def addresses(self, nodes: Array, lengths: Array) -> Array:
        """The keys of so many first entries of each of any nodes."""
        firsts, count = fetch(nodes, self.firsts), self.graph.blocks.count
        homes = map_blocks(np.repeat, firsts % count, lengths)
        return map_blocks(ranges, firsts // count, lengths) * count + homes

    def steps(self, nodes: Array) -> Array:
        """Where the entries of some of each block's own nodes stand."""
        starts = at_own(self.firsts, nodes) // self.graph.blocks.count
        return map_blocks(ranges, starts, at_own(self.degrees, nodes))

    def at(self, nodes: Array, offsets: Array) -> Array:
        """One neighbour of each of any nodes. A node that has none stands for itself."""
        addresses = fetch(nodes, self.firsts) + offsets * self.graph.blocks.count
        linked = fetch(nodes, self.degrees) > 0
        return map_blocks(_replaced, nodes, linked, fetch(addresses[linked], self.entries))


def rarity(degrees: np.ndarray) -> np.ndarray:
    """What a common neighbour adds to the index of Adamic and Adar (2003)."""
    return 1 / np.log(np.maximum(degrees, 2))


def most_similar(
    neighbours: Neighbours, limits: Limits, index: Callable[[np.ndarray], np.ndarray], width: int
) -> Edits:
    """For each source, the `width` allowed targets with the highest index of their OVERLAP.

    A source goes through its neighbours from the least connected up, as these say most about it,
    until its allowance of two-step paths is spent. So nobody lists all the followers of a hub.
    """
    graph = limits.graph
    sources, degrees = graph.keys[limits.sources], neighbours.degrees[limits.sources]
    paths = map_blocks(_sums, neighbours.entry_degrees[neighbours.steps(sources)], degrees)
    (totals,) = compute(all_reduce(map_blocks(_paths_within, paths, _ALLOWANCES)))
    allowance = int(_ALLOWANCES[totals <= _PATHS].max(initial=_ALLOWANCES[0]))
    targets = np.column_stack([neighbours.degrees * limits.targets, graph.order])
    found = []
    for part in batches(np.minimum(paths, allowance) + degrees):
        steps = neighbours.steps(sources[part])
        origins = map_blocks(np.repeat, sources[part], degrees[part])
        middles, onward = neighbours.entries[steps], neighbours.entry_degrees[steps]
        lengths = map_blocks(_followed, origins, onward, allowance)
        ends = fetch(neighbours.addresses(middles, lengths), neighbours.entries)
        pairs = map_blocks(_joined_by, origins, onward, lengths, ends)
        pairs = pairs[limits.are_new(pairs)]
        ends_facts = at_own(neighbours.degrees, pairs["src"]), fetch(pairs["new"], targets)
        found.append(map_blocks(_most_similar, pairs, *ends_facts, index, width))
    return together(*found)


def random_targets(
    neighbours: Neighbours, sources: Array, tickets: Array, hops: int | str, seed: int
) -> Array:
    """A node within the hops of each source, decided by its ticket. It may be the source itself.

    Each path of up to two steps is as likely as any other. Further steps go to any neighbour.
    """
    graph = neighbours.graph
    if not isinstance(hops, int):
        places = map_blocks(hashed, tickets, seed, "any") * graph.node_count
        return fetch(places.astype(np.int64), placed(graph.order, graph.keys))
    ends = sources
    if hops >= 2:
        starts = at_own(neighbours.firsts, sources) // graph.blocks.count
        stops = starts + at_own(neighbours.degrees, sources)
        draws = map_blocks(hashed, tickets, seed, "path")
        path = map_blocks(_random_path, neighbours.entry_degrees, starts, stops, draws)
        middles = map_blocks(_replaced, sources, stops > starts, neighbours.entries[path[0]])
        ends = neighbours.at(middles, path[1])
        ends = np.where(ends == sources, middles, ends)  # the way back stands for the first step
    for step in range(hops - 2 if hops >= 2 else 1):
        offsets = map_blocks(hashed, tickets, seed, f"step {step}") * fetch(
            ends, neighbours.degrees
        )
        ends = neighbours.at(ends, offsets.astype(np.int64))
    return ends


def _with_only(matrix: BlockMatrix, kept: np.ndarray) -> BlockMatrix:
    shape = len(matrix.degrees), matrix.ghosts
    return BlockMatrix.of(matrix.rows[kept], matrix.columns[kept], None, shape)


def _without_themselves(
    lists: Lists, keys: np.ndarray, values: np.ndarray | None = None
) -> np.ndarray:
    """The lists' entries, or a value of each of these members."""
    members = lists.keys.astype(np.uint32)
    others = members[lists.ranks] != keys.astype(np.uint32).repeat(lists.lengths)
    return (members if values is None else values.astype(np.int32))[lists.ranks[others]]


def _replaced(values: np.ndarray, where: np.ndarray, others: np.ndarray) -> np.ndarray:
    values = values.copy()
    values[where] = others
    return values


def _sums(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(values)][np.r_[0, np.cumsum(lengths)]])


def _paths_within(paths: np.ndarray, allowances: np.ndarray) -> np.ndarray:
    return np.array([paths.clip(0, allowance).sum() for allowance in allowances])


def _followed(origins: np.ndarray, onward: np.ndarray, allowance: int) -> np.ndarray:
    """For each first step, how many of the paths that it begins are followed."""
    order = np.argsort(pair_codes(origins, onward), kind="stable")
    before = np.cumsum(onward[order]) - onward[order]
    before -= np.maximum.accumulate(before * leading(origins, 1))
    lengths = np.empty_like(before)
    lengths[order] = np.clip(allowance - before, 0, onward[order])
    return lengths


def _joined_by(
    origins: np.ndarray, onward: np.ndarray, lengths: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """The pairs that the paths join, with what the paths show of their overlap."""
    codes, which = np.unique(pair_codes(origins.repeat(lengths), ends), return_inverse=True)
    pairs = np.zeros(len(codes), [("src", np.int64), ("new", np.int64), *OVERLAP.descr])
    pairs["src"], pairs["new"] = np.divmod(codes, np.uint64(1 << 32))
    pairs["common"] = np.bincount(which)
    pairs["adamic_adar"] = np.bincount(which, rarity(onward).repeat(lengths))
    return pairs


def _most_similar(
    pairs: np.ndarray,
    degrees: np.ndarray,
    targets: np.ndarray,
    index: Callable[[np.ndarray], np.ndarray],
    width: int,
) -> np.ndarray:
    """`targets` has their degrees, or 0 for those that are not allowed, and their order."""
    allowed = targets[:, 0] > 0
    pairs, targets = pairs[allowed], targets[allowed]
    pairs["degree"], pairs["other_degree"] = degrees[allowed], targets[:, 0]
    best = pairs[first_of_each(pairs["src"], descending(index(pairs), targets[:, 1]), width)]
    return new_edits(best["src"], best["new"])


def _random_path(
    onward: np.ndarray, starts: np.ndarray, stops: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first steps of the sources that have any, and which neighbour each path takes next."""
    before = np.r_[0, np.cumsum(onward)]
    paths = before[starts] + (draws * (before[stops] - before[starts])).astype(np.int64)
    steps = np.searchsorted(before, paths, "right") - 1
    return steps[stops > starts], paths - before[steps]
