"""The one adapter for file operations: Hadoop's file systems, or pyarrow's where there is no JVM.

Paths are strings as Spark takes them, so nothing in them is percent-encoded. Failures are OSError.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from pyarrow import ArrowException, fs

from fairspark.errors import InputError
from fairspark.io.files.arrow import ArrowFiles, LocalFiles
from fairspark.io.files.contract import Entry, Files, split_uri
from fairspark.jvm import has_jvm

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["Entry", "Files", "LocalFiles", "files_at", "split_uri"]


def files_at(spark: SparkSession | None, path: str) -> Files:
    """The file system that holds a path or glob."""
    scheme, authority, rest = split_uri(path)
    is_volume = scheme in ("", "dbfs") and rest.startswith("/Volumes/")
    if is_volume and "DATABRICKS_RUNTIME_VERSION" in os.environ:  # macOS has a /Volumes too
        # Python has Databricks' volumes mounted at /Volumes, and Spark knows dbfs:/Volumes.
        return ArrowFiles(fs.LocalFileSystem(), "dbfs:")
    try:
        if scheme != "file" and has_jvm(spark):
            from fairspark.io.files.hadoop import HadoopFiles  # it needs py4j

            hadoop = HadoopFiles(spark, f"{scheme}://{authority}/" if scheme else "/")
            # Hadoop starts a chmod process for each local file, and adds a checksum file.
            return LocalFiles() if hadoop.qualified("/").startswith("file:") else hadoop
        if scheme in ("", "file"):
            return LocalFiles()
        system, prefix = fs.FileSystem.from_uri(f"{re.sub('^s3.$', 's3', scheme)}://{authority}/")
        return ArrowFiles(system, f"{scheme}://{authority}", prefix.rstrip("/"))
    except (OSError, ArrowException) as error:
        raise InputError(f"Cannot open the file system '{scheme}': {error}") from error
