"""Turn the partitioned rows into a graph: number the nodes, merge the edges, and count them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, exchange, gather, map_blocks
from fairspark.engine.lookup import ExchangePlan, cuts_between, group_by_owner
from fairspark.engine.threads import in_parallel, slices
from fairspark.errors import InputError
from fairspark.graph.edges import BlockMatrix, Edges, pairs
from fairspark.graph.graph import Graph, NodeTable
from fairspark.graph.ids import encode_in_order
from fairspark.graph.partitioning import EdgeRows, NodeRows

MAX_NODES = 2**31 - 1
_AT_ONCE = 1 << 16  # edges, so that temporary arrays stay in the processor's cache

_COUNTED = (
    *("edge_rows", "node_rows", "bad_rows", "nodes", "edges", "repeated_edges", "zero_weight_rows"),
    *("self_loops", "sinks", "isolated_nodes", "repeated_node_rows", "nodes_missing_from_table"),
)


class _Named(NamedTuple):
    """The ids that a block's edges name."""

    by_owner: list[pa.Array]  # each in order
    places: list[np.ndarray]  # of each piece's ids, among all of those


class _Nodes(NamedTuple):
    """One block's: those of its ids that any edge or the node table names."""

    ids: pa.Array
    reached: list[np.ndarray]  # for each block, the nodes that its edges name
    rows: pa.Table | None  # of the node table
    places: np.ndarray  # of each row's node
    listed: np.ndarray
    counts: Counter[str]


def build(
    edge_rows: Distributed[list[EdgeRows]],
    node_rows: Distributed[list[NodeRows]] | None,
    undirected: bool,
) -> Graph:
    number = edge_rows.blocks.numbers()
    named = map_blocks(_named, edge_rows, edge_rows.blocks.count)
    nodes = map_blocks(_numbered, exchange(_field(named, "by_owner")), node_rows)
    plan = map_blocks(_plan, named, nodes, number)
    edges = Edges(plan, map_blocks(_matrix, edge_rows, named, nodes, number))
    in_degrees, ids, listed = edges.in_degrees(), _field(nodes, "ids"), _field(nodes, "listed")
    table = None if node_rows is None else NodeTable(_field(nodes, "rows"), _field(nodes, "places"))
    tallies = map_blocks(_row_counts, edge_rows) + _field(nodes, "counts")
    tallies += map_blocks(_tally, edges.matrix, plan, in_degrees, number)
    del edge_rows, node_rows, named, nodes  # they are as large as the graph, and of no more use
    sizes = map_blocks(len, ids)
    (parts,) = gather(tallies)
    tally = sum(parts, Counter[Any]())
    if tally["nodes"] > MAX_NODES:
        raise InputError(f"The graph has {tally['nodes']:,} nodes; the limit is {MAX_NODES:,}.")
    if not np.isfinite(tally["weight"]):
        raise InputError("The weights are too large to add up. Scale them down.")
    distinct = (tally["edges"] + tally["self_loops"]) // 2 if undirected else tally["edges"]
    tally["repeated_edges"] = tally["edge_rows"] - tally["zero_weight_rows"] - distinct
    counts = {name: int(tally[name]) for name in _COUNTED}
    mean_weight = tally["weight"] / max(1, tally["edges"])
    return Graph(ids, sizes, edges, in_degrees, [], undirected, mean_weight, counts, table, listed)


def _row_counts(pieces: list[EdgeRows] | list[NodeRows]) -> Counter[Any]:
    return sum((piece.counts for piece in pieces), Counter())


def _field(record: Distributed[Any], name: str) -> Distributed[Any]:
    return map_blocks(getattr, record, name)


