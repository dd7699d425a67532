"""Run one other PageRank program on a graph, and print the seconds that it took.

peers.py PEER GRAPH OUT STEPS writes id and pagerank to OUT. The clock starts once the libraries are
loaded and Spark is ready. Each peer imports only what it needs, since its whole process is timed.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

TOLERANCE = 1e-6  # of the L1 error, as fairspark's is by default


def tuned_session(packages: str = "") -> SparkSession:
    from pyspark.sql import SparkSession

    from fairspark.api.resources import available_cores, machine_memory

    settings = {
        "spark.driver.memory": f"{machine_memory() * 2 // 3}m",
        "spark.driver.extraJavaOptions": f"-XX:+UseParallelGC -Xms{machine_memory() // 2}m",
        "spark.driver.host": "127.0.0.1",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": str(available_cores()),
        "spark.shuffle.compress": "false",
        "spark.ui.enabled": "false",
        "spark.jars.packages": packages,
        "spark.jars.ivySettings": str(Path(__file__).with_name("ivysettings.xml")),
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def graphframes(graph: Path, out: Path, steps: int) -> float:
    """From Parquet to Parquet, as fairspark is."""
    import pyspark
    from graphframes import GraphFrame

    from fairspark.api.components import SPARK_3_JAR, SPARK_4_JAR

    spark = tuned_session(SPARK_3_JAR if pyspark.__version__.startswith("3.") else SPARK_4_JAR)
    start = time.perf_counter()
    nodes, edges = (spark.read.parquet(str(graph / table)) for table in ("nodes", "edges"))
    ranked = GraphFrame(nodes.select("id"), edges).pageRank(resetProbability=0.15, maxIter=steps)
    ranked.vertices.write.parquet(str(out))
    return time.perf_counter() - start


def graphx(graph: Path, out: Path, steps: int) -> float:
    """From its own format, a text edge list. Making that and writing the scores are not timed."""
    import pandas as pd

    text, scores = out.with_suffix(".edges"), out.with_suffix(".scores")
    pd.read_parquet(graph / "edges").to_csv(text, sep=" ", header=False, index=False)
    context = tuned_session().sparkContext
    assert context._jvm
    package, tags = context._jvm.org.apache.spark, context._jvm.scala.reflect.ClassTag
    memory = package.storage.StorageLevel.MEMORY_ONLY()
    start = time.perf_counter()
    loaded = package.graphx.GraphLoader.edgeListFile(
        context._jsc.sc(), str(text), False, context.defaultParallelism, memory, memory
    )
    ranked = package.graphx.lib.PageRank.run(loaded, steps, 0.15, tags.Int(), tags.Int()).vertices()
    ranked.count()
    seconds = time.perf_counter() - start
    ranked.saveAsTextFile(str(scores))
    found = pd.concat(pd.read_csv(part, names=["id", "pagerank"]) for part in scores.glob("part-*"))
    found = found.apply(lambda column: column.str.strip("()"))
    found.astype({"id": "int64", "pagerank": float}).to_parquet(out)
    return seconds


def icebug(graph: Path, out: Path, steps: int) -> float:
    """The fastest that we know for one machine, from Parquet to Parquet, with Polars for the ids.

    It checks nothing, and needs a full node table. icebug is a fork of NetworKit that keeps the
    module's name, so it needs an environment of its own: `pip install icebug polars pyarrow scipy`.
    """
    import networkit as nk
    import polars as pl
    import pyarrow as pa
    from scipy import sparse

    start = time.perf_counter()
    nodes, edges = (
        pl.read_parquet(graph / "nodes/*.parquet"),
        pl.scan_parquet(graph / "edges/*.parquet"),
    )
    for end in ("src", "dst"):
        numbers = nodes.lazy().select(pl.col("id").alias(end)).with_row_index(f"{end}_number")
        edges = edges.join(numbers, on=end)
    ends = tuple(end.to_numpy() for end in edges.select("src_number", "dst_number").collect())
    outward = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(nodes.height,) * 2)
    inward = outward.tocsc()
    parts = outward.indices, outward.indptr, inward.indices, inward.indptr
    arrays = [pa.array(part.astype(np.uint64)) for part in parts]  # the graph does not copy them
    network = nk.Graph.fromCSR(nodes.height, True, *arrays)
    last_step = TOLERANCE * 0.15 / 0.85  # the largest that bounds the error by the tolerance
    ranking = nk.centrality.PageRank(
        network, 0.85, last_step, False, nk.centrality.SinkHandling.DistributeSinks
    )
    ranking.norm = nk.centrality.Norm.L1_NORM
    nodes.with_columns(pagerank=np.array(ranking.run().scores())).write_parquet(out)
    return time.perf_counter() - start


def networkit(graph: Path, out: Path, steps: int) -> float:
    """One machine, no Spark. Writing is not timed."""
    import networkit as nk

    start = time.perf_counter()
    ids, (sources, targets) = _numbered(graph)
    network = nk.GraphFromCoo((sources, targets), n=len(ids), directed=True)
    ranking = nk.centrality.PageRank(
        network, 0.85, 0, False, nk.centrality.SinkHandling.DistributeSinks
    )
    ranking.maxIterations = steps
    return _written(ids, ranking.run().scores(), start, out)


def igraph(graph: Path, out: Path, steps: int) -> float:
    """One machine, no Spark, and no choice of accuracy. Writing is not timed."""
    import igraph as ig

    start = time.perf_counter()
    ids, ends = _numbered(graph)
    return _written(ids, ig.Graph(len(ids), ends.T, directed=True).pagerank(), start, out)


def _numbered(graph: Path) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd

    edges = pd.read_parquet(graph / "edges")
    codes, ids = pd.factorize(np.append(edges["src"], edges["dst"]))
    return ids, codes.reshape(2, -1)


def _written(ids: np.ndarray, scores: list[float], start: float, out: Path) -> float:
    import pandas as pd

    seconds = time.perf_counter() - start
    pd.DataFrame({"id": ids, "pagerank": scores}).to_parquet(out)
    return seconds


PEERS = {peer.__name__: peer for peer in (graphframes, graphx, icebug, networkit, igraph)}

if __name__ == "__main__":
    name, graph_folder, out_path, step_count = sys.argv[1:]
    print(PEERS[name](Path(graph_folder), Path(out_path), int(step_count)))
