"""Nodes that the user picks out: a targeted set, floors and seeds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, gather, gather_sums, map_blocks
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.metrics.shares import ranks_by
from fairspark.rankings.goal import Vector


def listed_nodes(graph: Graph, table: Distributed[pa.Table], flag: str) -> Vector:
    """Whether a table of ids names each node."""
    return graph.marks_at(_known_keys(table, flag))


def read_floors(graph: Graph, table: Distributed[pa.Table]) -> Vector:
    """Each node's floor: the highest that the table gives it, or 0."""
    keys, floors = _known_keys(table, "--floors"), map_blocks(_floor_column, table)
    (bad,) = gather_sums(map_blocks(lambda f: np.count_nonzero(~((f >= 0) & (f <= 1))), floors))
    if bad:
        raise InputError(f"--floors has {bad:,} row(s) without a 'floor' from 0 to 1.")
    return map_blocks(
        _highest, graph.sizes, map_blocks(np.floor_divide, keys, graph.blocks.count), floors
    )


def top_nodes(graph: Graph, pagerank: Vector, count: int) -> Vector:
    return map_blocks(np.less_equal, ranks_by(graph, pagerank), min(count, graph.node_count))


def targeted_groups(graph: Graph, inside: Vector, pagerank: Vector) -> Groups | None:
    """The groups' nodes inside the set, and then all others. None if the set is everything."""
    groups = graph.groups
    outside = len(groups.sizes)
    codes = map_blocks(lambda own, chosen: np.where(chosen, own, outside), groups.codes, inside)
    (sizes,) = gather_sums(map_blocks(np.bincount, codes, None, outside + 1))
    if not sizes[: groups.unlabelled].all():
        firsts = gather(map_blocks(_first_ranks, groups.codes, ranks_by(graph, pagerank), outside))[
            0
        ]
        raise InputError(
            f"The targeted set has no node of '{groups.names[int(np.argmin(sizes[:-2]))]}', so it "
            "cannot be fair. The smallest --targeted-top that holds every group is "
            f"{np.min(firsts, axis=0)[:-1].max()}."
        )
    return replace(groups, codes=codes, sizes=sizes) if sizes[-1] else None


def _known_keys(table: Distributed[pa.Table], flag: str) -> Vector:
    """Each row's node. A row is in the block of its id already."""
    keys = map_blocks(lambda rows: rows["id"].to_numpy(), table)
    ((rows, unknown),) = gather_sums(map_blocks(lambda k: np.array([len(k), (k < 0).sum()]), keys))
    if not rows:
        raise InputError(f"{flag} has no rows.")
    if unknown:
        raise InputError(
            f"{flag} has {unknown:,} row(s) whose id is not in the graph. Remove them, or check "
            "that the ids are spelled alike."
        )
    return keys


def _floor_column(table: pa.Table) -> np.ndarray:
    if "floor" not in table.column_names:
        return np.full(len(table), np.nan)
    return table["floor"].to_numpy().astype(float)


def _highest(size: int, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    highest = np.zeros(size)
    np.maximum.at(highest, places, values)
    return highest


def _first_ranks(codes: np.ndarray, ranks: np.ndarray, width: int) -> np.ndarray:
    firsts = np.full(width, np.iinfo(np.int64).max)
    np.minimum.at(firsts, codes, ranks)
    return firsts
