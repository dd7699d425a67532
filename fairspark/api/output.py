"""A result in the making: its folder, its clock and its summary."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fairspark import __version__
from fairspark.api.result import Result
from fairspark.api.temporary import temporary_folder
from fairspark.io.publishing.publication import Publication, publication
from fairspark.io.publishing.summary import FORMAT_VERSION
from fairspark.progress import Stopwatch
from fairspark.report.page import REPORT, render
from fairspark.settings.storing import without_secrets


class StagedOutput:
    def __init__(
        self,
        spark: SparkSession,
        job: str,
        settings: Any,
        folder: str,
        run: Publication,
        discard: Callable[[], object],
    ) -> None:
        self.scratch, self.stopwatch = run.scratch, Stopwatch()
        self._start, self._run = time.perf_counter(), run
        self._result = partial(Result, spark, folder, discard=discard)
        self.heading = {
            "format_version": FORMAT_VERSION,
            "job": job,
            "verdict": "none",
            "settings": without_secrets(settings),
            "versions": {"fairspark": __version__, "spark": spark.version},
        }

    def publish(self, facts: dict[str, Any], tables: dict[str, DataFrame | pa.Table]) -> Result:
        with self.stopwatch.stage("write"):
            self._run.write_tables(tables)
        total = round(time.perf_counter() - self._start, 3)
        summary = self.heading | facts
        summary["seconds"] = {"total": total, **facts.get("seconds", {}), **self.stopwatch.seconds}
        self._run.write_file(REPORT, render(summary))
        return self._result(self._run.commit(summary))


@contextmanager
def staged_result(
    spark: SparkSession, job: str, settings: Any, inputs: Iterable[Any], tables: Iterable[str]
) -> Iterator[StagedOutput]:
    """Hold the output folder, or a temporary one, for a run from `inputs` to `tables`."""
    with ExitStack() as on_failure:
        folder, discard = settings.output, lambda: None
        if not folder:
            folder, discard = temporary_folder(spark, getattr(settings, "scratch", None))
            on_failure.callback(discard)
        with publication(spark, folder, settings.overwrite, inputs, (*tables, REPORT)) as run:
            yield StagedOutput(spark, job, settings, folder, run, discard)
        on_failure.pop_all()
