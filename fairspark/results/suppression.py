"""The copy of a summary that may be passed on: it has only what is declared safe."""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from fairspark.results.complements import Census, Sizes, Withheld
from fairspark.results.conversion import Section, from_plain, to_plain
from fairspark.results.declaration import Privacy, figures
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.sections.monitoring import Suppression
from fairspark.results.sections.rankings import SeedLists
from fairspark.results.summary import AnySummary, Summary
from fairspark.settings.monitoring import Monitoring

NOT_SHOWN = "(not shown)"

# Settings in the user's own words. Filters can name nodes, and the others can name any group.
_NAMING_NODES = "edge_filter", "node_filter"
_NAMING_GROUPS = "targets", "bins"


def suppress(whole: AnySummary) -> Summary:
    """Without the groups under `min_group_size`, and whatever would give them away.

    A withheld figure is None, as is NaN. A withheld group leaves a row with only its `attribute`,
    after all other rows. `suppression` says how many there are.
    """
    summary = from_plain(Summary, to_plain(whole))
    if summary.suppression:
        return summary
    settings = summary.settings or {}
    least = settings.get("min_group_size", Monitoring.min_group_size)
    census = _census(summary)
    sizes, withheld = census.sizes, census.withheld(least)
    first = next(iter(sizes), "")
    lost = summary.protected in withheld.get(first, ())
    shown = _Shown(withheld, first, group_withheld=lost, protected_withheld=lost)
    count = sum(map(len, withheld.values()))
    # A large protected group that only covers for a small one keeps its name.
    unnamed = lost and sizes[first][summary.protected or ""] < least
    hidden = [*_NAMING_NODES, *(_NAMING_GROUPS if count else ())]
    hidden += ["protected"] if unnamed else []
    shown_sizes = {
        attribute: {label: size for label, size in own.items() if label not in withheld[attribute]}
        for attribute, own in sizes.items()
    }
    safe = replace(
        shown.of_section(replace(summary, groups=None)),
        protected=None if unnamed else summary.protected,
        groups=summary.groups and _rows(summary.groups, shown),
        group_sizes=summary.group_sizes and shown_sizes,
        settings=settings | {name: NOT_SHOWN for name in hidden if settings.get(name)},
        suppression=Suppression(min_group_size=least, groups=count, protected=lost),
    )
    return _without_small_sets(safe, least)


def _census(summary: Summary) -> Census:
    columns = (summary.settings or {}).get("group_column", ())  # a scan's rows are out of order
    sizes: dict[str, Sizes] = {column: {} for column in columns} | (summary.group_sizes or {})
    targets: dict[str, dict[str, float]] = {}
    for row in summary.groups or []:
        sizes.setdefault(row.attribute, {})[row.group] = row.nodes
        targets.setdefault(row.attribute, {})[row.group] = row.target_share
    return Census({name: own for name, own in sizes.items() if own}, targets, summary.protected)


@dataclass(frozen=True)
class _Shown:
    """What may be shown of the figures about one group."""

    withheld: Withheld
    attribute: str
    group_withheld: bool
    protected_withheld: bool

    def of_section(self, section: Section) -> Section:
        shown = {own.name: self._of(value, own.privacy) for own, value in figures(section)}
        return type(section)(**shown)

    def _of(self, value: Any, privacy: Privacy) -> Any:
        labels = self.withheld.get(self.attribute, set())
        is_withheld = {
            Privacy.WITHHELD: True,
            Privacy.GROUP: self.group_withheld,
            Privacy.PROTECTED: self.group_withheld or self.protected_withheld,
            Privacy.ATTRIBUTE: bool(labels),
        }
        if value is None or is_withheld.get(privacy):
            return None
        if privacy is Privacy.BY_GROUP:
            value = {label: item for label, item in value.items() if label not in labels}
        if privacy is Privacy.BY_ATTRIBUTE:
            value = {name: item for name, item in value.items() if not self.withheld.get(name)}
        if isinstance(value, dict):
            return {key: self._of(item, Privacy.PUBLIC) for key, item in value.items()}
        if isinstance(value, list):
            return [self._of(item, Privacy.PUBLIC) for item in value]
        return self.of_section(value) if is_dataclass(value) else value


def _rows(rows: list[GroupMetrics], shown: _Shown) -> list[GroupMetrics]:
    """The withheld come last, since a row's place among sorted labels would hint at its name."""
    kept = [
        replace(shown, attribute=row.attribute, group_withheld=False).of_section(row)
        for row in rows
        if row.group not in shown.withheld[row.attribute]
    ]
    blank = [GroupMetrics(attribute=name) for name, own in shown.withheld.items() for _ in own]
    return kept + blank


def _without_small_sets(summary: Summary, least: int) -> Summary:
    """The shares within a few chosen nodes, or in a few seeds' lists, would tell their groups."""
    if summary.targeted and (summary.targeted.nodes or 0) < least:
        summary = replace(summary, targeted=None)
    if (lists := summary.seed_lists) and (summary.seeds or 0) < least:
        counts = SeedLists(entries=lists.entries, new_only=lists.new_only, fair=lists.fair)
        summary = replace(summary, seed_lists=counts)
    return summary
