"""A move adds an edge, removes one, or does both. Moves are kept by the block of their source."""

from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import deliver
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.graph.ids import places_in

NOBODY = -1

MOVE = np.dtype(
    [
        ("src", np.int64),  # nodes are given by key
        ("new", np.int64),  # the target of the edge that is added
        ("old", np.int64),  # the target of the edge that is removed
        ("weight", float),
        ("probability", float),  # of being accepted
        ("gain", float),  # the change in the protected group's share
        ("score", float),  # what moves are chosen by
        ("rank", np.int64),  # from 0
        ("round", np.int32),
    ]
)
_DEFAULTS = np.array((NOBODY, NOBODY, NOBODY, 1, 1, 0, 0, 0, 1), MOVE)
_END = np.dtype([("src", np.int64), ("dst", np.int64), ("weight", float)])

Moves = Distributed[np.ndarray]


def new_moves(src: np.ndarray, **fields: np.ndarray | float) -> np.ndarray:
    return updated(np.full(len(src), _DEFAULTS), src=src, **fields)


def additions_between(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return new_moves(src, new=dst)


def updated(moves: np.ndarray, **fields: np.ndarray | float) -> np.ndarray:
    result = moves.copy()
    for name, values in fields.items():
        result[name] = values
    return result


def with_fields(moves: Moves, **fields: Any) -> Moves:
    """`updated`, in every block."""
    names = list(fields)

    def update(own: np.ndarray, *values: Any) -> np.ndarray:
        return updated(own, **dict(zip(names, values, strict=True)))

    return map_blocks(update, moves, *fields.values())


def no_moves(graph: Graph) -> Moves:
    return map_blocks(lambda _: np.zeros(0, MOVE), graph.sizes)


def spread_out(graph: Graph, moves: np.ndarray) -> Moves:
    """A few moves from the driver, to their blocks."""
    blocks = graph.blocks
    return map_blocks(
        lambda block, count: moves[moves["src"] % count == block], blocks.numbers(), blocks.count
    )


def together(*parts: Moves) -> Moves:
    return map_blocks(lambda *arrays: np.concatenate(arrays), *parts)


def targets_of(moves: np.ndarray) -> np.ndarray:
    """The new target, or the old one where there is no new one."""
    return np.where(moves["new"] == NOBODY, moves["old"], moves["new"])


def pair_codes(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return src.astype(np.uint64) << np.uint64(32) | dst.astype(np.uint64)


def leading(owners: np.ndarray, count: int) -> np.ndarray:
    """Mark the first `count` of each run of equal owners."""
    kept = np.ones(len(owners), bool)
    kept[count:] = owners[count:] != owners[:-count]
    return kept


def as_edges(graph: Graph, moves: Moves) -> Edges:
    """The layer that changes the graph by these moves: removed edges have negative weights."""
    count = graph.blocks.count
    ends = map_blocks(_ends, moves, graph.undirected)
    if graph.undirected:
        ends = deliver(map_blocks(np.mod, ends["src"], count), ends)
    sources = map_blocks(np.floor_divide, ends["src"], count)
    return Edges.between(graph.sizes, sources, ends["dst"], ends["weight"])


def edge_weights(graph: Graph, layer: Edges, moves: Moves, end: str) -> Distributed[np.ndarray]:
    """The weight that the layer has from each move's source to one of its ends, or 0."""
    keys = graph.keys
    return map_blocks(_looked_up, layer.matrix, keys, layer.at_targets(keys), moves, end)


def _ends(moves: np.ndarray, undirected: bool) -> np.ndarray:
    ends = np.zeros(2 * len(moves), _END)
    ends["src"], ends["dst"] = np.tile(moves["src"], 2), np.r_[moves["new"], moves["old"]]
    ends["weight"] = np.r_[moves["weight"], -moves["weight"]]
    ends = ends[ends["dst"] != NOBODY]
    if not undirected:
        return ends
    proper = ends[ends["src"] != ends["dst"]]
    return np.concatenate([ends, updated(proper, src=proper["dst"], dst=proper["src"])])


def _looked_up(
    matrix: BlockMatrix, keys: np.ndarray, targets: np.ndarray, moves: np.ndarray, end: str
) -> np.ndarray:
    asked = np.flatnonzero(np.isin(keys, moves["src"]).repeat(matrix.degrees))
    codes = pair_codes(keys[matrix.rows[asked]], targets[asked])
    weights = np.ones(len(asked)) if matrix.weights is None else matrix.weights[asked]
    places = places_in(pa.array(codes), pa.array(pair_codes(moves["src"], moves[end])))
    return np.append(weights, 0)[places]
