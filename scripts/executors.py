"""Time a job on a standalone cluster with one executor, and then with more. For Linux.

Each executor is held to a core of its own. Otherwise a lone executor's Java would work on the idle
cores while its Python computes, which a one-core machine cannot do.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from standalone import standalone
from timing import Run, run_job


def on_executors(cores: list[int], job: str, graph: Path, folder: Path) -> Run:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with standalone(len(cores), folder, os.environ) as cluster:
        for worker, core in zip(cluster.workers, cores, strict=True):
            worker.cpu_affinity([core])  # what it starts inherits this
        options = ["--master", cluster.address, "--total-executor-cores", str(len(cores))]
        options += ["--conf", "spark.scheduler.minRegisteredResourcesRatio=1"]
        return run_job(job, graph, folder / "out", "spark-submit", options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder of edges/ and nodes/ in Parquet")
    parser.add_argument("job", nargs="?", default="rank --blocks 4")
    given = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    print("| Executors | Solve | Whole job |")
    for count in range(1, len(cores) + 1):
        with tempfile.TemporaryDirectory() as folder:
            run = on_executors(cores[:count], given.job, given.graph, Path(folder))
        print(f"| {count} | {run.solving:.1f} | {run.seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
