"""Find each source's most similar nodes, along a bounded number of two-step paths.

A source goes through its neighbours from the least connected up, as these say most about it, until
its allowance of paths is spent. So nobody lists all the followers of a hub.
"""

from collections.abc import Callable

import numpy as np

from fairspark.engine.array import Distributed, gather_sums, map_blocks
from fairspark.engine.lookup import fetch, keys_of
from fairspark.engine.sorting import descending
from fairspark.links.market import Market
from fairspark.links.moves import Moves, leading, together
from fairspark.links.nearby import Mask
from fairspark.links.prediction.neighbourhoods import OUT, Neighbourhoods, Neighbours
from fairspark.links.prediction.places import (
    Array,
    batches,
    edge_pairs,
    paired,
    source_of,
    target_of,
    to_sources,
)
from fairspark.links.prediction.similarity import LIKENESS, rarity

Score = Callable[[np.ndarray], np.ndarray]
_Arrays = dict[str, np.ndarray]  # of one length

_PATHS = 32_000_000  # of all sources together, unless each has the least allowance
_ALLOWANCES = 2 ** np.arange(5, 21)


def most_similar(
    hoods: Neighbourhoods, market: Market, sources: Mask, score: Score, width: int
) -> Moves:
    """For each source, the `width` allowed targets that score best on the paths that it follows."""
    nodes = keys_of(map_blocks(len, hoods.keys))[hoods.by_place(sources)]
    degrees = map_blocks(Neighbours.degree, hoods.own, nodes)
    paths = together(*[_path_counts(hoods, nodes[part]) for part in batches(degrees)])
    (totals,) = gather_sums(map_blocks(_paths_within, paths, _ALLOWANCES))
    allowance = int(_ALLOWANCES[totals <= _PATHS].max(initial=_ALLOWANCES[0]))
    open_degrees = hoods.degrees * hoods.by_place(market.targets)
    spent = [to_sources(edge_pairs(market.problem.graph, layer)) for layer in market.spent]
    banned = together(nodes[:0], *spent)

    def best(some: Array) -> Array:
        reached = _reached(hoods, some, allowance, banned)
        targets = fetch(map_blocks(target_of, reached["pairs"]), open_degrees)
        return map_blocks(_best, hoods.own, reached, targets, score, width)

    costs = map_blocks(np.minimum, paths, allowance) + degrees
    return hoods.as_moves(together(*[best(nodes[part]) for part in batches(costs)]))


def _first_steps(hoods: Neighbourhoods, nodes: Array) -> tuple[Array, Array]:
    steps = map_blocks(Neighbours.around, hoods.own, nodes)
    return steps, fetch(map_blocks(target_of, steps), hoods.degrees)


def _path_counts(hoods: Neighbourhoods, nodes: Array) -> Array:
    def count(own: np.ndarray, steps: np.ndarray, onward: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(own, source_of(steps))
        return np.bincount(rows, onward, len(own)).astype(np.int64)

    return map_blocks(count, nodes, *_first_steps(hoods, nodes))


def _paths_within(paths: np.ndarray, allowances: np.ndarray) -> np.ndarray:
    return np.array([paths.clip(0, allowance).sum() for allowance in allowances])


def _reached(
    hoods: Neighbourhoods, nodes: Array, allowance: int, banned: Array
) -> Distributed[_Arrays]:
    followed = map_blocks(_followed, *_first_steps(hoods, nodes), allowance)
    ends = hoods.lists(map_blocks(target_of, followed["steps"]), followed["lengths"], allowance)
    return map_blocks(_tallied, hoods.own, followed, ends, banned)


def _followed(steps: np.ndarray, onward: np.ndarray, allowance: int) -> _Arrays:
    """The first steps that are taken, the degrees they lead to, and how many paths each begins."""
    order = np.argsort(paired(source_of(steps), onward), kind="stable")
    steps, onward = steps[order], onward[order]
    before = np.cumsum(onward) - onward
    before -= np.maximum.accumulate(before * leading(source_of(steps), 1))
    taken = before < allowance
    lengths = np.minimum(onward, allowance - before)
    return {"steps": steps[taken], "onward": onward[taken], "lengths": lengths[taken]}


def _tallied(own: Neighbours, followed: _Arrays, ends: np.ndarray, banned: np.ndarray) -> _Arrays:
    """The new pairs that the paths join, with their common neighbours and Adamic-Adar."""
    steps, onward, lengths = followed["steps"], followed["onward"], followed["lengths"]
    pairs, which, common = np.unique(
        paired(source_of(steps).repeat(lengths), ends), return_inverse=True, return_counts=True
    )
    sums = np.bincount(which, rarity(onward).repeat(lengths), len(pairs))
    new = (own.way(pairs) & OUT == 0) & (source_of(pairs) != target_of(pairs))
    new &= ~np.isin(pairs, banned)
    return {"pairs": pairs[new], "common": common[new], "adamic_adar": sums[new]}


def _best(
    own: Neighbours, reached: _Arrays, targets: np.ndarray, score: Score, width: int
) -> np.ndarray:
    """`targets` holds their degrees, or 0 for those that may not be recommended."""
    allowed = targets > 0
    pairs = reached["pairs"][allowed]
    rows, sources = np.zeros(len(pairs), LIKENESS), source_of(pairs)
    rows["common"], rows["adamic_adar"] = (
        reached["common"][allowed],
        reached["adamic_adar"][allowed],
    )
    rows["source_degree"], rows["target_degree"] = own.degree(sources), targets[allowed]
    falling = descending(score(rows), np.zeros_like(sources)) >> 32
    return pairs[np.argsort((sources << 32) + falling, kind="stable")[leading(sources, width)]]
