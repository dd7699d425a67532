"""The copy of a summary that may be passed on."""

import json
from collections.abc import Mapping
from typing import Any

from fairspark.graph.labels import folded
from fairspark.io.publishing.summary import as_json
from fairspark.results.complements import with_intersection, within_attribute
from fairspark.settings.monitoring import THRESHOLDS, Monitoring

Summary = dict[str, Any]

NOT_SHOWN = "(not shown)"

_BY_LABEL = ("mass_to", "rank_from")
_HEADLINE = ("phi", "population_share", "pagerank_share", "ratio", "share_range", "error_bound")
# All that is left when the protected group is suppressed: anything else may be a figure of it.
_NOT_OF_PROTECTED = {
    "format_version", "job", "verdict", "protected", "run_date", "graph_name", "groups", "input",
    "solves", "seconds", "blocks", "settings", "versions", "files_written",
}  # fmt: skip


def suppressed(summary: Mapping[str, Any]) -> Summary:
    """A copy as JSON would give it back, without the groups under `min_group_size`.

    Further groups go with them where a total would otherwise give them away.

    - Every row of `groups` gains `suppressed`. Where that is true, only `attribute` and `group`
      keep their values: the rest are None. Maps by label lose the entries of such groups.
    - In `group_sizes`, a suppressed group's size is None.
    - If the protected group is suppressed, the headline figures are None, `gate` keeps only its
      thresholds, and the other sections about that group are left out.
    - `suppression` is {min_group_size, groups (how many), protected (whether it is one)}.
    - `targeted` is left out if that set is under the limit.
    - Filters, which may name nodes, read "(not shown)" in `settings`.
    """
    copy = json.loads(as_json(summary))
    if "suppression" in copy:
        return copy
    settings, rows = copy.setdefault("settings", {}), copy.get("groups", [])
    least = settings.get("min_group_size", Monitoring.min_group_size)
    sizes = dict(copy.get("group_sizes", {}))
    for row in rows:
        sizes[row["attribute"]] = sizes.get(row["attribute"], {}) | {row["group"]: row["nodes"]}
    hidden = _hidden(sizes, least, _protected(copy, sizes))
    lost = copy.get("protected") in next(iter(hidden.values()), ())
    count = sum(map(len, hidden.values()))

    for row in rows:
        _suppress_row(row, hidden[row["attribute"]], lost)
    for attribute, by_label in copy.get("group_sizes", {}).items():
        by_label |= dict.fromkeys(hidden[attribute])
    for name, value in settings.items():
        if value and (name.endswith("_filter") or (name == "targets" and count)):
            settings[name] = NOT_SHOWN
    if copy.get("targeted", {}).get("nodes", least) < least:
        del copy["targeted"]
    if lost:
        copy = _without_protected(copy)
    return copy | {"suppression": {"min_group_size": least, "groups": count, "protected": lost}}


def _protected(summary: Summary, sizes: dict[str, dict[str, int]]) -> str | None:
    """A run that only validates has no headline, but must spare the group that a full run does."""
    asked = folded(summary["settings"].get("protected") or "")
    spelled = (label for label in next(iter(sizes.values()), ()) if folded(label) == asked)
    return summary.get("protected") or next(spelled, None)


def _hidden(
    sizes: dict[str, dict[str, int]], least: int, protected: str | None
) -> dict[str, set[str]]:
    names = list(sizes)
    combined = names.pop() if len(names) > 2 and names[-1] == " & ".join(names[:-1]) else None
    hidden = {
        name: within_attribute(sizes[name], least, None if index else protected)
        for index, name in enumerate(names)
    }
    if combined:
        margins = [sizes[name] for name in names]
        widened = with_intersection(sizes[combined], margins, [*hidden.values()], least)
        return dict(zip(sizes, widened, strict=True))
    return hidden


def _suppress_row(row: dict[str, Any], hidden: set[str], protected_is_hidden: bool) -> None:
    is_hidden = row["group"] in hidden
    for key, value in row.items():
        of_protected = "protected" in key or "gap" in key
        if key in ("attribute", "group"):
            continue
        if is_hidden or (protected_is_hidden and of_protected):
            row[key] = None
        elif key.startswith(_BY_LABEL) and value:
            row[key] = {label: mass for label, mass in value.items() if label not in hidden}
    row["suppressed"] = is_hidden


def _without_protected(summary: Summary) -> Summary:
    kept = {key: value for key, value in summary.items() if key in _NOT_OF_PROTECTED}
    if gate := summary.get("gate"):
        kept["gate"] = {key: gate[key] if key in THRESHOLDS else None for key in gate}
        kept["gate"]["reasons"] = []
    return kept | dict.fromkeys(_HEADLINE)
