"""Homophily: whether groups link to themselves more than their popularity explains."""

from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import all_reduce, map_blocks
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.metrics.measuring import GroupColumns, Measurement
from fairspark.metrics.shares import divided

# A group is called homophilic if the odds that its link stays inside are this many times neutral,
_CLEAR_ODDS = 1.25
# and lie this many standard deviations above it. That is strict, since there may be many groups.
_DEVIATIONS = 4


@dataclass(frozen=True)
class Mixing:
    """For each group, the links between labelled nodes, without their weights."""

    sizes: np.ndarray
    inside: np.ndarray
    made: np.ndarray
    received: np.ndarray

    @property
    def within(self) -> np.ndarray:
        return divided(self.inside, self.made)

    @property
    def link_shares(self) -> np.ndarray:
        """What `within` would be if the links were shuffled, and every node kept its degrees."""
        return divided(self.received, self.received.sum())

    @property
    def assortativity(self) -> float:
        """(Σe − Σab) / (1 − Σab): Newman, "Mixing patterns in networks" (2003).

        Of all links, e is the part inside a group, a the part that it makes, and b that it gets.
        """
        neutral, total = self.made @ self.link_shares, self.made.sum()
        return float(divided(self.inside.sum() - neutral, total - neutral))

    @property
    def homophily(self) -> float:
        """The share of links that cross groups, over that of random pairs of nodes."""
        crossing = 1 - divided(self.inside.sum(), self.made.sum())
        return float(divided(crossing, 1 - ((self.sizes / self.sizes.sum()) ** 2).sum()))

    @property
    def homophilic(self) -> np.ndarray:
        within, neutral = self.within, self.link_shares
        is_clear = within * (1 - neutral) > _CLEAR_ODDS * neutral * (1 - within)
        # The likelihood-ratio statistic is the square of the deviations. It is halved here,
        # because the two directions of a mutual link are one choice.
        seen, expected = np.array([within, 1 - within]), np.array([neutral, 1 - neutral])
        surprise = (seen * np.log(np.where(seen > 0, divided(seen, expected), 1))).sum(axis=0)
        return is_clear & (self.made * surprise > _DEVIATIONS**2)

    @property
    def columns(self) -> GroupColumns:
        return {
            "within_group_edges": self.within,
            "link_share": self.link_shares,
            "assortativity": divided(self.within - self.link_shares, 1 - self.link_shares),
            "homophilic": self.homophilic,
            "homophily": divided(1 - self.within, 1 - self.sizes / self.sizes.sum()),
        }


def mixing_of(graph: Graph, groups: Groups) -> Measurement[Mixing]:
    ghost_codes = pull(graph.edges.plan, groups.codes)
    links = map_blocks(_links, graph.edges.matrix, groups.codes, ghost_codes, groups.unlabelled)
    (inside, to_unlabelled, from_unlabelled), made, received = yield (
        all_reduce(links),
        groups.totals(graph.out_degrees),
        groups.totals(graph.in_degrees),
    )
    return Mixing(
        groups.sizes[:-1], inside, made[:-1] - to_unlabelled, received[:-1] - from_unlabelled
    )


def _links(
    matrix: BlockMatrix, codes: np.ndarray, ghost_codes: np.ndarray, unlabelled: int
) -> np.ndarray:
    """For each group, the links inside it, those to unlabelled nodes, and those from them."""

    def of_band(band: BlockMatrix, rows: slice, _: slice) -> list[np.ndarray]:
        own, linking, width = codes[rows], np.flatnonzero(band.degrees), unlabelled + 1
        sources, targets = own.repeat(band.degrees), ghost_codes.take(band.columns)
        inside = np.add.reduceat(sources == targets, band.starts[linking], dtype=np.int32)
        return [
            np.bincount(own[linking], inside, width),
            np.bincount(sources[targets == unlabelled], None, width),
            np.bincount(targets[sources == unlabelled], None, width),
        ]

    return np.sum(matrix.map_bands(of_band), axis=0, dtype=float)[:, :-1]
