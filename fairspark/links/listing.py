"""Moves as the rows that a user reads."""

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import deliver
from fairspark.graph.graph import Graph, table
from fairspark.graph.ids import ids_for
from fairspark.links.moves import NOBODY, Moves, targets_of


def as_table(graph: Graph, moves: Moves, count: int, numbers: list[str]) -> Distributed[pa.Table]:
    """The moves in the users' ids, in order of rank, with some of their numeric fields."""
    homes = map_blocks(np.floor_divide, moves["rank"] * graph.blocks.count, max(1, count))
    moves = map_blocks(lambda own: own[np.argsort(own["rank"])], deliver(homes, moves))
    ends = map_blocks(_by_end, ids_for(graph.ids, map_blocks(_keys_of_ends, moves)), moves)
    return table(
        {
            "rank": moves["rank"] + 1,
            "action": map_blocks(_actions, moves),
            **{name: ends[name] for name in ("src", "dst", "old_dst")},
            **{name: moves[name] for name in numbers},
        }
    )


def _keys_of_ends(moves: np.ndarray) -> np.ndarray:
    """All three in one array, for one look-up. The source stands in for a missing old target."""
    old = np.where(moves["old"] == NOBODY, moves["src"], moves["old"])
    return np.concatenate([moves["src"], targets_of(moves), old])


def _by_end(ids: pa.Array, moves: np.ndarray) -> dict[str, pa.Array]:
    count = len(moves)
    rewired = (moves["new"] != NOBODY) & (moves["old"] != NOBODY)
    old = ids.take(pa.array(np.arange(2 * count, 3 * count), mask=~rewired))
    return {"src": ids[:count], "dst": ids[count : 2 * count], "old_dst": old}


def _actions(moves: np.ndarray) -> pa.Array:
    kinds = (moves["new"] != NOBODY) + 2 * (moves["old"] != NOBODY) - 1
    return pa.array(["add", "remove", "rewire"]).take(kinds)
