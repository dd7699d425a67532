"""The figures behind the finding, for a reader who has to check or defend it."""

from collections.abc import Iterator

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, Plot, level, named_axis, share_axis, short
from fairspark.report.drawing import plots, violins
from fairspark.report.markup import Html, facts, fold, label, note, table, tag
from fairspark.report.view import Group, View
from fairspark.report.wording import MISSING, number, percent, times

_LETTERS_FROM = 24  # characters in the headings of the table of flows


def folds(view: View) -> Iterator[Html]:
    groups = view.in_detail
    if view.worst_first:
        tables = (group_table(own) for own in view.by_attribute.values() if own)
        overall = {
            "Inequality of all scores (Gini)": times(view.summary.gini),
            "Assortativity (0 is neutral)": times(view.summary.assortativity),
        }
        yield fold("Every group's figures", tables, facts(overall))
    if any(group.metrics.top_share for group in groups):
        how = "Each group's share of the 10 best-ranked accounts, of the best 100, and so on."
        yield fold("Who is at the top", note(how), plots(_top_plots(groups), 150))
    if view.protected and view.protected.metrics.protected_share_histogram:
        yield fold("What each account sees", _personal_shares(view, view.protected))
    if any(group.metrics.mass_to for group in groups):
        yield fold("Where each group's rank flows", _flows(groups))
    if view.summary.solves:
        yield fold("How sure the figures are", _certainty(view))


def group_table(groups: list[Group]) -> Html:
    rows = [group.metrics for group in groups]
    ranges = [f"{times(row.chance_low)} to {times(row.chance_high)}" for row in rows]
    return table(
        {
            "Group": [group.name for group in groups],
            "Accounts": [number(row.nodes) for row in rows],
            "Target": [percent(row.target_share) for row in rows],
            "PageRank": [percent(row.pagerank_share) for row in rows],
            "Ratio": [times(row.ratio, 3) for row in rows],
            "Chance range": [MISSING if MISSING in text else text for text in ranges],
            "p": [_probability(row.p_value) for row in rows],
            "q": [_probability(row.q_value) for row in rows],
            "Without top 1%": [times(row.trimmed_ratio) for row in rows],
            "Median": [times(row.median_ratio) for row in rows],
            "Adjusted": [times(row.adjusted_ratio) for row in rows],
            "Own score": [times(row.score_ratio) for row in rows],
            "Links in, each": [number(row.mean_in_degree) for row in rows],
            "Gini": [times(row.gini) for row in rows],
        }
    )


def _probability(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else times(value, 3)


def _top_plots(groups: list[Group]) -> list[Plot]:
    """For each group, its share of the top k as k grows to the whole graph."""
    drawn = []
    for group in groups:
        top, fair = group.metrics.top_share or {}, group.metrics.fair_top_share
        x = named_axis("Size of the top", [*map(short, top), "all"])
        lines = [Line("PageRank", list(enumerate([*top.values(), group.population])), charts.INK)]
        if fair:
            points = list(enumerate([*fair.values(), group.population]))
            lines.append(Line("Fair ranking", points, charts.GREEN, charts.DASHES[1]))
        drawn.append((group.name, x, [*lines, level("Target", group.target, x, charts.GREY)]))
    shares = [share for *_, lines in drawn for line in lines for _, share in line.points]
    y = share_axis("Share of the top", [0, *shares])
    return [Plot(name, x, y, lines) for name, x, lines in drawn]


def _personal_shares(view: View, protected: Group) -> Iterator[Html]:
    yield note(
        "Follow links at random from one account: its personalized share is the part of those "
        f"visits that goes to accounts with {protected.quoted_name}. A shape is thick where many "
        "of a group's accounts lie, and the dot is their mean. If all saw a fair mix, every shape "
        "would sit on the mark."
    )
    yield violins(
        (Bar(group.name, f"mean {percent(mean)}", mean, mark=protected.target), histogram)
        for group in view.in_detail
        if (mean := group.metrics.mean_protected_share) is not None
        and (histogram := group.metrics.protected_share_histogram)
    )
    if personal := view.summary.personalized:
        distances = {
            "The average account's distance from the target": personal.mean_absolute_gap,
            "Wasserstein distance between members and others": personal.wasserstein,
        }
        yield facts({name: percent(distance) for name, distance in distances.items()})


def _flows(groups: list[Group]) -> Iterator[Html]:
    yield note(
        "A row shows where the visits that start in one group end up, returns to the start "
        "included. What a row lacks of 100% goes to accounts that are not shown."
    )
    labels = [group.metrics.group for group in groups]
    is_lettered = max(map(len, labels)) * len(labels) > _LETTERS_FROM
    headings = list("ABCDEFGH"[: len(labels)]) if is_lettered else labels
    rows = [tag("tr", tag("th", "From ↓ to →"), (tag("th", label(text)) for text in headings))]
    for heading, group in zip(headings, groups, strict=True):
        name = tag("th", tag("b", f"{heading} ") if is_lettered else None, label(group.name))
        masses = ((group.metrics.mass_to or {}).get(to) or 0 for to in labels)
        cells = (
            tag("td", f"{m:.0%}", style=f"background:rgba(86,180,233,{m:.2f})") for m in masses
        )
        rows.append(tag("tr", name, cells))
    targets = (tag("td", f"{group.target:.0%}") for group in groups)
    yield tag("table.flow", rows, tag("tr.aim", tag("th", "Target"), targets))


def _certainty(view: View) -> Iterator[Html]:
    summary = view.summary
    if any(group.metrics.p_value is not None for group in view.worst_first):
        yield note(
            "A chance range holds the middle 95% of the ratios that a group would have if the "
            "labels were handed out at random. p is how often that gives so large a gap, and q "
            "corrects p for the number of groups (Benjamini and Hochberg). A gap is beyond chance "
            "if q is at most 0.05. A group that is one tight community varies more than a random "
            "one, so for it the range is too narrow."
        )
    yield note(
        "The errors below are those of the arithmetic alone. They are no confidence interval, and "
        "say nothing of chance or of mistakes in the data."
    )
    errors = {
        f"Error of the solve: {solve.name}": solve.error_bound for solve in summary.solves or []
    }
    errors = {"Error of the group's share": summary.error_bound} | errors
    yield facts(
        {name: f"at most {error:.1e}" for name, error in errors.items() if error is not None}
    )
