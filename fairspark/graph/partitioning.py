"""Deal the rows of the input to the blocks. A row whose first column is null is a bad row."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.lookup import group_by_owner
from fairspark.graph.ids import encode, owners, split_by_owner


class EdgeRows(NamedTuple):
    ids: pa.Array
    owners: np.ndarray  # of the ids
    sources: np.ndarray  # places in `ids`
    targets: np.ndarray
    weights: np.ndarray | None
    counts: Counter[str]


class NodeRows(NamedTuple):
    table: pa.Table
    counts: Counter[str]


def partition_edges(undirected: bool, rows: pa.Table, blocks: int) -> list[EdgeRows]:
    """An edge goes to the block of its source."""
    rows, counts = _good(rows, "edge_rows")
    ids, ends = encode([*_chunks(rows["src"]), *_chunks(rows["dst"])])
    sources, targets = np.split(np.concatenate(ends), 2)
    weights = rows["weight"].to_numpy() if "weight" in rows.column_names else None
    if weights is not None:
        counts["zero_weight_rows"] = int((weights == 0).sum())
    if undirected:
        proper = sources != targets
        sources, targets = np.r_[sources, targets[proper]], np.r_[targets, sources[proper]]
        weights = None if weights is None else np.r_[weights, weights[proper]]
    homes = owners(ids, blocks)
    if blocks == 1:
        return [EdgeRows(ids, homes, sources, targets, weights, counts)]
    pieces, places = [], np.empty(len(ids), np.int32)
    for mine in np.split(*group_by_owner(homes[sources], blocks)):
        starts, stops = sources[mine], targets[mine]
        used = np.zeros(len(ids), bool)
        used[starts] = used[stops] = True
        named = np.flatnonzero(used)
        places[named] = np.arange(len(named))
        own_weights = None if weights is None else weights[mine]
        own_ends = places[starts], places[stops]
        pieces.append(EdgeRows(ids.take(named), homes[named], *own_ends, own_weights, counts))
        counts = Counter()
    return pieces


def partition_nodes(rows: pa.Table, blocks: int) -> list[NodeRows]:
    rows, counts = _good(rows, "node_rows")
    tables = partition_rows(rows, blocks)
    return [NodeRows(table, Counter() if block else counts) for block, table in enumerate(tables)]


def partition_rows(rows: pa.Table, blocks: int) -> list[pa.Table]:
    """The rows of a side table go to the block of the id in their first column."""
    if blocks == 1:
        return [rows]
    return [rows.take(mine) for mine in split_by_owner(rows.column(0).combine_chunks(), blocks)]


def _good(rows: pa.Table, counted_as: str) -> tuple[pa.Table, Counter[str]]:
    bad = rows.column(0).null_count
    counts = Counter({counted_as: rows.num_rows - bad, "bad_rows": bad})
    return rows.filter(rows.column(0).is_valid()) if bad else rows, counts


def _chunks(column: pa.ChunkedArray) -> list[pa.Array]:
    return column.chunks or [pa.array([], column.type)]
