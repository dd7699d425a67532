"""Arrow tables as Parquet files that read back, in Spark or elsewhere, as Spark's own do."""

import math

import pyarrow as pa
import pyarrow.parquet as pq

_PART_ROWS = 250_000
_MOST_PARTS = 32
ID_COLUMNS = {"id", "src", "dst", "old_dst", "seed"}  # in any table that a job writes


def split_into_parts(table: pa.Table) -> list[pa.Table]:
    """Slices of about equal length, for threads to write at once. An empty table has one."""
    count = min(_MOST_PARTS, max(1, table.num_rows // _PART_ROWS))
    rows = math.ceil(table.num_rows / count)
    return [table.slice(part * rows, rows) for part in range(count)]


def encode(table: pa.Table, stream: pa.NativeFile) -> None:
    repetitive = [  # on scores and ids, dictionaries only cost time
        f"{column.name}.key_value.key" if pa.types.is_map(column.type) else column.name
        for column in table.schema
        if column.name not in ID_COLUMNS and not pa.types.is_floating(column.type)
    ]
    # Without Arrow's own schema, dictionaries and large strings read back as plain strings.
    pq.write_table(
        table, stream, use_dictionary=repetitive, write_statistics=repetitive, store_schema=False
    )


def decode(data: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read()
