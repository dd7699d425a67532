"""For each node, a list of the best few among some set of nodes, such as its neighbours."""

from dataclasses import dataclass

import numpy as np

from fairspark.engine.lookup import inverse
from fairspark.links.arrays import BATCH, leading, ranges

_LAST = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Lists:
    """The lists lie end to end in `ranks`, each best first. A rank is an index of the members."""

    lengths: np.ndarray
    ranks: np.ndarray
    codes: np.ndarray  # of the members, rising: what they are compared by, in any block
    keys: np.ndarray  # of the members

    @classmethod
    def of_themselves(cls, members: np.ndarray, codes: np.ndarray, keys: np.ndarray) -> "Lists":
        """Each marked node alone in its own list. The codes are those of the marked nodes."""
        order = np.argsort(codes)
        ranks = inverse(order).astype(np.int32)
        return cls(members.astype(np.int32), ranks, codes[order], keys[members][order])

    @classmethod
    def concatenated(cls, parts: list["Lists"]) -> "Lists":
        lengths, codes, keys = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("lengths", "codes", "keys")
        )
        codes, firsts, new_ranks = np.unique(codes, return_index=True, return_inverse=True)
        by_part = np.split(
            new_ranks.astype(np.int32), np.cumsum([len(part.codes) for part in parts])
        )
        ranks = [new[part.ranks] for new, part in zip(by_part, parts, strict=False)]
        return cls(lengths, np.concatenate(ranks), codes, keys[firsts])

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def take(self, chosen: np.ndarray) -> "Lists":
        """Some of the lists, with only the members that they name."""
        lengths = self.lengths[chosen]
        filled = np.flatnonzero(lengths)
        ranks = self.ranks[ranges(self.starts[chosen[filled]], lengths[filled])]
        named = np.zeros(len(self.codes), bool)
        named[ranks] = True
        new_ranks = np.cumsum(named, dtype=np.int32) - 1
        return Lists(lengths, new_ranks[ranks], self.codes[named], self.keys[named])

    def merged(self, into: np.ndarray, taken: np.ndarray, count: int, width: int) -> "Lists":
        """`count` new lists of the `width` best, where list `into[i]` takes in list `taken[i]`.

        None of the taken lists may be empty.
        """
        starts, lengths = self.starts[taken], self.lengths[taken]
        # Nothing beyond the end of a full list can make the cut, and around a hub most lists
        # begin beyond it.
        full, horizons = np.flatnonzero(lengths >= width), np.full(count, _LAST, np.int32)
        np.minimum.at(horizons, into[full], self.ranks[starts[full] + width - 1])
        useful = np.flatnonzero(self.ranks[starts] <= horizons[into])
        totals = np.cumsum(lengths[useful], dtype=np.int64)
        cuts = np.searchsorted(totals, np.arange(BATCH, totals.max(initial=0), BATCH))
        best = np.zeros(0, np.int64)
        for some in np.split(useful, cuts):
            owners = into[some].repeat(lengths[some])
            ranks = self.ranks[ranges(starts[some], lengths[some])]
            entries = (owners.astype(np.int64) << 32 | ranks)[ranks <= horizons[owners]]
            best = np.sort(np.concatenate([best, entries]))
            best = best[leading(best, 1)]
            best = best[leading(best >> 32, width)]
        new_lengths = np.bincount(best >> 32, None, count).astype(np.int32)
        return Lists(new_lengths, best.astype(np.int32), self.codes, self.keys)
