"""How a setting is declared, and how it is shown."""

from dataclasses import Field, field, fields
from inspect import get_annotations, getmodule
from typing import Any

from fairspark.settings.parsing import alternatives


def option(default: Any, description: str, **limits: float) -> Any:
    """A field with its help text, and limits named as Python's operators are: gt, ge, lt, le."""
    return field(default=default, metadata={"description": description, **limits})


def choices(setting: Field[Any]) -> list[str]:
    return [word for word in alternatives(setting.type) if isinstance(word, str)]


def describe(setting: Field[Any]) -> str:
    """What a setting means, and the values that it takes if these are few."""
    words = choices(setting)
    listed = f" One of: {', '.join(words)}." if len(words) > 1 else ""
    return setting.metadata["description"] + listed


def by_topic(kind: type) -> dict[str, list[Field[Any]]]:
    """A job's settings, under the first line of the module that declares each."""
    topics: dict[str, list[Field[Any]]] = {}
    for setting in fields(kind):
        owner = next(base for base in kind.__mro__ if setting.name in get_annotations(base))
        topic = str(getmodule(owner).__doc__).splitlines()[0].rstrip(".")
        topics.setdefault(topic, []).append(setting)
    return topics
