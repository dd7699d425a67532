"""The choice between this process and Spark. PySpark is imported only once Spark is chosen."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fairspark.api.resources import spark_in_play
from fairspark.errors import FairsparkError, InputError
from fairspark.io.files import split_uri
from fairspark.progress import log
from fairspark.settings.engine import EngineName

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def session_for(
    spark: SparkSession | None,
    paths: Iterable[str | None] = (),
    engine: EngineName = "auto",
    reason: str | None = None,
) -> SparkSession | None:
    """The session for a job on these paths, or None if this process can do without one.

    `reason` says why the job itself needs Spark, as in "the graph does not fit in memory".
    """
    need = reason or _remote_path(paths)
    if engine == "local":
        if need:
            raise InputError(f"--engine local cannot run this, because {need}. Leave it out.")
        return None
    if spark := spark or active_session():
        return spark
    if engine == "spark" or spark_in_play():
        return _started()
    if not need:
        return None
    log.info("Starting Spark, because %s.", need)
    try:
        return _started()
    except FairsparkError as error:  # as without Java, where the cure may be not to need Spark
        raise type(error)(f"This job needs Spark, because {need}. {error}") from None


def active_session() -> SparkSession | None:
    """A program that has not imported PySpark has no session."""
    kind = getattr(sys.modules.get("pyspark.sql"), "SparkSession", None)
    return kind.getActiveSession() if kind else None


def _started() -> SparkSession:
    from fairspark.api.session import session

    return session()


def _remote_path(paths: Iterable[str | None]) -> str | None:
    """Only Spark has the credentials and the drivers for other file systems."""
    schemes = {split_uri(path)[0] for path in paths if path} - {"", "file"}
    return f"a path is on the file system '{min(schemes)}'" if schemes else None