def _named(pieces: list[EdgeRows], blocks: int) -> _Named:
    """One owner at a time, since Arrow's hash table takes up to 240 bytes for each text id."""
    parts = [piece.ids for piece in pieces]
    if blocks == 1:  # which needs no copy
        distinct, places = encode_in_order(parts)
        return _Named([distinct], places)
    ids, homes = pa.concat_arrays(parts), np.concatenate([piece.owners for piece in pieces])
    by_owner: list[pa.Array] = []
    among_all, start = np.empty(len(ids), np.int32), 0
    for theirs in np.split(*group_by_owner(homes, blocks)):
        distinct, (own_places,) = encode_in_order([ids.take(theirs)])
        among_all[theirs] = start + own_places
        by_owner.append(distinct)
        start += len(distinct)
    return _Named(by_owner, np.split(among_all, cuts_between(parts)))


def _numbered(named: list[pa.Array], node_rows: list[NodeRows] | None) -> _Nodes:
    tables = [piece.table for piece in node_rows or []]
    ids, places = encode_in_order([*named, *(table["id"].combine_chunks() for table in tables)])
    of_rows = np.concatenate([np.zeros(0, int), *places[len(named) :]])
    listed = np.full(len(ids), node_rows is None)
    listed[of_rows] = True
    counts = _row_counts(node_rows or [])
    counts.update(nodes=len(ids), nodes_missing_from_table=int((~listed).sum()))
    counts["repeated_node_rows"] = len(of_rows) - int(listed.sum()) if tables else 0
    rows = pa.concat_tables(tables).drop_columns("id") if tables else None
    return _Nodes(ids, places[: len(named)], rows, of_rows, listed, counts)


def _ghost_counts(named: _Named, nodes: _Nodes, block: int) -> list[int]:
    """By owner. All of the block's own nodes count, so that their values need no look-up."""
    return [len(nodes.ids if owner == block else ids) for owner, ids in enumerate(named.by_owner)]


def _plan(named: _Named, nodes: _Nodes, block: int) -> ExchangePlan:
    exports = list(nodes.reached)
    exports[block] = np.arange(len(nodes.ids), dtype=np.int32)
    return ExchangePlan(np.cumsum(_ghost_counts(named, nodes, block))[:-1], exports, len(nodes.ids))


def _matrix(pieces: list[EdgeRows], named: _Named, nodes: _Nodes, block: int) -> BlockMatrix:
    counts = _ghost_counts(named, nodes, block)
    first_own = sum(counts[:block])
    ghosts = np.r_[
        :first_own, first_own + nodes.reached[block], first_own + counts[block] : sum(counts)
    ]
    codes = np.empty(sum(len(piece.sources) for piece in pieces), np.int64)

    def fill(piece: EdgeRows, places: np.ndarray, own_codes: np.ndarray) -> None:
        columns = ghosts.take(places)
        rows = columns - first_own
        for some in slices(len(own_codes), len(own_codes) // _AT_ONCE + 1):
            own_codes[some] = pairs(
                rows.take(piece.sources[some]), columns.take(piece.targets[some])
            )

    cuts = cuts_between([piece.sources for piece in pieces])
    in_parallel(fill, pieces, named.places, np.split(codes, cuts))
    shape = len(nodes.ids), sum(counts)
    if pieces[0].weights is None:
        return BlockMatrix.of_pairs(codes, None, shape)
    weights = np.concatenate([piece.weights for piece in pieces])
    return BlockMatrix.of_pairs(codes[weights > 0], weights[weights > 0], shape)


def _tally(
    matrix: BlockMatrix, plan: ExchangePlan, in_degrees: np.ndarray, block: int
) -> Counter[str]:
    degrees, first_own = matrix.degrees, int(np.r_[0, plan.cuts][block])
    own_ghosts = np.arange(first_own, first_own + plan.size, dtype=np.int32)
    with np.errstate(over="ignore"):
        weight = len(matrix.columns) if matrix.weights is None else matrix.weights.sum()
    return Counter[Any](
        edges=len(matrix.columns),
        weight=weight,
        self_loops=np.count_nonzero(own_ghosts.repeat(degrees) == matrix.columns),
        sinks=np.count_nonzero(degrees == 0),
        isolated_nodes=np.count_nonzero(degrees + in_degrees == 0),
    )
