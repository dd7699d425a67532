"""The command as a process of its own: what it loads, what it prints, and how it ends."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pytest

from tests.conftest import ROOT
from tests.graphs import random_graph


@pytest.fixture
def start(tmp_path):
    graph = random_graph(0, 40)
    graph.edges.to_parquet(tmp_path / "edges.parquet")
    graph.nodes.to_csv(tmp_path / "nodes.csv", index=False)

    def started(*arguments, stderr=subprocess.PIPE, **variables):
        command = [sys.executable, "-m", "fairspark", *arguments, "--output", tmp_path / "out"]
        command += ["--edges", tmp_path / "edges.parquet", "--nodes", tmp_path / "nodes.csv"]
        # A session of the tests may have left its own Spark settings in the environment.
        environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
        environment |= {"SPARK_LOCAL_IP": "127.0.0.1", **variables}
        return subprocess.Popen(command, cwd=ROOT, env=environment, stderr=stderr, text=True)

    return started


def ending(run):
    """Its log to the end, which comes when the workers have gone too, and its exit status."""
    printed = run.stderr.read()
    assert "Traceback" not in printed and "\tat " not in printed
    return printed, run.wait()


def test_a_local_audit_needs_no_java_and_loads_no_slow_library(start, tmp_path):
    without_java = {"PATH": str(tmp_path), "JAVA_HOME": ""}
    with start("audit", "--protected", "a", PYTHONVERBOSE="1", **without_java) as run:
        printed, status = run.stderr.read(), run.wait()
    assert status == 0
    assert "Stage: solve\n" in printed
    loaded = set(re.findall(r"^import '([\w.]+)'", printed, re.M))
    assert "pyarrow" in loaded
    assert not loaded & {"pandas", "pyspark", "py4j", "tqdm", "scipy.stats", "scipy.optimize"}


def test_a_terminal_gets_a_bar(start):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    shown = b""
    with start("rank", stderr=theirs) as run, suppress(OSError):  # Linux ends the text by an error
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert run.returncode == 0
    assert re.search(rb"\rsolve +\|.+\| 00:\d\d, pagerank", shown)
    assert b"Stage:" not in shown


def test_a_missing_java_names_the_cure(start, tmp_path):
    with start("rank", "--edge-filter", "src > 0", PATH=str(tmp_path), JAVA_HOME="") as run:
        printed, status = ending(run)
    assert status == 1
    assert re.search("needs Spark, because .* filter.* apt-get install openjdk-17", printed)


def test_a_job_that_needs_spark_says_why_and_prints_no_stack(start):
    with start("rank", "--edge-filter", "src > 0") as run:
        printed, status = ending(run)
    assert status == 0
    assert "Starting Spark, because the edges have a SQL filter." in printed


def test_sigterm_in_a_spark_job_stops_quietly_and_publishes_nothing(start, tmp_path):
    with start("rank", "--engine", "spark", "--blocks", "2") as run:
        while run.poll() is None and not list(tmp_path.glob("out/*/scratch/*/_temporary")):
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
        printed, status = ending(run)
    assert (status, printed.splitlines()[-1]) == (1, "fairspark: stopped.")
    # A cancelled task may still create its scratch file, which the next run clears away.
    assert not [*tmp_path.glob("out/summary.json"), *tmp_path.glob("out/*.lock")]


# Python runs this as it starts. Only a worker in the middle of a task opens such a file.
KILL_ON_CACHING = """
import os, sys
sys.addaudithook(
    lambda event, given: event == "open" and "-cache-" in str(given[0]) and os.kill(os.getpid(), 9)
)
"""


def test_a_killed_worker_ends_in_one_sentence(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(KILL_ON_CACHING)
    with start("rank", "--engine", "spark", PYTHONPATH=str(tmp_path)) as run:
        printed, status = ending(run)
    assert status == 1
    assert printed.splitlines()[-1].startswith("fairspark: A Spark worker was killed")
    assert not (tmp_path / "out").exists()
