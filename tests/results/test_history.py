import json
from datetime import date

import pandas as pd
import pytest

from fairspark import InputError
from fairspark.report.finding import finding
from fairspark.results.history import StoredRun, as_rows
from fairspark.results.sections.input import InputCounts
from fairspark.results.summary import Summary
from fairspark.settings.monitoring import THRESHOLDS
from tests.results.runs import graph, summary_of

SIZES = {"f": 80, "m": 220}
GOOD, BROKEN = graph(SIZES, appeal={"f": 0.4}), graph(SIZES)


@pytest.fixture
def weekly(tmp_path):
    def run(day, tables=GOOD, job="rank", **settings):
        usual = {"protected": "f", "history": tmp_path / "history", "run_date": date(2026, 1, day)}
        return summary_of(job, tables, **usual | settings)

    return run


def ratios(tmp_path):
    table = pd.read_parquet(tmp_path / "history")
    return table[table["attribute"].isna() & (table["metric"] == "ratio")]["value"].tolist()


def test_series_stay_apart_and_a_backfill_compares_with_the_run_before_it(weekly):
    for day, name in ((9, "x"), (2, "x"), (1, "../y")):
        weekly(day, graph_name=name)
    found = weekly(5, graph_name="x", protected="F", max_change=0.05)
    assert [run["run_date"] for run in found["history"]] == ["2026-01-02", "2026-01-05"]
    assert (found["verdict"], found["gate"]["change"]) == ("pass", pytest.approx(0, abs=1e-5))


def test_rows_are_replaced_only_with_overwrite(weekly, tmp_path):
    first = weekly(5)
    with pytest.raises(InputError, match="already has this run for 2026-01-05"):
        weekly(5, BROKEN, output=tmp_path / "other")
    assert ratios(tmp_path) == [first["ratio"]]
    assert not (tmp_path / "other").exists()
    second = weekly(5, BROKEN, overwrite=True)
    assert ratios(tmp_path) == [second["ratio"]]


@pytest.mark.parametrize(
    "other", [{"phi": 0.5}, {"jump_probability": 0.6}, {"undirected": True}, {"targets": "m=0.5"}]
)
def test_runs_that_measure_something_else_are_not_compared(weekly, other):
    first = weekly(5)
    found = weekly(12, max_change=0.05, **other)
    assert abs(found["ratio"] - first["ratio"]) > 0.05
    assert (found["verdict"], len(found["history"])) == ("undefined", 1)
    assert found["differing_settings"] == [*other]
    assert next(iter(other)).replace("_", "-") in finding(found)
    resumed = weekly(19, max_change=0.05)
    assert (resumed["verdict"], resumed["gate"]["previous_date"]) == ("pass", "2026-01-05")


@pytest.mark.parametrize(
    ("earlier", "now", "same"),
    [
        ("day = '2026-01-05'", "day='2026-01-12'", True),
        ("ds = 20260105 and land = 'de'", "ds = 20260112 and land = 'de'", True),
        ("ts < '2026-01-05T06:00:00+00:00'", "ts < '2026-01-12T07:30:00+00:00'", True),
        ("year = 2025 AND month = 12", "year = 2026 AND month = 1", True),
        ("ds = 20260105 and land = 'de'", "ds = 20260112 and land = 'fr'", False),
        ("birth_year = 1990", "birth_year = 2000", False),
        ("id != 31337", "id != 31338", False),
        ("id != 31337", None, False),
        (None, "id != 31337", False),
    ],
)
def test_filters_are_compared_without_their_dates_and_without_being_stored(earlier, now, same):
    settings = dict.fromkeys(THRESHOLDS) | {"edge_filter": earlier}
    rows = as_rows(Summary(run_date="2026-01-05", settings=settings, input=InputCounts(nodes=9)))
    assert "31337" not in json.dumps(rows["settings"].to_pylist())
    differences = StoredRun.from_table(rows).differences({"edge_filter": now})
    assert differences == ([] if same else ["edge_filter"])


def test_a_failed_run_is_no_baseline(weekly):
    good = weekly(5)
    broken = weekly(12, BROKEN, max_change=0.05)
    moved = f"since 2026-01-05: from {good['ratio']:#.3g} to {broken['ratio']:#.3g}."
    assert broken["verdict"] == "fail" and broken["gate"]["reasons"][0].endswith(moved)
    assert weekly(13, BROKEN, max_change=0.05)["verdict"] == "fail"
    assert weekly(19, max_change=0.05)["verdict"] == "pass"


def test_a_change_is_accepted_by_running_its_date_again_without_the_limit(weekly):
    weekly(5)
    weekly(12, BROKEN, max_change=0.05)
    weekly(12, BROKEN, overwrite=True)
    assert weekly(19, BROKEN, max_change=0.05)["verdict"] == "pass"


def test_the_gravest_reason_comes_first(weekly):
    weekly(5, BROKEN)
    found = weekly(12, warn_below=0.9, max_change=0.05)
    assert found["verdict"] == "fail"
    moved, warning = found["gate"]["reasons"]
    assert "has moved" in moved and "warning level" in warning


def test_the_trend_says_which_way_since_the_last_run_even_if_that_failed(weekly):
    worse = graph(SIZES, appeal={"f": 0.2})
    runs = [
        weekly(day, own, fail_below=0.8) for day, own in enumerate([GOOD, worse, GOOD, GOOD], 1)
    ]
    said = [finding(run).split("Which way is it moving? ")[1] for run in runs]
    assert said[0].startswith("There is no earlier run")
    assert [text.split(":")[0] for text in said[1:]] == ["Worse", "Better", "No better or worse"]
    assert f"from {runs[1]['ratio']:.2f} on 2026-01-02" in said[2]


def test_a_scan_compares_each_group_with_itself(weekly):
    sizes, scan = {"a": 100, "b": 100, "c": 100}, {"job": "audit", "protected": None}
    first = weekly(5, graph(sizes, appeal={"a": 0.3}), **scan)
    second = weekly(12, graph(sizes, appeal={"b": 0.3}), **scan, max_change=0.2)
    assert (first["protected"], second["protected"]) == ("a", "b")
    assert abs(first["ratio"] - second["ratio"]) < 0.2
    assert second["verdict"] == "fail"
    (earlier,) = (row["ratio"] for row in first["groups"] if row["group"] == "b")
    assert second["history"][0]["ratio"] == second["gate"]["previous_ratio"] == earlier


def test_a_scan_fails_if_a_real_gap_suddenly_looks_like_chance(weekly):
    weekly(5, job="audit", protected=None)
    assert weekly(12, BROKEN, job="audit", protected=None, max_change=0.2)["verdict"] == "fail"


@pytest.mark.parametrize("content", [b"", b"PAR1 and no more"])
def test_a_damaged_file_is_named(weekly, tmp_path, content):
    weekly(5)
    (path,) = (tmp_path / "history").glob("*.parquet")
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        weekly(12)


def test_the_metrics_keep_their_names(weekly, tmp_path):
    found = weekly(5, job="audit")
    table = pd.read_parquet(tmp_path / "history")
    overall = table[table["attribute"].isna()].set_index("metric")["value"]
    own = table[table["group"] == "f"].set_index("metric")["value"]
    assert overall.index.is_unique and own.index.is_unique
    assert (overall["nodes"], overall["input.sinks"], own["nodes"]) == (300, 0, 80)
    assert overall["wasserstein"] == found["personalized"]["wasserstein"]
    assert own["top_100_share"] == found["groups"][0]["top_share"]["100"]
