"""Why a group holds more or less than its share."""

from collections.abc import Iterator

from fairspark.report.charts import BLUE, GREY, Bar, bars, parts_of_a_sum
from fairspark.report.markup import Html, figure, note
from fairspark.report.topics.gap import could_be_chance
from fairspark.report.view import MOST_IN_DETAIL, Group, View
from fairspark.report.wording import listed, part, times

# A cause that accounts for so much of the gap is said to explain it "partly" or "mostly".
_PART, _MOST = 0.25, 0.6
_CLEARLY_MORE = 0.05  # assortativity. Two groups have the same where all links are mutual.
_MANY_UNMATCHED = 0.05
_OUTSIZED = 0.1  # by how much a part of the shortfall must exceed a share of PageRank


def why(view: View, group: Group) -> Iterator[str]:
    if group.beyond_chance and group.trimmed_ratio is not None:
        yield _conclusion(view, group)
        if group.has_own_target:
            yield "That compares its share with its size, and not with its target."
        yield from _controls(view, group)
        yield (
            f"Without the top 1% of accounts it holds {times(group.trimmed_ratio)} times its "
            f"share, and it receives {times(_link_ratio(group))} times its share of the links."
        )
        yield from _whose_links(view, group)
        if group.homophilic:
            yield f"The group itself is homophilic: {_closure(group)}."
        elif group.homophilic is not None:
            yield "The group's members show no clear preference for each other."
    elif group.adjusted_ratio is not None:
        yield "Overall, there is no gap beyond chance to explain."
        yield from _controls(view, group)
    if figures := [*_contributions(view), *_homophily(view)]:
        yield note("These describe the network as it is. They do not prove what made it so.")
        yield from figures


def _explained(group: Group, ratio: float) -> float:
    """The part of the gap between the group's share and its size that this ratio reproduces."""
    return (ratio - 1) / (group.pagerank_share / group.population_share - 1)


def _link_ratio(group: Group) -> float:
    return (group.in_degree_share or 0) / group.population_share


def _conclusion(view: View, group: Group) -> str:
    """Each cause is tested alone, so their parts overlap and do not add up."""
    parts = {"a few stars": 1 - _explained(group, group.trimmed_ratio or 0)}
    if group.expected_share is not None:
        expected = group.expected_share / group.population_share
        parts[f"differences in {view.controls}"] = _explained(group, expected)
    if most := [cause for cause, explained in parts.items() if explained >= _MOST]:
        return f"Mostly {listed(most)}."
    if some := [cause for cause, explained in parts.items() if explained >= _PART]:
        return f"Partly {listed(some)}; beyond that, {_mechanism(view, group)}."
    return f"Not because of {' or '.join(parts)}: {_mechanism(view, group)}."


def _mechanism(view: View, group: Group) -> str:
    is_short, other = group.pagerank_share < group.population_share, _main_source(view, group)
    if _explained(group, _link_ratio(group)) >= _MOST:
        return f"the group receives {'few' if is_short else 'many'} links"
    own = (group.assortativity or 0) + _CLEARLY_MORE
    if other and other.homophilic and (other.assortativity or 0) > own:
        return "another group keeps more of its rank to itself"
    if not is_short and group.homophilic:
        return "the group keeps its rank to itself"
    return f"the links that the group receives carry {'little' if is_short else 'much'} rank"


def _controls(view: View, group: Group) -> Iterator[str]:
    if (adjusted := group.adjusted_ratio) is None:
        return
    is_turned = (adjusted < 1) != (group.pagerank_share < group.population_share)
    if could_be_chance(group.adjusted_chance):
        remark = ", which could be chance"
    elif not group.beyond_chance:
        remark = ", a gap beyond chance that the overall figure hides"
    else:
        remark = ": the gap is reversed" if is_turned else ", which is still more than chance"
    held = f"it holds {times(adjusted)} times its share{remark}"
    yield f"Among accounts alike in {view.controls}, {held}."
    if group.beyond_chance and _explained(group, adjusted) < 1 - _PART:
        yield "If a control itself follows from the links, as followers do, it only hides the gap."
    if (group.unmatched_share or 0) >= _MANY_UNMATCHED:
        yield f"There is nobody to compare {part(group.unmatched_share)} of its members with."


def _main_source(view: View, group: Group) -> Group | None:
    """The group whose links take most from the protected group's share, if that falls short."""
    if group is not view.protected:  # the contributions are to that group's gap alone
        return None
    least = min(view.main_groups, key=lambda other: other.gap_contribution or 0)
    return least if group.ratio < 1 and (least.gap_contribution or 0) < 0 else None


def _whose_links(view: View, group: Group) -> Iterator[str]:
    """If all groups link alike, the one with most rank adds most to the gap, and is no cause."""
    if not (other := _main_source(view, group)):
        return
    who = "its own members" if other is group else f"accounts with {other.quoted_name}"
    said = f"The shortfall comes above all from the links of {who}"
    its_part = (other.gap_contribution or 0) / (group.pagerank_share - group.target_share)
    if other is not group and other.homophilic:
        yield f"{said}, who are homophilic: {_closure(other)}."
    elif its_part > other.pagerank_share + _OUTSIZED:
        yield f"{said}."


def _closure(group: Group) -> str:
    inside, usual = part(group.within_group_edges), part(group.link_share)
    return f"{inside} of links stay inside, where popularity alone would keep {usual}"


def _contributions(view: View) -> Iterator[Html]:
    """What each kind of account adds to the protected group's share less its target."""
    added = {f"with {group.quoted_name}": group.gap_contribution for group in view.main_groups}
    if sources := view.summary.gap_sources:
        added["with no label"] = sources.unlabelled
    parts = {f"Links of accounts {name}": value for name, value in added.items() if value}
    if not parts or not (group := view.protected):
        return
    largest = sorted(parts, key=lambda name: -abs(parts[name]))[:MOST_IN_DETAIL]
    shown = {name: parts[name] for name in sorted(largest, key=lambda name: parts[name])}
    gap = group.pagerank_share - group.target_share
    if abs(rest := gap - sum(shown.values())) > abs(gap) / 100:
        shown["Everything else, such as accounts that link to nobody"] = rest
    how = (
        "How much more or less than their target each group's links pass to accounts with "
        f"{group.quoted_name}. A group with more rank has a longer bar, even if it links like all "
        "others."
    )
    drawn = parts_of_a_sum(shown, f"The gap of {group.name}", gap)
    yield figure("Whose links make the gap", how, drawn)


def _homophily(view: View) -> Iterator[Html]:
    rows = [
        Bar(
            group.name,
            f"{part(group.within_group_edges)} against {part(group.link_share)}",
            group.within_group_edges,
            BLUE if group.homophilic else GREY,
            mark=group.link_share,
            badge="homophilic" if group.homophilic else "",
            is_bold=group is view.protected,
        )
        for group in view.in_detail
        if group.within_group_edges is not None and group.link_share is not None
    ]
    how = (
        "A bar is the part of a group's links that stay inside it. The mark is its share of "
        "everyone's links, which popularity alone would give."
    )
    if rows:
        yield figure("Who keeps to themselves", how, bars(rows))
