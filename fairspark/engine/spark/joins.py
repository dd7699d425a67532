"""Blocks on Spark. Each stage joins the shuffled messages to a table of the blocks' homes.

That table has one row for each block, and is cached. Spark runs a task where its cached rows are,
so a block's tasks all go to one executor, whose disk has the block's matrix and vectors.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from fairspark.engine.array import Distributed
from fairspark.engine.program import Partitioner
from fairspark.engine.spark import chunks, tasks
from fairspark.engine.spark.cache import CacheMiss
from fairspark.engine.spark.chunks import Mail
from fairspark.engine.spark.lazy import LazyBlocks
from fairspark.engine.spark.planner import Job, Value
from fairspark.engine.spark.scratch import Checkpoint, Scratch
from fairspark.engine.spark.settings import (
    PASS_SETTINGS,
    SCAN_SETTINGS,
    WRITE_SETTINGS,
    exclusively,
    temporarily,
)
from fairspark.engine.spark.stages import HALT, NOTHING
from fairspark.jvm import spark_setting

Writer = Callable[[str, DataFrame], None]  # it may be called again for the same table

_NOTHING = f"{NOTHING} AS name", "0L AS sender", "0 AS part", "X'00' AS chunk"
_SECONDS_LEFT_TO_A_FIRST_ATTEMPT = 60


class JoinedBlocks(LazyBlocks):
    def __init__(self, scratch: Scratch, blocks: int) -> None:
        super().__init__(blocks)
        self._scratch, self._spark = scratch, scratch.spark
        self._run = uuid.uuid4().hex
        speculates = spark_setting(self._spark, "speculation") == "true"
        self._patience = _SECONDS_LEFT_TO_A_FIRST_ATTEMPT if speculates else 0
        if spark_setting(self._spark, "io.encryption.enabled") == "true":
            self.looks_without_cache = math.inf  # Spark encrypts its shuffles, but not our files
        self._addresses = _addresses(self._spark, blocks)
        listed = f"explode(array({', '.join(map(str, self._addresses))})) AS address"
        # A row for each block, so that its task runs even if the input has no rows for it.
        self._roll_call = self._spark.range(0, 1, 1, 1).selectExpr(listed, *_NOTHING)
        # Caching goes by the plan, so the run's name keeps this table apart from another run's.
        named = self._spark.range(0, 1, 1, 1).selectExpr(listed, f"'{self._run}' AS run")
        self._cached_homes = named.repartition(blocks, "address")
        with suppress(PySparkException), temporarily(self._spark, PASS_SETTINGS):
            self._cached_homes.persist()  # serverless platforms refuse this
        # A merge join can spill, and places its tasks by its left side.
        self._homes = self._cached_homes.select("address").hint("merge")
        # The roll call again, but on the executor that holds each block.
        self._at_home = self._cached_homes.selectExpr("address", *_NOTHING)

    def scan(self, rows: DataFrame, partition: Partitioner) -> Distributed[list[Any]]:
        pieces = self.note("scan")
        task = partial(tasks.scan, partition, pieces.content.name, self._addresses)
        pieces.content.source = rows.mapInArrow(task, chunks.SCHEMA)
        return self.pieces_of(pieces)

    def collect(self, job: Job) -> list[Mail]:
        with exclusively(self._spark, _settings(job)):
            return self._by_block(self._rows(job))

    def write_checkpoint(self, job: Job) -> tuple[Checkpoint, list[Mail]]:
        with exclusively(self._spark, _settings(job)):
            checkpoint = self._scratch.store(self._rows(job))
            return checkpoint, self._by_block(checkpoint.chunks([HALT]))

    def write(
        self,
        tables: Distributed[dict[str, pa.Table]],
        schemas: dict[str, pa.Schema],
        writer: Writer,
        parts: int,
    ) -> None:
        """Hand stored tables to Spark's writer, with each block's rows cut into `parts`."""

        def attempt(uses_cache: bool) -> None:
            value = tables.content
            is_cached = uses_cache and value.is_cached
            rows = self._brought_home([] if is_cached else _read([value]))
            read = partial(tasks.read_table, value.name, self._placement(is_cached))
            frames = [
                _union([
                    rows.mapInArrow(partial(read, name, at, parts), from_arrow_schema(schema))
                    for at in range(parts)
                ])
                for name, schema in schemas.items()
            ]  # fmt: skip
            try:
                with exclusively(self._spark, WRITE_SETTINGS), ThreadPoolExecutor() as pool:
                    list(pool.map(writer, schemas, frames))
            except Exception as error:  # its class differs from one Spark to the next
                raise (CacheMiss if CacheMiss.__name__ in str(error) else error) from error

        self.recovering(attempt)

    def discard_cache(self) -> None:
        visits = [self._at_home]
        if self.generation or self._patience:
            # Tasks with no preferred place, to reach the executors that held a block earlier.
            strays = self._spark.range(0, 4 * self.count, 1, 4 * self.count)
            visits.append(strays.selectExpr("0", *_NOTHING))
        with temporarily(self._spark, PASS_SETTINGS):
            for rows in visits:
                rows.mapInArrow(partial(tasks.clean_up, self._run), chunks.SCHEMA).collect()

    def release(self) -> None:
        """Leave nothing on the executors, unless Spark has gone, and then it has left nothing."""
        with suppress(Exception):
            self.discard_cache()
        with suppress(Exception):
            self._cached_homes.unpersist(blocking=True)

    def _rows(self, job: Job) -> DataFrame:
        """What the job's last stage sends."""
        scans = [job.values[name].source for name in sorted(job.stages[0].scans)]
        incoming = [*scans, self._roll_call] if scans else []
        placement = self._placement(job.uses_cache)
        for stage in job.stages:
            restored = _read([job.values[name] for name in stage.from_checkpoints])
            is_small = scans and stage is not job.stages[-1]
            size = chunks.SMALL_CHUNK if is_small else chunks.LARGE_CHUNK
            task = partial(tasks.run_stage, stage, placement, size)
            incoming = [self._brought_home(incoming + restored).mapInArrow(task, chunks.SCHEMA)]
        return incoming[0]

    def _brought_home(self, parts: list[DataFrame]) -> DataFrame:
        if not parts:
            return self._at_home
        shuffled = _union(parts).repartition(self.count, "address")
        return self._homes.join(shuffled, "address", "right")

    def _placement(self, uses_cache: bool) -> tasks.Placement:
        generation = self.generation if uses_cache else None
        return tasks.Placement(self._addresses, self._run, generation, self._patience)

    def _by_block(self, rows: DataFrame) -> list[Mail]:
        mail = chunks.assemble(rows.collect())
        return [mail[address] for address in self._addresses]


def _addresses(spark: SparkSession, blocks: int) -> list[int]:
    """For each block, a key that Spark hashes to the partition of the same number."""
    if blocks == 1:
        return [0]
    query = f"transform(sequence(0, {blocks * 40}), key -> pmod(hash(key), {blocks}))"
    with temporarily(spark, PASS_SETTINGS):
        partitions = spark.sql(f"SELECT {query} FROM VALUES 0").collect()[0][0]
    return [partitions.index(block) for block in range(blocks)]


def _settings(job: Job) -> dict[str, str]:
    return SCAN_SETTINGS if job.stages[0].scans else PASS_SETTINGS


def _read(values: list[Value]) -> list[DataFrame]:
    names = defaultdict(list)
    for value in values:
        names[value.checkpoint].append(value.name)
    return [checkpoint.chunks(own) for checkpoint, own in names.items()]


def _union(parts: list[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), parts)
