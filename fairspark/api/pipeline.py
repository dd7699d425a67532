"""The course of every job that reads a graph: tables, graph, analysis, publication."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from fairspark.analyses.program import Analysis, program
from fairspark.api.output import staged_result
from fairspark.api.profile import Survey, survey
from fairspark.api.result import Result
from fairspark.api.session import session
from fairspark.api.sizing import Footprint
from fairspark.api.temporary import temporary_folder
from fairspark.engine.program import Outcome
from fairspark.engine.spark.execution import Source, execute, warming_up
from fairspark.engine.spark.scratch import Scratch
from fairspark.errors import BadRowsError
from fairspark.graph.partitioning import partition_edges, partition_nodes, partition_rows
from fairspark.graph.side import SideTable
from fairspark.io.publishing.catalog import check_register, register
from fairspark.io.publishing.overlap import refuse_overlap
from fairspark.io.publishing.summary import table_names
from fairspark.io.reading.inputs import GraphTables, read_graph, read_side_table
from fairspark.progress import log
from fairspark.results.gate import judge
from fairspark.results.history import History
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.parsing import flag, parse

_ID_COLUMNS = {"id", "src", "dst", "old_dst", "seed"}


@dataclass(frozen=True)
class Job:
    name: str
    settings: type[GraphSettings]
    analysis: Analysis
    side_tables: Mapping[str, SideTable]
    footprint: Callable[[Any], Footprint]  # from the settings
    tables: tuple[str, ...]  # all that it may write


def run(job: Job, spark: SparkSession | None, keywords: dict[str, Any]) -> Result:
    settings, sources = _settings_and_sources(job, keywords)
    spark = spark or getattr(sources["edges"], "sparkSession", None) or session()
    if settings.register:
        check_register(spark, settings.register, job.tables)
    day = settings.run_date or datetime.now(UTC).date()
    history = None
    if settings.history:
        refuse_overlap(spark, settings.history, sources.values())
        history = History(spark, job.name, settings, day)
    with ExitStack() as held:
        staged = held.enter_context(
            staged_result(spark, job.name, settings, sources.values(), job.tables)
        )
        folder = staged.scratch
        if settings.scratch:
            folder, discard = temporary_folder(spark, settings.scratch)
            held.callback(discard)
        scratch = Scratch(spark, folder)
        with warming_up(scratch):
            with staged.stopwatch.stage("read"):
                edges, nodes = sources["edges"], sources["nodes"]
                tables = read_graph(
                    spark, settings, edges, nodes, labelled=settings.needs_protected
                )
                held.callback(tables.release)
            with staged.stopwatch.stage("survey"):
                surveyed = survey(spark, tables, settings, job.footprint(settings))
        outcome = _analyse(job, settings, tables, sources, scratch, surveyed)
        facts = {**outcome.summary.given(), "run_date": str(day), "graph_name": settings.graph_name}
        facts |= judge(settings, facts, history.previous_ratio if history else None)
        if history:
            facts["history"] = history.trend(staged.heading.given() | facts)
        result = staged.publish(facts, _finished_tables(outcome, tables))
    if history:
        history.record(result.summary)
    if settings.register:
        register(spark, result.folder, settings.register, table_names(result.summary))
    return result


def _settings_and_sources(
    job: Job, keywords: dict[str, Any]
) -> tuple[GraphSettings, dict[str, Any]]:
    """The sources are the tables that the job reads: names, DataFrames or None."""
    edges, nodes = keywords["edges"], keywords["nodes"]
    if not _is_frame(edges) and hasattr(edges, "vertices"):  # a GraphFrame
        keywords = keywords | {
            "edges": edges.edges,
            "nodes": edges.vertices if nodes is None else nodes,
        }
    frames = {name: value for name, value in keywords.items() if _is_frame(value)}
    settings = parse(job.settings, keywords | dict.fromkeys(frames, "(a DataFrame)"))
    if settings.validate_only:  # a check must not replace a result, or count as a run
        settings = replace(settings, output=None, register=None, history=None, max_change=None)
    names = "edges", "nodes", *job.side_tables
    return settings, {name: frames.get(name, getattr(settings, name)) for name in names}


def _analyse(
    job: Job,
    settings: GraphSettings,
    tables: GraphTables,
    sources: dict[str, Any],
    scratch: Scratch,
    surveyed: Survey,
) -> Outcome:
    labels, blocks = surveyed
    log.info("  %d block(s)", blocks)
    inputs = {"edges": Source(tables.edges, partial(partition_edges, settings.undirected))}
    if tables.nodes is not None:
        inputs["nodes"] = Source(
            tables.nodes.toDF("id", *settings.group_column[: len(tables.nodes.columns) - 1]),
            partition_nodes,
        )
    for name, layout in job.side_tables.items():
        if sources[name] is not None:
            rows = read_side_table(
                scratch.spark,
                sources[name],
                flag(name),
                **layout._asdict(),
                like=tables,
                encoding=settings.encoding,
            )
            inputs[name] = Source(rows, partition_rows)
    try:
        outcome = execute(
            partial(program, job.analysis, settings, job.side_tables),
            inputs,
            blocks,
            scratch,
        )
    except BadRowsError:
        found = "; ".join(f"{why} ({count:,})" for why, count in tables.bad_row_counts().items())
        advice = "Mend them, or set them aside with --bad-rows drop."
        raise BadRowsError(f"The input has bad rows: {found}. {advice}") from None
    return outcome


def _finished_tables(outcome: Outcome, tables: GraphTables) -> dict[str, Any]:
    """With ids in the input's type, and with the rejected rows."""
    finished = dict(outcome.tables)
    if tables.id_type != tables.edges.schema["src"].dataType:
        for name, table in finished.items():
            if _is_frame(table):
                finished[name] = table.withColumns(
                    {c: table[c].cast(tables.id_type) for c in _ID_COLUMNS & set(table.columns)}
                )
    if outcome.summary.input["bad_rows"]:
        outcome.summary.input["bad_row_reasons"] = tables.bad_row_counts()
        finished["rejected"] = tables.rejected()
    return finished


def _is_frame(value: Any) -> bool:
    """Classic and Connect DataFrames have no common class on Spark 3.5."""
    return hasattr(value, "mapInArrow")
