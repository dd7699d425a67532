"""What a run takes from the history, and what it adds to it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from fairspark.errors import InputError
from fairspark.graph.labels import folded
from fairspark.io.files import files_at
from fairspark.io.publishing.history import History
from fairspark.results.conversion import from_plain, to_plain
from fairspark.results.history import StoredRun, as_rows, compared
from fairspark.results.summary import Summary
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.storing import without_secrets

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_TREND_RUNS = 104  # two years of weekly runs


class Monitor:
    """It reads the history at once, so that a fault there stops the run before any work."""

    def __init__(self, spark: SparkSession | None, job: str, settings: GraphSettings) -> None:
        self._settings = settings
        self._day = settings.run_date or datetime.now(timezone.utc).date()
        self._history: History | None = None
        self._earlier: list[StoredRun] = []  # the comparable runs, the latest last
        self._differing: list[str] = []
        self.baseline: StoredRun | None = None  # the last of them that did not fail
        if settings.history and not settings.validate_only:
            group = map(folded, (settings.group_column[0], settings.protected or ""))
            series = job, settings.graph_name, *group
            files = files_at(spark, settings.history)
            self._history = History(files, settings.history, series, self._day)
            self._refuse_replacing(self._history)
            self._read(self._history)

    def dated(self, summary: Summary) -> Summary:
        """The summary with the run's date, and with its place among the earlier runs."""
        summary |= Summary(run_date=str(self._day), graph_name=self._settings.graph_name)
        if not self._history:
            return summary
        return summary | compared(summary, self._earlier, self._differing)

    def record(self, summary: Mapping[str, Any]) -> None:
        """Add a published result's metrics to the history."""
        if self._history:
            self._refuse_replacing(self._history)
            self._history.write(as_rows(from_plain(Summary, summary)))

    def _refuse_replacing(self, history: History) -> None:
        if history.has_this_date() and not self._settings.overwrite:
            raise InputError(
                f"The history already has this run for {self._day}. Add --overwrite to replace "
                "it, or keep the two apart with another --graph-name."
            )

    def _read(self, history: History) -> None:
        settings = to_plain(without_secrets(self._settings))
        for age, run in enumerate(history.earlier()):
            if differing := run.differences(settings):
                if age == 0:  # the trend says why the latest run cannot be compared
                    self._differing = differing
                continue
            if len(self._earlier) < _TREND_RUNS:
                self._earlier.insert(0, run)
            has_ratio = "ratio" in run.overall or self._settings.protected is None
            if not self.baseline and run.verdict != "fail" and has_ratio:
                self.baseline = run
            if self.baseline and len(self._earlier) == _TREND_RUNS:
                break
