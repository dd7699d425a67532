"""A result and a history that the first release stored must open for good.

format_1.tar.xz holds what commit f5fbe81 wrote, less report.html and the checksum files, for:

    fairspark generate --node-count 40 --edges-per-node 2 --sizes 0.4 --homophily 0.5 0.8 \\
      --seed 1 --output graph
    fairspark audit --edges graph/edges --nodes graph/nodes --protected red --top-k 2 \\
      --fail-below 0.5 --history history --run-date 2026-01-05 --output result

Never write it anew.
"""

import shutil
from pathlib import Path

import pytest

import fairspark
from fairspark.api.report import report
from tests.graphs import random_graph

RATIO = 0.7936839488471759


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path)
    return tmp_path


def test_the_result_loads(spark, stored):
    result = fairspark.load(stored / "result", spark)
    assert result.summary["ratio"] == result.groups.where("group = 'red'").first().ratio == RATIO
    assert (result.nodes.count(), result.recommendations.count()) == (40, 2)


def test_its_report_is_redrawn(stored):
    report(stored / "result")
    assert "0.79 times its proportional" in (stored / "result/report.html").read_text("utf-8")


def test_a_new_run_replaces_it_and_continues_its_history(spark, stored):
    graph = random_graph(0, 40)
    tables = map(spark.createDataFrame, (graph.edges, graph.nodes.replace({"group": {"a": "red"}})))
    folders = {"history": stored / "history", "output": stored / "result", "overwrite": True}
    summary = fairspark.audit(
        *tables, protected="red", top_k=0, run_date="2026-01-12", **folders
    ).summary
    assert [run["ratio"] for run in summary["history"]] == [RATIO, summary["ratio"]]
    ratios = spark.read.parquet(f"{stored}/history").where("metric = 'ratio' and group is null")
    assert {row.value for row in ratios.collect()} == {RATIO, summary["ratio"]}
