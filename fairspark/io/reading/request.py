"""What a job asks of a table, and how the table's columns are matched to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fairspark.errors import InputError
from fairspark.settings.tables import Input

_MOST_LISTED = 30


class NeedsSparkError(Exception):
    """The local engine cannot read a table. The message says why."""


@dataclass(frozen=True)
class Wanted:
    role: str  # our name for the column
    name: str  # the user's
    kind: Literal["id", "number", "label", "word", "stored"]
    required: bool = True
    flag: str | None = None

    @property
    def position(self) -> int | None:
        """Spark calls the fields of a file without a header _c0, _c1 and so on."""
        return int(self.name[2:]) if re.fullmatch(r"_c\d+", self.name) else None

    def is_named(self, found: str) -> bool:
        return found.strip().casefold() == self.name.strip().casefold()


@dataclass(frozen=True)
class Request:
    what: str  # the table's name in messages
    columns: tuple[Wanted, ...]  # in the order of a file without a header
    settings: Input
    encoding: str = "utf-8"  # by Python's own name for it
    condition: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # keys in lower case

    @property
    def required(self) -> list[Wanted]:
        return [column for column in self.columns if column.required]

    def says(self, option: str, value: str = "true") -> bool:
        return self.options.get(option, "").lower() == value

    def error(self, problem: str) -> InputError:
        return InputError(f"Cannot read the {self.what}: {problem}")

    def how_to_set(self, option: str) -> str:
        """The words that tell the user how to give a reader option."""
        flag = {"edges": "--edge-options", "nodes": "--node-options"}.get(self.what)
        return f"give {flag} {option}" if flag else "save it as one plain CSV file with a header"

    def match(self, found: Sequence[str], advice: str = "") -> dict[Wanted, str]:
        """The table's own name of each wanted column that it has."""
        matches = {}
        for column in self.columns:
            names = [name for name in found if name == column.name]
            names = names or [name for name in found if column.is_named(name)]
            names = names or [name for at, name in enumerate(found) if at == column.position]
            if len(names) > 1:
                raise self.error(
                    f"{len(names)} columns are named '{column.name}'. "
                    "Pick one by its position: _c0 is the first."
                )
            if names:
                matches[column] = names[0]
            elif column.required:
                fix = f"Name the right one with {column.flag}" if column.flag else "Add it"
                raise self.error(
                    f"there is no column '{column.name}'. "
                    f"The columns are {listed(found)}. {fix}.{advice}"
                )
        return matches


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(repr, names[:_MOST_LISTED])) + more
