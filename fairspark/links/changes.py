"""A user's own table of edges to add and remove."""

from collections import Counter

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.lookup import at_own
from fairspark.errors import InputError
from fairspark.graph.side import SideTable
from fairspark.links.arrays import leading, pair_codes
from fairspark.links.edits import (
    NOBODY,
    Edits,
    new_edits,
    places_of,
    to_sources,
    updated,
    with_fields,
)
from fairspark.links.state import EditedGraph

CHANGES = SideTable(
    ids=("src", "dst"), numbers=("weight",), words=("action",), optional_ids=("old_dst",)
)
_REFUSALS = {
    "bad_actions": "have an action that is not add, remove or rewire",
    "bad_weights": "have a weight that is not a positive number",
    "contradictions": "add an edge that another row removes",
}


def read_changes(
    original: EditedGraph, table: Distributed[pa.Table]
) -> tuple[Edits, dict[str, int]]:
    """The rows that change something, and a count of all."""
    graph, listed = original.graph, map_blocks(_listed, table)
    rows = listed[0]
    usual = at_own(original.new_weights, rows["src"])
    rows = with_fields(rows, weight=np.where(np.isnan(rows["weight"]), usual, rows["weight"]))
    if graph.undirected:  # so that both spellings of a pair meet in one block
        ends = rows["src"], rows["new"]
        rows = to_sources(with_fields(rows, src=np.minimum(*ends), new=np.maximum(*ends)))
    exist = places_of(graph, graph.edges, rows["src"], rows["new"]) >= 0
    effective = map_blocks(_effective, rows, exist)
    counts = sum(gather(listed[1] + effective[1])[0], Counter[str]())
    for problem, cause in _REFUSALS.items():
        if counts[problem]:
            raise InputError(f"{counts[problem]:,} row(s) of --changes {cause}.")
    if not counts["added"] + counts["removed"]:
        found = ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items())
        raise InputError(f"No row of --changes changes the graph ({found or 'it is empty'}).")
    return effective[0], dict(counts)


def _listed(table: pa.Table) -> tuple[np.ndarray, Counter[str]]:
    """An edit for each edge, in `new`, whose gain is 1 to add it and -1 to remove it."""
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
    edits = new_edits(src, dst, weight=weight, gain=np.where(removed, -1, 1))
    moved_away = updated(edits, new=old, gain=-1)[known & rewired]
    return np.concatenate([edits[known], moved_away]), counts


def _optional(table: pa.Table, name: str, default: str | float) -> np.ndarray:
    if name not in table.column_names:
        return np.full(len(table), default)
    return table[name].fill_null(default).to_numpy()


def _effective(edits: np.ndarray, exist: np.ndarray) -> tuple[np.ndarray, Counter[str]]:
    """Of a repeated addition, the heaviest row counts."""
    codes = pair_codes(edits["src"], edits["new"])
    order = np.lexsort((-edits["weight"], edits["gain"], codes))
    edits, exist, codes = edits[order], exist[order], codes[order]
    first, adds = leading(codes, 1), edits["gain"] > 0
    added, removed = first & adds & ~exist, first & ~adds & exist
    counts = Counter(
        added=int(added.sum()),
        removed=int(removed.sum()),
        already_there=int((first & adds & ~added).sum()),
        not_there=int((first & ~adds & ~removed).sum()),
        repeated=int((~first).sum()),
        contradictions=int((~first & (adds != np.roll(adds, 1))).sum()),
    )
    removals = updated(edits, old=edits["new"], new=NOBODY)
    return np.concatenate([edits[added], removals[removed]]), counts
