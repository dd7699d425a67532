"""What the pipeline needs of an engine, and the local engine's side of that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fairspark.api.frames import Source
from fairspark.api.inputs import refuse_changed_files
from fairspark.api.output import StagedOutput
from fairspark.api.profile import fits
from fairspark.engine.local import LocalSource, execute_locally
from fairspark.engine.program import Outcome, Partitioner, Pieces, Program
from fairspark.graph.products import release_memory
from fairspark.io.reading.checking import Ids
from fairspark.io.reading.local import BATCH_BYTES, SPLIT_BYTES, LocalTable
from fairspark.io.reading.request import NeedsSparkError, Request
from fairspark.io.reading.table import Table, id_type
from fairspark.settings.jobs import GraphSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Runner(ABC):
    spark: SparkSession | None
    tables: Mapping[str, Table]
    left_out: int | None = None  # the nodes outside the largest component

    @abstractmethod
    def open(self, staged: StagedOutput, held: ExitStack) -> None:
        """Open the tables. `held` frees what the run keeps, once its result is published."""

    @abstractmethod
    def execute(
        self, program: Program, partitioners: Mapping[str, Partitioner], ids: Ids
    ) -> Outcome: ...

    @property
    def id_type(self) -> pa.DataType:
        """In which ids go back to the user."""
        return id_type(self.tables[name] for name in ("edges", "nodes") if name in self.tables)


class LocalRunner(Runner):
    spark = None
    tables: Mapping[str, LocalTable]

    def __init__(
        self,
        settings: GraphSettings,
        sources: Mapping[str, Source],
        requests: Mapping[str, Request],
    ) -> None:
        """Raises NeedsSparkError, unless this process can read the tables and hold the graph."""
        self.tables = {name: LocalTable(sources[name], own) for name, own in requests.items()}
        self._blocks = settings.blocks or 1
        if settings.engine == "auto" and not fits(self.tables, settings):
            raise NeedsSparkError("the graph may not fit in this machine's memory")

    def open(self, staged: StagedOutput, held: ExitStack) -> None:
        """They were opened to choose the engine."""
        self._stopwatch = staged.stopwatch
        held.callback(release_memory)

    def execute(
        self, program: Program, partitioners: Mapping[str, Partitioner], ids: Ids
    ) -> Outcome:
        # Small splits spare a copy. But each numbers its text ids, which pays only in large ones.
        size = BATCH_BYTES if ids.are_integers else SPLIT_BYTES
        # Once glibc has freed a block this large (32 MB is its limit), it keeps the memory of one
        # batch for the next, and does not ask the kernel for fresh pages each time.
        np.empty(30 << 20, np.uint8)
        sources = {
            name: LocalSource(table.splits(size), partitioners[name])
            for name, table in self.tables.items()
        }

        def once_read(pieces: Pieces) -> Outcome:
            reading.close()
            refuse_changed_files(self.tables.values(), None)
            return program(pieces)

        with ExitStack() as reading:
            reading.enter_context(self._stopwatch.stage("read"))
            return execute_locally(once_read, sources, self._blocks)
