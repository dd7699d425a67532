"""Number 64-bit integers in their order. It takes a third of the time of Arrow's hash table."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fairspark.engine.threads import in_parallel

_AT_ONCE = 1 << 15  # so that a step's temporary arrays stay in the processor's cache
_SHARED = -1


class _HashTable(NamedTuple):
    """Each slot has the number of the one value that hashes to it, or says that several do."""

    factor: np.uint64
    shift: np.uint64
    numbers: np.ndarray

    def slots(self, values: np.ndarray) -> np.ndarray:
        """Dietzfelbinger's multiply-shift hash."""
        products = values.view(np.uint64) * self.factor
        products >>= self.shift
        return products.view(np.int64)


def number_in_order(parts: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct values, rising, and each part as places among them."""
    values = np.concatenate(parts)
    values.sort()
    values = values[is_first(values)]
    return values, in_parallel(partial(_places, _perfect_hash(values)), parts)


def is_first(rising: np.ndarray) -> np.ndarray:
    """Marks the first of each run of equal values."""
    first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=first[1:])
    return first


def _perfect_hash(values: np.ndarray) -> list[_HashTable]:
    """Values that share a slot, about a fifth, go on to the next table, and so on.

    Only these values will be looked up, so the tables need not hold them for comparison.
    """
    tables, numbers = [], np.arange(len(values), dtype=np.int32)
    factors = np.random.default_rng(0)
    while len(values):
        bits = (3 * len(values)).bit_length()
        factor = factors.integers(1 << 63, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
        table = _HashTable(factor, np.uint64(64 - bits), np.empty(1 << bits, np.int32))
        slots = table.slots(values)
        table.numbers[slots] = numbers
        table.numbers[slots[table.numbers.take(slots) != numbers]] = _SHARED
        shared = np.flatnonzero(table.numbers.take(slots) == _SHARED)
        tables.append(table)
        values, numbers = values.take(shared), numbers.take(shared)
    return tables


def _places(tables: list[_HashTable], values: np.ndarray) -> np.ndarray:
    places = np.empty(len(values), np.int32)
    if len(values):
        table, *further = tables
        for start in range(0, len(values), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            table.numbers.take(table.slots(values[some]), out=places[some], mode="wrap")
        shared = np.flatnonzero(places == _SHARED)
        places[shared] = _places(further, values.take(shared))
    return places
