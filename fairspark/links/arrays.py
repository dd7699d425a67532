"""Small operations on arrays, mostly on ragged lists that are stored end to end."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.graph.ids import places_in

BATCH = 1 << 20  # list entries that a block works on at a time


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of arange(start, start + length)."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def leading(owners: np.ndarray, count: int) -> np.ndarray:
    """Mark the first `count` of each run of equal owners."""
    kept = np.ones(len(owners), bool)
    kept[count:] = owners[count:] != owners[:-count]
    return kept


def first_of_each(owners: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """Where each owner's `count` lowest codes are, in order. Equal codes stay in their order."""
    # Sorting one integer is many times quicker than sorting by two, so the codes' upper halves
    # first rule out most entries.
    rough = pair_codes(owners, (codes >> 32) + (1 << 31))
    rising = np.sort(rough)
    kept = rising[leading(rising >> np.uint64(32), count)]
    near = np.flatnonzero(np.append(kept, kept[:1])[np.searchsorted(kept, rough)] == rough)
    order = near[np.lexsort((codes[near], owners[near]))]
    return order[leading(owners[order], count)]


def pair_codes(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    """One integer for each pair of keys, which sorts as the pairs do."""
    return src.astype(np.uint64) << np.uint64(32) | dst.astype(np.uint64)


def places_among(known: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Where each of the codes stands among the known ones, or -1."""
    return places_in(pa.array(known), pa.array(codes))


def together(*parts: Array) -> Array:
    return map_blocks(lambda *arrays: np.concatenate(arrays), *parts)


def batches(costs: Array) -> Iterator[Distributed[slice]]:
    """Slices of bounded cost. What is made of one is stored before the next begins."""
    numbers = map_blocks(lambda own: (np.cumsum(own) - own) // BATCH, costs)
    for number in range(int(numbers.max(initial=0)) + 1):
        if number:
            costs.blocks.save()
        yield map_blocks(lambda own, n: slice(*np.searchsorted(own, [n, n + 1])), numbers, number)


def hashed(values: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """For each integer, a number in [0, 1) that looks random and depends on the arguments alone.

    Unlike a generator's draws, it is the same in any block. The mixer is SplitMix64's.
    """
    mixed = values.astype(np.uint64)
    for salt in np.random.SeedSequence([seed, *purpose.encode()]).generate_state(2, np.uint64):
        mixed = mixed + salt
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53
