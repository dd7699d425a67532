"""What the tests that call spark-submit share."""

import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark

from tests.conftest import ROOT

SPARK = Path(pyspark.__file__).parent
HADOOP_VERSION = next(SPARK.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
IVY_SETTINGS = str(ROOT / "scripts/ivysettings.xml")


def cluster_environment(folder, settings=()):
    """As on a managed cluster: spark-submit is on the PATH, and spark-defaults.conf is written."""
    folder.mkdir()
    defaults = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.jars.ivySettings": IVY_SETTINGS,
        **dict(settings),
    }
    lines = [f"{key} {value}\n" for key, value in defaults.items()]
    (folder / "spark-defaults.conf").write_text("".join(lines))
    return {key: os.environ[key] for key in ("HOME", "JAVA_HOME") if key in os.environ} | {
        "PATH": os.pathsep.join([f"{SPARK}/bin", os.environ["PATH"]]),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_CONF_DIR": str(folder),
        "SPARK_HOME": str(SPARK),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def succeed(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def write_graph(folder):
    """Writes edges.parquet and nodes.parquet. Returns each node's PageRank, by NetworkX."""
    graph = nx.gnp_random_graph(200, 0.03, seed=11, directed=True)
    src, dst = np.array(graph.edges).T
    nodes = {"id": list(graph), "group": ["F" if node % 3 == 0 else "M" for node in graph]}
    pq.write_table(pa.table({"src": src, "dst": dst}), folder / "edges.parquet")
    pq.write_table(pa.table(nodes), folder / "nodes.parquet")
    return nx.pagerank(graph, tol=1e-13, max_iter=1000)
