"""Why the protected group holds more or less than its share."""

from collections.abc import Iterator

from fairspark.report import charts
from fairspark.report.charts import Bar, points_axis
from fairspark.report.drawing import bars
from fairspark.report.markup import Html, note, section, tag
from fairspark.report.topics.measures import controls, could_be_chance
from fairspark.report.view import MOST_IN_DETAIL, Group, View
from fairspark.report.wording import Answer, answer, listed, part, points, times

# A cause that accounts for so much of the gap is said to explain it "partly" or "mostly".
_PART, _MOST = 0.25, 0.6
_CLEARLY_MORE = 0.05  # assortativity. Two groups have the same where all links are mutual.
_MANY_UNMATCHED = 0.05
_OUTSIZED = 0.1  # by how much a part of the shortfall must exceed a share of PageRank


def answers(view: View) -> list[Answer]:
    """For the headline's group, or else for the protected one."""
    for group in filter(None, [view.leading, view.protected]):
        if said := answer("Why?", _why(view, group), view.about(group)):
            return said
    return []


def _why(view: View, group: Group) -> Iterator[str]:
    row = group.metrics
    if row.beyond_chance and row.trimmed_ratio is not None:
        yield _conclusion(view, group)
        if group.has_own_target:
            yield "That compares its share with its size, and not with its target."
        yield from _controls(view, group)
        yield (
            f"Without the top 1% of accounts it holds {times(row.trimmed_ratio)} times its share, "
            f"and it receives {times(_link_ratio(group))} times its share of the links."
        )
        yield from _whose_links(view, group)
        yield from _homophily(group)
    elif row.adjusted_ratio is not None:
        yield "Overall, there is no gap beyond chance to explain."
        yield from _controls(view, group)


def _explained(group: Group, ratio: float) -> float:
    """The part of the gap between the group's share and its size that this ratio reproduces."""
    return (ratio - 1) / (group.share / group.population - 1)


def _link_ratio(group: Group) -> float:
    return (group.metrics.in_degree_share or 0) / group.population


def _conclusion(view: View, group: Group) -> str:
    """Each cause is tested alone, so their parts overlap and do not add up."""
    row = group.metrics
    parts = {"a few stars": 1 - _explained(group, row.trimmed_ratio or 0)}
    if row.expected_share is not None:
        expected = row.expected_share / group.population
        parts[f"differences in {controls(view)}"] = _explained(group, expected)
    if most := [cause for cause, explained in parts.items() if explained >= _MOST]:
        return f"Mostly {listed(most)}."
    if some := [cause for cause, explained in parts.items() if explained >= _PART]:
        return f"Partly {listed(some)}; beyond that, {_mechanism(view, group)}."
    return f"Not because of {' or '.join(parts)}: {_mechanism(view, group)}."


def _mechanism(view: View, group: Group) -> str:
    is_short, other = group.share < group.population, _main_source(view, group)
    if _explained(group, _link_ratio(group)) >= _MOST:
        return f"the group receives {'few' if is_short else 'many'} links"
    own = (group.metrics.assortativity or 0) + _CLEARLY_MORE
    if other and other.metrics.homophilic and (other.metrics.assortativity or 0) > own:
        return "another group keeps more of its rank to itself"
    if not is_short and group.metrics.homophilic:
        return "the group keeps its rank to itself"
    return f"the links that the group receives carry {'little' if is_short else 'much'} rank"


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
    if row.beyond_chance and _explained(group, row.adjusted_ratio) < 1 - _PART:
        yield "If a control itself follows from the links, as followers do, it only hides the gap."
    if (row.unmatched_share or 0) >= _MANY_UNMATCHED:
        yield f"There is nobody to compare {part(row.unmatched_share)} of its members with."


def _main_source(view: View, group: Group) -> Group | None:
    """The group whose links take most from the protected group's share, if that falls short."""
    if not group.is_protected:  # the contributions are to that group's gap alone
        return None
    least = min(view.main_groups, key=lambda other: other.metrics.gap_contribution or 0)
    return least if group.ratio < 1 and (least.metrics.gap_contribution or 0) < 0 else None


def _whose_links(view: View, group: Group) -> Iterator[str]:
    """If all groups link alike, the one with most rank adds most to the gap, and is no cause."""
    if not (other := _main_source(view, group)):
        return
    who = "its own members" if other is group else f"accounts with {other.quoted_name}"
    said = f"The shortfall comes above all from the links of {who}"
    its_part = (other.metrics.gap_contribution or 0) / (group.share - group.target)
    if other is not group and other.metrics.homophilic:
        yield f"{said}, who are homophilic: {_closure(other)}."
    elif its_part > other.share + _OUTSIZED:
        yield f"{said}."


def _homophily(group: Group) -> Iterator[str]:
    if group.metrics.homophilic:
        yield f"The group itself is homophilic: {_closure(group)}."
    elif group.metrics.homophilic is not None:
        yield "The group's members show no clear preference for each other."


def _closure(group: Group) -> str:
    inside, usual = part(group.metrics.within_group_edges), part(group.metrics.link_share)
    return f"{inside} of links stay inside, where popularity alone would keep {usual}"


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
    how = (
        "How much more or less than its target each group's links pass to the protected group. "
        "A group with more rank has a longer bar, even if it links like all others."
    )
    figure = bars(rows, points_axis(row.value for row in rows))
    yield tag("figure", tag("h3", "Whose links make the gap"), note(how), figure)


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
        "everyone's links, which popularity alone would give."
    )
    if rows:
        yield tag("figure", tag("h3", "Who keeps to themselves"), note(how), bars(rows))
