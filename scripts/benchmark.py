"""Time fairspark and its peers in turn on one graph, each in a new process.

A contender is a peer's name, or a fairspark job with its flags. A job may start with an interface
and a colon, as in "local: rank" or "spark-submit: audit --protected red --blocks 4".

Every result is checked outside the timer against a SciPy solution. Peers that take a number of
steps get the fewest that bring their true L1 error under fairspark's tolerance.
"""

import argparse
import compileall
import shutil
import statistics
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from follower_graph import write_graph
from peers import PEERS, TOLERANCE
from timing import INTERFACES, run_job, watched
from verifying import Verifier

import fairspark
from fairspark.api.resources import available_cores

AUDIT = "audit --protected red --phi 0.35"
USUAL = (
    "graphframes",
    "graphx",
    *(f"{interface}: {job}" for job in ("rank", AUDIT) for interface in ("local", "spark-submit")),
    *(f"spark-submit: {job} --blocks 4" for job in ("rank", AUDIT)),
)


class Measurement(NamedTuple):
    whole: float  # the seconds of the whole process
    ready: float  # those from a ready session, or from loaded libraries
    errors: dict[str, float]  # of each thing that was checked


class Benchmark:
    def __init__(self, graph: Path, out: Path, peer_python: str) -> None:
        self.graph, self.out, self.peer_python = graph, out, peer_python
        self.verifier = Verifier(graph)
        compileall.compile_dir(Path(fairspark.__file__).parent, quiet=1)  # as an install does

    @cached_property
    def steps(self) -> int:
        return self.verifier.steps_within(TOLERANCE)

    def measure(self, contender: str) -> Measurement:
        self.out.mkdir()
        found = (self._peer if contender in PEERS else self._job)(contender, self.out / "result")
        shutil.rmtree(self.out)
        # Written so that NaN, which a missing node gives, is wrong too.
        if not found.errors or not all(error <= TOLERANCE for error in found.errors.values()):
            sys.exit(f"{contender} is wrong, or wrote nothing to check: {found.errors}")
        return found

    def _peer(self, name: str, out: Path) -> Measurement:
        python, steps = (self.peer_python, 0) if name == "icebug" else (sys.executable, self.steps)
        script = Path(__file__).with_name("peers.py")
        printed, whole, _ = watched([python, script, name, self.graph, out, steps])
        error = self.verifier.peer_error(pd.read_parquet(out).set_index("id")["pagerank"])
        return Measurement(whole, float(printed.split()[-1]), {"pagerank": error})

    def _job(self, contender: str, out: Path) -> Measurement:
        interface, _, job = contender.partition(":")
        if interface not in INTERFACES:
            interface, job = "command", contender
        run = run_job(job, self.graph, out, interface)
        return Measurement(run.whole, run.seconds, self.verifier.errors(out))


def print_table(runs: dict[str, list[Measurement]]) -> None:
    print("| Run | Whole process | Speed-up | When ready | Speed-up | Largest error | Checked |")
    print("|---|--:|--:|--:|--:|--:|---|")
    first = None
    for contender, own in runs.items():
        medians = [
            statistics.median(seconds) for seconds in zip(*(m[:2] for m in own), strict=True)
        ]
        first = first or medians
        times = (f"{s:.2f} | {base / s:.1f}x" for s, base in zip(medians, first, strict=True))
        error, checked = max(max(m.errors.values()) for m in own), ", ".join(own[0].errors)
        print(f"| `{contender}` | {' | '.join(times)} | {error:.0e} | {checked} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"Peers: {', '.join(PEERS)}. Interfaces: {', '.join(INTERFACES)}.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("contenders", nargs="*", default=USUAL, help="the first is the yardstick")
    parser.add_argument("--graph", type=Path, help="a folder of edges/ and nodes/ in Parquet")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of the generated graph")
    parser.add_argument("--repeats", type=int, default=1, help="the medians are shown")
    parser.add_argument("--peer-python", default=sys.executable, help="the one that has icebug")
    given = parser.parse_args()
    runs: dict[str, list[Measurement]] = {contender: [] for contender in given.contenders}
    with tempfile.TemporaryDirectory() as temporary:
        graph = given.graph or Path(temporary, "graph")
        if not given.graph:
            write_graph(graph, given.nodes)
        benchmark = Benchmark(graph, Path(temporary, "out"), given.peer_python)
        print(f"{benchmark.verifier.links.nnz:,} edges, {available_cores()} cores\n", flush=True)
        for contender in [*runs] * given.repeats:  # in turn, so that a slow spell hits all alike
            runs[contender].append(found := benchmark.measure(contender))
            print(
                f"{contender}: {found.whole:.2f} s, {found.ready:.2f} when ready", file=sys.stderr
            )
    print_table(runs)


if __name__ == "__main__":
    main()
