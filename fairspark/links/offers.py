"""The best moves that the sources have to offer, by first-order gain."""

import numpy as np

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import fetch
from fairspark.engine.sorting import descending, kth_largest
from fairspark.links.gains import with_gains
from fairspark.links.market import Market, additions, own_part, removals, rewirings
from fairspark.links.moves import Moves, leading, targets_of, together
from fairspark.links.nearby import Mask
from fairspark.links.standing import Problem

_FIRST_SOURCES = 2000  # beyond eight for each move wanted: looking at more costs next to nothing
_PAIRS = 2_000_000  # what the lists of alternatives may hold in all
_FEWEST, _MOST = 4, 256  # alternatives of one source


def first_order_offers(market: Market, wanted: float, quota: int) -> Moves:
    """Offers among which are the `wanted` best, if a source may place `quota` of its own.

    Only the sources whose bound could reach that far are looked at.
    """
    graph, looked_at = market.problem.graph, 8 * wanted + _FIRST_SOURCES
    active, floor = _foremost(market, market.bounds, looked_at)
    if graph.undirected:
        # The other end's row changes too, which no bound on the source covers.
        active += _foremost(market, map_blocks(own_part, market.standing.facts), looked_at)[0]
    affordable = _PAIRS // min(looked_at, graph.node_count)
    alternatives = int(np.clip(min(affordable, max(wanted, 32)), _FEWEST, _MOST))
    offers = offers_of(market, active, quota + alternatives * market.competes)
    if floor == -np.inf:
        return offers
    needed = max(
        0.0, kth_largest(offers["score"][map_blocks(leading, offers["src"], quota)], wanted)
    )
    if needed >= floor or (graph.undirected and needed > 0):
        return offers
    rest = map_blocks(lambda bounds, seen: ~seen & (bounds >= needed), market.bounds, active)
    return together(offers, offers_of(market, rest, quota + _FEWEST * market.competes))


def offers_of(market: Market, sources: Mask, width: int) -> Moves:
    """Each source's best moves, best first, with ties in order of the target's id."""
    problem, action = market.problem, market.problem.settings.action
    if action == "remove":
        moves = removals(market, sources)
    else:
        moves = (additions if action == "add" else rewirings)(market, sources, width)
    return best_per_source(problem, with_gains(problem, market.standing, moves), width)


def best_per_source(problem: Problem, moves: Moves, width: int) -> Moves:
    ties = fetch(map_blocks(targets_of, moves), problem.graph.order)
    return map_blocks(_best_per_source, moves, ties, width)


def _foremost(market: Market, values: Distributed[np.ndarray], count: float) -> tuple[Mask, float]:
    """So many of the sources, by falling value, and the value of the last."""
    floor = kth_largest(
        map_blocks(lambda own, allowed: own[allowed], values, market.sources), count
    )
    return market.sources * map_blocks(np.greater_equal, values, floor), floor


def _best_per_source(moves: np.ndarray, ties: np.ndarray, width: int) -> np.ndarray:
    codes, steps = descending(moves["score"], ties), np.diff(moves["src"])
    if ((steps > 0) | ((steps == 0) & (codes[1:] >= codes[:-1]))).all():  # as lists come
        return moves[leading(moves["src"], width)]
    order = np.lexsort((codes, moves["src"]))
    return moves[order[leading(moves["src"][order], width)]]
