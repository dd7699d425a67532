"""What the two ends of given pairs have in common. It is exact on any graph."""

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.engine.lookup import fetch
from fairspark.links.moves import together
from fairspark.links.prediction.neighbourhoods import IN, OUT, Neighbourhoods, Neighbours
from fairspark.links.prediction.places import (
    Array,
    Errand,
    batches,
    flipped,
    paired,
    source_of,
    target_of,
)

LIKENESS = np.dtype(
    [
        ("common", float),
        ("adamic_adar", float),
        ("source_degree", float),
        ("target_degree", float),
        ("target_in_degree", float),
        ("linked", bool),
        ("reverse_edge", bool),
    ]
)


def likeness(hoods: Neighbourhoods, pairs: Array) -> Array:
    """A row for each pair. Only the shorter list of neighbours travels, so a hub's stays put."""
    both = map_blocks(lambda own: np.column_stack([own.degrees, own.in_degrees]), hoods.own)
    src, dst = (
        fetch(map_blocks(source_of, pairs), hoods.degrees),
        fetch(map_blocks(target_of, pairs), both),
    )
    turned = map_blocks(np.less, src, dst[:, 0])
    pairs = map_blocks(lambda own, t: np.where(t, flipped(own), own), pairs, turned)
    errand = Errand(map_blocks(source_of, pairs), pairs, map_blocks(np.minimum, src, dst[:, 0]))
    hosted, costs = errand.questions
    order = map_blocks(np.argsort, hosted)  # so that look-ups stay within one node's list
    hosted, costs = hosted[order], costs[order]
    found = together(*[_shared(hoods, hosted[part], costs[part]) for part in batches(costs + 1)])
    return map_blocks(_rows, errand.back(found[map_blocks(np.argsort, order)]), src, dst, turned)


def adamic_adar(rows: np.ndarray) -> np.ndarray:
    return rows["adamic_adar"]


def jaccard(rows: np.ndarray) -> np.ndarray:
    union = rows["source_degree"] + rows["target_degree"] - rows["common"]
    return rows["common"] / np.maximum(union, 1)


def rarity(degrees: np.ndarray) -> np.ndarray:
    """What a common neighbour adds to Adamic-Adar."""
    return 1 / np.log(np.maximum(degrees, 2))


def _shared(hoods: Neighbourhoods, pairs: Array, lengths: Array) -> Array:
    guests = hoods.lists(map_blocks(target_of, pairs), lengths, hoods.graph.node_count)
    common = map_blocks(_common, hoods.own, pairs, lengths, guests)
    return map_blocks(
        _sums, hoods.own, pairs, common["pair"], fetch(common["neighbour"], hoods.degrees)
    )


def _common(
    own: Neighbours, pairs: np.ndarray, lengths: np.ndarray, guests: np.ndarray
) -> dict[str, np.ndarray]:
    """Each common neighbour, and the number of its pair."""
    shared = own.way(paired(source_of(pairs).repeat(lengths), guests)) > 0
    return {"pair": np.arange(len(pairs)).repeat(lengths)[shared], "neighbour": guests[shared]}


def _sums(own: Neighbours, pairs: np.ndarray, which: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    sums = [np.bincount(which, weights, len(pairs)) for weights in (None, rarity(degrees))]
    return np.column_stack([*sums, own.way(pairs)]).astype(float)


def _rows(found: np.ndarray, src: np.ndarray, dst: np.ndarray, turned: np.ndarray) -> np.ndarray:
    common, rarities, ways = found.T
    ways = ways.astype(int)
    linked, reverse = ways & np.where(turned, IN, OUT), ways & np.where(turned, OUT, IN)
    columns = [common, rarities, src, *dst.T, linked, reverse]
    return np.asarray(np.rec.fromarrays(columns, LIKENESS))
