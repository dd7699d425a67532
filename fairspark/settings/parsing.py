"""Turn what a user gave into checked settings."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, fields
from datetime import date
from difflib import get_close_matches
from numbers import Number
from os import PathLike, fspath
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from fairspark.errors import InputError

Settings = TypeVar("Settings")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LIMITS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse(kind: type[Settings], given: Mapping[str, object]) -> Settings:
    """Check keywords, flags or TOML keys. Each value is read as if it had been typed as a flag."""
    declared = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    values = {}
    for name, value in given.items():
        if name not in declared:
            longer = [known for known in declared if known.startswith(f"{name}_")]
            near = longer or get_close_matches(name, declared, n=1)
            hint = f" Did you mean '{near[0]}'?" if near else ""
            raise InputError(f"Unknown setting '{name}'.{hint}")
        if value is not None:
            read = _read_list if is_list(declared[name]) else _read
            values[name] = read(declared[name], value)
    return kind(**values)


def is_list(field: Field[Any]) -> bool:
    return get_origin(field.type) is tuple


def alternatives(kind: Any) -> list[Any]:
    """The types and words that one value may be: `int | Literal["all"]` gives int and "all"."""
    if get_origin(kind) in (Literal, Union, UnionType, tuple):
        return [each for part in get_args(kind) for each in alternatives(part)]
    return [] if kind in (NoneType, ...) else [kind]


def _read_list(field: Field[Any], value: Any) -> tuple[Any, ...]:
    """It may be one bare value, or a mapping for a list of KEY=VALUE."""
    if isinstance(value, Mapping):
        value = [
            f"{_text(field, key)}={','.join(_text(field, each) for each in _listed(item))}"
            for key, item in value.items()
        ]
    return tuple(_read(field, item) for item in _listed(value))


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _read(field: Field[Any], value: Any) -> Any:
    text, kinds = _text(field, value), alternatives(field.type)
    if text in kinds:
        return text
    for kind in _READERS.keys() & kinds:
        with suppress(ValueError, KeyError):
            if _is_within_limits(field, read := _READERS[kind][0](text)):
                return read
    raise InputError(f"{flag(field.name)} is {text!r}: give {_expected(field)}.")


def _text(field: Field[Any], value: Any) -> str:
    value = value.item() if getattr(value, "shape", None) == () else value  # a NumPy scalar
    if isinstance(value, PathLike):
        return fspath(value)
    if not isinstance(value, str | Number | date):
        kind = type(value).__name__
        raise InputError(f"{flag(field.name)} cannot be a {kind}: give {_expected(field)}.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_within_limits(field: Field[Any], value: Any) -> bool:
    limits = _LIMITS.keys() & field.metadata
    return all(getattr(operator, name)(value, field.metadata[name]) for name in limits)


def _expected(field: Field[Any]) -> str:
    kinds = [_READERS[k][1] if k in _READERS else repr(k) for k in alternatives(field.type)]
    limits = [f"{words} {field.metadata[n]}" for n, words in _LIMITS.items() if n in field.metadata]
    return " or ".join(kinds) + (f" that is {' and '.join(limits)}" if limits else "")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _whole(text: str) -> int:
    """It may be written as 5.0 or 1e6. Plain digits do not go through a float, which rounds."""
    return int(float(text)) if not text.isdigit() and _finite(text).is_integer() else int(text)


def _day(text: str) -> date:
    return date.fromisoformat(text.removesuffix(" 00:00:00"))


# For each type of setting: what reads it from text, and what to ask for if that fails.
_READERS: dict[type, tuple[Callable[[str], Any], str]] = {
    str: (str, "text"),
    int: (_whole, "a whole number"),
    float: (_finite, "a number"),
    bool: (lambda text: _TRUTH[text.lower()], "true or false"),
    date: (_day, "a date, as YYYY-MM-DD"),
}
