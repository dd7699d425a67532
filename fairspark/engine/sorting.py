"""Sorting across blocks."""

from typing import Any

import numpy as np

from fairspark.engine.routes import cuts_between, inverse, joined
from fairspark.engine.spread import Spread, each, everywhere, exchange, gather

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

    def __init__(self, keys: Spread[np.ndarray], stable: bool = False) -> None:
        """If stable, equal keys of one block stay in their order."""
        self._order = each(lambda own: np.argsort(own, kind="stable" if stable else None), keys)
        rising = keys[self._order]
        self._cuts = each(_cuts, rising, everywhere(each(_sample, rising)))
        inbox = exchange(each(np.split, rising, self._cuts))
        self._senders = each(cuts_between, inbox)
        self._merge = each(lambda parts: np.argsort(joined(parts), kind="stable"), inbox)

    def arrange(self, values: Spread[np.ndarray]) -> Spread[np.ndarray]:
        """The values in the order of their keys."""
        inbox = exchange(each(np.split, values[self._order], self._cuts))
        return each(joined, inbox)[self._merge]

    def places(self) -> Spread[np.ndarray]:
        """For each key, how many come before it."""
        return self._sums_before(each(np.ones_like, self._merge))

    def sums_before(self, values: Spread[np.ndarray]) -> Spread[np.ndarray]:
        """For each key, the sum of the values of those that come before it."""
        return self._sums_before(self.arrange(values))

    def _sums_before(self, arranged: Spread[np.ndarray]) -> Spread[np.ndarray]:
        totals = everywhere(each(lambda values: values.sum(axis=0), arranged))
        within = each(
            lambda v, merge: (v.cumsum(axis=0) - v)[inverse(merge)], arranged, self._merge
        )
        returned = exchange(each(np.split, within, self._senders))
        return each(_restored, returned, totals, self._order)


def smallest(keys: Spread[np.ndarray], rows: Spread[np.ndarray], count: int) -> np.ndarray:
    """The rows with the `count` smallest keys, in order."""
    if count * keys.blocks.count > _MOST_GATHERED and (limit := _kth(keys, count)) is not None:
        near = each(np.less_equal, keys, limit)
        keys, rows = keys[near], rows[near]
    chosen = each(first, keys, count)
    all_keys, all_rows = map(np.concatenate, gather(keys[chosen], rows[chosen]))
    return all_rows[first(all_keys, count)]


def kth_largest(values: Spread[np.ndarray], k: float) -> float:
    """Or a little less, if the largest crowd in one block. Minus infinity is a last resort."""
    found = _kth(-1 * values, int(k)) if k <= _MOST_GATHERED else None
    return -np.inf if found is None else -float(found)


def _kth(keys: Spread[np.ndarray], k: int) -> Any:
    """A key with k or more at or below it. Blocks are alike, so each sends little over its part."""
    part = min(k, 2 * k // keys.blocks.count + _SPARE_KEYS)
    pool = np.sort(np.concatenate(gather(each(lambda own: own[first(own, part)], keys))[0]))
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


def _restored(returned: list[np.ndarray], totals: list[Any], order: np.ndarray) -> np.ndarray:
    starts = np.cumsum(totals, axis=0) - totals
    rising = joined([part + start for part, start in zip(returned, starts, strict=True)])
    return rising[inverse(order)]
