"""What the finding and the page may show of a run: its suppressed summary, with named groups."""

from fairspark.results.sections.groups import GroupMetrics, worst_first_key
from fairspark.results.summary import AnySummary
from fairspark.results.suppression import suppress

MOST_IN_DETAIL = 8


class Group(GroupMetrics):
    """A group that is shown."""

    @property
    def traits(self) -> dict[str, str]:
        """Its label in each of its columns."""
        return dict(zip(self.columns or [self.attribute], self.labels or [self.group], strict=True))

    @property
    def name(self) -> str:
        """Such as: gender = F, country = PT."""
        return ", ".join(f"{column} = {label}" for column, label in self.traits.items())

    @property
    def quoted_name(self) -> str:
        """For a sentence, in which a label could run into the words around it."""
        return " and ".join(f'{column} = "{label}"' for column, label in self.traits.items())

    @property
    def has_own_target(self) -> bool:
        """Whether the user set a target other than its share of the nodes."""
        return abs(self.target_share - self.population_share) > 1e-9


class View:
    def __init__(self, summary: AnySummary) -> None:
        self.summary = suppress(summary)
        self.settings = self.summary.settings or {}
        self.controls = ", ".join(self.settings.get("controls") or [])
        rows = self.summary.groups or []
        shown = [Group(**vars(row)) for row in rows if row.ratio is not None]
        self.worst_first = sorted(shown, key=worst_first_key)
        # A scan's rows come worst first. The columns keep the user's order, before intersections.
        attributes = [*self.settings.get("group_column", []), *(row.attribute for row in rows)]
        self.by_attribute: dict[str, list[Group]] = {name: [] for name in attributes}
        for group in sorted(self.worst_first, key=lambda group: group.bin or 0):
            self.by_attribute[group.attribute].append(group)
        # The groups of the first column, of which an audit measures more than of the others.
        self.main_groups = next(iter(self.by_attribute.values()), [])
        row = self.summary.protected_row
        self.protected = next((group for group in shown if row and vars(group) == vars(row)), None)
        # The group of the headline. A scan's worst need not be of the first column.
        self.short = [group for group in self.worst_first if group.falls_short]
        self.leading = self.short[0] if self.summary.scanned and self.short else self.protected

    @property
    def in_detail(self) -> list[Group]:
        """The main groups that a detailed figure has room for: the protected and the largest."""
        chosen = sorted(self.main_groups, key=lambda g: (g is not self.protected, -g.nodes))
        return [group for group in self.main_groups if group in chosen[:MOST_IN_DETAIL]]
