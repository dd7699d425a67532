"""Best-so-far lists: for each node, the best few of some set of nodes, given by their ranks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairspark.engine.lookup import joined
from fairspark.links.moves import leading

COMPLETE = np.iinfo(np.int32).max
_CHUNK = 1 << 19  # entries sorted at a time
_HELD = 1 << 22  # entries that may pile up before they are merged


@dataclass(frozen=True)
class Lists:
    """List i holds, rising, every member of its set whose rank is at most its horizon."""

    lengths: np.ndarray
    ranks: np.ndarray
    horizons: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, horizons: np.ndarray, width: int) -> "Lists":
        """From sorted codes of (list << 32 | rank). A list that is cut gets a nearer horizon."""
        kept = leading(_owners(codes), width)
        last = codes[:-1][kept[:-1] & ~kept[1:]]
        horizons = horizons.copy()
        horizons[last >> 32] = last.astype(np.int32)
        codes = codes[kept]
        lengths = np.bincount(_owners(codes), None, len(horizons)).astype(np.int32)
        return cls(lengths, codes.astype(np.int32), horizons)

    @classmethod
    def concatenated(cls, parts: list["Lists"]) -> "Lists":
        return cls(*(joined([getattr(p, name) for p in parts]) for name in cls.__annotations__))

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def take(self, chosen: np.ndarray) -> "Lists":
        lengths = self.lengths[chosen]
        ranks = self.ranks[ranges(self.starts[chosen], lengths)]
        return Lists(lengths, ranks, self.horizons[chosen])

    def merged(self, into: np.ndarray, taken: np.ndarray, count: int, width: int) -> "Lists":
        """`count` new lists, where list `into[i]` takes in list `taken[i]`."""
        horizons = np.full(count, COMPLETE, np.int32)
        if cut := (self.horizons < COMPLETE).any():
            np.minimum.at(horizons, into, self.horizons[taken])
            # Most lists around a hub begin beyond the horizon, and need not be opened.
            useful = self._heads()[taken] <= horizons[into]
            into, taken = into[useful], taken[useful]
        best: list[np.ndarray] = []
        for codes in self._codes(into, taken):
            if cut:
                codes = codes[codes.astype(np.int32) <= horizons[codes >> 32]]
            best.append(_distinct(codes, width + 1))
            if sum(map(len, best[1:])) > len(best[0]) + _HELD:
                best = [_distinct(np.concatenate(best), width + 1)]
        merged = best[0] if len(best) == 1 else _distinct(np.concatenate(best), width + 1)
        return Lists.of(merged, horizons, width)

    def _codes(self, into: np.ndarray, taken: np.ndarray) -> Iterator[np.ndarray]:
        if self.lengths.max(initial=0) <= 1:  # the first hop, which has the most to merge
            heads = self._heads()
            for first in range(0, max(1, len(taken)), _HELD):
                ranks = heads[taken[first : first + _HELD]]
                yield (into[first : first + _HELD].astype(np.int64) << 32 | ranks)[ranks < COMPLETE]
            return
        starts = self.starts
        step = max(1, _CHUNK * len(taken) // max(1, self.lengths[taken].sum(dtype=np.int64)))
        for first in range(0, max(1, len(taken)), step):
            chosen = taken[first : first + step]
            lengths = self.lengths[chosen]
            owners = np.repeat(into[first : first + step].astype(np.int64) << 32, lengths)
            yield owners | self.ranks[ranges(starts[chosen], lengths)]

    def _heads(self) -> np.ndarray:
        firsts = np.append(self.ranks, 0)[self.starts]
        return np.where(self.lengths > 0, firsts, COMPLETE).astype(np.int32)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of arange(start, start + length)."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def _owners(codes: np.ndarray) -> np.ndarray:
    """codes >> 32, without a copy."""
    return codes.view(np.int32)[int(np.little_endian) :: 2]


def _distinct(codes: np.ndarray, width: int) -> np.ndarray:
    codes.sort()
    codes = codes[leading(codes, 1)]
    return codes[leading(_owners(codes), width)]
