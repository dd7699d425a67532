"""The course of every job that reads a graph, on either engine: tables, analysis, publication."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark.analyses.previous import COLUMNS as PREVIOUS_COLUMNS
from fairspark.analyses.previous import earlier_audit
from fairspark.analyses.program import Analysis, program
from fairspark.analyses.screening import DamageError, Screening, TextIdsError, partitioner, screened
from fairspark.api import frames
from fairspark.api.engines import session_for
from fairspark.api.inputs import ignored_weight_column, requests_of, stated_size, with_example
from fairspark.api.monitor import Monitor
from fairspark.api.output import after_publishing, staged_result
from fairspark.api.resources import is_one_machine
from fairspark.api.result import Result
from fairspark.api.runners import LocalRunner, Runner
from fairspark.engine.program import Outcome, Program
from fairspark.graph.side import SideTable
from fairspark.io.files.parquet import ID_COLUMNS
from fairspark.io.publishing.overlap import refuse_overlap
from fairspark.io.publishing.publication import read_summary
from fairspark.io.publishing.summary import table_names
from fairspark.io.reading.checking import Ids
from fairspark.io.reading.request import NeedsSparkError, Request
from fairspark.io.reading.table import seem_to_have_integer_ids
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings, GraphSettings
from fairspark.settings.parsing import parse

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Job:
    name: str
    settings: type[GraphSettings]
    analysis: Analysis
    side_tables: Mapping[str, SideTable]
    tables: tuple[str, ...]  # all that it may write


def run(job: Job, spark: SparkSession | None, keywords: dict[str, object]) -> Result:
    settings, sources = _settings_and_sources(job, keywords)
    job = _with_previous(job, settings, spark, sources)
    runner = _runner(spark, settings, sources, requests_of(settings, sources, job.side_tables))
    spark = runner.spark
    if settings.validate_only:  # a check must not replace a result
        scratch = settings.scratch or (None if is_one_machine(spark) else settings.output)
        settings = replace(settings, output=None, register=None, scratch=scratch)
    if spark and settings.register:
        from fairspark.io.publishing.catalog import check_register, register

        check_register(spark, settings.register, job.tables)
    if settings.history:
        refuse_overlap(spark, settings.history, sources.values())
    monitor = Monitor(spark, job.name, settings)
    analyse = partial(program, job.analysis, settings, job.side_tables, baseline=monitor.baseline)
    with ExitStack() as held:
        staged = held.enter_context(
            staged_result(spark, job.name, settings, sources.values(), job.tables)
        )
        runner.open(staged, held)
        outcome = _analysed(analyse, runner, settings)
        result = staged.publish(monitor.dated(outcome.summary), outcome.tables)
    with after_publishing(result, "the history was not written"):
        monitor.record(result.summary)
    if spark and settings.register:
        with after_publishing(result, "its tables were not registered"):
            register(spark, result.folder, settings.register, table_names(result.summary))
    return result


def _settings_and_sources(
    job: Job, keywords: dict[str, object]
) -> tuple[GraphSettings, dict[str, frames.Source]]:
    """The sources are the tables that are given: names, Spark DataFrames or Arrow tables."""
    graph: Any = keywords["edges"]
    nodes = keywords["nodes"]
    if frames.is_graphframe(graph):
        nodes = graph.vertices if nodes is None else nodes
        keywords = keywords | {"edges": graph.edges, "nodes": nodes}
    tables = {name: frames.as_source(own) for name, own in keywords.items() if frames.is_table(own)}
    keywords = keywords | dict.fromkeys(tables, "(a DataFrame)")
    if frames.is_networkx(graph):
        keywords |= {"edges": "(a graph)", "nodes": keywords["nodes"] or "(a graph)"}
        keywords |= {} if graph.is_directed() else {"undirected": True}
    settings = parse(job.settings, keywords)
    if frames.is_networkx(graph):
        tables["edges"], attributes = frames.tables_of(graph, settings)
        tables |= {"nodes": attributes} if nodes is None else {}
    named = {name: getattr(settings, name) for name in ("edges", "nodes", *job.side_tables)}
    return settings, {name: own for name, own in (named | tables).items() if own is not None}


def _with_previous(
    job: Job, settings: GraphSettings, spark: SparkSession | None, sources: dict[str, frames.Source]
) -> Job:
    """The job that compares with an earlier audit, whose nodes it adds to the sources."""
    if not isinstance(settings, AuditSettings) or not settings.previous:
        return job
    spark = session_for(spark, [settings.previous], settings.engine)
    earlier = earlier_audit(read_summary(spark, settings.previous), settings)
    sources["previous"] = f"{settings.previous}/nodes"
    side_tables = {**job.side_tables, "previous": SideTable(("id",), stored=PREVIOUS_COLUMNS)}
    analysis = partial(job.analysis, earlier=earlier)  # type: ignore[call-arg]
    return replace(job, analysis=analysis, side_tables=side_tables)


def _runner(
    spark: SparkSession | None,
    settings: GraphSettings,
    sources: Mapping[str, frames.Source],
    requests: Mapping[str, Request],
) -> Runner:
    """The local engine, unless Spark is in play or is needed."""
    on_spark = [source for source in sources.values() if frames.is_spark_frame(source)]
    needs = {
        "a table is a Spark DataFrame": on_spark,
        "--register needs a catalog": settings.register,
        "--largest-component needs GraphFrames": settings.largest_component,
    }
    reason = next((reason for reason, holds in needs.items() if holds), None)
    paths = [source for source in sources.values() if isinstance(source, str)]
    paths += filter(None, (settings.output, settings.history, settings.scratch))
    spark = spark or (on_spark[0].sparkSession if on_spark else None)
    if not (spark := session_for(spark, paths, settings.engine, reason)):
        try:
            return LocalRunner(settings, sources, requests)
        except NeedsSparkError as need:
            spark = session_for(None, paths, settings.engine, str(need))
    assert spark
    from fairspark.api.spark_runner import SparkRunner

    return SparkRunner(spark, settings, sources, requests)


def _analysed(analyse: Program, runner: Runner, settings: GraphSettings) -> Outcome:
    """The outcome of a sound input, with ids in the input's type."""
    tables = runner.tables
    ids = Ids(are_integers=seem_to_have_integer_ids(tables))
    while True:
        partitioners = {name: partitioner(name, own.checker(ids)) for name, own in tables.items()}
        blanks = {name: partitioners[name](table.no_rows(), 1)[0] for name, table in tables.items()}
        screening = Screening(not ids.are_integers, stated_size(tables["edges"]))
        try:
            whole = partial(screened, analyse, settings, screening, blanks)
            outcome = runner.execute(whole, partitioners, ids)
            break
        except TextIdsError as found:
            ids = Ids(are_integers=False, words=(*ids.words, *found.args))
        except DamageError as damage:
            raise with_example(damage, tables, is_one_machine(runner.spark)) from None
    assert outcome.summary.input
    counts = replace(
        outcome.summary.input,
        ignored_weight_column=ignored_weight_column(tables["edges"]),
        nodes_outside_component=runner.left_out,
    )
    typed = {name: _with_ids_as(runner.id_type, table) for name, table in outcome.tables.items()}
    return Outcome(outcome.summary | Summary(input=counts), typed)


def _with_ids_as(kind: pa.DataType, table: pa.Table) -> pa.Table:
    fields = (own.with_type(kind) if own.name in ID_COLUMNS else own for own in table.schema)
    return table.cast(pa.schema(fields))
