"""The figures behind the finding, for a reader who has to check or defend it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fairspark.report.charts import Bar, Violin, bars, violins
from fairspark.report.markup import Html, figure, fold, html, label, note, panels, table, tag
from fairspark.report.view import Group, View
from fairspark.report.wording import MISSING, number, percent, times
from fairspark.results.declaration import by_path
from fairspark.results.suppression import NOT_SHOWN

# Any other text may name a node, as a filter does, or a path like egos/1234.csv.
_SAFE_SETTINGS = {
    "protected", "targets", "method", "compare", "compare_phi", "objective", "action", "gains",
    "acceptance", "baselines", "top_k", "hops", "encoding", "bad_rows", "graph_name", "run_date",
    "sizes", "homophily", "controls", "bins", "gate_on", "engine",
}  # fmt: skip
_CHANCE = (
    "A chance range holds the middle 95% of the ratios that a group would have if the labels were "
    "handed out at random. p is how often that gives so large a gap, and q corrects p for the "
    "number of groups (Benjamini and Hochberg). A gap is beyond chance if q is at most 0.05. A "
    "group that is one tight community varies more than a random one, so for it the range is too "
    "narrow."
)


def folds(view: View) -> Iterator[Html]:
    summary, groups = view.summary, view.in_detail
    if view.worst_first:
        tables = (group_table(own) for own in view.by_attribute.values() if own)
        is_tested = view.worst_first[0].q_value is not None
        yield fold("Every group", note(_CHANCE) if is_tested else None, tables)
    if any(group.top_share for group in groups):
        how = "A group's share of the best-ranked accounts. The mark is its target."
        yield fold("Who is at the top", note(how), panels(map(_top, groups)))
    if view.protected and view.protected.protected_share_histogram:
        yield fold("What each account sees", _personal_shares(groups, view.protected))
    if any(group.mass_to for group in groups):
        how = (
            "Where the visits that start in one group end up, returns to the start included. The "
            "marks are the targets. What is short of 100% goes to accounts that are not shown."
        )
        yield fold("Where each group's rank flows", note(how), panels(_flows(groups)))
    if groups:
        yield fold("All figures of the main groups", _declared({g.name: g for g in groups}))
    for attribute, sizes in (summary.group_sizes or {}).items():
        counts = table({"Group": [*sizes], "Accounts": [*map(number, sizes.values())]})
        yield fold(f"Accounts by {attribute}", counts if sizes else note("All are withheld."))
    if summary.input:
        yield fold("What was counted", _declared({"Value": summary.input}))
    yield fold("All other figures", _declared({"Value": replace(summary, input=None)}))
    yield fold("Settings", _settings(view))


def group_table(groups: list[Group]) -> Html:
    ranges = [f"{times(group.chance_low)} to {times(group.chance_high)}" for group in groups]
    return table(
        {
            "Group": [group.name for group in groups],
            "Accounts": [number(group.nodes) for group in groups],
            "Target": [percent(group.target_share) for group in groups],
            "PageRank": [percent(group.pagerank_share) for group in groups],
            "Ratio": [times(group.ratio, 3) for group in groups],
            "Chance range": [MISSING if MISSING in text else text for text in ranges],
            "p": [_probability(group.p_value) for group in groups],
            "q": [_probability(group.q_value) for group in groups],
            "Without top 1%": [times(group.trimmed_ratio) for group in groups],
            "Median": [times(group.median_ratio) for group in groups],
            "Adjusted": [times(group.adjusted_ratio) for group in groups],
            "Own score": [times(group.score_ratio) for group in groups],
            "Links in, each": [number(group.mean_in_degree) for group in groups],
            "Gini": [times(group.gini) for group in groups],
        }
    )


def _probability(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else times(value, 3)


def _top(group: Group) -> Html:
    rows = (
        Bar(f"The top {k:,}", percent(share), share or 0, mark=group.target_share)
        for k, share in (group.top_share or {}).items()
    )
    return figure(label(group.name), "", bars(rows))


def _personal_shares(groups: list[Group], protected: Group) -> Iterator[Html]:
    yield note(
        "Follow links at random from one account: its personalized share is the part of those "
        f"visits that goes to accounts with {protected.quoted_name}. A shape is thick where many "
        "of a group's accounts lie. If all saw a fair mix, every shape would sit on the mark."
    )
    rows = (
        Violin(group.name, f"mean {percent(group.mean_protected_share)}", counts, counts)
        for group in groups
        if (counts := group.protected_share_histogram)
    )
    yield violins(rows, protected.target_share)


def _flows(groups: list[Group]) -> Iterator[Html]:
    for source in groups:
        masses = ((to, (source.mass_to or {}).get(to.group) or 0) for to in groups)
        rows = (Bar(f"To {to.name}", percent(m), m, mark=to.target_share) for to, m in masses)
        yield figure(["From ", label(source.name)], "", bars(rows))


def _declared(sections: Mapping[str, object]) -> Html:
    """A column for each section, and a row for each of its figures, with the declared meaning."""
    rows: dict[str, dict[str, str]] = {}
    for heading, section in sections.items():
        for path, metric, value in by_path(section):
            name = html([tag("code", path), " ", metric.meaning.replace("`", "")])
            rows.setdefault(name, {})[heading] = _text(value)
    columns = {
        heading: [row.get(heading, MISSING) for row in rows.values()] for heading in sections
    }
    return tag("div.listing", table({"Key and meaning": [*rows], **columns}))


def _settings(view: View) -> Iterator[Html]:
    shown = {
        name.replace("_", "-"): _setting(name, value)
        for name, value in view.settings.items()
        if value is not None and value is not False and value != []
    }
    yield note("Paths and filters can name accounts, so they are only in summary.json.")
    yield tag("div.listing", table({"Setting": [*shown], "Value": [*shown.values()]}))


def _setting(name: str, value: object) -> str:
    if value is True:
        return "yes"
    if isinstance(value, int | float) or name in _SAFE_SETTINGS or name.endswith("_column"):
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return NOT_SHOWN


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if isinstance(value, int | float) else str(value)
