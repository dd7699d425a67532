"""Which groups to withhold, so that no total gives a small one away."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

Sizes = Mapping[str, int]

_ROUNDING = 1e-8
_MOST_BRANCHES = 2000
_INFEASIBLE = 2  # a status of SciPy's milp


def within_attribute(sizes: Sizes, least: int, spared: str | None = None) -> set[str]:
    """The small groups, and one more if the total would leave fewer than `least` nodes over."""
    hidden = {label for label, size in sizes.items() if size < least}
    others = sizes.keys() - hidden
    if others and 0 < sum(sizes[label] for label in hidden) < least:
        hidden.add(min(others, key=lambda label: (label == spared, sizes[label], label)))
    return hidden


def with_intersection(
    cells: Sizes, margins: Sequence[Sizes], hidden: list[set[str]], least: int
) -> list[set[str]]:
    """What to withhold of each attribute, given `hidden` so far, and last of their intersection.

    It tries the small cells with some large ones, then all cells, then also whole attributes from
    the last back to the second, until no sum of cells under `least` follows from what is shown.
    """
    small = {name for name, size in cells.items() if size < least}
    if not small and not any(hidden):
        return [*hidden, set()]
    combinations = list(product(*margins))
    labels = {" & ".join(parts): parts for parts in combinations}
    if len(labels) < len(combinations):  # an "&" in the labels leaves it open which cell is which
        return [hidden[0], *map(set, margins[1:]), set(cells)]
    members = [
        {label: np.array([labels[name][index] == label for name in cells]) for label in margin}
        for index, margin in enumerate(margins)
    ]

    def totals(withheld: list[set[str]]) -> np.ndarray:
        """A row for each total that is shown, and a column for each cell."""
        pairs = zip(members, withheld, strict=True)
        shown = [row for own, gone in pairs for label, row in own.items() if label not in gone]
        return np.array([np.ones(len(cells)), *shown])

    sizes = np.array(list(cells.values()))
    # No cell can cover for those nodes of a small group that are in no cell.
    if all(
        size >= least or size == own[label] @ sizes
        for margin, own in zip(margins, members, strict=True)
        for label, size in margin.items()
    ):
        covered = small | _cover(dict(zip(cells, totals(hidden).T, strict=True)), cells, small)
        unknown = [name in covered for name in cells]
        if not _leaks(totals(hidden)[:, unknown], sizes[unknown], least):
            return [*hidden, covered]
    for kept in range(len(margins), 0, -1):
        hidden = [*hidden[:kept], *map(set, margins[kept:])]
        if not _leaks(totals(hidden), sizes, least):
            break
    return [*hidden, set(cells)]


def _cover(columns: dict[str, np.ndarray], cells: Sizes, small: set[str]) -> set[str]:
    """Cells that can make up, in the totals, for a change in the small ones. Large ones first."""
    order = sorted(cells, key=lambda name: (name in small, cells[name], name))
    names = _independent({name: columns[name] for name in order})
    basis, wanted = (np.array([columns[name] for name in own]).T for own in (names, small))
    weights = abs(np.linalg.lstsq(basis, wanted, rcond=None)[0]).max(axis=1)
    return {name for name, weight in zip(names, weights, strict=True) if weight > _ROUNDING}


def _leaks(totals: np.ndarray, sizes: np.ndarray, least: int) -> bool:
    """Whether the totals may combine to a set of cells with fewer than `least` nodes."""
    from scipy.optimize import milp  # slow to import, and seldom needed

    # The unknowns: whether each cell is in the set, then each total's weight.
    picks, free = np.ones(len(sizes)), np.zeros(len(totals))
    found = milp(
        np.r_[0 * picks, free],
        integrality=np.r_[picks, free],
        bounds=(np.r_[0 * picks, free - np.inf], np.r_[sizes < least, free + np.inf]),
        constraints=[
            (np.c_[np.diag(picks), -totals.T], 0, 0),
            (np.r_[sizes, free], 1, least - 1),
        ],
        # HiGHS's presolve hangs or crashes on some of these problems, even tiny ones.
        options={"node_limit": _MOST_BRANCHES, "presolve": False},
    )
    return found.status != _INFEASIBLE


def _independent(columns: dict[str, np.ndarray]) -> list[str]:
    """The earliest columns that span them all."""
    names: list[str] = []
    directions: list[np.ndarray] = []
    for name, column in columns.items():
        known = np.reshape(directions, (-1, len(column)))
        rest = column - (known @ column) @ known
        if (length := np.linalg.norm(rest)) > _ROUNDING:
            names.append(name)
            directions.append(rest / length)
    return names
