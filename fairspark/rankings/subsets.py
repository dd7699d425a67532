"""Nodes that the user picks out: a targeted set, floors and seeds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, compute, map_blocks
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.metrics.shares import ranks_by


def listed_nodes(graph: Graph, table: Distributed[pa.Table], flag: str) -> Array:
    """Whether a table of ids names each node."""
    return graph.marks_at(_known_keys(table, flag))


def read_floors(graph: Graph, table: Distributed[pa.Table]) -> Array:
    """Each node's floor: the highest that the table gives it, or 0."""
    keys, floors = _known_keys(table, "--floors"), map_blocks(_floor_column, table)
    if bad := int(np.count_nonzero(~((floors >= 0) & (floors <= 1)))):
        raise InputError(f"--floors has {bad:,} row(s) without a 'floor' from 0 to 1.")
    return map_blocks(_highest, graph.sizes, keys // graph.blocks.count, floors)


def targeted_groups(graph: Graph, inside: Array, pagerank: Array) -> Groups | None:
    """The groups' nodes inside the set, and then all others. None if the set is everything."""
    groups = graph.groups
    outside = len(groups.sizes)
    codes = np.where(inside, groups.codes.astype(np.int16), outside)
    (sizes,) = compute(np.bincount(codes, None, outside + 1))
    if not sizes[: groups.unlabelled].all():
        ranks = ranks_by(graph, pagerank)
        best_ranks = compute(
            *(ranks[groups.codes == g].min(initial=graph.node_count) for g in range(outside - 1))
        )
        raise InputError(
            f"The targeted set has no node of '{groups.names[int(np.argmin(sizes[:-2]))]}', so it "
            "cannot be fair. The smallest --targeted-top that holds every group is "
            f"{max(best_ranks)}."
        )
    return replace(groups, codes=codes, sizes=sizes) if sizes[-1] else None


def _known_keys(table: Distributed[pa.Table], flag: str) -> Array:
    """Each row's node. A row is in the block of its id already."""
    keys = map_blocks(lambda rows: rows["id"].to_numpy(), table)
    known, unknown = compute(np.count_nonzero(keys >= 0), np.count_nonzero(keys < 0))
    if unknown:
        raise InputError(
            f"{flag} has {unknown:,} row(s) whose id is not in the graph. Remove them, or check "
            "that the ids are spelled alike."
        )
    if not known:
        raise InputError(f"{flag} has no rows.")
    return keys


def _floor_column(table: pa.Table) -> np.ndarray:
    if "floor" not in table.column_names:
        return np.full(len(table), np.nan)
    return table["floor"].to_numpy().astype(float)


def _highest(size: int, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    highest = np.zeros(size)
    np.maximum.at(highest, nodes, values)
    return highest
