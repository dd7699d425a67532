"""Ordinary recommenders: how each scores a pair, and where it looks for its best ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.engine.lookup import fetch
from fairspark.links.market import Market
from fairspark.links.moves import Moves, edge_weights, with_fields
from fairspark.links.nearby import Mask
from fairspark.links.prediction.candidates import preferred
from fairspark.links.prediction.neighbourhoods import IN, Neighbourhoods
from fairspark.links.prediction.places import Array, chance, paired, pairs_of, source_of, target_of
from fairspark.links.prediction.sampling import random_pairs
from fairspark.links.prediction.search import Score, most_similar
from fairspark.links.prediction.similarity import adamic_adar, jaccard, likeness

# Allowed moves of these sources, about so many each. The last argument counts the attempts.
Search = Callable[[Market, Mask, int, int], Moves]

_SPARE = 2  # draws may miss, and scores along some of the paths may mislead


@dataclass(frozen=True)
class Recommender:
    scores: Callable[[Moves], Array]
    searches: tuple[Search, ...]  # the next takes over when one finds no more
    promise: Array | None = None  # which sources to ask first, if not those with the best pairs

    def scored(self, moves: Moves) -> Moves:
        return with_fields(moves, score=self.scores(moves))


def recommender(name: str, hoods: Neighbourhoods, seed: int) -> Recommender:
    if name == "random":
        return _random(hoods, seed)
    degrees = hoods.by_key(hoods.degrees)
    if name == "preferential-attachment":
        return Recommender(
            lambda moves: fetch(moves["src"], degrees) * fetch(moves["new"], degrees),
            (_preferring(degrees),),
        )
    if name == "adamic-adar":
        return _similarity(hoods, adamic_adar, promise=degrees)
    return _similarity(hoods, jaccard, promise=None)


def _preferring(preference: Array) -> Search:
    return lambda market, sources, width, _: preferred(market, sources, preference, width)


def _similarity(hoods: Neighbourhoods, score: Score, promise: Array | None) -> Recommender:
    graph = hoods.graph

    def search(market: Market, sources: Mask, width: int, _: int) -> Moves:
        if market.problem.settings.hops == 1:  # no more candidates than edges
            return _followers(hoods, market, sources)
        return most_similar(hoods, market, sources, score, width + _SPARE)

    return Recommender(
        lambda moves: map_blocks(score, likeness(hoods, pairs_of(graph, moves))),
        (search, _preferring(graph.full(0))),
        promise,
    )


def _random(hoods: Neighbourhoods, seed: int) -> Recommender:
    graph = hoods.graph

    def search(market: Market, sources: Mask, width: int, attempt: int) -> Moves:
        tickets = map_blocks(_tickets, graph.order[sources], width + _SPARE)
        hops, purpose = market.problem.settings.hops, f"draw {attempt}"
        drawn = random_pairs(hoods, map_blocks(source_of, tickets), tickets, hops, seed, purpose)
        return _allowed(hoods, market, map_blocks(np.unique, drawn))

    return Recommender(
        lambda moves: map_blocks(chance, pairs_of(graph, moves), seed, "score"),
        (search, _preferring(map_blocks(chance, graph.order, seed, "target"))),
        map_blocks(chance, graph.order, seed, "source"),
    )


def _tickets(nodes: np.ndarray, count: int) -> np.ndarray:
    return paired(nodes[:, None], np.arange(count)).ravel()


def _followers(hoods: Neighbourhoods, market: Market, sources: Mask) -> Moves:
    pairs = map_blocks(
        lambda own, asking: own.pairs[asking.repeat(own.degrees) & (own.ways == IN)],
        hoods.own,
        hoods.by_place(sources),
    )
    return _allowed(hoods, market, pairs)


def _allowed(hoods: Neighbourhoods, market: Market, pairs: Array) -> Moves:
    graph = hoods.graph
    moves = hoods.as_moves(map_blocks(lambda own: own[source_of(own) != target_of(own)], pairs))
    fresh = map_blocks(np.equal, edge_weights(graph, graph.edges, moves, "new"), 0)
    return market.unspent(moves[fresh], "new")
