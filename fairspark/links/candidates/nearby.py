"""The candidate search: each source's most preferred targets within some hops.

Each node passes the best few targets that it knows along its edges, hop by hop, so no
neighbourhood is ever listed. The best k of a union are among the best k of its parts, so the
result is exact. A source whose list is used up by its own neighbours asks again, with wider lists.
"""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import Array, Distributed, all_gather, exchange, map_blocks
from fairspark.engine.lookup import ExchangePlan, pull
from fairspark.engine.solver import Columns
from fairspark.engine.sorting import descending, first
from fairspark.graph.edges import BlockMatrix
from fairspark.graph.graph import Graph
from fairspark.links.arrays import leading, ranges, together
from fairspark.links.candidates.lists import Lists
from fairspark.links.edits import Edits, new_edits, to_sources
from fairspark.links.limits import Limits

_SPARE = 12  # places in a list for the source's own neighbours
_WIDENING = 8


def best_nearby(limits: Limits, preference: Array, width: int, widen: bool = True) -> Edits:
    """For each source, new edges to up to `width` allowed targets of the highest preference.

    It gets all that `--per-source` can use. Without `widen` it may get fewer, which saves a look.
    """
    graph, hops, sources = limits.graph, limits.settings.hops, limits.sources
    codes = map_blocks(descending, preference[limits.targets], graph.order[limits.targets])
    found, room, needed = [], width + _SPARE, min(width, limits.settings.per_source) * widen
    while True:
        if isinstance(hops, int):
            own = map_blocks(Lists.of_themselves, limits.targets, codes, graph.keys)
            lists = _within(limits, hops, sources, own, room)
        else:
            best = np.column_stack([codes, graph.keys[limits.targets]])[
                map_blocks(first, codes, room)
            ]
            lists = map_blocks(_best_overall, all_gather(best), sources, room)
        rows = map_blocks(lambda own: own.owners.repeat(own.lengths), lists)
        src, new = graph.keys[rows], map_blocks(lambda own: own.keys[own.ranks], lists)
        fresh = limits.are_new(src, new)
        full = map_blocks(np.bincount, rows, None, graph.sizes) == room
        sources = full & (map_blocks(np.bincount, rows, fresh, graph.sizes) < needed)
        kept = map_blocks(np.flatnonzero, fresh & ~sources[rows])
        kept = kept[map_blocks(leading, rows[kept], width)]
        found.append(map_blocks(new_edits, src[kept], new[kept]))
        if not widen or not int(sources.any()):
            return together(*found)
        room *= _WIDENING


def best_of_columns(limits: Limits, sources: np.ndarray, preferences: Columns, width: int) -> Edits:
    """The same for a few sources, each of which has its own column of preferences."""
    graph, hops, units = limits.graph, limits.settings.hops, limits.graph.units_at(sources)
    near = (units > 0) | (hops == "any")
    for _ in range(hops if isinstance(hops, int) else 0):
        near = near | _around(graph, near)
    taken = sum(
        (pairs.unweighted().forward(units) for pairs in (graph.edges, *limits.banned)), units
    )
    allowed = near & (taken == 0) & limits.targets[:, None]
    codes = map_blocks(descending, preferences, graph.order[:, None])
    return to_sources(map_blocks(_best_of_columns, sources, graph.keys, codes, allowed, width))


def _best_of_columns(
    sources: np.ndarray, keys: np.ndarray, codes: np.ndarray, allowed: np.ndarray, width: int
) -> np.ndarray:
    best = [keys[ok][first(own[ok], width)] for own, ok in zip(codes.T, allowed.T, strict=True)]
    return new_edits(sources.repeat(list(map(len, best))), np.concatenate(best))


def _around(graph: Graph, nodes: Array) -> Array:
    """The neighbours of the marked nodes, in either direction. Each column is a set of its own."""
    pattern, marks = graph.edges.unweighted(), nodes.astype(np.float32)
    return pattern.backward(marks) + (0 if graph.undirected else pattern.forward(marks)) > 0


def _within(
    limits: Limits, hops: int, nodes: Array, own: Distributed[Lists], room: int
) -> Distributed[Lists]:
    """The lists of these nodes: each merges its neighbours' lists over one hop less."""
    graph, plan, matrix = limits.graph, limits.graph.edges.plan, limits.graph.edges.matrix
    lists, passed, of_sources = own, own, None
    if hops > 1:
        lists = _within(
            limits, hops - 1, nodes | _around(graph, nodes) & limits.passable, own, room
        )
        passed = map_blocks(lambda own, marks: own.where(marks[own.owners]), lists, limits.passable)
    of_targets = exchange(
        map_blocks(lambda p, own: list(map(own.of_owners, p.exports)), plan, passed)
    )
    if not graph.undirected:
        of_sources = exchange(
            map_blocks(_to_targets, matrix, plan, passed, pull(plan, nodes), room)
        )
    return map_blocks(_merged, matrix, plan, nodes, lists, of_targets, of_sources, room)


def _between(
    matrix: BlockMatrix, rows: np.ndarray, ghosts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge from these rows to a marked ghost: its place among the rows, and its ghost."""
    starts = matrix.starts[rows]
    degrees = matrix.starts[rows + 1] - starts
    columns = matrix.columns[ranges(starts, degrees)]
    kept = np.flatnonzero(ghosts.take(columns))
    return np.arange(len(rows), dtype=np.int32).repeat(degrees)[kept], columns[kept]


def _to_targets(
    matrix: BlockMatrix, plan: ExchangePlan, lists: Lists, wanted: np.ndarray, room: int
) -> list[Lists]:
    """What the targets of this block's edges learn from their sources, by the targets' block."""
    taken, ghosts = _between(matrix, lists.owners, wanted)
    merged = lists.merged(ghosts, taken, room)
    return list(map(merged.of_owners, np.split(np.arange(matrix.ghosts), plan.cuts)))


def _merged(
    matrix: BlockMatrix,
    plan: ExchangePlan,
    nodes: np.ndarray,
    own: Lists,
    of_targets: list[Lists],
    of_sources: list[Lists] | None,
    room: int,
) -> Lists:
    """The marked nodes take in their ghosts' lists, their own, and those sent for them."""
    of_ghosts = [
        replace(part, owners=part.owners + first_ghost)
        for part, first_ghost in zip(of_targets, [0, *plan.cuts], strict=True)
    ]
    of_nodes = [own.where(nodes[own.owners])] + [
        replace(part, owners=exports[part.owners])
        for part, exports in zip(of_sources or [], plan.exports, strict=False)
    ]
    pool, count = Lists.concatenated(of_ghosts + of_nodes), sum(len(p.owners) for p in of_ghosts)
    numbers, rows = np.full(matrix.ghosts, -1, np.int32), np.flatnonzero(nodes)
    numbers[pool.owners[:count]] = np.arange(count)
    places, ghosts = _between(matrix, rows, numbers >= 0)
    into = np.concatenate([rows[places], pool.owners[count:]])
    return pool.merged(into, np.append(numbers[ghosts], np.arange(count, len(pool.owners))), room)


def _best_overall(by_block: list[np.ndarray], sources: np.ndarray, room: int) -> Lists:
    """The same list for every source, from each block's rows of code and key."""
    pool, owners = np.concatenate(by_block), np.flatnonzero(sources)
    codes, keys = pool[first(pool[:, 0], room)].T
    ranks = np.tile(np.arange(len(codes)), len(owners))
    return Lists(owners, np.full_like(owners, len(codes)), ranks, codes, keys)
