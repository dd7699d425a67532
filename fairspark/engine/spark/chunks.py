"""How encoded values travel in DataFrames: cut into chunks, since long rows exhaust the heap."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema

from fairspark.engine.encoding import Buffer

_ARROW_SCHEMA = pa.schema(
    {
        "address": pa.int32(),
        "name": pa.int32(),
        "sender": pa.int64(),
        "part": pa.int32(),
        "chunk": pa.binary(),
    }
)
SCHEMA = from_arrow_schema(_ARROW_SCHEMA)

# Spark sizes a batch by its rows, and one setting holds for a whole job. So a job that reads the
# input, whose rows are short, has many small chunks in a batch, and any other a few large ones.
SMALL_CHUNK, SCAN_BATCH_ROWS = 4 << 10, 8192
LARGE_CHUNK, PASS_BATCH_ROWS = 64 << 10, 16
BATCH_BYTES = 256 << 10  # well under half a region of a small heap, past which Java is slow

# What has reached a block: by the value's name, then by the sender.
Mail = dict[int, dict[int, Buffer]]


class Parcel(NamedTuple):
    receiver: int  # a block's number, or in a DataFrame its address
    name: int
    sender: int
    buffers: list[Buffer]


def pack(parcels: Iterable[Parcel], size: int = LARGE_CHUNK) -> Iterator[pa.RecordBatch]:
    small: list[pa.RecordBatch] = []
    step = max(1, BATCH_BYTES // size)
    for rows in (rows for parcel in parcels for rows in _rows(parcel, size)):
        if len(rows) == 1:  # these share a batch
            small.append(rows)
        else:
            yield from (rows.slice(start, step) for start in range(0, len(rows), step))
        if len(small) == step:
            yield from _combined(small)
            small = []
    yield from _combined(small)


def unpack(batches: Iterable[pa.RecordBatch]) -> dict[int, Mail]:
    """Join the chunks again, whatever their order. The result is by address."""
    return assemble(row for batch in batches for row in _runs(batch))


def assemble(rows: Iterable[tuple[Any, ...]]) -> dict[int, Mail]:
    parts: dict[tuple[int, int, int], dict[int, Buffer]] = defaultdict(dict)
    for address, name, sender, part, chunk in rows:
        parts[address, name, sender][part] = chunk
    mail: dict[int, Mail] = defaultdict(lambda: defaultdict(dict))
    for address, name, sender in sorted(parts):
        chunks = parts.pop((address, name, sender))
        mail[address][name][sender] = b"".join(chunks[part] for part in sorted(chunks))
    return mail


def _rows(parcel: Parcel, size: int) -> Iterator[pa.RecordBatch]:
    """Short buffers are joined, for fewer rows. Long ones are cut where they lie, with no copy."""
    pieces: list[Buffer] = []
    for is_long, run in groupby(parcel.buffers, lambda buffer: len(buffer) > BATCH_BYTES):
        buffers = list(run)
        pieces += buffers if is_long else [b"".join(buffers)]
    first = 0
    for data in map(pa.py_buffer, pieces):
        offsets = np.append(np.arange(0, len(data) or 1, size), len(data))
        count = len(offsets) - 1
        memory = [None, pa.py_buffer(offsets), data]
        chunks = pa.Array.from_buffers(pa.large_binary(), count, memory).cast(pa.binary())
        labels = [
            np.full(count, parcel.receiver, np.int32),
            np.full(count, parcel.name, np.int32),
            np.full(count, parcel.sender, np.int64),
            np.arange(first, first := first + count, dtype=np.int32),
        ]
        yield pa.record_batch([*labels, chunks], schema=_ARROW_SCHEMA)


def _combined(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    return pa.Table.from_batches(batches).combine_chunks().to_batches() if batches else []


def _runs(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    """The rows, with consecutive chunks of one value as one, and without a copy."""
    *columns, chunks = batch.columns
    labels = np.column_stack([column.to_numpy() for column in columns])
    starts = np.flatnonzero(np.append(True, (np.diff(labels, axis=0) != (0, 0, 0, 1)).any(axis=1)))
    _, offsets, data = chunks.buffers()
    width = np.int64 if pa.types.is_large_binary(chunks.type) else np.int32
    cuts = np.frombuffer(offsets, width)[chunks.offset + np.append(starts, len(chunks))].tolist()
    for label, start, stop in zip(labels[starts].tolist(), cuts, cuts[1:], strict=False):
        yield *label, data[start:stop]
