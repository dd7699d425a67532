"""Checkpoints: chunks in Parquet files, where they outlive any executor."""

from collections.abc import Iterable
from itertools import count
from weakref import WeakValueDictionary

from pyspark.sql import DataFrame, SparkSession

from fairspark.engine.spark import chunks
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
    "parquet.column.statistics.enabled#chunk": "false",
}


class Checkpoint:
    """The values that one Spark job stored."""

    def __init__(self, rows: DataFrame) -> None:
        self._rows = rows

    def chunks(self, names: Iterable[int]) -> DataFrame:
        return self._rows.where(f"name IN ({', '.join(map(str, sorted(names)))})")


class Scratch:
    def __init__(self, spark: SparkSession, folder: str) -> None:
        self.spark = spark
        self._files = files_at(spark, folder)
        self._folder = self._files.qualified(folder)
        self._numbers = count()
        self._written: set[str] = set()
        self._in_use: WeakValueDictionary[str, Checkpoint] = WeakValueDictionary()

    def store(self, rows: DataFrame) -> Checkpoint:
        """Earlier checkpoints that nothing refers to are deleted."""
        for path in self._written - set(self._in_use):
            self._files.delete(path)
            self._written.remove(path)
        self._written.add(path := f"{self._folder}/{next(self._numbers)}")
        rows.write.options(**_PARQUET).parquet(path)
        stored = self.spark.read.schema(chunks.SCHEMA).parquet(literal(path))
        self._in_use[path] = checkpoint = Checkpoint(stored)
        return checkpoint
