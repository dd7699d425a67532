"""The labels of a group column, with their spellings merged."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.errors import InputError

MAX_GROUPS = 256
MAX_LABEL_LENGTH = 256
_MAX_SPELLINGS = 16 * MAX_GROUPS
_LABELS_LISTED = 30

Value = str | bool | int | float  # of a column, as it is stored


def folded(spelling: str) -> str:
    return unicodedata.normalize("NFC", spelling.strip().casefold())


def label_key(spelling: str) -> str:
    """What all spellings of a label share: "F" and " f" are one label, and so are 1 and 1.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", folded(spelling))


def spelled(value: Value) -> str:
    """A stored value as text. NaN, like a blank, is no label."""
    if isinstance(value, str):
        return value
    return "" if np.isnan(value) else str(value).lower()


def count_spellings(column: pa.ChunkedArray) -> Counter[str]:
    """The rows of each spelling. It keeps only enough to show that a limit is passed."""
    values, rows = pc.value_counts(column.drop_null())[: _MAX_SPELLINGS + 1].flatten()
    counts = Counter[str]()
    for value, count in zip(values.to_pylist(), rows.to_pylist(), strict=True):
        counts[spelled(value)[: MAX_LABEL_LENGTH + 1]] += count
    return counts


def has_too_many(spellings: Mapping[str, int]) -> bool:
    keys = set(map(label_key, spellings)) - {""}
    return len(keys) > MAX_GROUPS or len(spellings) > _MAX_SPELLINGS


def find_label(label: str, names: Sequence[str]) -> int | None:
    keys = list(map(label_key, names))
    return keys.index(label_key(label)) if label_key(label) in keys else None


def code_of(label: str | None, names: Sequence[str], column: str, setting: str) -> int:
    """The place of the label that a setting names, among a column's labels."""
    if label is not None and (code := find_label(label, names)) is not None:
        return code
    problem = "is required" if label is None else f"names '{label}', which no node has"
    found = ", ".join(f"'{name}'" for name in names[:_LABELS_LISTED]) or "none"
    more = ", ..." if len(names) > _LABELS_LISTED else ""
    raise InputError(f"{setting} {problem}. The labels in '{column}' are: {found}{more}.")


def merged(spellings: Mapping[str, int]) -> dict[str, int]:
    """The rows of each label, under its commonest spelling, in the order of the codes."""
    names, rows = dict[str, str](), Counter[str]()
    for spelling in sorted(spellings, key=lambda own: (-spellings[own], own)):
        if key := label_key(spelling):
            rows[names.setdefault(key, spelling)] += spellings[spelling]
    return {name: rows[name] for name in sorted(rows, key=str.strip)}


def encoded(column: pa.ChunkedArray, names: Sequence[str]) -> np.ndarray:
    """The code of each row, or -1 if it has no label."""
    codes = {label_key(name): code for code, name in enumerate(names)}
    values = pc.unique(column.drop_null())
    if not len(values):
        return np.full(len(column), -1, np.int16)
    by_value = [codes.get(label_key(spelled(value)), -1) for value in values.to_pylist()]
    places = pc.index_in(column, value_set=values).fill_null(-1).to_numpy()
    return np.array([*by_value, -1], np.int16)[places]
