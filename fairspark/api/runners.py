"""What the pipeline needs of an engine, and the local engine's side of that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark.api.output import StagedOutput
from fairspark.api.profile import fits
from fairspark.engine.local import LocalSource, execute_locally
from fairspark.engine.program import Outcome, Partitioner, Program
from fairspark.graph.products import release_memory
from fairspark.io.files.parquet import ID_COLUMNS
from fairspark.io.reading.checking import Rules
from fairspark.io.reading.inputs import first_rules, id_type
from fairspark.io.reading.local import LocalTable
from fairspark.io.reading.request import NeedsSparkError, Request
from fairspark.io.reading.table import Table
from fairspark.settings.jobs import GraphSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Runner(ABC):
    spark: SparkSession | None = None
    tables: Mapping[str, Table]
    rules: Rules  # the first to try
    left_out: int | None = None  # the nodes outside the largest component

    @abstractmethod
    def open(self, staged: StagedOutput, held: ExitStack) -> None:
        """Open the tables. `held` frees what the run keeps, once its result is published."""

    @abstractmethod
    def execute(
        self, program: Program, partitioners: Mapping[str, Partitioner], rules: Rules
    ) -> Outcome: ...

    @property
    def id_type(self) -> pa.DataType:
        """In which ids go back to the user."""
        return id_type([self.tables[name] for name in ("edges", "nodes") if name in self.tables])

    def with_typed_ids(self, table: pa.Table) -> pa.Table:
        for place, name in enumerate(table.column_names):
            if name in ID_COLUMNS:
                table = table.set_column(place, name, table[name].cast(self.id_type))
        return table


class LocalRunner(Runner):
    tables: Mapping[str, LocalTable]

    def __init__(
        self, settings: GraphSettings, sources: Mapping[str, Any], requests: Mapping[str, Request]
    ) -> None:
        """Raises NeedsSparkError, unless this process can read the tables and hold the graph."""
        self.tables = {name: LocalTable(sources[name], own) for name, own in requests.items()}
        self.rules, self._blocks = first_rules(self.tables, settings), settings.blocks or 1
        if settings.engine == "auto" and not fits(self.tables, self.rules, settings):
            raise NeedsSparkError("the graph may not fit in this machine's memory")

    def open(self, staged: StagedOutput, held: ExitStack) -> None:
        """They were opened to choose the engine."""
        held.callback(release_memory)

    def execute(
        self, program: Program, partitioners: Mapping[str, Partitioner], rules: Rules
    ) -> Outcome:
        sources = {
            name: LocalSource(table.splits, partitioners[name])
            for name, table in self.tables.items()
        }
        return execute_locally(program, sources, self._blocks)
