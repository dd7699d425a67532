"""The jobs that generate their graphs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from fairspark.api.engines import session_for
from fairspark.api.output import StagedOutput, staged_result
from fairspark.api.result import Result
from fairspark.engine.local import execute_locally
from fairspark.engine.program import Outcome, Program
from fairspark.graph.partitioning import partition_rows
from fairspark.results.summary import Summary
from fairspark.settings.parsing import parse
from fairspark.settings.synthetic import GenerateSettings, StudySettings
from fairspark.synthetic import sweep
from fairspark.synthetic.generating import generated

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LINKS_IN_A_TASK = 500_000  # about a second of work


def generate(spark: SparkSession | None, keywords: Mapping[str, object]) -> Result:
    settings = parse(GenerateSettings, keywords)
    spark = session_for(spark, [settings.output], settings.engine)
    program = partial(generated, settings)
    with staged_result(spark, "generate", settings, inputs=(), tables=("edges", "nodes")) as staged:
        with staged.stopwatch.stage("generate"):
            outcome = (
                _in_one_task(spark, program, staged) if spark else execute_locally(program, {})
            )
        return staged.publish(outcome.summary, outcome.tables)


def study(spark: SparkSession | None, keywords: Mapping[str, object]) -> Result:
    settings = parse(StudySettings, keywords)
    spark = session_for(spark, [settings.output], settings.engine)
    with staged_result(spark, "study", settings, inputs=(), tables=("study",)) as staged:
        with staged.stopwatch.stage("sweep"):
            table = _trials_on(spark, settings) if spark else sweep.trials(settings)
        points = sweep.summarised(table, settings.repeats)
        return staged.publish(Summary(study=points), {"study": table})


def _in_one_task(spark: SparkSession, program: Program, staged: StagedOutput) -> Outcome:
    from fairspark.engine.spark.execution import Source, execute
    from fairspark.engine.spark.scratch import Scratch

    one_row = Source(spark.range(0, 1, 1, 1), partition_rows)  # no task runs without a row
    return execute(
        program, {"start": one_row}, 1, Scratch(spark, staged.scratch), staged.write_table
    )


def _trials_on(spark: SparkSession, settings: StudySettings) -> pa.Table:
    from pyspark.sql.pandas.types import from_arrow_schema

    count = settings.graph_count
    links = count * settings.node_count * settings.edges_per_node
    numbers = spark.range(0, count, 1, min(count, 1 + links // _LINKS_IN_A_TASK))
    rows = numbers.mapInArrow(partial(sweep.run_trials, settings), from_arrow_schema(sweep.SCHEMA))
    return pa.Table.from_pylist([row.asDict() for row in rows.collect()], sweep.SCHEMA)
