"""Sections to and from the plain values of JSON, and as Arrow tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from datetime import date
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pyarrow as pa

from fairspark.results.declaration import KeepsNulls, declared, figures, required

Section = TypeVar("Section")

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def to_plain(value: Any) -> Any:
    """What JSON would give back: dicts with string keys, lists, and None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if is_dataclass(value):
        return {
            own.name: to_plain(item)
            for own, item in figures(value)
            if item is not None or isinstance(value, KeepsNulls)
        }
    return value.isoformat() if isinstance(value, date) else value


def from_plain(kind: type[Section], value: Any) -> Section:
    """The inverse of `to_plain`, as in `from_plain(Summary, result.summary)`.

    It passes over keys that are not declared, so a stored summary is rewritten from its plain form.
    """
    return _typed(kind, value)


def _typed(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(kind) is list:
        return [_typed(required(get_args(kind)[0]), item) for item in value]
    if get_origin(kind) is dict:
        keys, items = map(required, get_args(kind))
        return {int(key) if keys is int else key: _typed(items, value[key]) for key in value}
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{own.name: _typed(own.type, value.get(own.name)) for own in declared(kind)})
    return value


def to_table(rows: Sequence[Any]) -> pa.Table:
    """A column for each figure that any of the rows has, in its declared type. NaN becomes null."""
    records, columns = [asdict(row) for row in rows], {}
    for own, _ in figures(rows[0]):
        values = [row[own.name] for row in records]
        if isinstance(rows[0], KeepsNulls) or any(value is not None for value in values):
            columns[own.name] = pa.array(values, arrow_type(own.type), from_pandas=True)
    return pa.table(columns)


def arrow_type(kind: Any) -> pa.DataType:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return pa.string()
    if origin is list:
        return pa.list_(arrow_type(required(parts[0])))
    if origin is dict:
        return pa.map_(*(arrow_type(required(part)) for part in parts))
    if isinstance(kind, type) and is_dataclass(kind):
        return pa.struct({own.name: arrow_type(own.type) for own in declared(kind)})
    return _ARROW_TYPES[kind]
