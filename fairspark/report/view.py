"""What the finding and the page may show of a run: its suppressed summary, with named groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairspark.results.conversion import from_plain
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.summary import Summary
from fairspark.results.suppression import suppress

AnySummary = Summary | Mapping[str, Any]  # the second is `result.summary`, or summary.json

MOST_IN_DETAIL = 8


@dataclass(frozen=True, eq=False)
class Group:
    metrics: GroupMetrics
    ratio: float
    share: float  # of PageRank
    target: float
    population: float  # its share of the labelled nodes
    is_protected: bool

    @property
    def name(self) -> str:
        """Such as: gender = F, country = PT."""
        return ", ".join(f"{column} = {label}" for column, label in self._labels)

    @property
    def quoted_name(self) -> str:
        """For a sentence, in which a label could run into the words around it."""
        return " and ".join(f'{column} = "{label}"' for column, label in self._labels)

    @property
    def _labels(self) -> list[tuple[str, str]]:
        row = self.metrics
        return list(zip(row.columns or [row.attribute], row.labels or [row.group], strict=True))

    def is_part_of(self, other: "Group") -> bool:
        return set(other._labels) < set(self._labels)

    @property
    def has_own_target(self) -> bool:
        """Whether the user set a target other than its share of the nodes."""
        return abs(self.target - self.population) > 1e-9


class View:
    def __init__(self, summary: AnySummary) -> None:
        typed = summary if isinstance(summary, Summary) else from_plain(Summary, summary)
        self.summary = suppress(typed)
        self.settings = self.summary.settings or {}
        rows = self.summary.groups or []
        # A scan's rows come worst first. The columns keep the user's order, before intersections.
        measured = dict.fromkeys(row.attribute for row in rows)
        columns = [name for name in self.settings.get("group_column", []) if name in measured]
        self.by_attribute: dict[str, list[Group]] = {name: [] for name in [*columns, *measured]}
        protected = self.summary.protected_row
        for row in rows:
            if row.ratio is not None:
                group = Group(
                    metrics=row,
                    ratio=row.ratio,
                    share=row.pagerank_share or 0,
                    target=row.target_share or 0,
                    population=row.population_share or 0,
                    is_protected=row is protected,
                )
                self.by_attribute[row.attribute].append(group)
        for own in self.by_attribute.values():
            own.sort(key=lambda group: (group.metrics.bin or 0, *_gravity(group)))
        self.groups = [group for own in self.by_attribute.values() for group in own]
        self.worst_first = sorted(self.groups, key=_gravity)
        self.protected = next((group for group in self.worst_first if group.is_protected), None)
        # The group of the headline. A scan's worst need not be of the first column.
        short = [group for group in self.worst_first if group.metrics.falls_short]
        self.leading = short[0] if self.summary.scanned and short else self.protected
        # The groups of the first column, of which an audit measures more than of the others.
        self.main_groups = next(iter(self.by_attribute.values()), [])

    def about(self, group: Group | None) -> str:
        """Its name, if "the group" could mean either the headline's or the protected one."""
        return group.quoted_name if group and self.leading is not self.protected else ""

    @property
    def in_detail(self) -> list[Group]:
        """The main groups that a detailed figure has room for: the protected and the largest."""
        chosen = sorted(self.main_groups, key=lambda g: (not g.is_protected, -g.population))
        return [group for group in self.main_groups if group in chosen[:MOST_IN_DETAIL]]


def _gravity(group: Group) -> tuple[bool, float]:
    return not group.metrics.falls_short, group.ratio
