"""An audit on a real standalone cluster, whose executors get the code from spark-submit alone."""

import glob
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from scripts.standalone import SPARK, standalone
from tests.conftest import ROOT
from tests.graphs import random_graph

pytestmark = pytest.mark.cluster


def executors(workers):
    """A worker may have other children, such as the shell that launched it."""
    found = []
    for child in (child for worker in workers for child in worker.children()):
        with suppress(psutil.Error):
            if any(word.endswith("ExecutorBackend") for word in child.cmdline()):
                found.append(child)
    return found


@pytest.fixture
def environment(tmp_path):
    """With a Python that has the libraries, but not what an editable install adds to its path."""
    venv.create(tmp_path / "python", symlinks=True)
    python = tmp_path / "python/bin/python"
    next(tmp_path.glob("python/lib/*/site-packages")).joinpath("libraries.pth").write_text(
        sysconfig.get_path("purelib")
    )
    kept = {key: os.environ[key] for key in ("PATH", "JAVA_HOME") if key in os.environ}
    assert subprocess.run(
        [python, "-c", "import fairspark"], cwd=tmp_path, env=kept, capture_output=True
    ).returncode
    return kept | {
        "SPARK_HOME": str(SPARK),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": str(python),
    }


@pytest.fixture
def cluster(environment, tmp_path):
    with standalone(2, tmp_path, environment) as started:
        yield started


def caches(folder):
    """Unlike Path.rglob, this passes over folders that are deleted meanwhile."""
    found = glob.glob(f"{folder}/**/fairspark-cache-*", recursive=True)  # noqa: PTH207
    return list(map(Path, found))


def kill_an_executor(workers, _):
    time.sleep(1)  # into the next cycle of passes
    killed, _ = executors(workers)
    killed.kill()


def wipe_the_caches(_, folder):
    first, second = caches(folder)  # both executors have blocks
    assert first.parent != second.parent
    shutil.rmtree(first, ignore_errors=True)  # its executor is writing to it


SPECULATION = [
    f"--conf spark.speculation{setting}"
    for setting in ("=true", ".multiplier=1", ".quantile=0.1", ".minTaskRuntime=1ms")
]


@pytest.mark.parametrize(
    ("trouble", "settings", "recovers", "links"),
    [
        (kill_an_executor, [], True, 2),
        (wipe_the_caches, [], True, 0),
        (None, SPECULATION, False, 0),
    ],
    ids=["killed", "wiped", "speculation"],
)
def test_an_audit_in_four_blocks(
    cluster, environment, tmp_path, trouble, settings, recovers, links
):
    (address, workers), graph = cluster, random_graph(11, 300, density=4)
    for name in ("edges", "nodes"):
        getattr(graph, name).to_parquet(tmp_path / f"{name}.parquet")
    subprocess.run([sys.executable, ROOT / "scripts/package.py", tmp_path / "dist"], check=True)
    flags = f"""
        --master {address} --total-executor-cores 2 --py-files dist/fairspark-code.zip
        --conf spark.ui.enabled=false --conf spark.scheduler.minRegisteredResourcesRatio=1
        --conf spark.scheduler.maxRegisteredResourcesWaitingTime=300s
        {" ".join(settings)} dist/jobs/audit.py --edges edges.parquet --nodes nodes.parquet
        --output out --protected a --phi 0.6 --top-k {links} --blocks 4 --tolerance 1e-3
    """
    log = []
    with subprocess.Popen(
        [SPARK / "bin/spark-submit", *flags.split()],
        env=environment,
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as job:
        for line in job.stdout:
            log.append(line)
            if "pass 7" in line and trouble:
                trouble = trouble(workers, tmp_path / "local")
    assert job.returncode == 0, "".join(log[-60:])
    assert any("cache is gone" in line for line in log) == recovers
    deadline = time.monotonic() + 300  # a worker clears up after a killed executor in its own time
    while caches(tmp_path / "local"):
        assert time.monotonic() < deadline
        time.sleep(1)

    expected = graph.run("audit", phi=0.6, top_k=links, tolerance=1e-3)
    nodes = pd.read_parquet(tmp_path / "out/nodes").set_index("id").sort_index()
    columns = ["pagerank", "fair_pagerank", "protected_share", "rank"]
    pd.testing.assert_frame_equal(nodes[columns], expected.nodes[columns], atol=1e-8)
    edges = pd.read_parquet(tmp_path / "out/recommendations").sort_values("rank", ignore_index=True)
    pd.testing.assert_frame_equal(
        edges[["src", "dst", "gain"]], expected.recommendations[["src", "dst", "gain"]], atol=1e-8
    )
