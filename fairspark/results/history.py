"""A run as rows of the history, and the earlier runs that it can be compared with."""

import json
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from numbers import Real
from typing import Any

import pyarrow as pa

from fairspark.results.declaration import by_path
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.sections.monitoring import EarlierRun, Verdict
from fairspark.results.summary import Summary
from fairspark.results.suppression import NOT_SHOWN, suppress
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

# Runs that differ in one of these measure different things, and are not compared.
DEFINING_SETTINGS = (
    "phi", "targets", "jump_probability", "undirected", "src_column", "dst_column", "weight_column",
    "edge_filter", "node_filter", "drop_unlisted", "null_words", "largest_component", "bins",
)  # fmt: skip

# A metric is named by its path in the summary, except those that format 1 gave another name.
_FORMAT_1_NAMES = {
    "input.nodes": "nodes",
    "input.edges": "edges",
    "personalized.wasserstein": "wasserstein",
    "personalized.mean_absolute_gap": "mean_absolute_gap",
    **{f"top_share.{10**k}": f"top_{10**k}_share" for k in range(1, 13)},
}
# A scheduler writes the date into a filter, and the runs of two dates must still be compared.
_DATES = re.compile(
    r"""
      \d{4} [-/] \d\d ([-/] \d\d)? ([ t] \d[\d:.+]*)?           # 2026-01-05 06:00
    | \d{8,}                                                    # 20260105, or seconds since 1970
    | \b (year|month|week|day|hour) \s*=\s* '? \d{1,4} (?![-/\d])  # month = 1
    """,
    re.VERBOSE,
)

Metrics = Mapping[str, float]  # by name
_Subject = tuple[str | None, str | None]  # an attribute and a group; both None for the whole graph


@dataclass(frozen=True)
class StoredRun:
    """What the history holds of one run."""

    date: str
    verdict: Verdict
    protected: str | None
    settings: Mapping[str, Any]
    metrics: Mapping[_Subject, Metrics]

    @classmethod
    def from_table(cls, table: pa.Table) -> "StoredRun":
        run = table.slice(0, 1).to_pylist()[0]
        metrics: dict[_Subject, dict[str, float]] = {}
        for row in table.select(["attribute", "group", "metric", "value"]).to_pylist():
            if row["value"] is not None:
                own = metrics.setdefault((row["attribute"], row["group"]), {})
                own[row["metric"]] = row["value"]
        settings = json.loads(run["settings"])
        return cls(str(run["run_date"]), run["verdict"], run["protected"], settings, metrics)

    @property
    def overall(self) -> Metrics:
        return self.metrics.get((None, None), {})

    def of_group(self, row: GroupMetrics | None, scanned: bool | None) -> Metrics:
        """Outside a scan the row is the protected group's, however this run spelled it."""
        if row is None:
            return {}
        if scanned:
            return self.metrics.get((row.attribute, row.group), {})
        attribute = next((name for name, _ in self.metrics if name), None)  # the first
        return self.metrics.get((attribute, self.protected), {}) if "ratio" in self.overall else {}

    def differences(self, settings: Mapping[str, Any]) -> list[str]:
        """The defining settings in which this run differs from the given ones."""
        adjusted = "adjusted" in settings.get("gate_on", ())
        names = (*DEFINING_SETTINGS, "controls") if adjusted else DEFINING_SETTINGS
        return [name for name in names if not _same(self.settings.get(name), settings.get(name))]


def _same(stored: Any, value: Any) -> bool:
    if not stored or not value:
        return not stored and not value
    return stored in (value, _fingerprint(value), NOT_SHOWN)  # format 1 began without fingerprints


def _fingerprint(value: Any) -> str:
    """Tells whether a withheld setting changed. It is too short to recover the setting from."""
    text = "".join(_DATES.sub("", str(value).lower()).split())
    return f"{NOT_SHOWN} {zlib.crc32(text.encode()) & 0xFFFF:04x}"


def as_rows(summary: Summary) -> pa.Table:
    """A row for each number that may be passed on, of the whole graph and of each group."""
    shown = suppress(summary)
    assert summary.settings and shown.settings and shown.run_date
    settings = {
        name: _fingerprint(summary.settings[name])
        if value == NOT_SHOWN and name in DEFINING_SETTINGS
        else value
        for name, value in shown.settings.items()
    }
    run = {
        "run_date": date.fromisoformat(shown.run_date),
        "graph_name": shown.graph_name,
        "job": shown.job,
        "protected": shown.protected,
        "verdict": shown.verdict,
        **{name: settings[name] for name in THRESHOLDS},
        "settings": json.dumps(settings),
        "format_version": shown.format_version,
    }
    overall = replace(shown, format_version=None, gate=None, suppression=None)
    parts = [
        (None, None, overall),
        *((row.attribute, row.group, row) for row in shown.groups or []),
    ]
    rows = [
        run | {"attribute": attribute, "group": group, "metric": name, "value": value}
        for attribute, group, section in parts
        for name, value in metrics_of(section).items()
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def metrics_of(section: Any) -> dict[str, float]:
    """Its numbers, each named by its path: `ratio`, `median_chance.q_value`, `top_ratio.100`."""
    return {
        _FORMAT_1_NAMES.get(path, path): float(value)
        for path, _, value in by_path(section)
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    }


def compared(summary: Summary, earlier: Sequence[StoredRun], differing: list[str]) -> Summary:
    """The protected group's course over the comparable runs, and in this one."""
    row = summary.protected_row

    def course(day: str | None, verdict: Verdict | None, own: Metrics) -> EarlierRun:
        share, phi, ratio = map(own.get, ("pagerank_share", "target_share", "ratio"))
        return EarlierRun(run_date=day, verdict=verdict, pagerank_share=share, phi=phi, ratio=ratio)

    runs = [course(run.date, run.verdict, run.of_group(row, summary.scanned)) for run in earlier]
    this = course(summary.run_date, summary.verdict, metrics_of(row) if row else {})
    return Summary(history=[*runs, this], differing_settings=differing or None)
