"""The jobs that generate their graphs. Keywords mirror the flags."""

from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from fairspark.api.output import staged_result
from fairspark.api.result import Result
from fairspark.api.session import session
from fairspark.engine.spark.execution import Source, execute
from fairspark.engine.spark.scratch import Scratch
from fairspark.graph.partitioning import partition_rows
from fairspark.results.summary import Summary
from fairspark.settings.parsing import parse
from fairspark.settings.synthetic import GenerateSettings, StudySettings
from fairspark.synthetic import sweep
from fairspark.synthetic.generating import generated

_LINKS_IN_A_TASK = 500_000  # about a second of work


def generate(*, spark: SparkSession | None = None, **settings: Any) -> Result:
    """Grow a graph by biased preferential attachment: the tables `edges` and `nodes`."""
    checked = parse(GenerateSettings, settings)
    spark = spark or session()
    with staged_result(spark, "generate", checked, inputs=(), tables=("edges", "nodes")) as staged:
        with staged.stopwatch.stage("generate"):
            # A task runs only where there is a row.
            start = {"start": Source(spark.range(0, 1, 1, 1), partition_rows)}
            outcome = execute(partial(generated, checked), start, 1, Scratch(spark, staged.scratch))
        return staged.publish(outcome.summary, outcome.tables)


def study(*, spark: SparkSession | None = None, **settings: Any) -> Result:
    """Measure fairness over group sizes and homophilies: the table `study`, a row for a graph."""
    checked = parse(StudySettings, settings)
    spark = spark or session()
    count = checked.graph_count
    tasks = min(count, 1 + count * checked.node_count * checked.edges_per_node // _LINKS_IN_A_TASK)
    with staged_result(spark, "study", checked, inputs=(), tables=("study",)) as staged:
        with staged.stopwatch.stage("sweep"):
            trials = spark.range(0, count, 1, tasks).mapInArrow(
                partial(sweep.run_trials, checked), from_arrow_schema(sweep.SCHEMA)
            )
            table = pa.Table.from_pylist([row.asDict() for row in trials.collect()], sweep.SCHEMA)
        return staged.publish(
            Summary(study=sweep.summarised(table, checked.repeats)), {"study": table}
        )
