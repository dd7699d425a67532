"""Turn the partitioned rows into a graph: number the nodes, merge the edges, and count them."""

from collections import Counter
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, exchange, gather, map_blocks
from fairspark.engine.lookup import ExchangePlan, cuts_between, group_by_owner, inverse
from fairspark.engine.threads import in_parallel, slices
from fairspark.errors import InputError
from fairspark.graph.edges import BlockMatrix, Edges, pairs
from fairspark.graph.graph import Graph, NodeTable
from fairspark.graph.ids import encode_in_order, owners
from fairspark.graph.partitioning import EdgeRows
from fairspark.results.sections.input import InputCounts

MAX_NODES = 2**31 - 1
_ENDS = "src", "dst"
_AT_ONCE = 1 << 16  # edges, so that temporary arrays stay in the processor's cache


class _Numbered(NamedTuple):
    """A block's rows, with each id replaced by its place among the ids that they name."""

    named: list[pa.Array]  # by owner, each in order
    places: np.ndarray  # of each of those ids, once they are grouped by owner
    sources: list[np.ndarray]  # for each piece of the edges
    targets: list[np.ndarray]
    weights: np.ndarray | None
    listed: np.ndarray  # for each row of the node table
    node_rows: pa.Table | None


class _Nodes(NamedTuple):
    """The nodes that a block owns."""

    ids: pa.Array
    reached: list[np.ndarray]  # for each block, the nodes that its rows name


def build(
    edge_rows: Distributed[list[EdgeRows]],
    node_rows: Distributed[list[pa.Table]] | None,
    undirected: bool,
) -> Graph:
    number = edge_rows.blocks.numbers()
    row_counts = map_blocks(_row_counts, edge_rows)
    rows = map_blocks(_numbered, edge_rows, node_rows, number.blocks.count)
    has_node_table = node_rows is not None
    del edge_rows, node_rows  # they are as large as the graph, and of no more use
    nodes = map_blocks(_nodes, exchange(_field(rows, "named")))
    plan = map_blocks(_plan, rows, nodes, number)
    edges = Edges(plan, map_blocks(_matrix, rows, nodes, number))
    places, ids = map_blocks(_listed_places, rows, nodes, number), _field(nodes, "ids")
    table = NodeTable(_field(rows, "node_rows"), places) if has_node_table else None
    del rows, nodes
    in_degrees, listed = edges.in_degrees(), map_blocks(_listed, ids, places, has_node_table)
    edge_counts = map_blocks(_edge_counts, edges.matrix, plan, in_degrees, number)
    sizes, tally = map_blocks(len, ids), Counter[Any]()
    for part in chain(*gather(row_counts, edge_counts, map_blocks(_node_counts, listed, places))):
        tally.update(part)
    if tally["nodes"] > MAX_NODES:
        raise InputError(f"The graph has {tally['nodes']:,} nodes; the limit is {MAX_NODES:,}.")
    if not np.isfinite(weight := tally.pop("weight")):
        raise InputError("The weights are too large to add up. Scale them down.")
    distinct = (tally["edges"] + tally["self_loops"]) // 2 if undirected else tally["edges"]
    tally["repeated_edges"] = tally["edge_rows"] - tally["zero_weight_rows"] - distinct
    counts: Any = {name: int(count) for name, count in tally.items()}
    return Graph(
        ids=ids,
        sizes=sizes,
        edges=edges,
        in_degrees=in_degrees,
        attributes=[],
        undirected=undirected,
        mean_weight=weight / max(1, counts["edges"]),
        node_count=counts["nodes"],
        edge_count=counts["edges"],
        counts=InputCounts(**counts),
        node_table=table,
        listed=listed,
    )


def _field(record: Distributed[Any], name: str) -> Distributed[Any]:
    return map_blocks(getattr, record, name)


def _numbered(pieces: list[EdgeRows], node_rows: list[pa.Table] | None, blocks: int) -> _Numbered:
    tables = [piece.table for piece in pieces]
    listed = [_whole(table["id"]) for table in node_rows or []]
    named = [_named_in(piece) for piece in pieces]
    # With several blocks, most targets are in the other blocks' parts of the node table.
    ids, places = encode_in_order([*listed, *chain(*named)], likely=len(listed) * (blocks == 1))
    found = iter(places[len(listed) :])
    ends = [
        _ends(piece, list(islice(found, len(own))))
        for piece, own in zip(pieces, named, strict=True)
    ]
    order, cuts = group_by_owner(owners(ids, blocks), blocks)
    is_weighted = tables[0].num_columns > 2
    return _Numbered(
        named=[ids] if blocks == 1 else [ids.take(own) for own in np.split(order, cuts)],
        places=inverse(order).astype(np.int32),
        sources=[sources for sources, _ in ends],
        targets=[targets for _, targets in ends],
        weights=np.concatenate([table[2].to_numpy() for table in tables]) if is_weighted else None,
        listed=np.concatenate([np.zeros(0, np.int32), *places[: len(listed)]]),
        node_rows=pa.concat_tables(node_rows).drop_columns("id") if node_rows else None,
    )


