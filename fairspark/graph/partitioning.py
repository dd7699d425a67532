"""Send the rows of the input to the blocks: each to the block that owns its first id."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairspark.graph.ids import split_by_owner


class EdgeRows(NamedTuple):
    table: pa.Table  # of src, dst and perhaps weight. An undirected edge is there both ways
    given: int = 0  # how many rows of the input the pieces came from; only one piece says
    weightless: int = 0  # and how many of those have zero weight
    ids: pa.Array | None = None  # if given, src and dst are places among these


def partition_edges(undirected: bool, rows: pa.Table, blocks: int) -> list[EdgeRows]:
    given = len(rows)
    weightless = pc.sum(pc.equal(rows[2], 0), min_count=0).as_py() if rows.num_columns > 2 else 0
    if undirected:
        proper = rows.filter(pc.not_equal(rows["src"], rows["dst"]))
        flipped = proper.select([1, 0, *range(2, rows.num_columns)])
        rows = pa.concat_tables([rows, flipped.rename_columns(rows.column_names)])
    if blocks == 1 and len(rows) and not pa.types.is_integer(rows["src"].type):
        # Many tasks can number their text ids at once, which leaves the block's task less to do.
        ends = pc.dictionary_encode(pa.chunked_array(rows["src"].chunks + rows["dst"].chunks))
        places = pa.concat_arrays([chunk.indices for chunk in ends.chunks])
        rows = rows.set_column(0, "src", places[: len(rows)])
        rows = rows.set_column(1, "dst", places[len(rows) :])
        return [EdgeRows(rows, given, weightless, ids=ends.chunks[-1].dictionary)]
    first, *others = partition_rows(rows, blocks)
    return [EdgeRows(first, given, weightless), *map(EdgeRows, others)]


def partition_rows(rows: pa.Table, blocks: int) -> list[pa.Table]:
    rows = rows.combine_chunks()
    if blocks == 1:
        return [rows]
    return [rows.take(mine) for mine in split_by_owner(rows[0].combine_chunks(), blocks)]
