"""Run one other PageRank program on a graph, and print the seconds that it took.

peers.py PEER GRAPH OUT STEPS writes id and pagerank to OUT. The clock starts once Spark is ready.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
from pyspark.sql import SparkSession

from fairspark.api.resources import machine_memory
from fairspark.io.reading.components import SPARK_3_JAR, SPARK_4_JAR

CORES = os.cpu_count() or 1


def tuned_session(packages: str = "") -> SparkSession:
    settings = {
        "spark.driver.memory": f"{machine_memory() * 2 // 3}m",
        "spark.driver.extraJavaOptions": f"-XX:+UseParallelGC -Xms{machine_memory() // 2}m",
        "spark.driver.host": "127.0.0.1",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": str(CORES),
        "spark.shuffle.compress": "false",
        "spark.ui.enabled": "false",
        "spark.jars.packages": packages,
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def graphframes(graph: Path, out: Path, steps: int) -> float:
    """From Parquet to Parquet, as fairspark is."""
    from graphframes import GraphFrame

    spark = tuned_session(SPARK_3_JAR if pyspark.__version__.startswith("3.") else SPARK_4_JAR)
    start = time.perf_counter()
    nodes, edges = (spark.read.parquet(str(graph / table)) for table in ("nodes", "edges"))
    ranked = GraphFrame(nodes.select("id"), edges).pageRank(resetProbability=0.15, maxIter=steps)
    ranked.vertices.write.parquet(str(out))
    return time.perf_counter() - start


def graphx(graph: Path, out: Path, steps: int) -> float:
    """From its own format, a text edge list. Making that and writing the scores are not timed."""
    text, scores = out.with_suffix(".edges"), out.with_suffix(".scores")
    pd.read_parquet(graph / "edges").to_csv(text, sep=" ", header=False, index=False)
    context = tuned_session().sparkContext
    assert context._jvm
    package, tags = context._jvm.org.apache.spark, context._jvm.scala.reflect.ClassTag
    memory = package.storage.StorageLevel.MEMORY_ONLY()
    start = time.perf_counter()
    loaded = package.graphx.GraphLoader.edgeListFile(
        context._jsc.sc(), str(text), False, CORES, memory, memory
    )
    ranked = package.graphx.lib.PageRank.run(loaded, steps, 0.15, tags.Int(), tags.Int()).vertices()
    ranked.count()
    seconds = time.perf_counter() - start
    ranked.saveAsTextFile(str(scores))
    found = pd.concat(pd.read_csv(part, names=["id", "pagerank"]) for part in scores.glob("part-*"))
    found = found.apply(lambda column: column.str.strip("()"))
    found.astype({"id": "int64", "pagerank": float}).to_parquet(out)
    return seconds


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
    edges = pd.read_parquet(graph / "edges")
    codes, ids = pd.factorize(np.append(edges["src"], edges["dst"]))
    return ids, codes.reshape(2, -1)


def _written(ids: np.ndarray, scores: list[float], start: float, out: Path) -> float:
    seconds = time.perf_counter() - start
    pd.DataFrame({"id": ids, "pagerank": scores}).to_parquet(out)
    return seconds


PEERS = {peer.__name__: peer for peer in (graphframes, graphx, networkit, igraph)}

if __name__ == "__main__":
    name, graph_folder, out_path, step_count = sys.argv[1:]
    print(PEERS[name](Path(graph_folder), Path(out_path), int(step_count)))
