"""A small graph, ways to save it, and its PageRank by a dense solve."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import fairspark

LINKS = [(1, 2, 2), (2, 3, 1), (3, 1, 3), (3, 4, 1), (4, 5, 2), (5, 1, 4), (2, 5, 1)]
PAIRS = [link[:2] for link in LINKS]
EDGES = pa.table(dict(zip(("src", "dst"), map(list, zip(*PAIRS, strict=True)), strict=True)))
NODES = "id,group\n1,F\n2,M\n3,F\n4,M\n5,M\n"


def lines(form, links=LINKS):
    return "".join(
        form.format(*link, row=row, number=row + 1) + "\n" for row, link in enumerate(links)
    )


PLAIN = "src,dst\n" + lines("{},{}")


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pa.Table):
        (orc if "orc" in path.name else parquet).write_table(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(name)


def pagerank(links, also=()):
    ids = sorted({str(id) for link in links for id in link[:2]} | set(map(str, also)))
    weights = np.zeros((len(ids), len(ids)))
    for src, dst, *weight in links:
        weights[ids.index(str(src)), ids.index(str(dst))] += weight[0] if weight else 1
    weights[weights.sum(axis=1) == 0] = 1
    steps = weights / weights.sum(axis=1, keepdims=True)
    scores = np.linalg.solve(np.eye(len(ids)) - 0.85 * steps.T, np.full(len(ids), 0.15 / len(ids)))
    return pytest.approx(dict(zip(ids, scores, strict=True)), abs=1e-6)


def scores(result):
    return {str(row["id"]): row["pagerank"] for row in result.to_arrow("nodes").to_pylist()}


def stops(cause):
    return pytest.raises(fairspark.InputError, match=cause)
