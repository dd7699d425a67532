"""Turn the dealt rows into a graph: number the nodes, merge the edges, and count everything."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, exchange, gather, map_blocks
from fairspark.engine.lookup import ExchangePlan, cuts_between, group_by_owner
from fairspark.errors import InputError
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph, NodeTable
from fairspark.graph.ids import encode_in_order
from fairspark.graph.partitioning import EdgeRows, NodeRows

MAX_NODES = 2**31 - 1

_COUNTED = (
    *("edge_rows", "node_rows", "bad_rows", "nodes", "edges", "repeated_edges", "zero_weight_rows"),
    *("self_loops", "sinks", "isolated_nodes", "repeated_node_rows", "nodes_missing_from_table"),
)


class _Ghosts(NamedTuple):
    """A block's edges, between the ghosts of the ids that they name."""

    named: list[pa.Array]  # by owner, and in order
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


def build(
    edge_rows: Distributed[list[EdgeRows]],
    node_rows: Distributed[list[NodeRows]] | None,
    undirected: bool,
) -> Graph:
    blocks = edge_rows.blocks
    row_counts = map_blocks(_row_counts, edge_rows)
    ghosts = map_blocks(_to_ghosts, edge_rows, blocks.count)
    del edge_rows
    named = map_blocks(lambda own: own.named, ghosts)
    nodes = map_blocks(_number, exchange(named), map_blocks(cuts_between, named), node_rows)
    edges = Edges(nodes["plan"], map_blocks(_matrix, ghosts, nodes["plan"], blocks.numbers()))
    in_degrees, ids, listed = edges.in_degrees(), nodes["ids"], nodes["listed"]
    table = None if node_rows is None else NodeTable(nodes["rows"], nodes["places"])
    loops = map_blocks(_self_loops, edges.matrix, edges.plan, blocks.numbers())
    tallies = row_counts + nodes["counts"] + loops + map_blocks(_tally, edges.matrix, in_degrees)
    del ghosts, named, nodes, node_rows
    sizes = map_blocks(len, ids)
    (parts,) = gather(tallies)
    tally = sum(parts, Counter[Any]())
    if tally["nodes"] > MAX_NODES:
        raise InputError(f"The graph has {tally['nodes']:,} nodes; the limit is {MAX_NODES:,}.")
    if not np.isfinite(tally["weight"]):
        raise InputError("The weights are too large to add up. Scale them down.")
    pairs = (tally["edges"] + tally["self_loops"]) // 2 if undirected else tally["edges"]
    tally["repeated_edges"] = tally["edge_rows"] - tally["zero_weight_rows"] - pairs
    counts = {name: int(tally[name]) for name in _COUNTED}
    mean_weight = tally["weight"] / max(1, tally["edges"])
    return Graph(ids, sizes, edges, in_degrees, [], undirected, mean_weight, counts, table, listed)


def _row_counts(pieces: list[EdgeRows] | list[NodeRows]) -> Counter[Any]:
    return sum((piece.counts for piece in pieces), Counter())


def _to_ghosts(pieces: list[EdgeRows], blocks: int) -> _Ghosts:
    named, ghosts = _named_by_owner(pieces, blocks)
    sources = np.concatenate([s.take(p.sources) for s, p in zip(ghosts, pieces, strict=True)])
    targets = np.concatenate([s.take(p.targets) for s, p in zip(ghosts, pieces, strict=True)])
    weights = None
    if pieces[0].weights is not None:
        weights = np.concatenate([piece.weights for piece in pieces])
        sources, targets, weights = (column[weights > 0] for column in (sources, targets, weights))
    return _Ghosts(named, sources, targets, weights)


def _named_by_owner(pieces: list[EdgeRows], blocks: int) -> tuple[list[pa.Array], list[np.ndarray]]:
    """The distinct ids of each owner, and each piece's ids as places among all of those.

    One owner at a time, since Arrow's hash table takes up to 240 bytes for each id.
    """
    parts = [piece.ids for piece in pieces]
    if blocks == 1:  # which needs no copy
        distinct, by_piece = encode_in_order(parts)
        return [distinct], by_piece
    ids, homes = pa.concat_arrays(parts), np.concatenate([piece.owners for piece in pieces])
    named: list[pa.Array] = []
    ghosts, start = np.empty(len(ids), np.int32), 0
    for theirs in np.split(*group_by_owner(homes, blocks)):
        distinct, (places,) = encode_in_order([ids.take(theirs)])
        ghosts[theirs] = start + places
        named.append(distinct)
        start += len(distinct)
    return named, np.split(ghosts, cuts_between(parts))


def _number(
    named: list[pa.Array], cuts: np.ndarray, listed: list[NodeRows] | None
) -> dict[str, Any]:
    """A block's nodes are those of its ids that any edge or the node table names."""
    pieces = listed or []
    ids, places = encode_in_order(
        [*named, *(piece.table["id"].combine_chunks() for piece in pieces)]
    )
    exports, rows = places[: len(named)], np.concatenate([np.zeros(0, int), *places[len(named) :]])
    counts = _row_counts(pieces)
    counts["nodes"] = len(ids)
    if listed is not None:
        in_table = int(np.count_nonzero(np.bincount(rows)))
        counts["repeated_node_rows"] = len(rows) - in_table
        counts["nodes_missing_from_table"] = len(ids) - in_table
    tables = [piece.table.drop_columns("id") for piece in pieces]
    return {
        "ids": ids,
        "plan": ExchangePlan(cuts, exports, len(ids)),
        "rows": pa.concat_tables(tables) if tables else None,
        "places": rows,
        "listed": (np.bincount(rows, None, len(ids)) > 0) | (listed is None),
        "counts": counts,
    }


def _own_ghosts(plan: ExchangePlan, block: int) -> tuple[int, np.ndarray]:
    """Where the ghosts of a block's own nodes begin, and which nodes they stand for."""
    return int(np.r_[0, plan.cuts][block]), plan.exports[block]


def _matrix(ghosts: _Ghosts, plan: ExchangePlan, block: int) -> BlockMatrix:
    start, nodes = _own_ghosts(plan, block)
    shape = plan.size, sum(map(len, ghosts.named))
    return BlockMatrix.of(nodes.take(ghosts.sources - start), ghosts.targets, ghosts.weights, shape)


def _self_loops(matrix: BlockMatrix, plan: ExchangePlan, block: int) -> Counter[str]:
    start, nodes = _own_ghosts(plan, block)
    own_ghost = np.full(plan.size, -1, np.int32)
    own_ghost[nodes] = start + np.arange(len(nodes))
    return Counter(self_loops=int((own_ghost.repeat(matrix.degrees) == matrix.columns).sum()))


def _tally(matrix: BlockMatrix, in_degrees: np.ndarray) -> Counter[str]:
    linked = matrix.degrees + in_degrees > 0
    with np.errstate(over="ignore"):
        weight = len(matrix.columns) if matrix.weights is None else matrix.weights.sum()
    counts = Counter[Any](edges=len(matrix.columns))
    counts.update(weight=weight, sinks=(matrix.degrees == 0).sum(), isolated_nodes=(~linked).sum())
    return counts
