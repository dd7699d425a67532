"""What the acceptance model learns from: hidden edges, each beside a non-edge of the same source.

Both are drawn from the same candidates and are described on the graph without the hidden edges, so
nothing tells them apart but what makes an edge likely.
"""

from typing import NamedTuple

import numpy as np

from fairspark.engine.array import gather, map_blocks
from fairspark.graph.graph import Graph
from fairspark.links.moves import leading
from fairspark.links.prediction.neighbourhoods import Neighbourhoods
from fairspark.links.prediction.places import (
    Array,
    chance,
    edge_pairs,
    flipped,
    source_of,
    target_of,
)
from fairspark.links.prediction.sampling import random_pairs
from fairspark.links.prediction.similarity import likeness

FEWEST = 20

_HIDDEN_PART = 0.1
_MOST_HIDDEN = 50_000  # on average
_DRAWS = 8  # tries at a non-edge for each hidden edge


class Examples(NamedTuple):
    edges: np.ndarray  # rows of likeness, in random order
    non_edges: np.ndarray  # one for each
    hops: int | str  # within which both lie


def examples(graph: Graph, nearby: bool, seed: int) -> Examples:
    """Pairs within two hops, if those are asked for and there are enough. Otherwise any pairs."""
    hoods, hidden = _hide(graph, seed)
    edges = map_blocks(_one_way, hidden, seed) if graph.undirected else hidden
    rows = likeness(hoods, edges)
    if nearby:
        near = map_blocks(lambda own: _paths(own) > 0, rows)
        found = _matched(hoods, hidden, edges[near], rows[near], 2, seed)
        if len(found.edges) >= FEWEST:
            return found
    return _matched(hoods, hidden, edges, rows, "any", seed)


def _hide(graph: Graph, seed: int) -> tuple[Neighbourhoods, Array]:
    edges = edge_pairs(graph, graph.edges)
    part = min(_HIDDEN_PART, _MOST_HIDDEN * (1 + graph.undirected) / graph.counts["edges"])
    # Both directions of an undirected edge draw the same lot.
    lots = map_blocks(np.minimum, edges, map_blocks(flipped, edges)) if graph.undirected else edges
    hidden = map_blocks(np.less, map_blocks(chance, lots, seed, "hide"), part)
    return Neighbourhoods(graph, edges[map_blocks(np.logical_not, hidden)]), edges[hidden]


def _matched(
    hoods: Neighbourhoods, hidden: Array, edges: Array, rows: Array, hops: int | str, seed: int
) -> Examples:
    tickets = map_blocks(_tickets, edges, seed)
    sources = map_blocks(lambda own: source_of(own).repeat(_DRAWS), edges)
    drawn = random_pairs(hoods, sources, tickets, hops, seed, "non-edge")
    others = likeness(hoods, drawn)
    usable = map_blocks(_non_edges, drawn, others, hidden)
    if hops != "any":
        # A candidate is drawn once for each path to it. Thin that out, so that all are as likely.
        odds = map_blocks(chance, tickets, seed, "thin") * map_blocks(_paths, others)
        usable = usable * map_blocks(np.less, odds, 1)
    chosen = map_blocks(_first_usable, usable)
    matched = map_blocks(np.floor_divide, chosen, _DRAWS)
    pairs, positive, negative = map(
        np.concatenate, gather(edges[matched], rows[matched], others[chosen])
    )
    order = np.lexsort((pairs, chance(pairs, seed, "shuffle")))
    return Examples(positive[order], negative[order], hops)


def _paths(rows: np.ndarray) -> np.ndarray:
    return rows["common"] + rows["reverse_edge"]


def _one_way(pairs: np.ndarray, seed: int) -> np.ndarray:
    return pairs[chance(pairs, seed, "way") < chance(flipped(pairs), seed, "way")]


def _tickets(edges: np.ndarray, seed: int) -> np.ndarray:
    first = (chance(edges, seed, "ticket") * 2**53).astype(np.int64)
    return np.add.outer(first, np.arange(_DRAWS)).ravel()


def _non_edges(pairs: np.ndarray, rows: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The pairs are still in the blocks of their sources, and so are the hidden edges."""
    return ~rows["linked"] & ~np.isin(pairs, hidden) & (source_of(pairs) != target_of(pairs))


def _first_usable(usable: np.ndarray) -> np.ndarray:
    draws = np.flatnonzero(usable)
    return draws[leading(draws // _DRAWS, 1)]
