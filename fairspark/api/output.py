"""A result in the making: its folder, its clock and its summary."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark import __version__
from fairspark.api.result import Result
from fairspark.api.temporary import temporary_folder
from fairspark.errors import AfterPublishingError
from fairspark.failures import explain
from fairspark.io.publishing.publication import Publication, publication
from fairspark.io.publishing.summary import FORMAT_VERSION
from fairspark.progress import Stopwatch
from fairspark.report.page import REPORT, render
from fairspark.results.conversion import to_plain
from fairspark.results.summary import Summary
from fairspark.settings.storing import without_secrets
from fairspark.settings.tables import Output

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class StagedOutput:
    def __init__(self, run: Publication, heading: Summary, result: Callable[..., Result]) -> None:
        """`heading` is what every summary begins with, and `result` opens a stored summary."""
        self._run, self._heading, self._result = run, heading, result
        self.scratch, self.write_table = run.scratch, run.write_table
        self._start, self.stopwatch = time.perf_counter(), Stopwatch()

    def publish(self, summary: Summary, tables: dict[str, DataFrame | pa.Table]) -> Result:
        """Spark has written its large tables already, and the summary has the time of that."""
        self.stopwatch.seconds |= summary.seconds or {}
        with self.stopwatch.stage("write"):
            self._run.write_tables(tables)
        total = round(time.perf_counter() - self._start, 3)
        seconds = {"total": total, **self.stopwatch.seconds}
        stored = to_plain(self._heading | summary | Summary(seconds=seconds))
        self._run.write_file(REPORT, render(stored))
        return self._result(self._run.commit(stored))


@contextmanager
def staged_result(
    spark: SparkSession | None,
    job: str,
    settings: Output,
    inputs: Iterable[Any],
    tables: Iterable[str],
) -> Iterator[StagedOutput]:
    """Hold the output folder, or a temporary one, for a run from `inputs` to `tables`."""
    heading = Summary(
        format_version=FORMAT_VERSION,
        job=job,
        engine="spark" if spark else "local",
        verdict="none",
        settings=without_secrets(settings),
        versions={"fairspark": __version__} | ({"spark": spark.version} if spark else {}),
    )
    with ExitStack() as on_failure:
        folder, discard = settings.output, lambda: None
        if not folder:
            folder, discard = temporary_folder(spark, getattr(settings, "scratch", None))
            on_failure.callback(discard)
        with publication(spark, folder, settings.overwrite, inputs, (*tables, REPORT)) as run:
            yield StagedOutput(run, heading, partial(Result, spark, folder, discard=discard))
        on_failure.pop_all()


@contextmanager
def after_publishing(result: Result, what_failed: str) -> Iterator[None]:
    """A failure in here must not hide the verdict, so its error carries the summary."""
    try:
        yield
    except Exception as error:
        message = f"The result is in {result.folder}, but {what_failed}. {explain(error)}"
        raise AfterPublishingError(message, result.summary) from error
