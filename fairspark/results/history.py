"""One long table of metrics across runs. Each run is one file, which a retry replaces."""

import hashlib
import uuid
from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json
from pyspark.sql import SparkSession

from fairspark.errors import InputError
from fairspark.graph.labels import folded
from fairspark.io.files import files_at
from fairspark.report.privacy import suppressed
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.monitoring import THRESHOLDS

SCHEMA = pa.schema(
    {
        "run_date": pa.date32(),
        **dict.fromkeys(
            ["graph_name", "job", "protected", "attribute", "group", "metric"], pa.string()
        ),
        "value": pa.float64(),
        "verdict": pa.string(),
        **dict.fromkeys(THRESHOLDS, pa.float64()),
        "settings": pa.string(),
        "format_version": pa.int32(),
    }
)
_TREND = "pagerank_share", "phi", "ratio"
_OVERALL = *_TREND, "error_bound", "utility_loss", "homophily"
_TREND_RUNS = 104


class History:
    """The runs of one job on one graph, for one protected group."""

    def __init__(
        self, spark: SparkSession | None, job: str, settings: GraphSettings, day: date
    ) -> None:
        assert settings.history
        self._files, self._folder = files_at(spark, settings.history), settings.history
        self._settings, self._day = settings, day
        group = map(folded, (settings.group_column[0], settings.protected or ""))
        series = hashlib.sha256(to_json([job, settings.graph_name, *group])).hexdigest()[:16]
        self._name = f"{series}-{day}.parquet"
        if (entry := self._files.entry(self._folder)) and not entry.is_folder:
            raise InputError(f"--history names {self._folder}, which is a file and not a folder.")
        names = [name for name in self._files.list(self._folder) if series < name < self._name]
        self.earlier = [self._read_headline(name) for name in names[-_TREND_RUNS:]]

    @property
    def previous_ratio(self) -> float | None:
        return self.earlier[-1]["ratio"] if self.earlier else None

    def trend(self, summary: dict[str, Any]) -> list[dict[str, Any]]:
        """The earlier runs and this one."""
        return [*self.earlier, _headline(self._rows(summary))]

    def record(self, summary: dict[str, Any]) -> None:
        # Readers skip a name that begins with a dot, so they never see half a file.
        draft, path = f"{self._folder}/.{uuid.uuid4().hex}", f"{self._folder}/{self._name}"
        self._files.write_parquet(draft, pa.Table.from_pylist(self._rows(summary), SCHEMA))
        self._files.delete(path)
        self._files.rename(draft, path)

    def _read_headline(self, name: str) -> dict[str, Any]:
        data = self._files.read_bytes(f"{self._folder}/{name}")
        return _headline(pq.read_table(pa.BufferReader(data)).to_pylist())

    def _rows(self, summary: dict[str, Any]) -> list[dict[str, Any]]:
        shown = suppressed(summary)
        run = {
            "run_date": self._day,
            "graph_name": self._settings.graph_name,
            **{key: shown.get(key) for key in ("job", "protected", "verdict", "format_version")},
            **self._settings.thresholds,
            "settings": to_json(shown["settings"]).decode(),
        }
        columns = "attribute", "group", "metric", "value"
        return [run | dict(zip(columns, metric, strict=True)) for metric in _metrics(shown)]


def _headline(rows: list[dict[str, Any]]) -> dict[str, Any]:
    overall = {row["metric"]: row["value"] for row in rows if row["attribute"] is None}
    run = {"run_date": str(rows[0]["run_date"]), "verdict": rows[0]["verdict"]}
    return run | {metric: overall.get(metric) for metric in _TREND}


def _metrics(summary: dict[str, Any]) -> Iterator[tuple[str | None, str | None, str, float | None]]:
    overall = {key: summary[key] for key in _OVERALL if key in summary}
    overall |= {key: summary["input"][key] for key in ("nodes", "edges")}
    overall |= summary.get("personalized") or {}
    for metric, value in overall.items():
        yield None, None, metric, value
    for row in summary.get("groups", []):
        tops = {f"top_{k}_share": share for k, share in (row.get("top_share") or {}).items()}
        for metric, value in (row | tops).items():
            if value is None or type(value) in (int, float):
                yield row["attribute"], row["group"], metric, value
