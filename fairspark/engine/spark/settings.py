"""Small needs of a Spark session that may be the caller's own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Lock

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from fairspark.engine.spark.chunks import PASS_BATCH_ROWS, SCAN_BATCH_ROWS
from fairspark.jvm import session_key

# A job that reads the input runs the user's own query too, so little may change for it.
SCAN_SETTINGS = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(SCAN_BATCH_ROWS),
    # Any lower limit makes Spark measure the batch after every row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    # Adaptive execution would fill the table of homes ahead of the job, on whichever executor is
    # idle. Without it the first stage does, whose tasks are long enough to spread evenly.
    "spark.sql.adaptive.enabled": "false",
    # A compiled join places its tasks by the messages, and not by the homes. This leaves the
    # input's few columns to be compiled, but not the five of a chunk.
    "spark.sql.codegen.maxFields": "4",
}
PASS_SETTINGS = SCAN_SETTINGS | {
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(PASS_BATCH_ROWS),
    "spark.sql.inMemoryColumnarStorage.batchSize": str(PASS_BATCH_ROWS),
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # The rows are few, so compiling code for them takes longer than interpreting it.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
}
WRITE_SETTINGS = PASS_SETTINGS | {"spark.sql.codegen.factoryMode": "FALLBACK"}  # rows are many

# For each session and setting, the values asked for, oldest first. The first is the user's own.
_requests: dict[tuple[int, str], dict[object, str | None]] = {}
_USER = object()
_turns: dict[int, Lock] = {}
_changing = Lock()


@contextmanager
def temporarily(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Apply settings that only help speed, and put the session back as it was.

    Runs on other threads may do the same meanwhile, and end in any order. So a setting has the
    value of the latest request that still stands, and the user's own once there is none.
    """
    session, request = session_key(spark), object()
    try:
        with _changing:
            for key, value in settings.items():
                with suppress(PySparkException):  # serverless platforms refuse most settings
                    values = _requests.get((session, key)) or {_USER: spark.conf.get(key, None)}
                    spark.conf.set(key, value)
                    _requests[session, key] = values | {request: value}
        yield
    finally:
        with _changing:
            for key in settings:
                if request in _requests.get((session, key), {}):
                    _withdraw(spark, session, key, request)


def _withdraw(spark: SparkSession, session: int, key: str, request: object) -> None:
    values = _requests[session, key]
    del values[request]
    if len(values) == 1:
        del _requests[session, key]
    *_, latest = values.values()
    if latest is None:
        spark.conf.unset(key)
    else:
        spark.conf.set(key, latest)


@contextmanager
def exclusively(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """`temporarily`, while other runs on the session wait: their batch size could fill the heap."""
    with _turns.setdefault(session_key(spark), Lock()), temporarily(spark, settings):
        yield
