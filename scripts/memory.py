"""Measure that Spark's Python workers stay inside --worker-memory on shapes that strain it."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import watched


class Shape(NamedTuple):
    name: str
    job: str
    megabytes: int
    tables: dict[str, pd.DataFrame]  # by flag


def shapes(edges: pd.DataFrame, nodes: pd.DataFrame) -> Iterator[Shape]:
    random, graph = np.random.default_rng(0), {"edges": edges, "nodes": nodes}
    aim = "--protected red --phi 0.35"
    yield Shape("audit", f"audit {aim}", 512, graph)
    yield Shape("undirected", f"recommend {aim} --undirected --top-k all", 512, graph)
    pairs = pd.DataFrame(random.choice(2**50, (3_000_000, 2), False), columns=["src", "dst"])
    yield Shape("disjoint", "rank", 700, {"edges": pairs})
    long = "{:x>500}".format
    texts = {"edges": edges[:500_000].map(long), "nodes": nodes.assign(id=nodes["id"].map(long))}
    yield Shape("long-ids", "rank", 512, texts)
    pairs = pd.DataFrame(random.choice(nodes["id"], (3_000_000, 2)), columns=["src", "dst"])
    yield Shape("candidates", f"recommend {aim}", 512, graph | {"candidates": pairs})
    weighted = graph | {"edges": edges.assign(weight=random.lognormal(size=len(edges)))}
    yield Shape("weights", f"audit {aim} --weight-column weight", 512, weighted)


def measured(shape: Shape, folder: Path) -> tuple[int, float]:
    """The number of blocks, and the MB of the largest worker."""
    command: list[object] = [sys.executable, "-m", "fairspark", *shape.job.split()]
    for flag, table in shape.tables.items():
        table.to_parquet(path := folder / f"{flag}.parquet", index=False)
        command += [f"--{flag}", path]
    command += ["--engine", "spark", "--worker-memory", shape.megabytes, "--output", folder / "out"]
    _, _, peaks = watched(command)
    summary = json.loads((folder / "out" / "summary.json").read_text())
    return summary["blocks"], peaks["worker"] * 1e9 / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="of about a million edges, in edges/ and nodes/")
    parser.add_argument("only", nargs="*", help="the names of some shapes")
    given = parser.parse_args()
    print("| Shape | Blocks | Budget, MB | Peak, MB |")
    overruns = 0
    for shape in shapes(*(pd.read_parquet(given.graph / table) for table in ("edges", "nodes"))):
        if shape.name in given.only or not given.only:
            with tempfile.TemporaryDirectory() as folder:
                blocks, peak = measured(shape, Path(folder))
            print(f"| {shape.name} | {blocks} | {shape.megabytes} | {peak:.0f} |", flush=True)
            overruns += peak > shape.megabytes
    sys.exit(overruns)


if __name__ == "__main__":
    main()
