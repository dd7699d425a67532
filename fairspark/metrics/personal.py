"""Fairness node by node: where each node's own personalized PageRank goes.

The definitions are those of Tsioutsiouliklis and others, "Fairness-Aware PageRank" (WWW 2021).
"""

import numpy as np

from fairspark.engine.array import Array, all_gather, all_reduce, map_blocks
from fairspark.engine.solver import Columns
from fairspark.engine.sorting import Sorting
from fairspark.graph.groups import Groups
from fairspark.metrics.measuring import GroupColumns, Measurement, measure
from fairspark.metrics.shares import divided
from fairspark.results.sections.findings import Personalized
from fairspark.walks.targets import Targets

BINS = 50


def organic_shares(
    targets: Targets, masses: Columns, jump_probability: float, tolerance: float
) -> Array:
    """(q_R − γ·1_R) / (q_L − γ·1_L): the protected group's part of what a node sees of others.

    `masses` holds q_R and, unless all nodes are labelled, q_L. A node that reaches no labelled node
    gets NaN.
    """
    reached = masses - jump_probability * targets.protected_and_labelled()
    if not targets.groups.sizes[-1]:
        return (reached[:, 0] / (1 - jump_probability)).clip(0, 1)
    labelled = np.where(reached[:, 1] > 2 * tolerance, reached[:, 1], np.nan)
    return (reached[:, 0] / labelled).clip(0, 1)


def distribution(targets: Targets, shares: Array) -> Measurement[GroupColumns]:
    """How each group's organic shares are spread."""
    known, width = ~np.isnan(shares), len(targets.groups.sizes)
    codes, shares = targets.groups.codes[known].astype(np.intp), shares[known]
    cells = codes * BINS + np.minimum((shares * BINS).astype(np.intp), BINS - 1)
    histogram, *sums = yield (
        np.bincount(cells, None, width * BINS),
        *(np.bincount(codes, own, width) for own in (shares, shares**2, abs(shares - targets.phi))),
    )
    histogram = histogram.reshape(width, BINS)
    mean, square, gap = divided(sums, histogram.sum(axis=1))[:, :-1]
    return {
        "mean_protected_share": mean,
        "std_protected_share": np.sqrt(np.maximum(square - mean**2, 0)),
        "mean_absolute_gap": gap,
        "protected_share_histogram": histogram[:-1],
    }


def flows(groups: Groups, mass_to: Columns, rank_from: Columns) -> Measurement[GroupColumns]:
    """Between each two groups. Both arrays have a column for each group."""
    width, count = len(groups.sizes), len(groups.names)
    masses, ranks = yield (
        all_reduce(map_blocks(_sums_by_code, groups.codes, mass_to, width)),
        all_reduce(map_blocks(_sums_by_code, groups.codes, rank_from, width)),
    )
    tables = {"mass_to": masses[:-1] / groups.sizes[:-1, None], "rank_from": ranks.T}
    return {
        name: [dict(zip(groups.names, row, strict=True)) for row in table[:count, :count].tolist()]
        for name, table in tables.items()
    }


def unfairness(targets: Targets, shares: Array) -> Measurement[Personalized]:
    """The Wasserstein distance is the area between the two sides' cumulative distributions."""
    groups, known = targets.groups, ~np.isnan(shares)
    compared = known & (groups.codes != groups.unlabelled)
    values, sorting = shares[compared], Sorting(shares[compared])
    rising = sorting.arrange(values)
    is_protected = sorting.arrange(groups.codes[compared] == targets.protected)
    ends = all_gather(map_blocks(_sides_and_lowest, rising, is_protected))
    area, gaps, count = yield (
        all_reduce(map_blocks(_area_between, rising, is_protected, ends, shares.blocks.numbers())),
        abs(shares[known] - targets.phi).sum(),
        known.sum(),
    )
    return Personalized(wasserstein=float(area), mean_absolute_gap=float(divided(gaps, count)))


def unfairness_of(
    targets: Targets, masses: Columns, jump_probability: float, tolerance: float
) -> Personalized:
    return measure(
        unfairness(targets, organic_shares(targets, masses, jump_probability, tolerance))
    )


def _sums_by_code(codes: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    return np.column_stack([np.bincount(codes, column, width) for column in columns.T])


def _sides_and_lowest(
    rising: np.ndarray, is_protected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return np.bincount(is_protected, None, 2), rising[:1]


def _area_between(
    rising: np.ndarray,
    is_protected: np.ndarray,
    ends: list[tuple[np.ndarray, np.ndarray]],
    block: int,
) -> float:
    """This block's part, from its lowest share up to the next block's."""
    counts = np.array([sides for sides, _ in ends])
    if not counts.sum(axis=0).all():
        return np.nan
    steps = np.array([-1, 1]) / counts.sum(axis=0)
    difference = counts[:block].sum(axis=0) @ steps + np.where(is_protected, *steps[::-1]).cumsum()
    later = [lowest for _, lowest in ends[block + 1 :]]
    widths = np.diff(np.concatenate([rising, *later, [1]]))
    return float(abs(difference) @ widths[: len(rising)])
