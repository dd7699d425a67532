"""What a job asks of a table, and how the table's columns are matched to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fairspark.errors import InputError

MOST_LISTED = 30


@dataclass(frozen=True)
class Wanted:
    role: str  # our name for the column
    name: str  # the user's
    kind: Literal["id", "number", "label"]
    required: bool = True
    flag: str | None = None

    def is_named(self, found: str) -> bool:
        return found.strip().casefold() == self.name.strip().casefold()


@dataclass(frozen=True)
class Request:
    what: str  # the table's name in messages
    columns: tuple[Wanted, ...]  # in the order of a file without a header
    encoding: str = "utf-8"
    condition: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # keys in lower case

    @property
    def required(self) -> list[Wanted]:
        return [column for column in self.columns if column.required]

    def error(self, problem: str) -> InputError:
        return InputError(f"Cannot read the {self.what}: {problem}")

    def how_to_set(self, option: str) -> str:
        """The words that tell the user how to give a reader option."""
        flag = {"edges": "--edge-options", "nodes": "--node-options"}.get(self.what)
        return f"give {flag} {option}" if flag else "save it as plain CSV with a header"

    def match(self, found: Sequence[str]) -> dict[Wanted, str]:
        """The table's own name of each wanted column that it has."""
        matches = {}
        for column in self.columns:
            names = [name for name in found if name == column.name]
            names = names or [name for name in found if column.is_named(name)]
            if len(names) > 1:
                raise self.error(f"{len(names)} columns are named '{column.name}'. Rename one.")
            if names:
                matches[column] = names[0]
            elif column.required:
                raise self.error(self.missing(column, found))
        return matches

    def missing(self, column: Wanted, found: Sequence[str]) -> str:
        fix = f"Name the right one with {column.flag}." if column.flag else "Rename or add one."
        return f"there is no column '{column.name}'. The columns are {listed(found)}. {fix}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(repr(name) for name in names[:MOST_LISTED]) + more
