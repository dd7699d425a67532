"""Take a recommender's pairs from the best down, while both their ends have room."""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.engine.lookup import at_own
from fairspark.links.choice import Choice, Room, head_of, room_left, times_chosen
from fairspark.links.market import Market, additions
from fairspark.links.moves import Moves, no_moves, together
from fairspark.links.offers import best_per_source
from fairspark.links.prediction.candidates import foremost
from fairspark.links.prediction.places import Array
from fairspark.links.prediction.recommenders import Recommender, Search
from fairspark.links.queueing import admitted, ranked

_FIRST_SOURCES = 20_000  # beyond two for each edge wanted
_ALTERNATIVES = 1_000_000  # for all sources together, if they compete
_MOST_ATTEMPTS = 30  # of one search


def choose_greedily(market: Market, recommender: Recommender, budget: int) -> Choice:
    """Ranked moves, fewer than the budget if no more were found. The graph is not solved."""
    if market.candidates is not None:
        market = replace(market, candidates=recommender.scored(market.candidates))
        recommender = Recommender(
            scores=lambda moves: moves["score"],
            searches=(lambda left, sources, width, _: additions(left, sources, width),),
        )
    choice = Choice(no_moves(market.problem.graph), market.standing)
    for search in recommender.searches:
        if choice.count < budget:
            _extend(choice, market, recommender, search, budget)
    return choice


def _extend(
    choice: Choice, market: Market, recommender: Recommender, search: Search, budget: int
) -> None:
    """Ask the sources that have room, again and again, until none of them has an offer left."""
    problem, pending, promise = market.problem, market.sources, recommender.promise
    for attempt in range(_MOST_ATTEMPTS):
        wanted, room = budget - choice.count, room_left(problem, choice)
        asked = pending = pending * map_blocks(np.greater, room.source, 0)
        if not (count := int(gather_sums(map_blocks(np.count_nonzero, pending))[0])):
            return
        left = market.remaining(room, choice.moves) if choice.count else market
        most = 2 * wanted + _FIRST_SOURCES
        if count > most and market.candidates is None:
            if promise is None:
                promise = _best_scores(left, recommender.scored(search(left, pending, 1, 0)))
            asked, count = foremost(problem.graph, pending, promise, most), most
        spare = int(np.clip(_ALTERNATIVES // count, 2, 256)) if market.competes else 0
        offers = search(left, asked, min(problem.settings.per_source, wanted) + spare, attempt)
        offering = map_blocks(np.greater, times_chosen(problem, offers["src"]), 0)
        pending = map_blocks(np.where, asked, offering, pending)
        queue = _queue(market, recommender.scored(offers), room)
        taken = map_blocks(head_of, queue, wanted, choice.count)
        del offers, left, queue  # so that the next job does not store them
        choice.moves = together(choice.moves, taken)
        choice.count += gather_sums(map_blocks(len, taken))[0]
        if choice.count == budget:
            return


def _queue(market: Market, offers: Moves, room: Room) -> Moves:
    """The offers that may be taken together, with their ranks."""
    problem = market.problem
    offers = best_per_source(problem, offers, problem.graph.node_count)
    if market.competes:
        offers = admitted(problem, offers, room)
    else:
        offers = map_blocks(_within_room, offers, at_own(room.source, offers["src"]))
    return ranked(problem, offers)


def _within_room(offers: np.ndarray, rooms: np.ndarray) -> np.ndarray:
    return offers[np.arange(len(offers)) - np.searchsorted(offers["src"], offers["src"]) < rooms]


def _best_scores(market: Market, offers: Moves) -> Array:
    """Each node's, or -1 if it has no offer."""

    def highest(own: np.ndarray, size: int, blocks: int) -> np.ndarray:
        scores = np.full(size, -1.0)
        np.maximum.at(scores, own["src"] // blocks, own["score"])
        return scores

    return map_blocks(highest, offers, market.problem.graph.sizes, offers.blocks.count)
