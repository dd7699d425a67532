"""Write awkward variants of a graph, each of about its size, as OUT/SHAPE/{edges,nodes}."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

FILES = {"files": 2000}  # of edges; other shapes have eight


def shapes(
    edges: pd.DataFrame, nodes: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    random, ids, count = np.random.default_rng(0), nodes["id"].to_numpy(), len(edges)
    yield "csv", edges, nodes
    yield "files", edges, nodes
    yield "weights", edges.assign(weight=random.lognormal(size=count)), nodes
    yield (
        "strings",
        edges.map("user{:x}".format),
        nodes.assign(id=nodes["id"].map("user{:x}".format)),
    )
    yield (
        "groups",
        edges,
        nodes.assign(group=random.choice(["red", *"abcdefghijklmnopqrs"], len(ids))),
    )
    yield (
        "uniform",
        edges.assign(src=random.choice(ids, count), dst=random.choice(ids, count)),
        nodes,
    )
    yield "sinks", edges.assign(src=random.choice(ids[: len(ids) // 10], count)), nodes
    yield "hub", pd.concat([edges, pd.DataFrame({"src": ids[1:], "dst": ids[0]})]), nodes
    chain = random.choice(2**50, count + 1, replace=False)
    yield (
        "chain",
        pd.DataFrame({"src": chain[:-1], "dst": chain[1:]}).sample(frac=1, random_state=random),
        pd.DataFrame({"id": chain, "group": random.choice(nodes["group"], len(chain))}),
    )


def write(table: pd.DataFrame, folder: Path, files: int, as_text: bool) -> None:
    folder.mkdir(parents=True)
    for number, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        if as_text:
            table.iloc[rows].to_csv(folder / f"part-{number:04}.csv", index=False)
        else:
            table.iloc[rows].to_parquet(folder / f"part-{number:04}.parquet", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder of edges/ and nodes/ in Parquet")
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    original = (pd.read_parquet(given.graph / table) for table in ("edges", "nodes"))
    for shape, edges, nodes in shapes(*original):
        write(edges, given.out / shape / "edges", FILES.get(shape, 8), shape == "csv")
        write(nodes, given.out / shape / "nodes", 1, shape == "csv")
