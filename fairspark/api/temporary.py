"""Temporary folders: for a run with no output folder, and under --scratch."""

from __future__ import annotations

import atexit
import secrets
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from fairspark.api.resources import is_one_machine
from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.jvm import spark_setting

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def temporary_folder(
    spark: SparkSession | None, parent: str | None
) -> tuple[str, Callable[[], None]]:
    """A new private folder that executors reach, and what deletes it, which also runs at exit."""
    parent = parent or _default_parent(spark)
    files = files_at(spark, parent)
    folder = files.qualified(f"{parent}/fairspark-{secrets.token_hex(16)}")
    cleanup = ExitStack()
    try:
        for path in reversed(files.missing_folders(folder)):
            cleanup.callback(files.delete_if_empty, path)
        files.make_private_folder(folder)
    except OSError as error:
        raise InputError(
            f"Cannot make a temporary folder in {parent}: {error}. Name another with --scratch."
        ) from error
    cleanup.callback(files.delete, folder)
    files.delete_when_jvm_exits(folder)

    @atexit.register
    def at_exit() -> None:
        with suppress(OSError):  # the JVM may have gone first
            cleanup.close()

    return folder, cleanup.close


def _default_parent(spark: SparkSession | None) -> str:
    if spark is None or is_one_machine(spark):
        return f"file:{tempfile.gettempdir()}"
    home = files_at(spark, ".").qualified(".")  # Hadoop's relative paths start there
    if home.startswith(("hdfs:", "viewfs:")):
        return home  # where YARN stages a job's files, so that it is the user's to write to
    if warehouse := spark_setting(spark, "sql.warehouse.dir"):
        return warehouse
    raise InputError("Name a folder that the whole cluster reaches, with --output or --scratch.")
