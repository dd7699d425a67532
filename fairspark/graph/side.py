"""Side tables: inputs beside the graph that name its nodes, such as candidates or seeds."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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


def with_keys(
    graph: Graph, pieces: Distributed[list[pa.Table]], layout: SideTable
) -> tuple[Distributed[pa.Table], Distributed[pa.Array]]:
    """The table with the engine's keys in place of ids, and the ids that name no node.

    The key of such an id, or of a null, is negative.
    """
    rows, unknown = map_blocks(_joined, pieces, graph.ids, layout), []
    for name in layout.ids + layout.optional_ids:
        ids = map_blocks(pa.ChunkedArray.combine_chunks, rows[name])
        keys = keys_for(graph.ids, ids)
        rows = map_blocks(_replaced, rows, name, keys)
        unknown.append(map_blocks(pc.filter, ids, keys < 0))
    return rows, map_blocks(lambda *parts: pa.concat_arrays(parts).drop_null(), *unknown)


def _joined(pieces: list[pa.Table], ids: pa.Array, layout: SideTable) -> pa.Table:
    table = pa.concat_tables(pieces) if pieces else pa.table(dict.fromkeys(layout.ids, ids[:0]))
    for name in layout.optional_ids:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), ids.type))
    return table


def _replaced(table: pa.Table, name: str, keys: np.ndarray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(keys))
