"""Groups that are ranges of a column of numbers, such as the quartiles of account age."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from fairspark.engine.array import compute
from fairspark.engine.sorting import Sorting
from fairspark.errors import InputError
from fairspark.graph.columns import NUMBER, Numbers
from fairspark.graph.groups import Groups
from fairspark.graph.labels import MAX_GROUPS, has_too_many

Cut = int | list[float]  # so many quantiles, or these edges

QUARTILES = 4
_FEW_VALUES = 16  # so few numbers are labels, whatever they look like


def parse_bins(bins: Sequence[str], columns: Sequence[str]) -> dict[str, Cut | None]:
    """From COLUMN=4, COLUMN=30,365 or COLUMN=none. One edge alone is written as COLUMN=30.0."""
    cuts: dict[str, Cut | None] = {}
    for text in bins:
        name, _, numbers = text.rpartition("=")
        is_none = numbers == "none"
        edges = [edge.strip() for edge in numbers.removesuffix(",").split(",")]
        is_count = numbers.isdecimal()
        count = int(numbers) if is_count else len(edges) + 1
        if not name or not 2 <= count <= MAX_GROUPS or not (is_none or _all_numbers(edges)):
            raise InputError(
                f"--bins has '{text}'. Write COLUMN=4 for 2 to {MAX_GROUPS} quantiles, "
                "COLUMN=30,365 for edges, COLUMN=30.0 for one edge, or COLUMN=none for no bins."
            )
        column = next((own for own in columns if own.casefold() == name.casefold()), None)
        if column is None:
            raise InputError(f"--bins names '{name}', which is no --group-column or --controls.")
        cuts[column] = None if is_none else count if is_count else sorted(set(map(float, edges)))
    return cuts


def is_measurement(spellings: Mapping[str, int]) -> bool:
    """Whether a column holds amounts, like ages, rather than codes, like regions 1, 2, 3, ..."""
    values = [text.strip() for text in spellings if text.strip()]
    if len(values) <= _FEW_VALUES or not _all_numbers(values):
        return False
    mostly_unique = 2 * len(values) > sum(spellings.values())
    numbers = set(map(float, values))
    is_numbering = any(numbers == set(range(first, first + len(numbers))) for first in (0, 1))
    return has_too_many(spellings) or mostly_unique or not is_numbering


def binned(column: str, numbers: Numbers, cut: Cut) -> Groups:
    """A bin reaches from its edge to just under the next. Empty bins are left out."""
    edges = _quantiles(numbers, cut) if isinstance(cut, int) else cut
    unlabelled = len(edges) + 1
    bins = np.where(np.isnan(numbers.values), unlabelled, np.digitize(numbers.values, edges))
    (sizes,) = compute(np.bincount(bins, None, unlabelled + 1))
    kept = np.append(np.flatnonzero(sizes[:-1]), unlabelled)
    names = _range_names(edges)
    codes = np.searchsorted(kept, bins).astype(np.int16)
    return Groups(column, [names[place] for place in kept[:-1]], codes, sizes[kept], binned=True)


def _all_numbers(texts: Sequence[str]) -> bool:
    return all(re.match(NUMBER, text) for text in texts)


def _quantiles(numbers: Numbers, count: int) -> list[float]:
    """If many nodes have the lowest value, as with counts of posts, they get a bin of their own."""
    known = numbers.values[~np.isnan(numbers.values)]
    at_edge = np.isin(Sorting(known).places(), np.arange(1, count) * numbers.count // count)
    edges, second_lowest = compute(
        known[at_edge], known[known > numbers.lowest].min(initial=numbers.highest)
    )
    return np.unique(np.maximum(edges, second_lowest)).tolist()


def _range_names(edges: list[float]) -> list[str]:
    for digits in range(4, 18):  # as few as tell the edges apart
        texts = [
            f"{edge:.0f}" if abs(edge) >= 10**digits else f"{edge:.{digits}g}" for edge in edges
        ]
        if len(set(texts)) == len(texts):
            break
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *between, f"{texts[-1]} and over"]