def _named_in(piece: EdgeRows) -> list[pa.Array]:
    return [_whole(piece.table[end]) for end in _ENDS] if piece.ids is None else [piece.ids]


def _ends(piece: EdgeRows, places: list[np.ndarray]) -> list[np.ndarray]:
    """The places of the sources and of the targets, from those of what `_named_in` gave."""
    if piece.ids is None:
        return places
    return [places[0].take(piece.table[end].to_numpy()) for end in _ENDS]


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _nodes(named: list[pa.Array]) -> _Nodes:
    if len(named) == 1:
        return _Nodes(named[0], [np.arange(len(named[0]))])
    return _Nodes(*encode_in_order(named))


def _ghost_counts(rows: _Numbered, nodes: _Nodes, block: int) -> list[int]:
    """By owner. All of the block's own nodes count, so that their values need no look-up."""
    return [len(nodes.ids if owner == block else ids) for owner, ids in enumerate(rows.named)]


def _plan(rows: _Numbered, nodes: _Nodes, block: int) -> ExchangePlan:
    exports = list(nodes.reached)
    exports[block] = np.arange(len(nodes.ids), dtype=np.int32)
    return ExchangePlan(np.cumsum(_ghost_counts(rows, nodes, block))[:-1], exports, len(nodes.ids))


def _listed_places(rows: _Numbered, nodes: _Nodes, block: int) -> np.ndarray:
    first_own = sum(map(len, rows.named[:block]))
    return nodes.reached[block].take(rows.places.take(rows.listed) - first_own).astype(np.int64)


def _listed(ids: pa.Array, places: np.ndarray, has_node_table: bool) -> np.ndarray:
    listed = np.full(len(ids), not has_node_table)
    listed[places] = True
    return listed


def _matrix(rows: _Numbered, nodes: _Nodes, block: int) -> BlockMatrix:
    pa.default_memory_pool().release_unused()  # the input's memory, which NumPy can then have
    counts = _ghost_counts(rows, nodes, block)
    first_own, past_own = sum(counts[:block]), sum(counts[: block + 1])
    ghosts = np.r_[:first_own, first_own + nodes.reached[block], past_own : sum(counts)]
    columns = ghosts.take(rows.places).astype(np.int32)
    codes = np.empty(sum(map(len, rows.sources)), np.int64)

    def fill(sources: np.ndarray, targets: np.ndarray, own_codes: np.ndarray) -> None:
        for some in slices(len(own_codes), len(own_codes) // _AT_ONCE + 1):
            ends = sources[some], targets[some]
            if len(counts) > 1:  # in a single block, places are rows and columns already
                ends = columns.take(ends[0]) - first_own, columns.take(ends[1])
            own_codes[some] = pairs(*ends)

    in_parallel(fill, rows.sources, rows.targets, np.split(codes, cuts_between(rows.sources)))
    shape, weights = (len(nodes.ids), sum(counts)), rows.weights
    if weights is None:
        return BlockMatrix.of_pairs(codes, None, shape)
    return BlockMatrix.of_pairs(codes[weights > 0], weights[weights > 0], shape)


def _row_counts(pieces: list[EdgeRows]) -> Counter[str]:
    given, weightless = sum(p.given for p in pieces), sum(p.weightless for p in pieces)
    return Counter(edge_rows=given, zero_weight_rows=weightless)


def _node_counts(listed: np.ndarray, places: np.ndarray) -> Counter[str]:
    in_table = int(listed.sum())
    return Counter(
        nodes=len(listed),
        node_rows=len(places),
        repeated_node_rows=max(0, len(places) - in_table),
        nodes_missing_from_table=len(listed) - in_table,
    )


def _edge_counts(
    matrix: BlockMatrix, plan: ExchangePlan, in_degrees: np.ndarray, block: int
) -> Counter[str]:
    degrees, first_own = matrix.degrees, int(np.r_[0, plan.cuts][block])

    def self_loops(band: BlockMatrix, rows: slice, _: slice) -> int:
        return np.count_nonzero(band.rows + (first_own + rows.start) == band.columns)

    with np.errstate(over="ignore"):
        weight = len(matrix.columns) if matrix.weights is None else matrix.weights.sum()
    return Counter[Any](
        edges=len(matrix.columns),
        weight=weight,
        self_loops=sum(matrix.map_bands(self_loops)),
        sinks=np.count_nonzero(degrees == 0),
        isolated_nodes=np.count_nonzero(degrees + in_degrees == 0),
    )
