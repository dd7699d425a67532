"""Whether a gap is the whole group's, or is made by a few stars. One sort serves all of it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.graph.groups import Groups
from fairspark.metrics.chance import TIE, Chances
from fairspark.metrics.measuring import GroupColumns, Measurement
from fairspark.metrics.shares import divided, shares_of

Z_95 = 1.959964  # the middle 95% of a normal distribution, in standard deviations
_GRID_POINTS = 400  # on either side of the median


@dataclass(frozen=True)
class Ordered:
    """The nodes from the highest score down, so that block 0 holds the top."""

    scores: Array
    groups: Groups  # with its codes in that order

    @cached_property
    def labelled(self) -> Array:
        return self.groups.codes != self.groups.unlabelled

    @property
    def labelled_count(self) -> int:
        return int(self.groups.sizes[:-1].sum())

    @cached_property
    def places(self) -> Array:
        """For each labelled node, how many labelled ones come before it."""
        return self.labelled.cumsum() - 1


def overall_gini(ordered: Ordered) -> Measurement[float]:
    """Gini's coefficient, Σ (n − 1 − 2i)·x_i / (n·Σx), with the n scores x in falling order."""
    n, scores = ordered.labelled_count, ordered.scores * ordered.labelled
    weighted, total = yield (n - 1 - 2 * ordered.places) @ scores, scores.sum()
    return float(weighted / (n * total))


def trimmed(ordered: Ordered) -> Measurement[GroupColumns]:
    """Without the top ⌈n/100⌉ nodes: a group's share of the score over its share of the nodes."""
    groups = ordered.groups
    is_star = ordered.places < math.ceil(ordered.labelled_count / 100)
    rest = replace(groups, codes=np.where(is_star, groups.unlabelled, groups.codes))
    found = yield from shares_of(rest, ordered.scores)
    return {
        "trimmed_ratio": found.ratios(found.expected),
        "trimmed_chance": found.chance(found.expected),
    }


def medians_and_ginis(ordered: Ordered) -> Measurement[GroupColumns]:
    groups, scores, n = ordered.groups, ordered.scores, ordered.labelled_count
    sizes, grid = groups.sizes[:-1], _grid(n)
    # The weight of Gini's formula. It is 0 or ±1 for the one or two nodes at a group's median.
    weights = groups.at_nodes(groups.sizes - 1) - 2 * _places_in_group(groups)
    weighted, totals, middles, on_grid = yield (
        groups.totals(weights * scores),
        groups.totals(scores),
        groups.totals((abs(weights) <= 1) * scores),
        scores[ordered.labelled & np.isin(ordered.places, grid)],
    )
    medians = middles[:-1] / (2 - sizes % 2)
    overall = np.interp((n - 1) / 2, grid, on_grid)
    return {
        "gini": divided(weighted[:-1], sizes * totals[:-1]),
        "median_ratio": medians / overall,
        "median_chance": _chances_of_medians(medians, sizes, grid, on_grid).over(overall),
    }


def two_sided(deviations: np.ndarray) -> np.ndarray:
    """The p-value of lying so many standard deviations from the mean of a normal distribution."""
    return np.array([math.erfc(abs(z) / math.sqrt(2)) for z in deviations])


def _grid(count: int) -> np.ndarray:
    """Places that are close together near the middle, where large groups' medians fall."""
    steps = np.append(0, np.geomspace(1, count, _GRID_POINTS).astype(int))
    return np.unique(np.clip([(count - 1) // 2 - steps, count // 2 + steps], 0, count - 1))


def _chances_of_medians(
    medians: np.ndarray, sizes: np.ndarray, grid: np.ndarray, on_grid: np.ndarray
) -> Chances:
    """The median of m random nodes of n is nearly normal in its place, whatever the scores are.

    That place lies around the middle, with the variance n·(n − m) / (4·(m + 2)).
    """
    n = float(sizes.sum())
    middle, deviation = (n - 1) / 2, np.sqrt(n * (n - sizes) / (4 * (sizes + 2)))
    # Of the places that tie with a group's median, the one nearest the middle counts.
    higher = np.where(on_grid > medians[:, None] * (1 + TIE), grid, 0).max(axis=1)
    lower = np.where(on_grid < medians[:, None] * (1 - TIE), grid, n).min(axis=1)
    distance = np.maximum(higher - middle, middle - lower).clip(min=0)
    return Chances(
        np.interp(middle + Z_95 * deviation, grid, on_grid),
        np.interp(middle - Z_95 * deviation, grid, on_grid),
        two_sided(np.nan_to_num(divided(distance, deviation))),
    )


def _places_in_group(groups: Groups) -> Array:
    """For each node, how many of its group come before it, in this block or an earlier one."""
    counts = map_blocks(np.bincount, groups.codes, None, len(groups.sizes))
    return map_blocks(_places, groups.codes, counts, counts[None].cumsum()[0] - counts)


def _places(codes: np.ndarray, counts: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Sorted by code, a group's nodes stand in a run, whose places start after the earlier ones."""
    places, run_starts = np.empty(len(codes), int), counts.cumsum() - counts
    in_runs = np.arange(len(codes)) + (earlier - run_starts).repeat(counts)
    places[np.argsort(codes, kind="stable")] = in_runs
    return places
