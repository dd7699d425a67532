"""A user's own table of edges to add and remove."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.lookup import at_own, deliver
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable
from fairspark.links.gains import new_weight
from fairspark.links.moves import (
    NOBODY,
    Moves,
    edge_weights,
    leading,
    new_moves,
    pair_codes,
    updated,
)
from fairspark.links.standing import Standing

CHANGES = SideTable(
    ids=("src", "dst"), numbers=("weight",), words=("action",), optional_ids=("old_dst",)
)
_REFUSALS = {
    "bad_actions": "have an action that is not add, remove or rewire",
    "bad_weights": "have a weight that is not a positive number",
    "contradictions": "add an edge that another row removes",
}


def read_changes(
    graph: Graph, start: Standing, table: Distributed[pa.Table]
) -> tuple[Moves, dict[str, int]]:
    """The rows that change something, and a count of all."""
    count = graph.blocks.count
    listed = map_blocks(_listed, table)
    moves = listed["moves"]
    weights = map_blocks(new_weight, at_own(start.facts, moves["src"]), graph.mean_weight)
    moves = map_blocks(_with_missing_weights, moves, weights)
    if graph.undirected:
        moves = map_blocks(_from_lower_key, moves)
        moves = deliver(map_blocks(np.mod, moves["src"], count), moves)
    sifted = map_blocks(_sifted, moves, edge_weights(graph, graph.edges, moves, "new"))
    counts = sum(gather(listed["counts"] + sifted["counts"])[0], Counter[str]())
    for problem, cause in _REFUSALS.items():
        if counts[problem]:
            raise InputError(f"{counts[problem]:,} row(s) of --changes {cause}.")
    if not counts["added"] + counts["removed"]:
        found = ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items())
        raise InputError(f"No row of --changes changes the graph ({found or 'it is empty'}).")
    return sifted["moves"], dict(counts)


def _listed(table: pa.Table) -> dict[str, Any]:
    """A move for each edge, in `new`, whose gain is 1 to add it and -1 to remove it."""
    src, dst, old = (table[name].to_numpy() for name in ("src", "dst", "old_dst"))
    action, weight = _optional(table, "action", "add"), _optional(table, "weight", np.nan)
    rewired, removed = action == "rewire", action == "remove"
    known = (src >= 0) & (dst >= 0) & ((old >= 0) | ~rewired)
    counts = Counter(
        rows=len(table),
        unknown_nodes=int((~known).sum()),
        bad_actions=int((~(rewired | removed | (action == "add"))).sum()),
    )
    if "weight" in table.column_names:
        counts["bad_weights"] = int((~removed & ~((weight > 0) & np.isfinite(weight))).sum())
    moves = new_moves(src, new=dst, weight=weight, gain=np.where(removed, -1, 1))
    moved_away = updated(moves, new=old, gain=-1)[known & rewired]
    return {"moves": np.concatenate([moves[known], moved_away]), "counts": counts}


def _optional(table: pa.Table, name: str, default: str | float) -> np.ndarray:
    if name not in table.column_names:
        return np.full(len(table), default)
    return table[name].fill_null(default).to_numpy()


def _with_missing_weights(moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return updated(moves, weight=np.where(np.isnan(moves["weight"]), weights, moves["weight"]))


def _from_lower_key(moves: np.ndarray) -> np.ndarray:
    return updated(
        moves,
        src=np.minimum(moves["src"], moves["new"]),
        new=np.maximum(moves["src"], moves["new"]),
    )


def _sifted(moves: np.ndarray, existing: np.ndarray) -> dict[str, Any]:
    """Of a repeated addition, the heaviest row counts."""
    codes = pair_codes(moves["src"], moves["new"])
    order = np.lexsort((-moves["weight"], moves["gain"], codes))
    moves, existing, codes = moves[order], existing[order], codes[order]
    first, adds = leading(codes, 1), moves["gain"] > 0
    added, removed = first & adds & (existing == 0), first & ~adds & (existing > 0)
    counts = Counter(
        added=int(added.sum()),
        removed=int(removed.sum()),
        already_there=int((first & adds & ~added).sum()),
        not_there=int((first & ~adds & ~removed).sum()),
        repeated=int((~first).sum()),
        contradictions=int((~first & (adds != np.roll(adds, 1))).sum()),
    )
    removals = updated(moves, old=moves["new"], new=NOBODY, weight=existing)
    return {"moves": np.concatenate([moves[added], removals[removed]]), "counts": counts}
