"""Each group's share of a score, and of the top ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairspark.engine.array import Array, all_reduce, map_blocks
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.intersection import Strata
from fairspark.metrics.chance import BINS, Chances, Histogram, bins_of, chances_of_sums
from fairspark.metrics.measuring import Measurement
from fairspark.results.sections.groups import Chance


@dataclass(frozen=True)
class Shares:
    """How the groups split a score, and how random groups of their sizes would."""

    sums: np.ndarray  # by code, so the unlabelled come last
    members: np.ndarray  # a row for each group, and a column for each stratum
    expected: np.ndarray  # the mean share of a random group
    chances: Chances  # of the sums

    @property
    def shares(self) -> np.ndarray:
        return of_labelled(self.sums)

    def ratios(self, targets: np.ndarray) -> np.ndarray:
        return divided(self.shares, targets)

    def chance(self, targets: np.ndarray) -> list[Chance]:
        return self.chances.over(targets * self.sums[:-1].sum())


def shares_of(groups: Groups, scores: Array, strata: Strata | None = None) -> Measurement[Shares]:
    """With m_s of a stratum's n_s nodes, a group can expect the sum Σ (m_s/n_s)·scores(s)."""
    codes, count = (strata.codes, strata.count) if strata else (0, 1)
    width, unlabelled = len(groups.sizes), groups.codes == groups.unlabelled
    sums, members, moments = yield (
        groups.totals(scores),
        np.bincount(groups.codes + width * codes, None, count * width),
        all_reduce(map_blocks(_moments, scores, unlabelled, codes, count)),
    )
    histogram, members = Histogram(*moments), members.reshape(count, width).T[:-1]
    averages = histogram.sums.sum(axis=1) / np.maximum(members.sum(axis=0), 1)
    expected = divided(members @ averages, sums[:-1].sum())
    return Shares(sums, members, expected, chances_of_sums(histogram, members, sums[:-1]))


def top_sizes(node_count: int) -> list[int]:
    """10, 100, 1,000 and so on, as far as the graph goes."""
    return [10**power for power in range(1, len(str(node_count)))]


def ranks_by(graph: Graph, scores: Array) -> Array:
    """From 1 for the highest score. Ties go to the lower id."""
    return graph.sorted_by(scores).places() + 1


def counts_in_top(groups: Groups, ranks: Array, sizes: list[int]) -> Measurement[np.ndarray]:
    """A row for each size of the top, and a column for each code."""
    width = len(groups.sizes)
    counts = yield tuple(np.bincount(groups.codes[ranks <= k], None, width) for k in sizes)
    return np.reshape(counts, (-1, width))


def by_top(sizes: list[int], values: Any) -> list[dict[int, Any]]:
    """From a row for each size of the top to a map for each group. There may be no size at all."""
    return [dict(zip(sizes, column, strict=True)) for column in np.transpose(values).tolist()]


def of_labelled(by_code: np.ndarray) -> np.ndarray:
    """Shares of what falls on labelled nodes, along the last axis. NaN where nothing does."""
    labelled = by_code[..., :-1]
    return divided(labelled, labelled.sum(axis=-1, keepdims=True))


def divided(top: Any, bottom: Any) -> Any:
    """NaN where the bottom is 0."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, np.full(top.shape, np.nan), where=bottom != 0)[()]


def _moments(
    scores: np.ndarray, unlabelled: np.ndarray, strata: np.ndarray | int, count: int
) -> np.ndarray:
    """The three parts of the labelled nodes' `Histogram`."""
    cells, scores = bins_of(scores) + strata * BINS, scores.astype(float, copy=False)
    cells[unlabelled] = count * BINS
    moments = [np.bincount(cells, own, count * BINS + 1)[:-1] for own in (None, scores, scores**2)]
    return np.reshape(moments, (3, count, BINS)).astype(float)
