"""Write a graph shaped like a follower table, as OUT/edges and OUT/nodes in Parquet.

Degrees are heavy-tailed, most edges stay inside communities that differ in their mix of groups,
about one node in twelve follows nobody, ids are sparse 50-bit numbers and rows are in no order.
It is made a few communities at a time, so its size is limited by the disk alone.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

COMMUNITY = 5000
NODES_PER_FILE = 25 * COMMUNITY


def write_graph(folder: Path, nodes: int, seed: int = 0) -> int:
    """Returns the number of edges, which is about ten for each node."""
    random = np.random.default_rng(seed)
    ids = np.arange(nodes, dtype=np.uint64) * np.uint64(0x2F0B4C47A94F5) % np.uint64(2**50)
    ids = ids.astype(np.int64)  # an odd factor keeps them distinct
    red = (
        random.random(nodes)
        < random.beta(0.6, 1.4, nodes // COMMUNITY + 1).repeat(COMMUNITY)[:nodes]
    )
    fame = np.append(0, np.minimum(1 + random.pareto(1.3, nodes), nodes / 50 + 1).cumsum())
    eagerness = np.minimum(0.3 + random.pareto(1.8, nodes), 2000) * (random.random(nodes) > 0.08)
    follows = random.poisson(eagerness * 8.6 / eagerness.mean())
    for table in ("edges", "nodes"):
        (folder / table).mkdir(parents=True)
    edges = 0
    for first in range(0, nodes, NODES_PER_FILE):
        own = np.arange(first, min(nodes, first + NODES_PER_FILE))
        src = own.repeat(follows[own])
        start = src - src % COMMUNITY
        at_home = random.random(len(src)) < 0.85
        low = fame[start * at_home]
        high = fame[np.where(at_home, np.minimum(start + COMMUNITY, nodes), nodes)]
        dst = np.searchsorted(fame, random.uniform(low, high)).clip(1, nodes) - 1
        returned = at_home & (follows[dst] > 0) & (random.random(len(src)) < 0.35)
        pairs = np.sort(np.append(src * nodes + dst, (dst * nodes + src)[returned]))
        distinct = pairs[np.diff(pairs, prepend=-1) > 0]  # np.unique is a hundred times slower
        src, dst = np.divmod(random.permutation(distinct), nodes)
        proper = src != dst
        name = f"part-{first // NODES_PER_FILE:05}.parquet"
        pq.write_table(
            pa.table({"src": ids[src[proper]], "dst": ids[dst[proper]]}), folder / "edges" / name
        )
        labels = pa.array(["blue", "red"]).take(red[own].astype(int))
        pq.write_table(pa.table({"id": ids[own], "group": labels}), folder / "nodes" / name)
        edges += int(proper.sum())
    return edges


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print(f"{write_graph(given.out, given.nodes, given.seed):,} edges")
