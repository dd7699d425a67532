"""The candidate search: each source's most preferred targets within some hops.

Each node passes the best few targets that it knows along its edges, hop by hop, so no
neighbourhood is ever listed. The best k of a union are among the best k of its parts, so the
result is exact. A source whose list is used up by its own neighbours asks again, with wider lists.
"""

import numpy as np

from fairspark.engine.array import Array, Distributed, all_gather, exchange, map_blocks
from fairspark.engine.lookup import ExchangePlan, pull
from fairspark.engine.sorting import descending, first
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.arrays import leading, ranges, together
from fairspark.links.candidates.lists import Lists
from fairspark.links.edits import Edits, new_edits
from fairspark.links.limits import Limits

_SPARE = 12  # places in a list for the source's own neighbours
_WIDENING = 8


def best_nearby(limits: Limits, preference: Array, width: int, widen: bool = True) -> Edits:
    """For each source, new edges to the `width` allowed targets of highest preference.

    Without `widen`, a source may get fewer than there are, but the search needs no look.
    """
    graph, hops, sources = limits.graph, limits.settings.hops, limits.sources
    codes = map_blocks(descending, preference[limits.targets], graph.order[limits.targets])
    found, room = [], width + _SPARE
    while True:
        if isinstance(hops, int):
            own = map_blocks(Lists.of_themselves, limits.targets, codes, graph.keys)
            lists = _within(graph, hops, sources, own, room)
        else:
            best = all_gather(map_blocks(_best_of_block, codes, graph.keys[limits.targets], room))
            lists = map_blocks(_best_overall, best, sources, room)
        pairs = map_blocks(_pairs, lists, graph.keys)
        picked = map_blocks(_pick, pairs, limits.are_new(pairs), lists, width, room if widen else 0)
        found.append(picked[0])
        sources = picked[1]
        if not widen or not int(np.count_nonzero(sources)):
            return together(*found)
        room *= _WIDENING


def widened(graph: Graph, nodes: Array) -> Array:
    """The nodes and their neighbours in either direction. Each column is a set of its own."""
    pattern, marks = graph.edges.unweighted(), nodes.astype(np.float32)
    around = marks + pattern.backward(marks)
    return (around if graph.undirected else around + pattern.forward(marks)) > 0


def passed_on(
    edges: Edges, undirected: bool, lists: Distributed[Lists], nodes: Array, room: int
) -> Distributed[Lists]:
    """One hop: each of the nodes merges its list with its neighbours', in either direction."""
    plan, matrix = edges.plan, edges.matrix
    of_targets = exchange(map_blocks(lambda p, own: [own.take(e) for e in p.exports], plan, lists))
    of_sources = None
    if not undirected:
        of_sources = exchange(map_blocks(_to_targets, matrix, plan, lists, pull(plan, nodes), room))
    return map_blocks(_merged, matrix, plan, nodes, lists, of_targets, of_sources, room)


def _within(
    graph: Graph, hops: int, nodes: Array, own: Distributed[Lists], room: int
) -> Distributed[Lists]:
    """The lists of these nodes, over all that lies within so many hops."""
    nearer = own if hops == 1 else _within(graph, hops - 1, widened(graph, nodes), own, room)
    return passed_on(graph.edges, graph.undirected, nearer, nodes, room)


def _between(
    matrix: BlockMatrix, rows: np.ndarray, ghosts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the edges from marked rows to marked ghosts."""
    chosen = np.flatnonzero(rows)
    degrees = matrix.degrees[chosen]
    if 4 * degrees.sum() > len(matrix.columns):  # a mask is then cheaper than a list of places
        columns = matrix.columns[rows.repeat(matrix.degrees)]
    else:
        columns = matrix.columns[ranges(matrix.starts[chosen], degrees)]
    kept = np.flatnonzero(ghosts.take(columns))
    return chosen.astype(np.int32).repeat(degrees)[kept], columns[kept]


def _to_targets(
    matrix: BlockMatrix, plan: ExchangePlan, lists: Lists, wanted: np.ndarray, room: int
) -> list[Lists]:
    """What the targets of this block's edges learn from their sources, by the targets' block."""
    rows, columns = _between(matrix, lists.lengths > 0, wanted)
    merged = lists.merged(columns, rows, matrix.ghosts, room)
    return [merged.take(ghosts) for ghosts in np.split(np.arange(matrix.ghosts), plan.cuts)]


def _merged(
    matrix: BlockMatrix,
    plan: ExchangePlan,
    nodes: np.ndarray,
    own: Lists,
    of_targets: list[Lists],
    of_sources: list[Lists] | None,
    room: int,
) -> Lists:
    pool = Lists.concatenated([*of_targets, own, *(of_sources or [])])
    filled = pool.lengths > 0
    rows, ghosts = _between(matrix, nodes, filled)
    # After the ghosts' lists come the nodes' own, and those that each block has sent for them.
    owners = np.concatenate([np.arange(plan.size), *(plan.exports if of_sources else [])])
    others = np.flatnonzero(nodes[owners] & filled[matrix.ghosts :])
    into = np.concatenate([rows, owners[others]], dtype=np.int32)
    taken = np.concatenate([ghosts, matrix.ghosts + others], dtype=np.int32)
    return pool.merged(into, taken, plan.size, room)


def _best_of_block(codes: np.ndarray, keys: np.ndarray, room: int) -> np.ndarray:
    return np.column_stack([codes, keys])[first(codes, room)]


def _best_overall(by_block: list[np.ndarray], sources: np.ndarray, room: int) -> Lists:
    """The same list for every source."""
    pool = np.concatenate(by_block)
    codes, keys = pool[first(pool[:, 0], room)].T
    return Lists(sources * len(codes), np.tile(np.arange(len(codes)), sources.sum()), codes, keys)


def _pairs(lists: Lists, keys: np.ndarray) -> np.ndarray:
    """Only the fields `src` and `new`, since many of these are not kept."""
    pairs = np.empty(len(lists.ranks), [("src", np.int64), ("new", np.int64)])
    pairs["src"], pairs["new"] = keys.repeat(lists.lengths), lists.keys[lists.ranks]
    return pairs


def _pick(
    pairs: np.ndarray, are_new: np.ndarray, lists: Lists, width: int, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's first `width`, and the sources that have too few from a full list."""
    rows = np.arange(len(lists.lengths)).repeat(lists.lengths)[are_new]
    too_few = np.bincount(rows, None, len(lists.lengths)) < width
    used_up = too_few & (lists.lengths == room) & (room > 0)
    pairs = pairs[are_new][leading(rows, width) & ~used_up[rows]]
    return new_edits(pairs["src"], pairs["new"]), used_up
