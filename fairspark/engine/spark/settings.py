"""Small needs of a Spark session that may be the caller's own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from fairspark.engine.spark.chunks import PASS_BATCH_ROWS, SCAN_BATCH_ROWS

# A job that reads the input runs the user's own query too, so little may change for it.
SCAN_SETTINGS = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(SCAN_BATCH_ROWS),
    # Any lower limit makes Spark measure the batch after every row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
}
PASS_SETTINGS = SCAN_SETTINGS | {
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(PASS_BATCH_ROWS),
    "spark.sql.inMemoryColumnarStorage.batchSize": str(PASS_BATCH_ROWS),
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # Adaptive execution forgets how a cached table is partitioned, and would shuffle it every pass.
    "spark.sql.adaptive.enabled": "false",
    # The rows are few, so compiling code for them takes longer than interpreting it.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
}


@contextmanager
def temporarily(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    """Apply settings that only help speed, and put the session back as it was."""
    before = {}
    for key, value in settings.items():
        with suppress(PySparkException):  # serverless platforms refuse most settings
            old = spark.conf.get(key, None)
            spark.conf.set(key, value)
            before[key] = old
    try:
        yield
    finally:
        for key, old in before.items():
            spark.conf.unset(key) if old is None else spark.conf.set(key, old)


def union(parts: list[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), parts)
