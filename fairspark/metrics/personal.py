"""Fairness node by node: where each node's own personalized PageRank goes.

The definitions are those of Tsioutsiouliklis and others, "Fairness-Aware PageRank" (WWW 2021).
"""

import numpy as np

from fairspark.engine.array import Array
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
    names, count = groups.names, len(groups.names)
    sums = yield tuple(
        groups.totals(own[:, g]) for own in (mass_to, rank_from) for g in range(count)
    )
    masses, ranks = np.reshape(sums, (2, count, -1))[..., :-1]
    tables = {"mass_to": (masses / groups.sizes[:-1]).T, "rank_from": ranks}
    return {
        name: [dict(zip(names, row, strict=True)) for row in table.tolist()]
        for name, table in tables.items()
    }


def unfairness(targets: Targets, shares: Array) -> Measurement[Personalized]:
    """The Wasserstein distance is the area between the two sides' cumulative distributions."""
    groups, known = targets.groups, ~np.isnan(shares)
    compared = known & (groups.codes != groups.unlabelled)
    is_protected = groups.codes[compared] == targets.protected
    sides = np.bincount(is_protected, None, 2)
    area, sizes, gaps, count = yield (
        _area_between(shares[compared], is_protected, np.maximum(sides, 1)),
        sides,
        abs(shares[known] - targets.phi).sum(),
        known.sum(),
    )
    wasserstein = float(max(area, 0)) if sizes.all() else np.nan
    return Personalized(wasserstein=wasserstein, mean_absolute_gap=float(divided(gaps, count)))


def unfairness_of(
    targets: Targets, masses: Columns, jump_probability: float, tolerance: float
) -> Personalized:
    shares = organic_shares(targets, masses, jump_probability, tolerance)
    return measure(unfairness(targets, shares))


def _area_between(values: Array, is_protected: Array, sizes: Array) -> Array:
    """Σ |F_i|·(x_i+1 − x_i) = Σ x_i·(|F_i−1| − |F_i|), over the values x in rising order.

    F is the protected side's cumulative distribution less the other side's.
    """
    sorting = Sorting(values)
    steps = np.where(sorting.arrange(is_protected), 1 / sizes[1], -1 / sizes[0])
    difference = steps.cumsum()
    return sorting.arrange(values) @ (abs(difference - steps) - abs(difference))
