"""Side tables: inputs beside the graph that name its nodes, such as candidates or seeds."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.graph.graph import Graph
from fairspark.graph.ids import keys_for


class SideTable(NamedTuple):
    """Its columns. A row goes to the block of its first id. `ids` and `stored` must be there."""

    ids: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    optional_ids: tuple[str, ...] = ()
    stored: tuple[str, ...] = ()  # passed on as they are, from a table that an earlier run wrote


def joined_rows(
    graph: Graph, pieces: Distributed[list[pa.Table]], layout: SideTable
) -> Distributed[pa.Table]:
    return map_blocks(_joined, pieces, graph.ids, layout)


def with_keys(
    graph: Graph, rows: Distributed[pa.Table], layout: SideTable
) -> Distributed[pa.Table]:
    """The table with the engine's keys in place of ids. They are negative for unknown nodes."""
    for name in layout.ids + layout.optional_ids:
        ids = map_blocks(pa.ChunkedArray.combine_chunks, rows[name])
        rows = map_blocks(_replaced, rows, name, keys_for(graph.ids, map_blocks(_filled, ids)), ids)
    return rows


def unknown_ids(
    rows: Distributed[pa.Table], keyed: Distributed[pa.Table], layout: SideTable
) -> Distributed[pa.Array]:
    """The ids that name no node. Those of an earlier run are left out: its nodes may have left."""
    return map_blocks(_unknown, rows, keyed, layout)


def _joined(pieces: list[pa.Table], ids: pa.Array, layout: SideTable) -> pa.Table:
    table = pa.concat_tables(pieces) if pieces else pa.table(dict.fromkeys(layout.ids, ids[:0]))
    for name in layout.optional_ids:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), ids.type))
    return table


def _filled(ids: pa.Array) -> pa.Array:
    """A null would turn the integers around it into floats, whose owners differ."""
    return ids.fill_null(0 if pa.types.is_integer(ids.type) else "")


def _replaced(table: pa.Table, name: str, keys: np.ndarray, ids: pa.Array) -> pa.Table:
    keys = np.where(ids.is_valid(), keys, -1)
    return table.set_column(table.column_names.index(name), name, pa.array(keys))


def _unknown(rows: pa.Table, keyed: pa.Table, layout: SideTable) -> pa.Array:
    names = layout.ids + layout.optional_ids
    parts = [rows[name].filter(keyed[name].to_numpy() < 0).combine_chunks() for name in names]
    return pa.concat_arrays(parts).drop_null()[: 0 if layout.stored else None]
