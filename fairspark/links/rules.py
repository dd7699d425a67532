"""What the user's side tables allow: sources, candidates and blocklists."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.errors import InputError
from fairspark.graph.edges import Edges
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable
from fairspark.links.moves import Moves, as_edges, edge_weights, leading, new_moves, pair_codes
from fairspark.links.nearby import Mask

SIDE_TABLES = {
    "sources": SideTable(ids=("id",)),
    "blocked_nodes": SideTable(ids=("id",)),
    "blocked_pairs": SideTable(ids=("src", "dst")),
    "candidates": SideTable(ids=("src", "dst"), numbers=("probability",)),
}


@dataclass(frozen=True)
class Rules:
    sources: Mask
    targets: Mask
    blocked_pairs: tuple[Edges, ...]
    candidates: Moves | None  # None if they are found by hops
    has_probabilities: bool
    counts: dict[str, dict[str, int]]


def read_rules(graph: Graph, tables: dict[str, Distributed[pa.Table]]) -> Rules:
    """From side tables whose ids have become keys, which are negative for unknown nodes."""
    everyone = map_blocks(np.ones, graph.sizes, bool)
    tallies = {name: map_blocks(_tally, tables[name], SIDE_TABLES[name].ids) for name in tables}
    masks = {
        name: graph.marks_at(map_blocks(np.asarray, tables[name]["id"]))
        for name in ("sources", "blocked_nodes")
        if name in tables
    }
    targets = (
        map_blocks(np.logical_not, masks["blocked_nodes"]) if "blocked_nodes" in masks else everyone
    )
    sources = masks.get("sources", everyone) * targets
    blocked: tuple[Edges, ...] = ()
    if "blocked_pairs" in tables:
        blocked = (as_edges(graph, map_blocks(_listed_pairs, tables["blocked_pairs"])),)
    candidates = None
    if "candidates" in tables:
        pairs = map_blocks(_listed_pairs, tables["candidates"])
        sifted = map_blocks(_sifted, pairs, edge_weights(graph, graph.edges, pairs, "new"))
        candidates = sifted["usable"]
        tallies["candidates"] += sifted["counts"]
    parts = gather(*tallies.values()) if tallies else []
    counts = {name: sum(found, Counter[str]()) for name, found in zip(tallies, parts, strict=True)}
    has_probabilities = bool(counts.get("candidates", Counter()).pop("has_probabilities", 0))
    _refuse_unusable(counts)
    plain_counts = {name: dict(found) for name, found in counts.items()}
    return Rules(sources, targets, blocked, candidates, has_probabilities, plain_counts)


def _listed_pairs(table: pa.Table) -> np.ndarray:
    """The rows between known nodes, as additions."""
    src, dst = table["src"].to_numpy(), table["dst"].to_numpy()
    chances = table["probability"].to_numpy() if "probability" in table.column_names else 1
    return new_moves(src, new=dst, probability=chances)[(src >= 0) & (dst >= 0)]


def _tally(table: pa.Table, ids: tuple[str, ...]) -> Counter[str]:
    unknown = np.min([table[column].to_numpy() for column in ids], axis=0) < 0
    counts: Counter[Any] = Counter(rows=table.num_rows, unknown_nodes=int(unknown.sum()))
    if "probability" in table.column_names:
        chances = table["probability"].to_numpy()
        valid = (chances >= 0) & (chances <= 1)
        counts.update(has_probabilities=1, bad_probabilities=int((~valid).sum()))
    return counts


def _sifted(pairs: np.ndarray, existing: np.ndarray) -> dict[str, Any]:
    """Of a repeated pair, the likeliest row counts."""
    loops = pairs["src"] == pairs["new"]
    fresh = pairs[~loops & (existing == 0)]
    codes = pair_codes(fresh["src"], fresh["new"])
    order = np.lexsort((-fresh["probability"], codes))
    usable = fresh[order[leading(codes[order], 1)]]
    counts = Counter(
        self_loops=int(loops.sum()),
        existing_edges=int((existing[~loops] > 0).sum()),
        repeated=len(fresh) - len(usable),
        usable=len(usable),
    )
    return {"usable": usable, "counts": counts}


def _refuse_unusable(counts: dict[str, Counter[str]]) -> None:
    if (found := counts.get("sources")) is not None and found["rows"] == found["unknown_nodes"]:
        raise InputError(
            f"None of the {found['rows']:,} rows of --sources names a node of the graph."
        )
    if (found := counts.get("candidates")) is None:
        return
    if bad := found["bad_probabilities"]:
        raise InputError(
            f"{bad:,} row(s) of --candidates have a probability that is not in [0, 1]."
        )
    if not found["usable"]:
        raise InputError(
            f"--candidates has no usable candidate: of {found['rows']:,} rows, "
            f"{found['unknown_nodes']:,} name unknown nodes, {found['existing_edges']:,} are "
            f"existing edges and {found['self_loops']:,} are self-loops."
        )
