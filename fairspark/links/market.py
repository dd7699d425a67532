"""The moves that are still allowed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import at_own, fetch, pull
from fairspark.engine.sorting import descending
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.links.choice import Room
from fairspark.links.gains import direction, score_bounds
from fairspark.links.lists import ranges
from fairspark.links.moves import (
    Moves,
    as_edges,
    edge_weights,
    leading,
    new_moves,
    pair_codes,
    together,
    updated,
)
from fairspark.links.nearby import Mask, best_nearby
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing


@dataclass(frozen=True)
class Market:
    """What is still allowed, on the graph as it stands."""

    problem: Problem
    candidates: Moves | None  # None if they are found by hops
    standing: Standing
    sources: Mask
    targets: Mask
    spent: tuple[Edges, ...]  # pairs that are blocked, or that an earlier round has tried

    @classmethod
    def of(cls, problem: Problem, rules: Rules, standing: Standing) -> "Market":
        """All that the rules allow."""
        return cls(
            problem, rules.candidates, standing, rules.sources, rules.targets, rules.blocked_pairs
        )

    def remaining(self, room: Room, tried: Moves) -> "Market":
        """Without the nodes that have no room, and the pairs that were tried."""
        graph = self.problem.graph
        may_send, may_receive = (
            map_blocks(np.greater, room.source, 0),
            map_blocks(np.greater, room.target, 0),
        )
        return replace(
            self,
            sources=self.sources * may_send,
            targets=self.targets * (may_receive * may_send if graph.undirected else may_receive),
            spent=(*self.spent, as_edges(graph, tried)),
        )

    @cached_property
    def bounds(self) -> Distributed[np.ndarray]:
        bounds = score_bounds(self.problem, self.standing)
        return map_blocks(np.where, self.sources, bounds, -np.inf)

    @property
    def competes(self) -> bool:
        """Whether sources can be after the same node, and so need alternatives."""
        return self.problem.settings.per_target is not None or self.problem.graph.undirected

    def unspent(self, moves: Moves, end: str) -> Moves:
        """The moves whose "new" or "old" end is an open target, and makes no spent pair."""
        for layer in self.spent:
            weights = edge_weights(self.problem.graph, layer, moves, end)
            moves = map_blocks(lambda own, w: own[w == 0], moves, weights)
        return moves[fetch(moves[end], self.targets)]


def additions(market: Market, sources: Mask, width: int) -> Moves:
    """Candidates among which are each source's `width` best."""
    graph, settings, facts = market.problem.graph, market.problem.settings, market.standing.facts
    if (listed := market.candidates) is not None:
        return market.unspent(listed[at_own(sources, listed["src"])], "new")
    preferences = [facts["value"], *([map_blocks(own_part, facts)] if graph.undirected else [])]
    signs = map_blocks(direction, facts, settings.objective)
    found = [
        best_nearby(
            graph,
            sources * map_blocks(np.equal, signs, sign),
            market.targets,
            sign * preference,
            width,
            settings.hops,
            (graph.edges, *market.spent),
        )
        for sign in ((1, -1) if settings.objective == "personalized" else (1,))
        for preference in preferences
    ]
    return found[0] if len(found) == 1 else map_blocks(distinct_moves, together(*found))


def rewirings(market: Market, sources: Mask, width: int) -> Moves:
    """Pair each source's best new targets with the edges that it does best to move there."""
    problem, facts, old = market.problem, market.standing.facts, removals(market, sources)
    signs = map_blocks(direction, at_own(facts, old["src"]), problem.settings.objective)
    harm = -1 * signs * fetch(old["old"], facts["value"])
    worst_first = map_blocks(descending, harm, fetch(old["old"], problem.graph.order))
    return map_blocks(_paired, additions(market, sources, width), old, worst_first)


def removals(market: Market, sources: Mask) -> Moves:
    edges, keys = market.problem.graph.edges, market.problem.graph.keys
    moves = map_blocks(_removals, edges.matrix, sources, keys, pull(edges.plan, keys))
    return market.unspent(moves, "old")


def _paired(new: np.ndarray, old: np.ndarray, worst_first: np.ndarray) -> np.ndarray:
    """An edge is worth moving only if every edge to a worse target is lighter."""
    old = old[np.lexsort((worst_first, old["src"]))]
    heaviest_so_far = pd.Series(old["weight"]).groupby(old["src"]).cummax().to_numpy()
    old = old[leading(old["src"], 1) | leading(heaviest_so_far, 1)]
    starts, stops = (np.searchsorted(old["src"], new["src"], side) for side in ("left", "right"))
    moved = old[ranges(starts, stops - starts)]
    return updated(new.repeat(stops - starts), old=moved["old"], weight=moved["weight"])


def own_part(facts: np.ndarray) -> np.ndarray:
    """What a node adds to the gain of an undirected edge to a node like itself."""
    return facts["pagerank"] * (facts["value"] - facts["row_mean"]) / (facts["degree"] + 1)


def _removals(
    matrix: BlockMatrix, sources: np.ndarray, keys: np.ndarray, ghost_keys: np.ndarray
) -> np.ndarray:
    chosen = sources.repeat(matrix.degrees)
    weights = 1 if matrix.weights is None else matrix.weights[chosen]
    return new_moves(
        keys[matrix.rows[chosen]], old=ghost_keys[matrix.columns[chosen]], weight=weights
    )


def distinct_moves(moves: np.ndarray) -> np.ndarray:
    return moves[np.unique(pair_codes(moves["src"], moves["new"]), return_index=True)[1]]
