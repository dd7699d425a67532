"""Sorting across blocks."""

from typing import Any

import numpy as np

from fairspark.engine.array import Distributed, all_gather, exchange, gather, map_blocks
from fairspark.engine.lookup import cuts_between, inverse, joined

_SAMPLES_PER_BLOCK = 64
_MOST_GATHERED = 100_000
_SPARE_KEYS = 1000


def descending(values: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Integers that sort by falling value, then by `ties` (below 2**32).

    Values are compared in single precision, so that rounding noise does not break a true tie.
    """
    bits = (0 - values.astype(np.float32)).view(np.int32)
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | ties


class Sorting:
    """The order of some keys over all blocks. In it, block 0 holds the smallest."""

    def __init__(self, keys: Distributed[np.ndarray], stable: bool = False) -> None:
        """If stable, equal keys of one block stay in their order."""
        self._order = map_blocks(
            lambda own: np.argsort(own, kind="stable" if stable else None), keys
        )
        rising = keys[self._order]
        self._cuts = map_blocks(_cuts, rising, all_gather(map_blocks(_sample, rising)))
        inbox = exchange(map_blocks(np.split, rising, self._cuts))
        self._senders = map_blocks(cuts_between, inbox)
        self._merge = map_blocks(lambda parts: np.argsort(joined(parts), kind="stable"), inbox)

    def arrange(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """The values in the order of their keys."""
        inbox = exchange(map_blocks(np.split, values[self._order], self._cuts))
        return map_blocks(joined, inbox)[self._merge]

    def places(self) -> Distributed[np.ndarray]:
        """For each key, how many come before it."""
        counts = all_gather(map_blocks(len, self._merge))
        returned = exchange(map_blocks(np.split, map_blocks(inverse, self._merge), self._senders))
        return map_blocks(_restored, returned, counts, self._order)


def smallest(
    keys: Distributed[np.ndarray], rows: Distributed[np.ndarray], count: int
) -> np.ndarray:
    """The rows with the `count` smallest keys, in order."""
    if count * keys.blocks.count > _MOST_GATHERED and (limit := _kth(keys, count)) is not None:
        near = map_blocks(np.less_equal, keys, limit)
        keys, rows = keys[near], rows[near]
    chosen = map_blocks(first, keys, count)
    all_keys, all_rows = map(np.concatenate, gather(keys[chosen], rows[chosen]))
    return all_rows[first(all_keys, count)]


def _kth(keys: Distributed[np.ndarray], k: int) -> Any:
    """A key with k or more at or below it, if one is found.

    Ids are hashed, so each block holds about k/blocks of the smallest keys. It sends twice that.
    """
    part = min(k, 2 * k // keys.blocks.count + _SPARE_KEYS)
    pool = np.sort(np.concatenate(gather(map_blocks(lambda own: own[first(own, part)], keys))[0]))
    return pool[k - 1] if len(pool) >= k else None


def first(keys: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` smallest keys are, in order. Equal keys stay in their order."""
    limit = np.partition(keys, count)[count] if count < len(keys) else None
    chosen = np.arange(len(keys)) if limit is None else np.flatnonzero(keys <= limit)
    return chosen[np.argsort(keys[chosen], kind="stable")[:count]]


def _sample(rising: np.ndarray) -> np.ndarray:
    return rising[:: max(1, len(rising) // _SAMPLES_PER_BLOCK)].copy()


def _cuts(rising: np.ndarray, samples: list[np.ndarray]) -> np.ndarray:
    pool, blocks = np.sort(np.concatenate(samples)), len(samples)
    if not len(pool):
        return np.zeros(blocks - 1, int)
    return np.searchsorted(rising, pool[np.arange(1, blocks) * len(pool) // blocks])


def _restored(returned: list[np.ndarray], counts: list[int], order: np.ndarray) -> np.ndarray:
    starts = np.cumsum(counts) - counts
    places = np.empty_like(order)
    places[order] = joined([part + start for part, start in zip(returned, starts, strict=True)])
    return places
