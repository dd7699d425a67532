"""Fairness node by node: where each node's own personalized PageRank goes."""

import numpy as np

from fairspark.engine.array import Distributed, all_gather, gather_sums, map_blocks
from fairspark.engine.solver import Columns
from fairspark.engine.sorting import Sorting
from fairspark.graph.groups import Groups
from fairspark.metrics.shares import divided
from fairspark.walks.targets import Targets

BINS = 50
_COUNT, _SHARES, _SQUARES, _GAPS, _HISTOGRAM = range(5)  # columns of a `distribution`


def organic_shares(
    targets: Targets, masses: Columns, jump_probability: float, tolerance: float
) -> Distributed[np.ndarray]:
    """The protected group's part of a node's mass, without the jump back to the node itself.

    `masses` is as `protected_and_labelled` has it. A node that reaches no labelled node gets NaN.
    """
    reached = masses - jump_probability * targets.protected_and_labelled()
    return map_blocks(_organic, reached, 1 - jump_probability, tolerance)


def distribution(targets: Targets, shares: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
    """For each code: the count, the sums of shares, squares and absolute gaps, then a histogram."""
    return map_blocks(
        _distribution, targets.groups.codes, shares, len(targets.groups.sizes), targets.phi
    )


def distribution_columns(sums: np.ndarray) -> dict[str, np.ndarray]:
    groups = sums[:-1]
    mean, square, gap = divided(groups[:, [_SHARES, _SQUARES, _GAPS]], groups[:, [_COUNT]]).T
    return {
        "mean_protected_share": mean,
        "std_protected_share": np.sqrt(np.maximum(square - mean**2, 0)),
        "mean_absolute_gap": gap,
        "protected_share_histogram": groups[:, _HISTOGRAM:].astype(np.int64),
    }


def unfairness(distance: np.ndarray, sums: np.ndarray) -> dict[str, float]:
    """From the sums of `distance` and `distribution`. The gap is over all nodes that have one."""
    gap = divided(sums[:, _GAPS].sum(), sums[:, _COUNT].sum())
    return {"wasserstein": float(distance), "mean_absolute_gap": float(gap)}


def unfairness_of(
    targets: Targets, masses: Columns, jump_probability: float, tolerance: float
) -> dict[str, float]:
    shares = organic_shares(targets, masses, jump_probability, tolerance)
    return unfairness(*gather_sums(distance(targets, shares), distribution(targets, shares)))


def distance(targets: Targets, shares: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
    """Each block's part of the Wasserstein distance between protected and other labelled nodes."""
    groups = targets.groups
    rows = map_blocks(_sides, shares, groups.codes, targets.protected, groups.unlabelled)
    rising = Sorting(rows[:, 0]).arrange(rows)
    ends = all_gather(map_blocks(lambda own: (own[:, 1:].sum(axis=0), own[:1, 0]), rising))
    return map_blocks(_area_between, rising, ends, shares.blocks.numbers())


def sums_by_group(groups: Groups, columns: Columns) -> Distributed[np.ndarray]:
    """A row for each code."""
    width = len(groups.sizes)
    return map_blocks(
        lambda codes, m: np.array([np.bincount(codes, c, width) for c in m.T]).T,
        groups.codes,
        columns,
    )


def _organic(reached: np.ndarray, everything: float, tolerance: float) -> np.ndarray:
    labelled = reached[:, 1] if reached.shape[1] > 1 else np.full(len(reached), everything)
    shares = np.divide(
        reached[:, 0], labelled, np.full(len(labelled), np.nan), where=labelled > 2 * tolerance
    )
    return shares.clip(0, 1)


def _distribution(codes: np.ndarray, shares: np.ndarray, width: int, phi: float) -> np.ndarray:
    known = ~np.isnan(shares)
    codes, shares = codes[known].astype(int), shares[known]
    sums = [np.bincount(codes, v, width) for v in (None, shares, shares**2, abs(shares - phi))]
    bins = np.minimum((shares * BINS).astype(int), BINS - 1)
    histogram = np.bincount(codes * BINS + bins, None, width * BINS).reshape(width, BINS)
    return np.column_stack([*sums, histogram])


def _sides(shares: np.ndarray, codes: np.ndarray, protected: int, unlabelled: int) -> np.ndarray:
    """For each labelled node that has a share: that, whether it is protected, and whether not."""
    rows = np.column_stack([shares, codes == protected, codes != protected])
    return rows[~np.isnan(shares) & (codes != unlabelled)]


def _area_between(
    rising: np.ndarray, ends: list[tuple[np.ndarray, np.ndarray]], block: int
) -> np.ndarray:
    counts = np.array([count for count, _ in ends])
    if not counts.sum(axis=0).all():
        return np.array(np.nan)
    below = (counts[:block].sum(axis=0) + rising[:, 1:].cumsum(axis=0)) / counts.sum(axis=0)
    later = [first for _, first in ends[block + 1 :]]
    widths = np.diff(np.concatenate([rising[:, 0], *later, [1]]))
    return abs(below[:, 0] - below[:, 1]) @ widths[: len(rising)]
