"""How values travel in DataFrames: pickled, and cut into rows of small binary cells."""

import io
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema

_ARROW_SCHEMA = pa.schema(
    {
        "address": pa.int32(),
        "name": pa.int32(),
        "sender": pa.int64(),
        "part": pa.int32(),
        "cell": pa.binary(),
    }
)
SCHEMA = from_arrow_schema(_ARROW_SCHEMA)

# Spark sizes a batch by its rows, and one setting holds for a whole job. So a job that reads the
# input, whose rows are short, has many small cells in a batch, and any other a few large ones.
SMALL_CELL, SCAN_BATCH_ROWS = 2 << 10, 8192
LARGE_CELL, PASS_BATCH_ROWS = 128 << 10, 16
_BATCH_BYTES = 1 << 20

Message = tuple[int, int, int, bytes]  # address, name, sender and content

# The bytes that reached a block: by the value's name, then by the sender.
Mail = dict[int, dict[int, bytes]]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Uniform vectors are common, and take one number."""
        if type(value) is np.ndarray and value.size > 1000 and value.dtype == float:
            first = value.flat[0]
            if (value.flat[:100] == first).all() and (value == first).all():
                return np.full, (value.shape, first)
        return NotImplemented


def dump(value: Any) -> bytes:
    _Pickler(file := io.BytesIO(), protocol=5).dump(value)
    return file.getvalue()


def pack(messages: Iterable[Message], size: int = LARGE_CELL) -> Iterator[pa.RecordBatch]:
    return _batches(
        (address, name, sender, part, data[start : start + size])
        for address, name, sender, data in messages
        for part, start in enumerate(range(0, len(data), size))
    )


def pack_table(address: int, name: int, table: pa.Table) -> Iterator[pa.RecordBatch]:
    """Cut a table into cells that each open alone, so that any task can read any of them."""
    pieces = table.to_batches(max(1, table.num_rows * _BATCH_BYTES // max(1, table.nbytes)))
    return _batches(
        (address, name, 0, part, p.serialize().to_pybytes()) for part, p in enumerate(pieces)
    )


def unpack_table(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for cell in batch["cell"].to_pylist():
            yield pa.ipc.read_record_batch(pa.py_buffer(cell), schema)


def unpack(batches: Iterable[pa.RecordBatch]) -> dict[int, Mail]:
    """Join the cells again, whatever their order. The result is by address."""
    return assemble(row for batch in batches for row in _runs(batch))


def assemble(rows: Iterable[tuple[Any, ...]]) -> dict[int, Mail]:
    parts: dict[tuple[int, int, int], dict[int, bytes]] = defaultdict(dict)
    for address, name, sender, part, cell in rows:
        parts[address, name, sender][part] = cell
    mail: dict[int, Mail] = defaultdict(lambda: defaultdict(dict))
    for address, name, sender in sorted(parts):
        cells = parts.pop((address, name, sender))
        mail[address][name][sender] = b"".join(cells[part] for part in sorted(cells))
    return mail


def _runs(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    """The rows, with consecutive cells of one value as one, and without a copy."""
    *columns, cells = batch.columns
    labels = np.column_stack([column.to_numpy() for column in columns])
    starts = np.flatnonzero(np.append(True, (np.diff(labels, axis=0) != (0, 0, 0, 1)).any(axis=1)))
    _, offsets, data = cells.buffers()
    width = np.int64 if pa.types.is_large_binary(cells.type) else np.int32
    cuts = np.frombuffer(offsets, width)[cells.offset + np.append(starts, len(cells))].tolist()
    for label, start, stop in zip(labels[starts].tolist(), cuts, cuts[1:], strict=False):
        yield *label, data[start:stop]


def _batches(rows: Iterable[tuple[Any, ...]]) -> Iterator[pa.RecordBatch]:
    """Cells must be bytes: PyArrow never lets go of a memoryview."""
    for some in bundled(rows, lambda row: len(row[-1]), _BATCH_BYTES):
        yield pa.record_batch(list(map(list, zip(*some, strict=True))), schema=_ARROW_SCHEMA)


def bundled(items: Iterable[Any], size: Callable[[Any], int], limit: int) -> Iterator[list[Any]]:
    """Lists of consecutive items, each closed once their sizes reach the limit."""
    bundle, filled = [], 0
    for item in items:
        bundle.append(item)
        if (filled := filled + size(item)) >= limit:
            yield bundle
            bundle, filled = [], 0
    if bundle:
        yield bundle
