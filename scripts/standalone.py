"""A standalone Spark cluster on this machine, whose workers have one core each."""

import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyspark

SPARK = Path(pyspark.__file__).parent


class Cluster(NamedTuple):
    address: str
    workers: list[psutil.Popen]


@contextmanager
def standalone(workers: int, folder: Path, environment: Mapping[str, str]) -> Iterator[Cluster]:
    """Each executor gets a local folder of its own, under `folder`/local."""
    variables = {
        **environment,
        "SPARK_HOME": str(SPARK),
        "SPARK_SCALA_VERSION": "2.12" if pyspark.__version__ < "4" else "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_WORKER_DIR": str(folder / "work"),
        "SPARK_LOCAL_DIRS": str(folder / "local"),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }

    def start(role: str, *flags: str) -> psutil.Popen:
        command = [SPARK / "bin/spark-class", f"org.apache.spark.deploy.{role}", *flags]
        command += ["--host", "127.0.0.1", "--webui-port", "0"]
        quiet = subprocess.DEVNULL
        return psutil.Popen(command, env=variables, cwd=folder, stdout=quiet, stderr=quiet)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = f"spark://127.0.0.1:{port}"
    processes = [start("master.Master", "--port", str(port))]
    try:
        for _ in range(workers):
            processes.append(start("worker.Worker", address, "--cores", "1", "--memory", "1g"))
        yield Cluster(address, processes[1:])
    finally:
        for process in processes:
            for started in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    started.kill()
            process.wait()
