"""The combinations of several attributes' groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from fairspark.engine.array import Array, compute
from fairspark.errors import InputError
from fairspark.graph.groups import Combination, Groups

MAX_COMBINATIONS = 1000
MAX_STRATA = 2000


@dataclass(frozen=True)
class Strata:
    """Sets of nodes that are alike in every control. Some may be empty."""

    codes: Array
    count: int


def intersections(attributes: list[Groups]) -> list[Groups]:
    """Those of every pair of attributes, and then that of all.

    A node that lacks any of the labels is unlabelled. Empty combinations are left out.
    """
    count = _combinations(attributes)
    if len(attributes) < 2 or count > MAX_COMBINATIONS:
        raise InputError(
            f"--intersect needs two or more --group-column, with at most {MAX_COMBINATIONS:,} "
            f"combinations of labels. There are {len(attributes)}, with {count:,}."
        )
    sets = [*combinations(attributes, 2)] + ([tuple(attributes)] if len(attributes) > 2 else [])
    codes = list(map(_combined_codes, sets))
    sizes = compute(
        *(np.bincount(own, None, _combinations(s) + 1) for s, own in zip(sets, codes, strict=True))
    )
    return list(map(_intersection, sets, codes, sizes))


def strata_of(controls: list[Groups]) -> Strata:
    """Nodes that lack a control's value are alike in that."""
    widths = [len(groups.names) + bool(groups.sizes[-1]) for groups in controls]
    if math.prod(widths) > MAX_STRATA:
        raise InputError(
            f"The values of --controls make {math.prod(widths):,} combinations, and the limit is "
            f"{MAX_STRATA:,}. Name fewer columns, or cut those of numbers with --bins."
        )
    return Strata(_mixed_radix(controls, widths), math.prod(widths))


def _combinations(attributes: Sequence[Groups]) -> int:
    return math.prod(len(groups.names) for groups in attributes)


def _mixed_radix(attributes: Sequence[Groups], widths: list[int]) -> Array:
    """One number for each node, whose digits are its codes."""
    number = attributes[0].codes.astype(np.int32)
    for groups, width in zip(attributes[1:], widths[1:], strict=True):
        number = number * width + groups.codes
    return number


def _combined_codes(attributes: Sequence[Groups]) -> Array:
    codes = _mixed_radix(attributes, [len(groups.names) for groups in attributes])
    for groups in attributes:
        codes = np.where(groups.codes == groups.unlabelled, _combinations(attributes), codes)
    return codes


def _intersection(attributes: Sequence[Groups], codes: Array, sizes: np.ndarray) -> Groups:
    columns = [groups.attribute for groups in attributes]
    if not sizes[:-1].any():
        raise InputError(f"--intersect found no node with a label in each of {', '.join(columns)}.")
    kept = np.append(np.flatnonzero(sizes[:-1]), len(sizes) - 1)
    every = list(product(*(groups.names for groups in attributes)))
    labels = [list(every[code]) for code in kept[:-1]]
    return Groups(
        " & ".join(columns),
        [" & ".join(own) for own in labels],
        np.searchsorted(kept, codes).astype(np.int16),
        sizes[kept],
        combination=Combination(columns, labels),
    )
