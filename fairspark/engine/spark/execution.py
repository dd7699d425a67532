"""Run a program over Spark tables: in one task if there is one block, else by joins."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame

from fairspark.engine.array import Distributed
from fairspark.engine.program import Outcome, Partitioner, Program
from fairspark.engine.spark import chunks as cells
from fairspark.engine.spark import tasks
from fairspark.engine.spark.joins import JoinedBlocks
from fairspark.engine.spark.scratch import Scratch
from fairspark.engine.spark.settings import SCAN_SETTINGS, temporarily, union
from fairspark.engine.spark.tasks import StoredTable
from fairspark.errors import FairsparkError
from fairspark.progress import log


class Source(NamedTuple):
    rows: DataFrame
    partition: Partitioner


def execute(
    program: Program, sources: Mapping[str, Source], blocks: int, scratch: Scratch
) -> Outcome:
    """The outcome's large tables are DataFrames, which read from the scratch folder."""
    if blocks == 1:
        return _in_one_task(program, sources, scratch)
    runner = JoinedBlocks(scratch, blocks)
    try:
        outcome = program({label: runner.scan(*source) for label, source in sources.items()})
        tables = outcome.tables
        large = [label for label, table in tables.items() if isinstance(table, Distributed)]
        if large:
            tables |= runner.frames({label: tables.pop(label) for label in large})
        return outcome
    finally:
        runner.release()


@contextmanager
def warming_up(scratch: Scratch) -> Iterator[None]:
    """Meanwhile, run an empty job: the first that needs Python and Parquet takes seconds."""

    def warm_up() -> None:
        scratch.store(scratch.spark.range(0, 1, 1, 1).mapInArrow(tasks.nothing, cells.SCHEMA))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(warm_up)  # whatever makes it fail will fail the real job too
        yield


def _in_one_task(program: Program, sources: Mapping[str, Source], scratch: Scratch) -> Outcome:
    scans = [
        rows.mapInArrow(partial(tasks.scan, deal, name, [0]), cells.SCHEMA)
        for name, (rows, deal) in enumerate(sources.values())
    ]
    task = partial(tasks.run_program, program, list(sources), log.getEffectiveLevel())
    with temporarily(scratch.spark, SCAN_SETTINGS):
        shelf = scratch.store(union(scans).repartition(1).mapInArrow(task, cells.SCHEMA))
    outcome = shelf.fetch([tasks.OUTCOME])[tasks.OUTCOME][0]
    if isinstance(outcome, FairsparkError):
        raise outcome
    tables = {
        label: shelf.table(table) if isinstance(table, StoredTable) else table
        for label, table in outcome.tables.items()
    }
    return Outcome(outcome.summary, tables)
