"""The functions that Spark runs on the executors, through mapInArrow."""

import gc
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any
from zipimport import zipimporter

import pyarrow as pa
from pyspark import TaskContext

from fairspark.engine.array import Distributed
from fairspark.engine.local import LocalBlocks
from fairspark.engine.program import Partitioner, Program
from fairspark.engine.spark import chunks as cells
from fairspark.engine.spark.stages import Stage
from fairspark.errors import FairsparkError
from fairspark.progress import showing_progress

Batches = Iterator[pa.RecordBatch]

OUTCOME = -1  # the name under which a whole program's outcome is stored
_DEAL_BYTES = 256 << 20  # at a time: larger pieces repeat fewer ids


@dataclass(frozen=True)
class StoredTable:
    name: int
    schema: pa.Schema


def nothing(batches: Batches) -> Batches:
    return filter(lambda _: False, batches)


def scan(deal: Partitioner, name: int, addresses: list[int], batches: Batches) -> Batches:
    _settle()
    context = TaskContext.get()
    assert context
    limit = _DEAL_BYTES if len(addresses) == 1 else _DEAL_BYTES // 8  # cutting takes copies
    for number, some in enumerate(
        cells.bundled(batches, pa.RecordBatch.get_total_buffer_size, limit)
    ):
        sender = context.partitionId() << 24 | number
        pieces = zip(addresses, deal(pa.Table.from_batches(some), len(addresses)), strict=True)
        yield from cells.pack(
            ((to, name, sender, cells.dump(p)) for to, p in pieces), cells.SMALL_CELL
        )


def run_stage(
    stage: Stage,
    addresses: list[int],
    pinned: list[int],
    tables: set[int],
    cell_size: int,
    batches: Batches,
) -> Batches:
    _settle()
    arrived = cells.unpack(batches)
    for block, address in enumerate(addresses):
        if address not in arrived:
            continue
        sent = stage.run(block, arrived.pop(address) | arrived.pop(pinned[block], {}))
        for name, messages in groupby(sent, lambda message: message[1]):
            if name in tables:
                yield from cells.pack_table(address, name, pickle.loads(next(messages)[-1]))
            else:
                addressed = (
                    (addresses[to], name, sender, data) for to, _, sender, data in messages
                )
                yield from cells.pack(addressed, cell_size)


def run_program(program: Program, inputs: list[str], log_level: int, batches: Batches) -> Batches:
    """Run a whole program on one block, inside this task."""
    blocks, mail = LocalBlocks(1), cells.unpack(batches)[0]
    pieces: dict[str, Distributed[list[Any]]] = {
        label: Distributed(blocks, [[pickle.loads(data) for data in mail.pop(name, {}).values()]])
        for name, label in enumerate(inputs)
    }
    try:
        with showing_progress(log_level):
            outcome = program(pieces)
    except FairsparkError as error:
        yield from cells.pack([(0, OUTCOME, 0, cells.dump(error))])
        return
    tables = dict(outcome.tables)
    for name, (label, table) in enumerate(outcome.tables.items()):
        if isinstance(table, Distributed):
            tables[label] = StoredTable(name, table.content[0].schema)
            yield from cells.pack_table(0, name, table.content[0])
    yield from cells.pack([(0, OUTCOME, 0, cells.dump(replace(outcome, tables=tables)))])


@cache
def _settle() -> None:
    """Once in each worker: cut two chores that PySpark repeats for every task, at 30 and 150 ms.

    It collects garbage over all loaded modules, and on older Sparks it lists every archive on the
    path anew for each package that was imported from one.
    """
    gc.freeze()
    for finder in list(sys.path_importer_cache.values()):
        if isinstance(finder, zipimporter):
            finder.invalidate_caches = lambda: None  # type: ignore[method-assign]
