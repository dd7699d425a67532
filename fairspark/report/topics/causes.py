"""Why the protected group holds more or less than its share."""

from collections.abc import Iterator
from typing import NamedTuple

from fairspark.report import charts
from fairspark.report.charts import Bar, points_axis
from fairspark.report.drawing import bars
from fairspark.report.markup import Html, note, section, tag
from fairspark.report.topics.measures import controls, could_be_chance
from fairspark.report.view import MOST_IN_DETAIL, Group, View
from fairspark.report.wording import Answer, answer, listed, part, points, times

# A cause that accounts for so much of the gap is said to explain "part" or "most" of it.
_PART, _MOST = 0.25, 0.6
_MANY_UNMATCHED = 0.05


class Cause(NamedTuple):
    name: str
    explained: float  # the part of the gap that goes when it is taken away
    evidence: str


def answers(view: View) -> Iterator[Answer]:
    if group := view.protected:
        yield from answer("Why?", _why(view, group))


def _why(view: View, group: Group) -> Iterator[str]:
    row = group.metrics
    if row.trimmed_ratio is None:
        return
    if not row.beyond_chance:
        yield "Chance is enough to explain how far the group's share is from its size."
        yield from _controls(view, group)
        return
    causes = _causes(view, group)
    yield _conclusion(group, causes)
    yield from _controls(view, group)
    yield from (cause.evidence for cause in causes if cause.evidence)
    yield from _homophily(group)
    yield from _withholder(view, group)


def _causes(view: View, group: Group) -> list[Cause]:
    """Each is tested alone against the group's size, so their parts overlap and do not add up."""
    row, gap = group.metrics, group.share / group.population - 1
    trimmed, linked = row.trimmed_ratio or 0, (row.in_degree_share or 0) / group.population
    causes = [
        Cause(
            "a few stars",
            1 - (trimmed - 1) / gap,
            f"Without the top 1% of accounts it would hold {times(trimmed)} times its share.",
        ),
        Cause(
            "receiving few links" if gap < 0 else "receiving many links",
            (linked - 1) / gap,
            f"It receives {times(linked)} times its share of the links.",
        ),
    ]
    if row.expected_share is not None:
        explained = (row.expected_share / group.population - 1) / gap
        causes.insert(0, Cause(f"differences in {controls(view)}", explained, ""))
    return causes


def _conclusion(group: Group, causes: list[Cause]) -> str:
    gap = "shortfall" if group.share < group.population else "lead"
    # Stars and controls come first, since they also explain why it receives few or many links.
    if most := next((cause for cause in causes if cause.explained >= _MOST), None):
        return f"Most of the {gap} goes with {most.name}."
    rest = "the links that it receives carry " + ("little" if gap == "shortfall" else "much")
    if some := [cause.name for cause in causes if cause.explained >= _PART]:
        return f"Part of the {gap} goes with {listed(some)}. Beyond that, {rest} rank."
    return f"Neither a few stars nor the number of links explain the {gap}: {rest} rank."


def _controls(view: View, group: Group) -> Iterator[str]:
    row = group.metrics
    if row.adjusted_ratio is None:
        return
    is_turned = (row.adjusted_ratio < 1) != (group.share < group.population)
    if could_be_chance(row.adjusted_chance):
        remark = ", which could be chance"
    elif not row.beyond_chance:
        remark = ", a gap beyond chance that the overall figure hides"
    else:
        remark = ": the gap is reversed" if is_turned else ", which is still more than chance"
    yield (
        f"Among accounts alike in {controls(view)}, it holds {times(row.adjusted_ratio)} times its "
        f"share{remark}."
    )
    if abs(row.adjusted_ratio - 1) < abs(group.share / group.population - 1) * (1 - _PART):
        yield "A control that itself follows from the links, such as followers, explains nothing."
    if (row.unmatched_share or 0) >= _MANY_UNMATCHED:
        yield f"There is nobody to compare {part(row.unmatched_share)} of its members with."


def _homophily(group: Group) -> Iterator[str]:
    row = group.metrics
    if row.homophilic:
        yield (
            f"It is homophilic: {part(row.within_group_edges)} of its own links stay inside it, "
            f"against {part(row.link_share)} of everyone's links that go to it."
        )
    elif row.homophilic is not None:
        yield "It does not favour its own members."


def _withholder(view: View, group: Group) -> Iterator[str]:
    parts = _contributions(view)
    if group.ratio < 1 and parts:
        name = min(parts, key=lambda name: parts[name])
        if parts[name] < 0:
            yield f"Most is withheld by the links of {name} ({points(parts[name])} of share)."


def _contributions(view: View) -> dict[str, float]:
    """What each kind of account adds to the protected group's share less its target."""
    parts = {
        f"accounts with {group.quoted_name}": group.metrics.gap_contribution
        for group in view.main_groups
    }
    if sources := view.summary.gap_sources:
        parts["accounts with no label"] = sources.unlabelled
    return {name: value for name, value in parts.items() if value}


def sections(view: View) -> Iterator[Html]:
    panels = [*_contribution_panel(view), *_homophily_panel(view)]
    if view.protected and panels:
        how = "These describe the network as it is. They do not prove what made it so."
        yield section("causes", "Where the gap comes from", how, tag("div.panels", panels))


def _contribution_panel(view: View) -> Iterator[Html]:
    parts, group = _contributions(view), view.protected
    if not parts or not group:
        return
    largest = sorted(parts, key=lambda name: -abs(parts[name]))[:MOST_IN_DETAIL]
    shown = {f"Links of {name}": parts[name] for name in sorted(largest, key=lambda n: parts[n])}
    gap = group.share - group.target
    if abs(rest := gap - sum(shown.values())) > abs(gap) / 100:
        shown["Everything else, such as accounts that link to nobody"] = rest
    rows = [charts.signed_bar(name, value, points(value)) for name, value in shown.items()]
    rows.append(Bar("The gap", points(gap), gap, charts.INK, mark=0, is_bold=True))
    how = "What each group's links pass to the protected group, less its target share of them."
    figure = bars(rows, points_axis(row.value for row in rows))
    yield tag("figure", tag("h3", "Who gives, and who withholds"), note(how), figure)


def _homophily_panel(view: View) -> Iterator[Html]:
    rows = [
        Bar(
            group.name,
            f"{part(inside)} against {part(group.metrics.link_share)}",
            inside,
            charts.BLUE if group.metrics.homophilic else charts.GREY,
            mark=group.metrics.link_share,
            badge="homophilic" if group.metrics.homophilic else "",
            is_bold=group.is_protected,
        )
        for group in view.in_detail
        if (inside := group.metrics.within_group_edges) is not None
        and group.metrics.link_share is not None
    ]
    how = (
        "A bar is the part of a group's links that stay inside it. The mark is its share of "
        "everyone's links, which popularity alone would give. A close-knit group also varies more "
        "than the random ones behind the grey bands."
    )
    if rows:
        yield tag("figure", tag("h3", "Who keeps to themselves"), note(how), bars(rows))
