"""Personalized rankings: the walk whose jumps all return to one seed node."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fairspark.engine.array import Distributed, gather, gather_sums, map_blocks
from fairspark.engine.lookup import deliver
from fairspark.engine.solver import Solver
from fairspark.engine.sorting import descending, first
from fairspark.errors import InputError
from fairspark.graph.graph import Graph, table
from fairspark.graph.ids import ids_for
from fairspark.rankings.goal import Vector
from fairspark.settings.rankings import MAX_SEEDS
from fairspark.walks.walk import Walk

_ROW = np.dtype([("seed", np.int64), ("key", np.int64), ("order", np.int64), ("score", float)])
_SCORES_AT_ONCE = 2_000_000  # in one block; the solver holds each about ten times
_MOST_AT_ONCE = 256


def seed_keys(graph: Graph, listed: Vector) -> np.ndarray:
    """In the order of their ids."""
    (count,) = gather_sums(map_blocks(np.count_nonzero, listed))
    if count > MAX_SEEDS:
        raise InputError(
            f"--seeds names {count:,} nodes; the limit is {MAX_SEEDS:,}. Use several runs."
        )
    keys, order = map(np.concatenate, gather(graph.keys[listed], graph.order[listed]))
    return keys[np.argsort(order)]


def personalized_tops(
    graph: Graph,
    labels: Distributed[pa.Array],
    walk: Walk,
    solver: Solver,
    seeds: np.ndarray,
    count: int,
) -> Distributed[pa.Table]:
    """For each seed, the nodes with the highest scores, itself among them."""
    width = np.clip(_SCORES_AT_ONCE * graph.blocks.count // graph.node_count, 1, _MOST_AT_ONCE)
    batches = np.split(seeds, range(width, len(seeds), width))
    found = [_tops(graph, walk, solver, batch, count) for batch in batches]
    rows = map_blocks(lambda *parts: np.concatenate(parts), *found)
    columns = {
        "seed": ids_for(graph.ids, rows["seed"]),
        "rank": map_blocks(_ranks, rows),
        "id": ids_for(graph.ids, rows["key"]),
        "group": ids_for(labels, rows["key"]),
        "score": rows["score"],
    }
    return table(columns)


def _tops(graph: Graph, walk: Walk, solver: Solver, seeds: np.ndarray, count: int) -> Vector:
    """Each block's best rows for a seed meet in the block that owns the seed."""
    (scores,) = solver.solve(walk.ranking("personalized", graph.units_at(seeds)))
    rows = map_blocks(_candidates, scores, seeds, graph.keys, graph.order, count)
    met = deliver(map_blocks(np.mod, rows["seed"], graph.blocks.count), rows)
    return map_blocks(_best, met, count)


def _candidates(
    scores: np.ndarray, seeds: np.ndarray, keys: np.ndarray, order: np.ndarray, count: int
) -> np.ndarray:
    parts = []
    for seed, own in zip(seeds, scores.T, strict=True):
        sorting = descending(own, order)
        top = first(sorting, count)
        top = top[own[top] > 0]
        columns = [np.full(len(top), seed), keys[top], sorting[top], own[top]]
        parts.append(np.rec.fromarrays(columns, _ROW))
    return np.concatenate(parts)


def _best(rows: np.ndarray, count: int) -> np.ndarray:
    rows = rows[np.lexsort((rows["order"], rows["seed"]))]
    return rows[_ranks(rows) <= count]


def _ranks(rows: np.ndarray) -> np.ndarray:
    """From 1, among the rows of each seed."""
    return pd.DataFrame(rows).groupby("seed").cumcount().to_numpy() + 1
