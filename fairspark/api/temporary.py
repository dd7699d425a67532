"""Temporary folders: for a run with no output folder, and under --scratch."""

import atexit
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress

from pyspark.sql import SparkSession

from fairspark.api.resources import local_workers, spark_setting
from fairspark.io.files import files_at


def temporary_folder(spark: SparkSession, parent: str | None) -> tuple[str, Callable[[], None]]:
    """A new name that the executors reach, and what deletes it, which also runs at exit."""
    is_local = local_workers(spark_setting(spark, "master"))
    parent = parent or (
        tempfile.gettempdir() if is_local else spark.conf.get("spark.sql.warehouse.dir")
    )
    folder = f"{parent}/fairspark-{uuid.uuid4().hex}"
    files = files_at(spark, folder)

    def discard() -> None:
        atexit.unregister(at_exit)
        files.delete(folder)

    def at_exit() -> None:
        with suppress(Exception):  # the JVM may have gone first
            discard()

    atexit.register(at_exit)
    return folder, discard
