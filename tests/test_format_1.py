"""Results and histories that earlier releases stored must open for good. Never write them anew.

The archives lack report.html and the checksum files. format_1.tar.xz is from commit f5fbe81:

    fairspark generate --node-count 40 --edges-per-node 2 --sizes 0.4 --homophily 0.5 0.8 \\
      --seed 1 --output graph
    fairspark audit --edges graph/edges --nodes graph/nodes --protected red --top-k 2 \\
      --fail-below 0.5 --history history --run-date 2026-01-05 --output result

format_1_8d80268.tar.xz is from that commit. It has the same audit with `--edge-filter 'src >= 0'`,
and again on 2026-01-12 with `--max-change 0.05` as its limit. others/ has the summaries of the
other jobs, each with its settings.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fairspark
from fairspark.api.report import report
from fairspark.results.conversion import from_plain, to_plain
from fairspark.results.summary import Summary
from tests.results.runs import graph

RATIO = 0.7936839488471759
FIRST, SECOND = "format_1.tar.xz", "format_1_8d80268.tar.xz"

both = pytest.mark.parametrize("stored", [FIRST, SECOND], indirect=True)


@pytest.fixture
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(request.param), tmp_path)
    return tmp_path


def figures(value, path=()):
    """Each value that is not null, by its path."""
    if not isinstance(value, dict | list):
        return {} if value is None else {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: own for key, item in items for at, own in figures(item, (*path, key)).items()}


def summary_in(folder):
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    return summary | {"files_written": None}


@both
def test_the_result_loads(stored):
    result = fairspark.load(stored / "result")
    groups = result.to_pandas("groups").set_index("group")
    assert result.summary["ratio"] == groups["ratio"]["red"] == pytest.approx(RATIO)
    assert (len(result.to_arrow("nodes")), len(result.to_arrow("recommendations"))) == (40, 2)


@both
def test_every_stored_figure_is_still_declared_and_has_a_report(stored):
    for path in stored.glob("**/summary.json"):
        summary = summary_in(path.parent)
        assert figures(to_plain(from_plain(Summary, summary))) == figures(summary)
        report(path.parent)
    assert "0.79 times their proportional" in (stored / "result/report.html").read_text("utf-8")


@both
def test_rewriting_a_result_loses_no_key(stored):
    path = stored / "result/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"unknown": {"key": None}}))
    before = summary_in(stored / "result")
    report(stored / "result")
    fairspark.load(stored / "result").write(stored / "copy")
    assert summary_in(stored / "result") == summary_in(stored / "copy") == before


@pytest.mark.parametrize(
    ("stored", "edge_filter", "earlier"),
    [(FIRST, None, 1), (SECOND, "src >= 0", 2)],
    indirect=["stored"],
)
def test_a_new_run_replaces_it_and_continues_its_history(spark, stored, edge_filter, earlier):
    edges, nodes = graph({"red": 20, "blue": 20})
    tables = spark.createDataFrame(edges) if edge_filter else edges, nodes
    settings = {"edge_filter": edge_filter, "run_date": "2026-01-19", "max_change": 0.05}
    folders = {"history": stored / "history", "output": stored / "result", "overwrite": True}
    settings["engine"] = "spark" if edge_filter else "local"
    summary = fairspark.audit(*tables, protected="red", top_k=0, **settings, **folders).summary
    expected = [*[RATIO] * earlier, summary["ratio"]]
    assert [run["ratio"] for run in summary["history"]] == pytest.approx(expected)
    assert (summary["verdict"], summary["gate"]["previous_ratio"]) == ("fail", pytest.approx(RATIO))
    history = pd.read_parquet(stored / "history").query("metric == 'ratio' and group.isna()")
    assert history.sort_values("run_date")["value"].tolist() == pytest.approx(expected)
