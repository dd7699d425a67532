"""Measure the driver's memory and the number of files in an audit of many blocks and groups.

The scratch folder is on S3A, served by moto on this machine. The graph is small, since neither
figure depends on its size, and the walk jumps often, so that few passes solve it.
"""

import argparse
import logging
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from follower_graph import write_graph
from moto.s3.models import s3_backends
from moto.server import ThreadedMotoServer
from s3a import s3a_settings
from timing import run_job

NODES = 20_000


def write_grouped_graph(folder: Path, groups: int) -> None:
    write_graph(folder, NODES)
    (path,) = (folder / "nodes").iterdir()
    nodes = pd.read_parquet(path)
    nodes.assign(group=[f"g{n % groups}" for n in range(NODES)]).to_parquet(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=256)
    parser.add_argument("--groups", type=int, default=256)
    given = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    stored = s3_backends["123456789012"]["aws"].create_bucket("lake", "us-east-1").keys
    settings = s3a_settings("http://{}:{}".format(*server.get_host_and_port()))
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    job = f"audit --protected g0 --jump-probability 0.85 --top-k 0 --blocks {given.blocks}"
    job += " --scratch s3a://lake/scratch"
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(1) as pool:
        graph, out, most = Path(temporary, "graph"), Path(temporary, "out"), 0
        write_grouped_graph(graph, given.groups)
        running = pool.submit(run_job, job, graph, out, "spark-submit", options)
        while not running.done():
            most = max(most, len(stored))
            time.sleep(0.1)
        run, results = running.result(), len(list(out.rglob("*.parquet")))
    print(f"{run.seconds:.0f} s, of which the solve took {run.solving:.0f}")
    print(f"Python driver {run.peaks['driver']:.2f} GB, JVM {run.peaks['JVM']:.2f} GB")
    print(f"At most {most} scratch objects, {len(stored)} left; {results} Parquet files of results")
    server.stop()


if __name__ == "__main__":
    main()
