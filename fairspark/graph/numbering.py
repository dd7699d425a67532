"""Number 64-bit integers in their order, several times as fast as Arrow's hash table does."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fairspark.engine.threads import in_parallel

_AT_ONCE = 1 << 15  # so that a step's temporary arrays stay in the processor's cache
GOLDEN_RATIO = 0x9E3779B97F4A7C15  # of 2**64: an odd factor that spreads any values evenly


class _HashTable(NamedTuple):
    """Each slot has the place of one of the values that hash to it, or else any place."""

    factor: np.uint64
    shift: np.uint64
    places: np.ndarray

    def slots(self, values: np.ndarray) -> np.ndarray:
        """Dietzfelbinger's multiply-shift hash."""
        products = values.view(np.uint64) * self.factor
        products >>= self.shift
        return products.view(np.int64)


def number_in_order(
    parts: list[np.ndarray], likely: int = 0
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct values, rising, and each part as places among them.

    It is quicker if the first `likely` parts hold all the values, as a node table usually does.
    """
    known = _distinct(parts[:likely] if likely else parts)
    places = in_parallel(partial(_places, known, _hash_tables(known)), parts)
    absent = in_parallel(lambda own: np.flatnonzero(own < 0), places)
    if not any(map(len, absent)):
        return known, places
    strangers = [part.take(own) for part, own in zip(parts, absent, strict=True)]
    values, (moved, *found) = number_in_order([known, *strangers])
    moved = np.append(moved, np.int32(0))  # absent values, at place -1, read this for now
    for own, gaps, filling in zip(places, absent, found, strict=True):
        moved.take(own, out=own, mode="wrap")
        own[gaps] = filling
    return values, places


def is_first(rising: np.ndarray) -> np.ndarray:
    """Marks the first of each run of equal values."""
    first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=first[1:])
    return first


def _distinct(parts: list[np.ndarray]) -> np.ndarray:
    """Part by part first, which takes less memory and can use all cores."""
    if len(parts) > 1:
        parts = [np.concatenate(in_parallel(lambda own: _distinct([own]), parts))]
    rising = np.sort(parts[0])
    return rising[is_first(rising)]


def _hash_tables(values: np.ndarray) -> list[_HashTable]:
    """Values that lose their slot to another, about one in nine, go on to the next table."""
    tables: list[_HashTable] = []
    places = np.arange(len(values), dtype=np.int32)
    while len(values):
        bits = (3 * len(values)).bit_length()
        factor = np.uint64(pow(GOLDEN_RATIO, len(tables) + 1, 2**64))
        table = _HashTable(factor, np.uint64(64 - bits), np.zeros(1 << bits, np.int32))
        tables.append(table)
        slots = table.slots(values)
        table.places[slots] = places
        lost = np.flatnonzero(table.places.take(slots) != places)
        values, places = values.take(lost), places.take(lost)
    return tables


def _places(known: np.ndarray, tables: list[_HashTable], values: np.ndarray) -> np.ndarray:
    """Where each value stands among the known ones, or -1."""
    if not tables or not len(values):
        return np.full(len(values), -1, np.int32)
    places, wrong = np.empty(len(values), np.int32), []
    for start in range(0, len(values), _AT_ONCE):
        some, own = values[start : start + _AT_ONCE], places[start : start + _AT_ONCE]
        tables[0].places.take(tables[0].slots(some), out=own, mode="wrap")
        wrong.append(start + np.flatnonzero(known.take(own, mode="wrap") != some))
    again = np.concatenate(wrong)
    places[again] = _places(known, tables[1:], values.take(again))
    return places
