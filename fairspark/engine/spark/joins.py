"""The runner that keeps the blocks in DataFrames, and makes a pass by joining them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairspark.engine.array import Distributed
from fairspark.engine.program import Partitioner
from fairspark.engine.spark import chunks as cells
from fairspark.engine.spark import tasks
from fairspark.engine.spark.lazy import LazyBlocks
from fairspark.engine.spark.scratch import Scratch, Shelf
from fairspark.engine.spark.settings import PASS_SETTINGS, SCAN_SETTINGS, temporarily, union
from fairspark.engine.spark.stages import Stage, Value, ancestry, plan

_PIN_FROM_STAGES = 3


class JoinedBlocks(LazyBlocks):
    def __init__(self, scratch: Scratch, blocks: int) -> None:
        super().__init__(blocks)
        self._scratch = scratch
        self._spark = scratch.spark
        self._addresses, self._pinned_addresses = self._find_addresses()
        self._tables: set[int] = set()
        self._pinned: set[Value] = set()
        self._cache: DataFrame | None = None

    def scan(self, rows: DataFrame, deal: Partitioner) -> Distributed[list[Any]]:
        pieces = self.note("scan")
        task = partial(tasks.scan, deal, pieces.content.name, self._addresses)
        pieces.content.home = rows.mapInArrow(task, cells.SCHEMA)
        return pieces

    def frames(self, tables: dict[str, Distributed[pa.Table]]) -> dict[str, DataFrame]:
        """Store the tables row by row, for Spark to read."""
        copies = {label: self.copy(table) for label, table in tables.items()}
        self._tables = {copy.content.name for copy in copies.values()}
        schemas = [
            self.map_blocks(lambda part: part.schema, [tables.pop(label)]) for label in copies
        ]
        return {
            label: copy.content.home.table(tasks.StoredTable(copy.content.name, schema[0]))
            for (label, copy), schema in zip(copies.items(), self.gather(schemas), strict=True)
        }

    def compute(self, wanted: list[Value]) -> Shelf:
        self._scratch.sweep()
        values = {value.name: value for value in ancestry(wanted)}
        stages = plan(wanted, self.count)
        scans = [values[name].home for name in sorted(stages[0].scans)]
        with temporarily(self._spark, SCAN_SETTINGS if scans else PASS_SETTINGS):
            loads = Counter(name for stage in stages for name in stage.loads)
            self._pin({values[name] for name, uses in loads.items() if uses >= _PIN_FROM_STAGES})
            incoming, sources = scans, cache(self._sources)  # most stages load the same
            for stage in stages:
                stored, pinned = sources(frozenset(values[name] for name in stage.loads))
                cell_size = (
                    cells.SMALL_CELL if scans and stage is not stages[-1] else cells.LARGE_CELL
                )
                incoming = [self._pass(stage, incoming + stored, pinned, cell_size)]
            return self._scratch.store(incoming[0])

    def fetch(self, stored: list[Value]) -> list[list[Any]]:
        found: dict[int, dict[int, Any]] = {}
        for shelf, names in _by_shelf(stored).items():
            found |= shelf.fetch(names)
        return [[found[value.name][address] for address in self._addresses] for value in stored]

    def release(self) -> None:
        if self._cache is not None:
            self._cache.unpersist(blocking=True)
        self._pinned, self._cache = set(), None

    def _sources(self, loaded: frozenset[Value]) -> tuple[list[DataFrame], DataFrame | None]:
        """The cells that have to be read and shuffled, and those that are pinned."""
        stored, pinned = _read(loaded - self._pinned), loaded & self._pinned
        if self._cache is None or not pinned:
            return stored, None
        rows = Shelf(self._cache).cells(value.name for value in pinned)
        return stored, rows.alias("pinned").hint("shuffle_hash")

    def _pass(
        self, stage: Stage, parts: list[DataFrame], pinned: DataFrame | None, cell_size: int
    ) -> DataFrame:
        rows = self._partitioned([*parts, self._roll_call()] if stage.scans or not parts else parts)
        if pinned is not None:
            rows = _beside(pinned, rows)
        task = partial(
            tasks.run_stage, stage, self._addresses, self._pinned_addresses, self._tables, cell_size
        )
        return rows.mapInArrow(task, cells.SCHEMA)

    def _pin(self, values: set[Value]) -> None:
        """Cache, in their blocks' partitions, the values that every pass needs."""
        if values <= self._pinned:
            return
        self.release()
        pairs = zip(self._addresses, self._pinned_addresses, strict=True)
        moved = F.expr(f"map({', '.join(f'{old}, {new}' for old, new in pairs)})[address]")
        parts = [rows.withColumn("address", moved) for rows in _read(values)]
        with suppress(PySparkException):  # where caching is refused, they are shuffled each pass
            self._pinned, self._cache = values, self._partitioned(parts).persist()

    def _partitioned(self, parts: list[DataFrame]) -> DataFrame:
        return union(parts).repartition(self.count, "address")

    def _roll_call(self) -> DataFrame:
        """A row for every block, since Spark skips a task that has no input."""
        listed = ", ".join(map(str, self._addresses))
        columns = f"explode(array({listed})) AS address", "-1 AS name", "0L AS sender", "0 AS part"
        return self._spark.range(0, 1, 1, 1).selectExpr(*columns, "X'00' AS cell")

    def _find_addresses(self) -> tuple[list[int], list[int]]:
        """Two keys for each block that Spark hashes to the partition of the same number."""
        query = f"transform(sequence(0, {self.count * 40}), key -> pmod(hash(key), {self.count}))"
        keys: dict[int, list[int]] = defaultdict(list)
        for key, block in enumerate(
            self._spark.sql(f"SELECT {query} FROM VALUES 0").collect()[0][0]
        ):
            keys[block].append(key)
        return [keys[b][0] for b in range(self.count)], [keys[b][1] for b in range(self.count)]


def _beside(pinned: DataFrame, messages: DataFrame) -> DataFrame:
    """Bring each block's pinned cells and its messages into one task, without moving the former.

    The two sides reach a block's partition under different addresses, so the outer join lets every
    row through once, where equal keys would pair each cell with each message.
    """
    joined = pinned.join(messages.alias("sent"), F.expr("pinned.address = sent.address"), "full")
    columns = ("address", "name", "sender", "part", "cell")
    return joined.selectExpr(*(f"coalesce(pinned.{c}, sent.{c}) AS {c}" for c in columns))


def _by_shelf(values: Iterable[Value]) -> dict[Shelf, list[int]]:
    names = defaultdict(list)
    for value in values:
        names[value.home].append(value.name)
    return names


def _read(values: Iterable[Value]) -> list[DataFrame]:
    return [shelf.cells(names) for shelf, names in _by_shelf(values).items()]
