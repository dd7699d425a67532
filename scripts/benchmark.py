"""Time fairspark and its peers in turn on one graph, each in a new process.

Every result is checked outside the timer against a SciPy solution, and the peers get the fewest
steps that bring their true L1 error under fairspark's tolerance.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from follower_graph import write_graph
from scipy import sparse
from timing import run_job, watched

TOLERANCE = 1e-6
PEERS = "graphframes", "graphx", "networkit", "igraph"
AUDIT = "audit --protected red --phi 0.35"
USUAL = "graphframes", "graphx", "rank", "rank --blocks 4", AUDIT, f"{AUDIT} --blocks 4"


class Reference:
    def __init__(self, graph: Path) -> None:
        edges, nodes = pd.read_parquet(graph / "edges"), pd.read_parquet(graph / "nodes")
        self.ids = pd.Index(nodes["id"])
        sources, targets = (self.ids.get_indexer(edges[end]) for end in ("src", "dst"))
        shares = 0.85 / np.bincount(sources)[sources]
        step = sparse.csr_array((shares, (targets, sources)), shape=(len(nodes),) * 2)
        # As the Spark peers do it: the mass that sinks lose is restored by scaling at the end.
        iterates = [np.ones(len(nodes))]
        while len(iterates) < 2 or abs(iterates[-1] - iterates[-2]).mean() > 1e-11:
            iterates.append(0.15 + step @ iterates[-1])
        self.scores = pd.Series(iterates[-1], self.ids)
        errors = [self.error(pd.Series(scores, self.ids)) for scores in iterates]
        self.steps = next(step for step, error in enumerate(errors) if error <= TOLERANCE)

    def error(self, scores: pd.Series) -> float:
        """Scaled to the same sum, since peers that read only edges know of no isolated node."""
        exact = self.scores.loc[scores.index].to_numpy()
        return float(abs(scores.to_numpy() / scores.sum() - exact / exact.sum()).sum())


def measure(contender: str, graph: Path, out: Path, steps: int) -> tuple[float, float, Path]:
    """The seconds from a ready session and for the whole process, and where the scores are."""
    if contender in PEERS:
        peers = Path(__file__).with_name("peers.py")
        printed, whole, _ = watched([sys.executable, peers, contender, graph, out, steps])
        return float(printed.split()[-1]), whole, out
    run = run_job(contender, graph, out)
    return run.seconds, run.whole, out / "nodes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "contenders", nargs="*", default=USUAL, help=f"fairspark jobs, or of {PEERS}"
    )
    parser.add_argument("--graph", type=Path, help="a folder of edges/ and nodes/ in Parquet")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of the generated graph")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        graph = given.graph or Path(temporary, "graph")
        if not given.graph:
            print(f"{write_graph(graph, given.nodes):,} edges")
        reference = Reference(graph)
        print(f"{psutil.cpu_count()} cores; the peers need {reference.steps} steps\n")
        print("| Run | Seconds | Speed-up | With start-up | L1 error |\n|---|--:|--:|--:|--:|")
        first = None
        for number, contender in enumerate(given.contenders):
            seconds, whole, path = measure(
                contender, graph, Path(temporary, str(number)), reference.steps
            )
            scores = pd.read_parquet(path, columns=["id", "pagerank"]).set_index("id")["pagerank"]
            error, first = reference.error(scores), first or seconds
            figures = f"{seconds:.1f} | {first / seconds:.1f}x | {whole:.1f} | {error:.1e}"
            print(f"| `{contender}` | {figures} |", flush=True)
            if error > TOLERANCE or len(scores) < 0.9 * len(reference.ids):
                sys.exit(f"{contender} is wrong.")


if __name__ == "__main__":
    main()
