"""How a figure of the summary is declared: its type, its meaning and who may see it."""

from dataclasses import field
from enum import Enum
from typing import Any


class Privacy(Enum):
    """When a figure may stand in the report, the printed finding and the history."""

    WITHHELD = "never"
    PUBLIC = "always"
    GROUP = "unless its own group is withheld"
    PROTECTED = "unless its own group or the protected one is withheld"
    BY_GROUP = "without the entries of withheld groups"  # a map from labels


def metric(meaning: str, privacy: Privacy = Privacy.WITHHELD) -> Any:
    """A field of the summary. It is None where a run, or an older release, has no value for it."""
    return field(default=None, metadata={"meaning": meaning, "privacy": privacy})
