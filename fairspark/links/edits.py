"""An edit adds an edge, removes one, or does both. Edits are kept by the block of their source.

Nodes are named by their keys (see `engine.lookup`) throughout this package.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.engine.lookup import deliver, pull
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph, table
from fairspark.graph.ids import ids_for
from fairspark.links.arrays import pair_codes, places_among, ranges, together

NOBODY = -1

EDIT = np.dtype(
    [
        ("src", np.int64),
        ("new", np.int64),  # the target of the edge that is added
        ("old", np.int64),  # the target of the edge that is removed
        ("weight", float),
        ("probability", float),  # of being accepted
        ("gain", float),  # the change in the protected group's share
        ("score", float),  # what edits are chosen by
        ("lift", float),  # the part that it uses of how far its target's score may rise
        ("rank", np.int64),  # from 0
        ("round", np.int32),
        ("src_order", np.int32),  # each end's place among all ids, which breaks ties
        ("dst_order", np.int32),
        ("src_capacity", np.int32),  # how many more edits each end may be the source of
        ("dst_capacity", np.int32),
        ("target_capacity", np.int32),  # and how many more the target may receive
    ]
)
ENDS = {"add": ("src", "new"), "remove": ("src", "old"), "rewire": ("src", "new", "old")}
NO_EDITS = np.zeros(0, EDIT)

Edits = Array


def new_edits(src: np.ndarray, new: np.ndarray | int = NOBODY, **fields: Any) -> np.ndarray:
    edits = np.zeros(len(src), EDIT)
    usual = {"src": src, "new": new, "old": NOBODY, "weight": 1, "probability": 1}
    for name, values in (usual | fields).items():
        edits[name] = values
    return edits


def updated(rows: np.ndarray, **fields: Any) -> np.ndarray:
    result = rows.copy()
    for name, values in fields.items():
        result[name] = values
    return result


def with_fields(rows: Array, **fields: Any) -> Array:
    """`updated`, in every block."""
    names = list(fields)

    def update(own: np.ndarray, *values: Any) -> np.ndarray:
        return updated(own, **dict(zip(names, values, strict=True)))

    return map_blocks(update, rows, *fields.values())


def targets_of(edits: Any) -> Any:
    """The new target, or the old one where there is no new one."""
    return np.where(edits["new"] == NOBODY, edits["old"], edits["new"])


def distinct(edits: np.ndarray) -> np.ndarray:
    """The first of each repeated addition."""
    return edits[np.unique(pair_codes(edits["src"], edits["new"]), return_index=True)[1]]


def union(parts: Iterable[Edits]) -> Edits:
    """Of additions."""
    return map_blocks(distinct, together(*parts))


def to_sources(edits: Edits) -> Edits:
    return deliver(edits["src"] % edits.blocks.count, edits)


def scatter(graph: Graph, edits: np.ndarray) -> Edits:
    """From the driver to their blocks."""
    homes = edits["src"] % graph.blocks.count
    return map_blocks(lambda block: edits[homes == block], graph.blocks.numbers())


def edges_at(graph: Graph, edits: Edits, end: str) -> Edits:
    """The edges from the sources to their "new" or "old" ends, as additions.

    In an undirected graph each comes with its reverse.
    """
    edges = with_fields(edits, new=edits[end])[edits[end] != NOBODY]
    if not graph.undirected:
        return edges
    return together(edges, reverses(edges[edges["src"] != edges["new"]]))


def reverses(additions: Edits) -> Edits:
    return to_sources(with_fields(additions, src=additions["new"], new=additions["src"]))


def as_layer(graph: Graph, additions: Edits) -> Edges:
    rows = additions["src"] // graph.blocks.count
    return Edges.between(graph.sizes, rows, additions["new"], additions["weight"])


def places_of(graph: Graph, layer: Edges, src: Array, dst: Array) -> Array:
    """Where each pair stands among the layer's edges, in the block of its source, or -1."""
    ghost_keys = pull(layer.plan, graph.keys)
    return map_blocks(_places_of, layer.matrix, ghost_keys, src // graph.blocks.count, dst)


def source_sums(graph: Graph, edits: Edits, values: Array) -> Array:
    """For each node, the sum of the values of its own edits."""
    return map_blocks(np.bincount, edits["src"] // graph.blocks.count, values, graph.sizes)


def as_table(graph: Graph, edits: Edits, count: int, numbers: list[str]) -> Distributed[pa.Table]:
    """The edits in the users' ids, in order of rank, with some of their numeric fields."""
    edits = deliver(edits["rank"] * graph.blocks.count // max(1, count), edits)
    edits = edits[map_blocks(np.argsort, edits["rank"])]
    adds, removes = edits["new"] != NOBODY, edits["old"] != NOBODY
    old_ids = ids_for(graph.ids, np.where(removes, edits["old"], edits["src"]))
    actions = pa.array([None, "add", "remove", "rewire"])
    return table(
        {
            "rank": edits["rank"] + 1,
            "action": map_blocks(pa.Array.take, actions, adds + 2 * removes),
            "src": ids_for(graph.ids, edits["src"]),
            "dst": ids_for(graph.ids, targets_of(edits)),
            "old_dst": map_blocks(_only_where, old_ids, adds & removes),
            **{name: edits[name] for name in numbers},
        }
    )


def _places_of(
    matrix: BlockMatrix, ghost_keys: np.ndarray, rows: np.ndarray, dst: np.ndarray
) -> np.ndarray:
    asked = np.flatnonzero(np.bincount(rows))
    degrees = matrix.degrees[asked]
    places = ranges(matrix.starts[asked], degrees)
    codes = pair_codes(asked.repeat(degrees), ghost_keys[matrix.columns[places]])
    return np.append(places, -1)[places_among(codes, pair_codes(rows, dst))]


def _only_where(ids: pa.Array, kept: np.ndarray) -> pa.Array:
    return ids.take(pa.array(np.arange(len(ids)), mask=~kept))
