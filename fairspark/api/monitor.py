"""What a run takes from the history, and what it adds to it.

The history is one long table of metrics: a folder with a file SERIES-DATE.parquet for each run. A
series is the runs of one job on one graph and group, and is named by a hash of those.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.graph.labels import folded
from fairspark.io.files import files_at
from fairspark.io.files.parquet import decode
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
        self._folder = "" if settings.validate_only else settings.history or ""
        self._earlier: list[StoredRun] = []  # the comparable runs, the latest last
        self._differing: list[str] = []
        self.baseline: StoredRun | None = None  # the last of them that did not fail
        if self._folder:
            self._files, self._series = files_at(spark, self._folder), _series(job, settings)
            self._name = f"{self._series}-{self._day}.parquet"
            self._check_folder()
            self._read()

    def dated(self, summary: Summary) -> Summary:
        """The summary with the run's date, and with its place among the earlier runs."""
        summary |= Summary(run_date=str(self._day), graph_name=self._settings.graph_name)
        if not self._folder:
            return summary
        return summary | compared(summary, self._earlier, self._differing)

    def record(self, summary: Mapping[str, Any]) -> None:
        """Add the metrics of a published summary.json to the history."""
        if self._folder:
            self._check_folder()
            # Readers skip a name that begins with a dot, so they never see half a file.
            staged, path = f"{self._folder}/.{secrets.token_hex()}", f"{self._folder}/{self._name}"
            self._files.write_parquet(staged, as_rows(from_plain(Summary, summary)))
            self._files.delete(path)
            self._files.rename(staged, path)

    def _check_folder(self) -> None:
        if (entry := self._files.entry(self._folder)) and not entry.is_folder:
            raise InputError(f"--history names {self._folder}, which is a file and not a folder.")
        if self._files.exists(f"{self._folder}/{self._name}") and not self._settings.overwrite:
            raise InputError(
                f"The history already has this run for {self._day}. Add --overwrite to replace "
                "it, or keep the two apart with another --graph-name."
            )

    def _read(self) -> None:
        settings = to_plain(without_secrets(self._settings))
        for age, run in enumerate(self._latest_first()):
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

    def _latest_first(self) -> Iterator[StoredRun]:
        """The series' runs before this date. Each is read when it is asked for."""
        for name in reversed(self._files.names(self._folder)):
            if self._series < name < self._name and name.endswith(".parquet"):
                data = self._files.read_bytes(path := f"{self._folder}/{name}")
                try:
                    yield StoredRun.from_table(decode(data))
                except (pa.ArrowException, OSError, LookupError) as error:
                    raise InputError(
                        f"The history's file {path} is damaged. Delete it, or run its date again "
                        "with --overwrite."
                    ) from error


def _series(job: str, settings: GraphSettings) -> str:
    group = map(folded, (settings.group_column[0], settings.protected or ""))
    key = json.dumps([job, settings.graph_name, *group], separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(key.encode()).hexdigest()[:16]
