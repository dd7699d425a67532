"""Run a program over Spark tables: in one task if there is one block, else by joins."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.local import LocalBlocks
from fairspark.engine.program import Outcome, Partitioner, Pieces, Program
from fairspark.engine.spark import chunks, tasks
from fairspark.engine.spark.joins import JoinedBlocks, Writer
from fairspark.engine.spark.scratch import Scratch
from fairspark.progress import Stopwatch, log, showing_progress
from fairspark.results.summary import Summary


class Source(NamedTuple):
    rows: DataFrame
    partition: Partitioner


def execute(
    program: Program,
    sources: Mapping[str, Source],
    blocks: int,
    scratch: Scratch,
    write: Writer,
    cores: int = 1,
) -> Outcome:
    """The outcome has the small tables. The large ones go to `write`, as DataFrames.

    A single block's task may use `cores` threads.
    """
    runner = JoinedBlocks(scratch, blocks)
    try:
        pieces = {name: runner.scan(*source) for name, source in sources.items()}
        if blocks == 1:
            outcome, tables, schemas = _in_one_task(program, pieces, cores)
        else:
            outcome, tables, schemas = _by_joins(program, pieces)
        stopwatch = Stopwatch()
        with stopwatch.stage("write"):
            runner.write(tables, schemas, write, parts=cores if blocks == 1 else 1)
        seconds = Summary(seconds=(outcome.summary.seconds or {}) | stopwatch.seconds)
        return Outcome(outcome.summary | seconds, outcome.tables)
    finally:
        runner.release()


@contextmanager
def warming_up(scratch: Scratch) -> Iterator[None]:
    """Meanwhile, run an empty job: the first that needs Python and Parquet takes seconds."""

    def warm_up() -> None:
        nothing = partial(tasks.clean_up, "nothing")
        scratch.store(scratch.spark.range(0, 1, 1, 1).mapInArrow(nothing, chunks.SCHEMA))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(warm_up)  # whatever makes it fail will fail the real job too
        yield


_Tables = Distributed[dict[str, pa.Table]]
_Ending = tuple[Outcome, _Tables, dict[str, pa.Schema]]


def _by_joins(program: Program, pieces: Pieces) -> _Ending:
    numbers = next(iter(pieces.values())).blocks.numbers()
    outcome, tables = _split(program(pieces), numbers)
    return outcome, tables, gather(map_blocks(_schemas, tables))[0][0]


def _in_one_task(program: Program, pieces: Pieces, cores: int) -> _Ending:
    task = partial(_run_whole, program, list(pieces), log.getEffectiveLevel(), cores)
    both = map_blocks(task, *(pieces.pop(name) for name in list(pieces)))
    outcome, tables = both[0], both[1]
    del both  # or the tables would be cached twice
    (found,), (schemas,) = gather(outcome, map_blocks(_schemas, tables))
    return found, tables, schemas


def _run_whole(
    program: Program, names: list[str], log_level: int, cores: int, *arrived: list[Any]
) -> tuple[Outcome, dict[str, pa.Table]]:
    blocks, cores_before = LocalBlocks(1), pa.cpu_count()
    pieces: Pieces = {
        n: Distributed(blocks, [own.copy()]) for n, own in zip(names, arrived, strict=True)
    }
    for own in arrived:  # so that the program can free each once it has used it
        own.clear()
    pa.set_cpu_count(cores)
    try:
        with showing_progress(log_level):
            outcome, tables = _split(program(pieces), blocks.numbers())
    finally:
        pa.set_cpu_count(cores_before)
    return outcome, tables.content[0]


def _split(outcome: Outcome, numbers: Distributed[int]) -> tuple[Outcome, _Tables]:
    """The outcome with its small tables only, and each block's rows of the large ones."""
    large = {name: t for name, t in outcome.tables.items() if isinstance(t, Distributed)}
    small = {name: table for name, table in outcome.tables.items() if name not in large}
    tables = map_blocks(partial(_named, list(large)), numbers, *large.values())
    return Outcome(outcome.summary, small), tables


def _named(names: list[str], _: int, *tables: pa.Table) -> dict[str, pa.Table]:
    return dict(zip(names, tables, strict=True))


def _schemas(tables: dict[str, pa.Table]) -> dict[str, pa.Schema]:
    return {name: table.schema for name, table in tables.items()}
