"""Time fairspark's jobs on graphs, each in a new process, and record their peaks of memory."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import psutil

JOBS = Path(__file__).parent.parent / "jobs"
# The command with the engine that it picks, or with a given one; or Spark, started by others.
INTERFACES = "command", "local", "spark", "spark-submit", "python"
ROLES = "driver", "worker", "JVM"

# A caller's own session, with nothing tuned.
_FROM_PYTHON = """
import fairspark
from fairspark.flags import read_command
from pyspark.sql import SparkSession

command = read_command()
spark = SparkSession.builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
getattr(fairspark, command.job)(spark=spark, **command.settings())
"""


class Run(NamedTuple):
    seconds: float  # from a ready session
    whole: float  # with start-up
    solving: float
    peaks: dict[str, float]  # GB of the largest process in each role


def run_job(
    job: str, graph: Path, out: Path, interface: str = "command", options: Sequence[str] = ()
) -> Run:
    """The options are spark-submit's own."""
    name, *flags = shlex.split(job)
    command = [sys.executable, "-m", "fairspark", name]
    script = JOBS / f"{name}.py"
    starts: dict[str, Sequence[object]] = {
        "command": command,
        "local": [*command, "--engine", "local"],
        "spark": [*command, "--engine", "spark"],
        "spark-submit": ["spark-submit", "-c", "spark.driver.host=127.0.0.1", *options, script],
        "python": [sys.executable, "-c", _FROM_PYTHON, name],
    }
    tables = "--edges", graph / "edges", "--nodes", graph / "nodes", "--output", out
    _, whole, peaks = watched([*starts[interface], *tables, *flags, "--overwrite"])
    seconds = json.loads((out / "summary.json").read_text())["seconds"]
    return Run(seconds["total"], whole, seconds.get("solve", 0), peaks)


def watched(command: list[object]) -> tuple[str, float, dict[str, float]]:
    """What the command printed, its seconds and its peaks."""
    peaks = dict.fromkeys(ROLES, 0.0)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=printed, stderr=log, env=os.environ | {"PATH": path}
        )
        Thread(target=_note_peaks, args=(psutil.Process(process.pid), peaks), daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - start
        printed.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
        return printed.read(), seconds, peaks


def _note_peaks(root: psutil.Process, peaks: dict[str, float]) -> None:
    while root.is_running():
        processes = []
        with suppress(psutil.Error):  # any of them may end at any time
            processes = [root, *root.children(recursive=True)]
        for process in processes:
            with suppress(psutil.Error):
                words = process.cmdline()
                is_java = any(word.endswith("java") for word in words[:1])
                is_worker = any(word.endswith(".daemon") for word in words)
                role = "JVM" if is_java else "worker" if is_worker else "driver"
                peaks[role] = max(peaks[role], process.memory_info().rss / 1e9)
        time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", help='each with its flags, as in "rank --blocks 4"')
    parser.add_argument("--graph", type=Path, action="append", required=True)
    parser.add_argument("--interface", choices=INTERFACES, action="append")
    parser.add_argument("--repeats", type=int, default=1, help="the median run is shown")
    given = parser.parse_args()
    print(f"| Graph | Job | Interface | Blocks | Seconds | With start-up | {' | '.join(ROLES)} |")
    for graph in given.graph:
        for job in given.jobs:
            for interface in given.interface or ["command"]:
                with tempfile.TemporaryDirectory() as temporary:
                    out = Path(temporary, "out")
                    runs = [run_job(job, graph, out, interface) for _ in range(given.repeats)]
                    blocks = json.loads((out / "summary.json").read_text())["blocks"]
                seconds, whole, _, peaks = statistics.median_low(runs)
                figures = [f"{seconds:.1f}", f"{whole:.1f}", *(f"{p:.2f}" for p in peaks.values())]
                row = [graph.name, f"`{job}`", interface, str(blocks), *figures]
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
