"""Which groups to withhold, so that no total gives a small one away.

This is complementary cell suppression (Cox, "Suppression methodology and statistical disclosure
control", JASA 1980): with 500 in F, 520 in M and 3 in X, the total less F and M would give X.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

Sizes = dict[str, int]  # by label
Withheld = dict[str, set[str]]  # labels by attribute

_AND = " & "  # joins the columns in an intersection's name, and the labels in its cells'
_ROUNDING = 1e-8
_MOST_BRANCHES = 2000
_INFEASIBLE = 2  # a status of SciPy's milp


@dataclass(frozen=True)
class Census:
    """The groups by attribute and label: the group columns in order, then their intersections."""

    sizes: Mapping[str, Sizes]
    targets: Mapping[str, Mapping[str, float]]
    protected: str | None  # a label of the first column

    def withheld(self, least: int) -> Withheld:
        """The groups under `least` nodes, and those that would give them away."""
        columns = _columns(list(self.sizes))
        withheld: Withheld = {}
        for attribute in columns:
            if len(columns[attribute]) == 1:
                spared = None if withheld else self.protected
                pool = self.sharing_the_rest(attribute)
                withheld[attribute] = _within_column(self.sizes[attribute], pool, least, spared)
            else:
                margins = [name for name in withheld if {*columns[name]} < {*columns[attribute]}]
                hidden = {name: withheld[name] for name in margins}
                withheld |= _with_intersection(self, attribute, hidden, least)
        return withheld

    def sharing_the_rest(self, attribute: str) -> set[str]:
        """The groups that split by size what `--phi` and `--targets` leave. Without those, all."""
        sizes, targets = self.sizes[attribute], self.targets.get(attribute, {})
        per_node = {label: f"{target / sizes[label]:.9e}" for label, target in targets.items()}
        commonest = Counter(per_node.values()).most_common(1)
        if not commonest or commonest[0][1] < 2:
            return set(sizes)
        return {label for label, own in per_node.items() if own == commonest[0][0]}


def _columns(attributes: list[str]) -> dict[str, tuple[str, ...]]:
    """The columns that each attribute combines, in order: single ones, pairs, and then all."""
    single: list[str] = []
    joined: dict[str, tuple[str, ...]] = {}
    for attribute in attributes:
        if attribute not in joined:
            single.append(attribute)
            sets = [*combinations(single, 1), *combinations(single, 2), tuple(single)]
            joined = {_AND.join(own): own for own in sets}
    return {name: own for name, own in joined.items() if name in attributes}


def _within_column(sizes: Sizes, pool: set[str], least: int, spared: str | None) -> set[str]:
    """Any target in the `pool` gives away the pool's size, and so that of the other groups too."""
    pooled = {label: size for label, size in sizes.items() if label in pool}
    others = {label: size for label, size in sizes.items() if label not in pool}
    if 0 < sum(others.values()) < least:
        return set(sizes)
    if sum(pooled.values()) < least:
        return _under_total(sizes, least, spared)
    return _under_total(pooled, least, spared) | _under_total(others, least, spared)


def _under_total(sizes: Sizes, least: int, spared: str | None) -> set[str]:
    """The small groups, and one more if the total would leave fewer than `least` nodes over."""
    hidden = {label for label, size in sizes.items() if size < least}
    others = sizes.keys() - hidden
    if others and 0 < sum(sizes[label] for label in hidden) < least:
        hidden.add(min(others, key=lambda label: (label == spared, sizes[label], label)))
    return hidden


def _with_intersection(census: Census, intersection: str, hidden: Withheld, least: int) -> Withheld:
    """What to withhold of its cells and of its margins, the attributes whose groups are their sums.

    `hidden` has what is withheld of the margins so far. It tries the small cells with some large
    ones, then all cells, then also whole margins from the last back to the second, until no sum of
    cells under `least` follows from what is shown.
    """
    cells, margins = census.sizes[intersection], {name: census.sizes[name] for name in hidden}
    small = {name for name, size in cells.items() if size < least}
    if not small and not any(hidden.values()):
        return {intersection: set()}
    members = _members(census, intersection, list(margins))
    if members is None:
        return {name: set(census.sizes[name]) for name in [*margins, intersection][1:]}
    pools = {name: census.sharing_the_rest(name) for name in margins}

    def totals() -> np.ndarray:
        """A row for each total that is shown or follows from a target; a column for each cell."""
        shown = [row for (name, label), row in members.items() if label not in hidden[name]]
        for name, pool in pools.items():
            if pool - hidden[name]:
                shown.append(np.any([members[name, label] for label in pool], axis=0))
        return np.array([np.ones(len(cells)), *shown])

    sizes = np.array(list(cells.values()))
    # No cell can cover for those nodes of a small group that are in no cell.
    if all(
        margins[name][label] >= least or margins[name][label] == row @ sizes
        for (name, label), row in members.items()
    ):
        # A cell of a group that is withheld anyway is the least loss to the reader.
        gone = {(name, label) for name in hidden for label in hidden[name]}
        names, by_cell = np.array(list(cells)), dict(zip(cells, totals().T, strict=True))
        lost = {cell for key, row in members.items() if key in gone for cell in names[row]}
        order = sorted(cells, key=lambda cell: (cell in small, cell not in lost, cells[cell], cell))
        covered = small | _cover({cell: by_cell[cell] for cell in order}, small)
        unknown = [name in covered for name in cells]
        if not _leaks(totals()[:, unknown], sizes[unknown], least):
            return {intersection: covered}
    for name in reversed(list(margins)[1:]):
        if not _leaks(totals(), sizes, least):
            break
        hidden = hidden | {name: set(margins[name])}
    return hidden | {intersection: set(cells)}


def _members(
    census: Census, intersection: str, margins: list[str]
) -> dict[tuple[str, str], np.ndarray] | None:
    """Which cells make up each group of the margins. None if an "&" in a label leaves that open."""
    columns = _columns(list(census.sizes))
    possible = list(product(*(census.sizes[name] for name in columns[intersection])))
    labels = {_AND.join(own): own for own in possible}
    if len(labels) < len(possible) or census.sizes[intersection].keys() - labels.keys():
        return None
    cells = [labels[name] for name in census.sizes[intersection]]
    members: dict[tuple[str, str], np.ndarray] = {}
    for name in margins:
        places = [columns[intersection].index(column) for column in columns[name]]
        of_cells = np.array([_AND.join(cell[place] for place in places) for cell in cells])
        members |= {(name, label): of_cells == label for label in census.sizes[name]}
    return members


def _cover(columns: dict[str, np.ndarray], small: set[str]) -> set[str]:
    """The earliest cells that can make up, in the totals, for a change in the small ones."""
    names = _independent(columns)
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
