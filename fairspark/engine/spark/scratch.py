"""Cells kept in Parquet files, where they outlive any executor."""

import pickle
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from fairspark.engine.spark import chunks as cells
from fairspark.engine.spark.settings import PASS_SETTINGS, temporarily
from fairspark.engine.spark.tasks import StoredTable
from fairspark.io.files import files_at
from fairspark.io.files.globs import literal

# Small row groups let a reader skip the values that it does not want, and keep the heap small.
_PARQUET = {
    "compression": "none",
    "parquet.enable.dictionary": "false",
    "parquet.block.size": str(8 << 20),
    "parquet.page.size.row.check.min": "4",
    "parquet.page.size.row.check.max": "64",
    "parquet.page.write-checksum.enabled": "false",
    "parquet.column.statistics.enabled#cell": "false",
}


class Shelf:
    """The values that one Spark job stored."""

    def __init__(self, rows: DataFrame) -> None:
        self.rows = rows

    def cells(self, names: Iterable[int]) -> DataFrame:
        return self.rows.where(f"name IN ({', '.join(map(str, sorted(names)))})")

    def fetch(self, names: list[int]) -> dict[int, dict[int, Any]]:
        """Small values, by name and address."""
        with temporarily(self.rows.sparkSession, PASS_SETTINGS):
            mail = cells.assemble(self.cells(names).collect())
        return {name: {at: pickle.loads(mail[at][name][0]) for at in mail} for name in names}

    def table(self, stored: StoredTable) -> DataFrame:
        unpack: Callable[..., Any] = partial(cells.unpack_table, stored.schema)
        content = self.cells([stored.name]).select("cell")
        return content.mapInArrow(unpack, from_arrow_schema(stored.schema))


class Scratch:
    def __init__(self, spark: SparkSession, folder: str) -> None:
        self.spark = spark
        self._files = files_at(spark, folder)
        self._folder = self._files.qualified(folder)
        self._numbers = count()
        self._written: set[str] = set()
        self._in_use: WeakValueDictionary[str, Shelf] = WeakValueDictionary()

    def store(self, rows: DataFrame) -> Shelf:
        path = f"{self._folder}/{next(self._numbers)}"
        rows.write.options(**_PARQUET).parquet(path)
        self._written.add(path)
        shelf = self._in_use[path] = Shelf(
            self.spark.read.schema(cells.SCHEMA).parquet(literal(path))
        )
        return shelf

    def sweep(self) -> None:
        """Delete the shelves that nothing refers to."""
        for path in self._written - set(self._in_use):
            self._files.delete(path)
            self._written.remove(path)
