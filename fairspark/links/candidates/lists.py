"""For some nodes, a list of the best few among a set of nodes, such as their neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from fairspark.engine.lookup import inverse
from fairspark.links.arrays import BATCH, leading, ranges

_LAST = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Lists:
    """The lists lie end to end in `ranks`, each best first. A rank is an index of the members."""

    owners: np.ndarray  # of the lists, none of which is empty
    lengths: np.ndarray
    ranks: np.ndarray
    codes: np.ndarray  # of the members, rising: what they are compared by, in any block
    keys: np.ndarray  # of the members

    @classmethod
    def of_themselves(cls, members: np.ndarray, codes: np.ndarray, keys: np.ndarray) -> "Lists":
        """Each marked node alone in its own list. The codes are those of the marked nodes."""
        owners, order = np.flatnonzero(members), np.argsort(codes)
        return cls(owners, np.ones_like(owners), inverse(order), codes[order], keys[owners[order]])

    @classmethod
    def concatenated(cls, parts: list["Lists"]) -> "Lists":
        owners, lengths, codes, keys = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("owners", "lengths", "codes", "keys")
        )
        codes, firsts, new_ranks = np.unique(codes, return_index=True, return_inverse=True)
        by_part = np.split(new_ranks.astype(np.int32), np.cumsum([len(p.codes) for p in parts]))
        ranks = [new[part.ranks] for new, part in zip(by_part, parts, strict=False)]
        return cls(owners, lengths, np.concatenate(ranks), codes, keys[firsts])

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def where(self, kept: np.ndarray) -> "Lists":
        """Some of the lists, with only the members that they name."""
        ranks, named = self.ranks[kept.repeat(self.lengths)], np.zeros(len(self.codes), bool)
        named[ranks] = True
        ranks = np.cumsum(named, dtype=np.int32)[ranks] - 1
        return Lists(
            self.owners[kept], self.lengths[kept], ranks, self.codes[named], self.keys[named]
        )

    def of_owners(self, owners: np.ndarray) -> "Lists":
        """The lists of these owners, which rise. Each is then owned by its place among them."""
        places = np.searchsorted(owners, self.owners.astype(owners.dtype))
        return replace(self, owners=places).where(np.append(owners, -1)[places] == self.owners)

    def merged(self, into: np.ndarray, taken: np.ndarray, width: int) -> "Lists":
        """New lists of the `width` best, where owner `into[i]` takes in list number `taken[i]`."""
        starts, lengths = self.starts[taken], self.lengths[taken]
        # Nothing beyond the end of a full list can make the cut, and around a hub most lists
        # begin beyond it.
        full = np.flatnonzero(lengths >= width)
        horizons = np.full(into.max(initial=0) + 1, _LAST, self.ranks.dtype)
        np.minimum.at(horizons, into[full], self.ranks[starts[full] + width - 1])
        useful = np.flatnonzero(self.ranks[starts] <= horizons[into])
        totals = np.cumsum(lengths[useful])
        cuts = np.searchsorted(totals, np.arange(BATCH, totals.max(initial=0), BATCH))
        best = np.zeros(0, np.int64)
        for some in np.split(useful, cuts):
            owners = into[some].repeat(lengths[some])
            ranks = self.ranks[ranges(starts[some], lengths[some])]
            entries = (owners.astype(np.int64) << 32 | ranks)[ranks <= horizons[owners]]
            best = np.sort(np.concatenate([best, entries]))
            best = best[leading(best, 1)]
            best = best[leading(best >> 32, width)]
        firsts = np.flatnonzero(leading(best >> 32, 1))
        lengths = np.diff(firsts, append=len(best))
        return Lists(best[firsts] >> 32, lengths, best.astype(np.int32), self.codes, self.keys)
