"""How a figure of the summary is declared: its type, its meaning and who may see it.

A *section* is a frozen dataclass whose fields are all made by `metric`. Its JSON, its Parquet
schema, its rows in the history, its suppression, its line in the report's details and its entry in
the manual follow from them.
"""

from collections.abc import Iterator
from dataclasses import field, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints


class Privacy(Enum):
    """When a figure may stand in the report, the printed finding and the history.

    A figure's own group and attribute are those of its row of `groups`. Elsewhere they are the
    protected group and the first attribute. A section's privacy holds for all that is in it.
    """

    WITHHELD = "never"
    PUBLIC = "always"
    GROUP = "unless its own group is withheld"
    PROTECTED = "unless its own group or the protected one is withheld"
    # For a figure with a term for each group, such as Σ size², which could be solved for one.
    ATTRIBUTE = "unless any group of its attribute is withheld"
    BY_GROUP = "without the entries of withheld groups"  # a map from labels
    BY_ATTRIBUTE = "without the attributes that have a withheld group"  # a map from attributes


# Short names for the declarations.
PUBLIC, GROUP, PROTECTED = Privacy.PUBLIC, Privacy.GROUP, Privacy.PROTECTED
ATTRIBUTE, BY_GROUP, BY_ATTRIBUTE = Privacy.ATTRIBUTE, Privacy.BY_GROUP, Privacy.BY_ATTRIBUTE


def metric(meaning: str, privacy: Privacy = Privacy.WITHHELD) -> Any:
    """A field of a section. It is None where a run, or an older release, has no value for it.

    JSON then leaves its key out, and a table its column. NaN is stored as null.
    """
    return field(default=None, metadata={"meaning": meaning, "privacy": privacy})


class KeepsNulls:
    """Marks a section whose keys are all stored, with or without a value."""


class Metric(NamedTuple):
    name: str
    type: Any
    meaning: str
    privacy: Privacy


@cache
def declared(section: type) -> list[Metric]:
    types = get_type_hints(section)
    return [Metric(own.name, required(types[own.name]), **own.metadata) for own in fields(section)]


def figures(section: Any) -> list[tuple[Metric, Any]]:
    """Each metric of a section, with its value there."""
    return [(own, getattr(section, own.name)) for own in declared(section.__class__)]


def by_path(section: Any, prefix: str = "") -> Iterator[tuple[str, Metric, Any]]:
    """Its single values at any depth, with paths such as `ratio` or `top_chance.100.q_value`.

    Lists are left out, and so are maps whose keys are text, which may be the user's.
    """
    for own, value in figures(section):
        is_by_number = isinstance(value, dict) and all(isinstance(key, int) for key in value)
        items = {f".{key}": item for key, item in value.items()} if is_by_number else {"": value}
        for key, item in items.items():
            if is_dataclass(item):
                yield from by_path(item, f"{prefix}{own.name}{key}.")
            elif item is not None and not isinstance(item, list | dict):
                yield f"{prefix}{own.name}{key}", own, item


def required(kind: Any) -> Any:
    """The type without its `| None`."""
    choices = [choice for choice in get_args(kind) if choice is not NoneType]
    return choices[0] if get_origin(kind) in (Union, UnionType) and len(choices) == 1 else kind
