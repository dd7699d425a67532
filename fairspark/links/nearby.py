"""Each source's best candidates, found without listing its neighbourhood.

All nodes are ranked once. Then each passes the best few ranks that it knows along its edges, hop
by hop. A source whose list is used up by its own neighbours asks again, with wider lists.
"""

from collections.abc import Sequence

import numpy as np

from fairspark.engine.array import Distributed, exchange, gather_sums, map_blocks
from fairspark.engine.lookup import ExchangePlan, fetch, placed, pull
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.lists import COMPLETE, Lists, ranges
from fairspark.links.moves import Moves, additions_between, leading, together

Mask = Distributed[np.ndarray]

_SPARE = 12  # room in a list for the source's own neighbours
_WIDENING = 8


def best_nearby(
    graph: Graph,
    sources: Mask,
    targets: Mask,
    preference: Distributed[np.ndarray],
    width: int,
    hops: int | str,
    banned: Sequence[Edges],
) -> Moves:
    """For each source, best first, edges to `width` targets within reach that are not banned."""
    keys = graph.keys
    ranks = graph.sorted_by(map_blocks(np.where, targets, preference, -np.inf)).places()
    directory = placed(ranks, keys)
    open_count = gather_sums(map_blocks(np.count_nonzero, targets))[0] if hops == "any" else 0
    found, room = [], width + max(width, _SPARE)
    while True:
        taboo = map_blocks(
            _taboo, sources, ranks, *(_ranks_linked(layer, sources, ranks) for layer in banned)
        )
        if isinstance(hops, int):
            lists = _within(graph, hops, sources, map_blocks(_singletons, ranks, targets), room)
        else:
            lists = map_blocks(_best_overall, sources, taboo, width, open_count)
        picked = map_blocks(_pick, lists, taboo, width)
        src, dst = keys[picked["rows"]], fetch(picked["ranks"], directory)
        found.append(map_blocks(additions_between, src, dst))
        sources = picked["unsure"]
        del lists, taboo, picked, src, dst  # so that the next job does not store them
        if not gather_sums(map_blocks(np.count_nonzero, sources))[0]:
            return map_blocks(
                lambda own: own[np.argsort(own["src"], kind="stable")], together(*found)
            )
        room *= _WIDENING


def widened(graph: Graph, nodes: Distributed[np.ndarray]) -> Mask:
    """The nodes and their neighbours in either direction. Each column is a set of its own."""
    pattern = graph.edges.unweighted()
    marks = map_blocks(lambda mask: mask.astype(np.float32), nodes)
    around = marks + pattern.backward(marks)
    return map_blocks(
        lambda c: c > 0, around if graph.undirected else around + pattern.forward(marks)
    )


def _within(
    graph: Graph, hops: int, nodes: Mask, own: Distributed[Lists], room: int
) -> Distributed[Lists]:
    """The lists of these nodes, over all that lies within so many hops."""
    if hops == 0:
        return own
    nearer = _within(graph, hops - 1, widened(graph, nodes) if hops > 1 else nodes, own, room)
    plan, matrix = graph.edges.plan, graph.edges.matrix
    at_ghosts = exchange(
        map_blocks(lambda r, lists: [lists.take(e) for e in r.exports], plan, nearer)
    )
    inbox = None
    if not graph.undirected:
        inbox = exchange(map_blocks(_along_edges, matrix, plan, nearer, pull(plan, nodes), room))
    return map_blocks(_gathered, matrix, plan, nodes, nearer, at_ghosts, inbox, room)


def _singletons(ranks: np.ndarray, targets: np.ndarray) -> Lists:
    horizons = np.full(len(ranks), COMPLETE, np.int32)
    return Lists(targets.astype(np.int32), ranks[targets].astype(np.int32), horizons)


def _along_edges(
    matrix: BlockMatrix, plan: ExchangePlan, lists: Lists, wanted: np.ndarray, room: int
) -> list[Lists]:
    """What the targets of this block's edges learn from their sources."""
    used = wanted[matrix.columns]
    merged = lists.merged(matrix.columns[used], matrix.rows[used], matrix.ghosts, room)
    return [merged.take(ghosts) for ghosts in np.split(np.arange(matrix.ghosts), plan.cuts)]


def _gathered(
    matrix: BlockMatrix,
    plan: ExchangePlan,
    nodes: np.ndarray,
    own: Lists,
    at_ghosts: list[Lists],
    inbox: list[Lists] | None,
    room: int,
) -> Lists:
    """Merge each node's own list with those of its targets and those that its sources sent."""
    used = nodes.repeat(matrix.degrees)
    others = np.concatenate([np.arange(plan.size), *(plan.exports if inbox else [])])
    wanted = np.flatnonzero(nodes[others])
    into = np.concatenate([matrix.rows[used], others[wanted]], dtype=np.int32)
    taken = np.concatenate([matrix.columns[used], matrix.ghosts + wanted], dtype=np.int32)
    pool = Lists.concatenated([*at_ghosts, own, *(inbox or [])])
    return pool.merged(into, taken, plan.size, room)


def _ranks_linked(
    layer: Edges, sources: Mask, ranks: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    return map_blocks(_edge_codes, layer.matrix, sources, pull(layer.plan, ranks))


def _edge_codes(matrix: BlockMatrix, sources: np.ndarray, ghost_ranks: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(sources)
    columns = matrix.columns[ranges(matrix.starts[rows], matrix.degrees[rows])]
    return np.repeat(rows << 32, matrix.degrees[rows]) | ghost_ranks[columns]


def _taboo(sources: np.ndarray, ranks: np.ndarray, *linked: np.ndarray) -> np.ndarray:
    """Sorted codes of (row << 32 | rank): each source with itself and its banned targets."""
    rows = np.flatnonzero(sources)
    return np.sort(np.concatenate([rows << 32 | ranks[rows], *linked]))


def _best_overall(sources: np.ndarray, taboo: np.ndarray, width: int, open_count: int) -> Lists:
    lengths = np.minimum(np.bincount(taboo >> 32, None, len(sources)) + width, open_count) * sources
    return Lists(lengths, ranges(0 * lengths, lengths), np.full(len(sources), COMPLETE))


def _pick(lists: Lists, taboo: np.ndarray, width: int) -> dict[str, np.ndarray]:
    """The rows and ranks of the picks, and the sources whose lists were too narrow."""
    codes = lists.owners << 32 | lists.ranks
    codes = codes[np.append(taboo, -1)[np.searchsorted(taboo, codes)] != codes]
    short = np.bincount(codes >> 32, None, len(lists.lengths)) < width
    unsure = short & (lists.horizons < COMPLETE)
    codes = codes[leading(codes >> 32, width) & ~unsure[codes >> 32]]
    return {"rows": codes >> 32, "ranks": codes & 0xFFFFFFFF, "unsure": unsure}
