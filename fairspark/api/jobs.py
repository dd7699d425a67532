"""Find a job by its name, for the command and for Python's functions alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from fairspark.api.frames import is_networkx, is_table
from fairspark.api.pipeline import Job, run
from fairspark.api.result import Result
from fairspark.errors import InputError
from fairspark.settings.catalog import JOBS
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.parsing import flag

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def load_job(name: str) -> Callable[[SparkSession | None, Mapping[str, object]], Result]:
    """What runs the job. The other jobs' code is not imported, which would slow each start."""
    if issubclass(JOBS[name], GraphSettings):
        return partial(_run, graph_job(name))
    return getattr(import_module("fairspark.api.synthetic"), name)


def graph_job(name: str) -> Job:
    """Its module has a function of its name, and declares the tables that it reads and writes."""
    module = import_module(f"fairspark.analyses.{name}")
    tables = *module.TABLES, "rejected"
    return Job(name, JOBS[name], getattr(module, name), module.SIDE_TABLES, tables)


def _run(job: Job, spark: SparkSession | None, keywords: Mapping[str, object]) -> Result:
    for name in ("edges", "nodes", *job.side_tables):
        if _is_bare_collection(table := keywords.get(name)):
            raise InputError(
                f"{flag(name)} cannot be of type {type(table).__name__}: give one path, glob or "
                "catalog name or, in Python, a data frame with named columns."
            )
    return run(job, spark, {"edges": None, "nodes": None, **keywords})


def _is_bare_collection(value: object) -> bool:
    """A list, an array or a Series, say, which has no named columns."""
    if is_table(value):
        return hasattr(type(value), "to_frame")
    return isinstance(value, Iterable) and not isinstance(value, str) and not is_networkx(value)
