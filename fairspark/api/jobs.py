"""The jobs that read a graph. Keywords mirror the flags, and any table may be a data frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fairspark.analyses.audit import SIDE_TABLES as AUDIT_SIDE_TABLES
from fairspark.analyses.audit import TABLES as AUDIT_TABLES
from fairspark.analyses.audit import audit as audit_analysis
from fairspark.analyses.rank import SIDE_TABLES as RANK_SIDE_TABLES
from fairspark.analyses.rank import TABLES as RANK_TABLES
from fairspark.analyses.rank import rank as rank_analysis
from fairspark.analyses.recommend import SIDE_TABLES as RECOMMEND_SIDE_TABLES
from fairspark.analyses.recommend import TABLES as RECOMMEND_TABLES
from fairspark.analyses.recommend import recommend as recommend_analysis
from fairspark.api.keywords import Table, with_keywords
from fairspark.api.pipeline import Job, run
from fairspark.api.result import Result
from fairspark.settings.jobs import AuditSettings, RankSettings, RecommendSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AUDIT = Job(
    "audit",
    AuditSettings,
    audit_analysis,
    AUDIT_SIDE_TABLES,
    (*AUDIT_TABLES, "rejected"),
)
RANK = Job(
    "rank",
    RankSettings,
    rank_analysis,
    RANK_SIDE_TABLES,
    (*RANK_TABLES, "rejected"),
)
RECOMMEND = Job(
    "recommend",
    RecommendSettings,
    recommend_analysis,
    RECOMMEND_SIDE_TABLES,
    (*RECOMMEND_TABLES, "rejected"),
)


@with_keywords(AUDIT.side_tables)
def audit(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The figures are in the result's `summary`, and in `groups`, `nodes` and `recommendations`."""
    return run(AUDIT, spark, {"edges": edges, "nodes": nodes, **settings})


@with_keywords(RANK.side_tables)
def rank(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The scores are in the result's table `nodes`."""
    return run(RANK, spark, {"edges": edges, "nodes": nodes, **settings})


@with_keywords(RECOMMEND.side_tables)
def recommend(
    edges: Table = None, nodes: Table = None, *, spark: SparkSession | None = None, **settings: Any
) -> Result:
    """The edges are in the result's table `recommendations`, and their effect in its `summary`."""
    return run(RECOMMEND, spark, {"edges": edges, "nodes": nodes, **settings})
