"""The jobs that read a graph. Keywords mirror the flags, and any table may be a data frame."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fairspark.analyses import audit as auditing
from fairspark.analyses import rank as ranking
from fairspark.analyses import recommend as recommending
from fairspark.api.frames import is_networkx, is_table
from fairspark.api.keywords import Table, with_keywords
from fairspark.api.pipeline import Job, run
from fairspark.api.result import Result
from fairspark.errors import InputError
from fairspark.settings.jobs import AuditSettings, GraphSettings, RankSettings, RecommendSettings
from fairspark.settings.parsing import flag

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def _job(name: str, settings: type[GraphSettings], module: ModuleType) -> Job:
    """Its module has a function of its name, and declares the tables that it reads and writes."""
    tables = *module.TABLES, "rejected"
    return Job(name, settings, getattr(module, name), module.SIDE_TABLES, tables)


AUDIT = _job("audit", AuditSettings, auditing)
RANK = _job("rank", RankSettings, ranking)
RECOMMEND = _job("recommend", RecommendSettings, recommending)


@with_keywords(AUDIT.side_tables)
def audit(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The figures are in the result's `summary`, and in `groups`, `nodes` and `recommendations`."""
    return _run(AUDIT, spark, {"edges": edges, "nodes": nodes, **settings})


@with_keywords(RANK.side_tables)
def rank(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The scores are in the result's table `nodes`."""
    return _run(RANK, spark, {"edges": edges, "nodes": nodes, **settings})


@with_keywords(RECOMMEND.side_tables)
def recommend(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The edges are in the result's table `recommendations`, and their effect in its `summary`."""
    return _run(RECOMMEND, spark, {"edges": edges, "nodes": nodes, **settings})


def _run(job: Job, spark: SparkSession | None, keywords: dict[str, Any]) -> Result:
    for name in ("edges", "nodes", *job.side_tables):
        if _is_bare_collection(table := keywords.get(name)):
            raise InputError(
                f"{flag(name)} cannot be of type {type(table).__name__}: give one path, glob or "
                "catalog name or, in Python, a data frame with named columns."
            )
    return run(job, spark, keywords)


def _is_bare_collection(value: Any) -> bool:
    """A list, an array or a Series, say, which has no named columns."""
    if is_table(value):
        return hasattr(type(value), "to_frame")
    return isinstance(value, Iterable) and not isinstance(value, str) and not is_networkx(value)
