"""Side tables: inputs beside the graph that name its nodes, such as candidates or seeds."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.graph.graph import Graph
from fairspark.graph.ids import keys_for


class SideTable(NamedTuple):
    """Its columns. A row goes to the block of its first id. All but `ids` may be absent."""

    ids: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    optional_ids: tuple[str, ...] = ()


def with_keys(
    graph: Graph, pieces: Distributed[list[pa.Table]], layout: SideTable
) -> Distributed[pa.Table]:
    """The table with the engine's keys in place of ids. They are negative for unknown nodes."""
    table = map_blocks(_joined, pieces, graph.ids, layout)
    for name in layout.ids + layout.optional_ids:
        keys = keys_for(graph.ids, map_blocks(lambda column: column.combine_chunks(), table[name]))
        table = map_blocks(_replaced, table, name, keys)
    return table


def _joined(pieces: list[pa.Table], ids: pa.Array, layout: SideTable) -> pa.Table:
    table = pa.concat_tables(pieces) if pieces else pa.table(dict.fromkeys(layout.ids, ids[:0]))
    for name in set(layout.optional_ids) - set(table.column_names):
        table = table.append_column(name, pa.nulls(len(table), ids.type))
    return table


def _replaced(table: pa.Table, name: str, keys: np.ndarray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(keys))
