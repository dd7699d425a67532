"""Who gains from a change: a share can rise while most of the group's members lose."""

import numpy as np

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.sorting import Sorting
from fairspark.results.sections.links import CHANGE_EDGES, WhoGains
from fairspark.walks.targets import Targets


def who_gains(targets: Targets, before: Array, after: Array, tolerance: float = 1e-6) -> WhoGains:
    """From the vectors of all nodes' scores before and after.

    A relative change within the solver's tolerance could be its error, so it counts as none.
    """
    return gainers_and_totals(targets, before, after, tolerance)[0]


def gainers_and_totals(
    targets: Targets, before: Array, after: Array, tolerance: float
) -> tuple[WhoGains, np.ndarray]:
    """Who gains, and from the same look each group's total score after."""
    members = targets.groups.codes == targets.protected
    count = int(targets.groups.sizes[targets.protected])
    gains = (after - before)[members]
    changes = gains / before[members]
    changes = np.where(abs(changes) > tolerance, changes, 0.0)
    rising = Sorting(changes).arrange(changes)
    places = np.ones_like(rising).cumsum()  # from 1
    gaining, losing, middle, largest, net, histogram, totals = compute(
        np.count_nonzero(changes > 0),
        np.count_nonzero(changes < 0),
        rising[abs(places - (count + 1) / 2) < 1],
        map_blocks(_ten_largest, gains),
        gains.sum(),
        np.bincount(np.digitize(changes, CHANGE_EDGES, True), minlength=len(CHANGE_EDGES) + 1),
        targets.groups.totals(after),
    )
    gainers = WhoGains(
        members_gaining=int(gaining) / count,
        members_losing=int(losing) / count,
        median_change=float(middle.mean()),
        top_10_part=float(_ten_largest(largest).sum() / net) if gaining and net > 0 else None,
        change_histogram=histogram.tolist(),
    )
    return gainers, totals


def _ten_largest(gains: np.ndarray) -> np.ndarray:
    return np.sort(gains[gains > 0])[-10:]
