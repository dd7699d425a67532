"""The command's flags, refusals and exit statuses."""

import errno
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.analyses.test_published import AUDITS
from tests.conftest import ROOT
from tests.graphs import Example, random_graph

EDGES = pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 1]})
NODES = pd.DataFrame({"id": [1, 2, 3], "group": ["F", "M", "M"]})
WEIGHED = ["--weight-column", "w"]


@pytest.mark.parametrize(
    ("edges", "nodes", "flags", "cause"),
    [
        (EDGES, NODES, ["--edges", "no/such/folder"], "no/such/folder"),
        (EDGES, NODES, ["--src-column", "from"], "from"),
        (EDGES, NODES, ["--protected", "X"], "'F', 'M'"),
        (EDGES, NODES, ["--phi", "1.0"], "--phi"),
        (EDGES, NODES, ["--max-change", "0.1"], "needs --history"),
        (EDGES, NODES, ["--edge-options", "header"], "KEY=VALUE"),
        (EDGES[:0], NODES, [], "The graph is empty"),
        (EDGES, NODES[:0].astype({"group": "string"}), [], "The node table has no rows"),
        (EDGES, pd.concat([NODES, NODES.assign(group="F")]), [], "Conflicting labels: 2"),
        (EDGES.assign(dst=pd.array([2, None, None])), NODES, [], "'dst' is null (2)"),
        (EDGES.assign(w=[-1, np.inf, None]), NODES, WEIGHED, "'w' is negative (1)"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(command, saved, edges, nodes, flags, cause):
    done = command("audit", *saved(Example(edges, nodes)), "--protected", "F", *flags)
    assert done.status == 2
    assert cause in done.err
    assert not done.folder.exists()


def test_bad_rows_can_be_set_aside(command, saved):
    flags = [*saved(Example(EDGES.assign(w=[1, 2, -1]), NODES)), *WEIGHED, "--bad-rows", "drop"]
    checked = command("rank", *flags, "--validate-only")
    assert (checked.status, checked.folder.exists()) == (0, False)
    assert "negative" in checked.out
    done = command("rank", *flags)
    assert list(done.table("rejected")["reason"]) == ["'w' is negative"]
    assert done.summary["input"]["edges"] == 2


def test_flags_win_over_the_config_and_a_result_needs_overwrite(command, saved, tmp_path):
    config = tmp_path / "job.toml"
    config.write_text('method = "lfpr-n"\nprotected = "a"\nphi = 0.2\njump-probability = 0.3\n')
    flags = ["rank", *saved(random_graph(0)), "--config", config, "--phi", 0.4]
    settings = command(*flags).summary["settings"]
    assert (settings["phi"], settings["jump_probability"]) == (0.4, 0.3)
    refused = command(*flags, "--phi", 0.5)
    assert (refused.status, refused.summary["phi"]) == (2, 0.4)
    assert command(*flags, "--phi", 0.5, "--overwrite", "--max-passes", 1).status == 1
    assert command(*flags, "--phi", 0.5, "--overwrite").summary["phi"] == 0.5
    config.write_text("tolerence = 1e-3")
    assert "Did you mean 'tolerance'" in command(*flags).err


def test_a_retry_does_not_repeat_in_the_history(command, saved, tmp_path):
    gate = ["--protected", "a", "--history", tmp_path / "history", "--max-change", 0.01]
    gate += ["--overwrite"]  # as a retry needs
    runs = [("2026-01-05", 0), ("2026-01-12", 0), ("2026-01-12", 0), ("2026-01-19", 3)]
    done = [
        command(
            "rank", *saved(random_graph(seed, 40)), *gate, "--run-date", day, output=str(number)
        )
        for number, (day, seed) in enumerate(runs)
    ]
    assert [run.summary["verdict"] for run in done] == ["undefined", "pass", "pass", "fail"]
    history = pd.read_parquet(tmp_path / "history").query("metric == 'ratio' and group == 'a'")
    assert list(history["value"]) == [done[number].summary["ratio"] for number in (0, 2, 3)]
    assert set(history["max_change"]) == {0.01}


@pytest.mark.parametrize("name", AUDITS)
def test_published_graphs_are_read_as_they_are(command, published_graphs, name):
    files = sorted((published_graphs / name).iterdir())
    flags = ["--edges", files[1], "--nodes", files[0]]
    if name == "deezer":
        flags = [
            "--edges",
            files[0],
            "--nodes",
            files[1],
            "--undirected",
            "--group-column",
            "target",
        ]
        flags += ["--src-column", "node_1", "--dst-column", "node_2"]
    summary = command("audit", *flags, "--protected", 1, "--top-k", 0).summary
    found = [summary["input"][key] for key in ("nodes", "edges", "sinks")]
    found += [summary["population_share"], summary["pagerank_share"]]
    assert found == pytest.approx(AUDITS[name][:5], abs=1e-6)


def test_a_failed_gate_exits_3_even_if_the_history_cannot_be_written(
    command, saved, tmp_path, monkeypatch
):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("fairspark.api.monitor.Monitor.record", fail)
    flags = ["rank", *saved(random_graph(0, 40)), "--protected", "a", "--history", tmp_path / "h"]
    failed, passed = (command(*flags, "--fail-below", limit, output=limit) for limit in ("9", ".1"))
    assert (failed.status, failed.summary["verdict"]) == (3, "fail")
    assert (passed.status, passed.summary["verdict"]) == (1, "pass")
    assert failed.out and "history" in failed.err and "A disk is full" in failed.err


def test_a_stack_is_shown_only_when_asked_for(command, saved, monkeypatch):
    monkeypatch.setattr("fairspark.api.output.render", lambda summary: summary["absent"])
    flags = ["rank", *saved(random_graph(0))]
    plain = command(*flags)
    assert (plain.status, plain.folder.exists(), "Traceback" in plain.err) == (1, False, False)
    assert "KeyError: 'absent'" in plain.err.splitlines()[-1]
    assert "Traceback" in command(*flags, "--traceback").err


def test_executors_need_only_the_numerical_libraries():
    modules = ", ".join(f"fairspark.analyses.{job}" for job in ("audit", "rank", "recommend"))
    unwanted = {"psutil", "tqdm", "scipy.optimize"}
    check = f"import sys, {modules}; print({unwanted} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_rank_loads_neither_other_jobs_nor_numpys_tools(saved, tmp_path):
    command = [sys.executable, "-v", "-m", "fairspark", "rank", *saved(random_graph(0))]
    command += ["--output", tmp_path / "out"]
    log = subprocess.run(command, cwd=ROOT, env={}, check=True, capture_output=True, text=True)
    loaded = set(re.findall(r"^import '([\w.]+)'", log.stderr, re.M))
    assert "scipy.sparse" in loaded
    assert not loaded & {"fairspark.links", "fairspark.api.functions", "unittest", "pandas"}
