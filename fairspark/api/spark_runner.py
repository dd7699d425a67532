"""Spark's side of the pipeline."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type

from fairspark.api import frames
from fairspark.api.components import largest_component
from fairspark.api.inputs import refuse_changed_files
from fairspark.api.output import StagedOutput
from fairspark.api.profile import block_count
from fairspark.api.resources import local_workers, spark_setting
from fairspark.api.runners import Runner
from fairspark.api.temporary import temporary_folder
from fairspark.engine.program import Outcome, Partitioner, Program
from fairspark.engine.spark.execution import Source, execute, warming_up
from fairspark.engine.spark.scratch import Scratch
from fairspark.errors import InputError
from fairspark.io.files import split_uri
from fairspark.io.files.parquet import ID_COLUMNS
from fairspark.io.reading.checking import Ids
from fairspark.io.reading.request import Request
from fairspark.io.reading.spark import SparkTable, is_from_spark, unreadable_file
from fairspark.progress import log
from fairspark.settings.jobs import GraphSettings


@dataclass
class SparkRunner(Runner):
    spark: SparkSession
    settings: GraphSettings
    sources: Mapping[str, frames.Source]
    requests: Mapping[str, Request]
    tables: Mapping[str, SparkTable] = field(init=False)

    def open(self, staged: StagedOutput, held: ExitStack) -> None:
        self._staged, scratch = staged, staged.scratch
        if self.settings.scratch:
            scratch, discard = temporary_folder(self.spark, self.settings.scratch)
            held.callback(discard)
        self._scratch, self._held = Scratch(self.spark, scratch), held
        self._folder = split_uri(scratch)[2]
        with (
            staged.stopwatch.stage("read"),
            warming_up(self._scratch),
            self._naming_damaged_files(),
        ):
            self.tables = {
                name: SparkTable(self.spark, self.sources[name], request)
                for name, request in self.requests.items()
            }
            self._blocks = block_count(self.tables, self.settings, self.spark)
        log.info("  %d block(s)", self._blocks)

    def execute(
        self, program: Program, partitioners: Mapping[str, Partitioner], ids: Ids
    ) -> Outcome:
        rows = {name: table.rows for name, table in self.tables.items()}
        if self.settings.largest_component:
            kept, self.left_out = largest_component(self.tables, ids, self._held)
            rows |= kept
        sources = {name: Source(rows[name], partitioners[name]) for name in rows}
        cores = max(1, local_workers(spark_setting(self.spark, "master")))
        with self._naming_damaged_files():
            outcome = execute(program, sources, self._blocks, self._scratch, self._write, cores)
        # Spark may read a file again at any time, so only now is it known to be done with them.
        refuse_changed_files(self.tables.values(), self.spark)
        # That takes a job, which is spared where the nodes' only column has no null.
        counts, nodes = outcome.summary.input, self.tables.get("nodes")
        if nodes and counts and (counts.unlabelled_nodes or len(nodes.types) > 2):
            nodes.refuse_absent_columns()
        return outcome

    def _write(self, name: str, rows: DataFrame) -> None:
        kind = from_arrow_type(self.id_type)
        typed = {own: rows[own].cast(kind) for own in rows.columns if own in ID_COLUMNS}
        self._staged.write_table(name, rows.withColumns(typed) if typed else rows)

    @contextmanager
    def _naming_damaged_files(self) -> Iterator[None]:
        """Spark meets most of them only as it scans."""
        try:
            yield
        except Exception as error:
            problem = is_from_spark(error) and unreadable_file(error)
            if problem and self._folder not in problem:
                raise InputError(f"Cannot read the input: {problem}") from error
            raise
