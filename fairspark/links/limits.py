"""The feasible set: which edits the user's lists allow, and each node's remaining capacity."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, gather, map_blocks
from fairspark.engine.lookup import at_own, fetch, plan_for, push
from fairspark.errors import InputError
from fairspark.graph.edges import Edges
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable
from fairspark.links.arrays import together
from fairspark.links.edits import (
    ENDS,
    Edits,
    as_layer,
    distinct,
    edges_at,
    new_edits,
    places_of,
    targets_of,
)
from fairspark.settings.links import Links

LISTS = {
    "sources": SideTable(ids=("id",)),
    "blocked_nodes": SideTable(ids=("id",)),
    "blocked_pairs": SideTable(ids=("src", "dst")),
    "candidates": SideTable(ids=("src", "dst"), numbers=("probability",)),
}
_UNLIMITED = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Limits:
    graph: Graph
    settings: Links
    sources: Array  # marks the nodes that may be the source of an edit
    targets: Array
    passable: Array  # marks those that the hops may lead through
    source_capacity: Array  # how many more edits each may be the source of
    target_capacity: Array
    banned: tuple[Edges, ...] = ()  # pairs that are blocked, or that an earlier round has tried
    listed: Edits | None = None  # the candidates, unless they are found by hops
    has_probabilities: bool = False
    row_counts: dict[str, dict[str, int]] | None = None  # of each list that the user gave

    @classmethod
    def among(cls, graph: Graph, settings: Links, nodes: Array) -> "Limits":
        capacities = graph.full(settings.per_source), graph.full(settings.per_target or _UNLIMITED)
        return cls(graph, settings, nodes, nodes, graph.full(True), *capacities)

    @property
    def has_rivals(self) -> bool:
        """Whether one source can use up another's target, so that each needs alternatives."""
        settings = self.settings
        return self.graph.undirected or bool(settings.per_target) or settings.objective == "broad"

    def only(self, sources: Array) -> "Limits":
        return replace(self, sources=self.sources & sources)

    def banning(self, edits: Edits) -> "Limits":
        edges = [edges_at(self.graph, edits, end) for end in ENDS[self.settings.action][1:]]
        return replace(self, banned=(*self.banned, as_layer(self.graph, together(*edges))))

    def after(self, edits: Edits) -> "Limits":
        """What is left. An undirected edge counts against both its ends as sources."""
        undirected, received = self.graph.undirected, occurrences(self.graph, targets_of(edits))
        sends = self.source_capacity - occurrences(self.graph, edits["src"]) - received * undirected
        receives = self.target_capacity - received
        return replace(
            self.banning(edits),
            sources=self.sources & (sends > 0),
            targets=self.targets & (receives > 0) & ((sends > 0) | (not undirected)),
            source_capacity=sends,
            target_capacity=receives,
        )

    def allowed(self, edits: Edits, end: str) -> Edits:
        """The edits of open sources, whose "new" or "old" end is open and makes no banned pair."""
        edits = edits[at_own(self.sources, edits["src"])]
        return edits[
            fetch(edits[end], self.targets) & ~self._in(self.banned, edits["src"], edits[end])
        ]

    def are_new(self, src: Array, dst: Array) -> Array:
        """Whether each pair is neither a self-loop, nor an existing edge, nor banned."""
        return ~self._in((self.graph.edges, *self.banned), src, dst) & (src != dst)

    def annotations(self, edits: Edits) -> dict[str, Array]:
        """The fields of the edits that selection needs to break ties and keep the limits."""
        nodes = np.column_stack([self.graph.order, self.source_capacity, self.target_capacity])
        src, dst = at_own(nodes, edits["src"]), fetch(targets_of(edits), nodes)
        return {
            "src_order": src[:, 0],
            "dst_order": dst[:, 0],
            "src_capacity": src[:, 1],
            "dst_capacity": dst[:, 1],
            "target_capacity": dst[:, 2],
        }

    def _in(self, layers: tuple[Edges, ...], src: Array, dst: Array) -> Array:
        found = np.zeros_like(src, bool)
        for layer in layers:
            found = found | (places_of(self.graph, layer, src, dst) >= 0)
        return found


def occurrences(graph: Graph, keys: Array) -> Array:
    """How often each node is among the keys."""
    plan, ghosts = plan_for(keys, graph.sizes)
    return push(plan, map_blocks(np.bincount, ghosts))


def read_limits(graph: Graph, settings: Links, tables: dict[str, Distributed[pa.Table]]) -> Limits:
    """From side tables, in which unknown nodes have negative keys.

    A node that the node table lacks may have been deleted or filtered out, so it gets no edit.
    """
    tallies = {
        name: map_blocks(_tally, tables[name], LISTS[name].ids) for name in tables if name in LISTS
    }
    nodes = graph.listed
    if "blocked_nodes" in tables:
        nodes = nodes & ~graph.marks_at(map_blocks(np.asarray, tables["blocked_nodes"]["id"]))
    limits = Limits.among(graph, settings, nodes)
    if "sources" in tables:
        limits = limits.only(graph.marks_at(map_blocks(np.asarray, tables["sources"]["id"])))
    if "blocked_pairs" in tables:
        blocked = edges_at(graph, map_blocks(_pairs, tables["blocked_pairs"]), "new")
        limits = replace(limits, banned=(as_layer(graph, blocked),))
    if "candidates" in tables:
        pairs = map_blocks(_pairs, tables["candidates"])
        exist = places_of(graph, graph.edges, pairs["src"], pairs["new"]) >= 0
        usable = map_blocks(_usable, pairs, exist)
        limits = replace(limits, listed=usable[0])
        tallies["candidates"] += usable[1]
    parts = gather(*tallies.values()) if tallies else []
    counts = {name: sum(found, Counter[str]()) for name, found in zip(tallies, parts, strict=True)}
    has_probabilities = bool(counts.get("candidates", Counter()).pop("has_probabilities", 0))
    _refuse_unusable(counts)
    row_counts = {name: dict(found) for name, found in counts.items()} or None
    return replace(limits, has_probabilities=has_probabilities, row_counts=row_counts)


def _pairs(table: pa.Table) -> np.ndarray:
    """The rows between known nodes, as additions."""
    src, dst = table["src"].to_numpy(), table["dst"].to_numpy()
    chances = table["probability"].to_numpy() if "probability" in table.column_names else 1
    return new_edits(src, dst, probability=chances)[(src >= 0) & (dst >= 0)]


def _tally(table: pa.Table, ids: tuple[str, ...]) -> Counter[str]:
    unknown = np.min([table[column].to_numpy() for column in ids], axis=0) < 0
    counts = Counter(rows=table.num_rows, unknown_nodes=int(unknown.sum()))
    if "probability" in table.column_names:
        chances = table["probability"].to_numpy()
        valid = (chances >= 0) & (chances <= 1)
        counts.update(has_probabilities=1, bad_probabilities=int((~valid).sum()))
    return counts


def _usable(pairs: np.ndarray, exist: np.ndarray) -> tuple[np.ndarray, Counter[str]]:
    """Of a repeated pair, the likeliest row counts."""
    loops = pairs["src"] == pairs["new"]
    fresh = pairs[~loops & ~exist]
    usable = distinct(fresh[np.argsort(-fresh["probability"])])
    return usable, Counter(
        self_loops=int(loops.sum()),
        existing_edges=int(exist[~loops].sum()),
        repeated=len(fresh) - len(usable),
        usable=len(usable),
    )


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
