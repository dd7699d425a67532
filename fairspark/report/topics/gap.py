"""Which groups fall short, how far, whether by chance, and whether by other measures too."""

from collections.abc import Iterator

from fairspark.report.charts import BLUE, GREY, RATIO_AXIS, RED, Bar, bars
from fairspark.report.markup import Html, figure, fold, label, note
from fairspark.report.view import Group, View
from fairspark.report.wording import counted, listed, part, percent, times
from fairspark.results.sections.findings import Inferred
from fairspark.results.sections.groups import SIGNIFICANCE, Chance

# The words for a gap of at least so much of the target. 0.2 is the four-fifths rule's.
_SIZES = {0.2: "Large", 0.05: "Moderate", 0: "Small"}
_NARROW_RANGE = 0.05  # a chance range this narrow makes even a small gap significant
_CLOSE_KNIT = 0.5  # a group's assortativity
_WORST = "worst", "2nd worst", "3rd worst"  # so many groups are named and marked
_UNFOLDED = 6  # bars in one list


def overview(view: View) -> Html | None:
    """For the first screen: all groups if they are few, else the protected one and the worst."""
    groups = view.worst_first
    if not groups:
        return None
    if len(groups) <= _UNFOLDED:
        title = "Share of PageRank, over the target"
        shown = [group for own in view.by_attribute.values() for group in own]
    else:
        chosen = sorted(groups, key=lambda group: group is not view.protected)[:_UNFOLDED]
        title, shown = "The groups that fall furthest short", [g for g in groups if g in chosen]
    how = "A bar shows how far a group's share of PageRank is from its target."
    if groups[0].chance_low is not None:
        how += " The grey band is where 95 of 100 random groups of the same size would end."
    return figure(title, "", _group_bars(view, shown), note(how))


def short_groups(view: View) -> Iterator[str]:
    groups = view.worst_first
    if len(groups) <= 2:
        return
    is_tested = groups[0].q_value is not None  # earlier releases did not test for chance
    short = view.short if is_tested else [group for group in groups if group.ratio < 0.995]
    count = f"{len(short):,}" if short else "Not one"
    yield f"{count} of the {len(groups):,} groups shown{', by more than chance' * is_tested}."
    if short:
        ratios = (f"{group.quoted_name} at {times(group.ratio)}" for group in short[: len(_WORST)])
        yield f"Furthest from {'its' if len(short) == 1 else 'their'} share: {'; '.join(ratios)}."
    if len(groups) > _UNFOLDED:
        yield note(
            "Each group's share over its target. Ranges keep their order, and other groups come "
            "worst first. Among so many, a few end just outside their grey band by luck."
        )
        yield from (_attribute(view, name) for name in view.by_attribute)


def _attribute(view: View, attribute: str) -> Html:
    groups = view.by_attribute[attribute]
    is_binned = any(group.bin is not None for group in groups)
    cut = len(groups) if is_binned or len(groups) <= _UNFOLDED + 2 else _UNFOLDED
    shown, rest = groups[:cut], groups[cut:]
    withheld = sum(row.attribute == attribute for row in view.summary.groups or []) - len(groups)
    short = sum(group.falls_short for group in rest)
    more = f"{len(rest):,} more" + (f", of which {short:,} short of target" if short else "")
    return figure(
        ["By ", label(listed(attribute.split(" & ")))],
        f"Withheld for privacy: {counted(withheld, 'group')}." if withheld else "",
        _group_bars(view, shown) if shown else None,
        fold(more, _group_bars(view, rest)) if rest else None,
    )


def _group_bars(view: View, groups: list[Group]) -> Html:
    marked = view.short if len(view.worst_first) > 2 else []
    badges = {group.name: badge for group, badge in zip(marked, _WORST, strict=False)}
    rows = (
        _ratio_bar(group.name, group.ratio, group.chance, group.could_be_chance)._replace(
            badge=badges.get(group.name, ""), is_bold=group is view.protected
        )
        for group in groups
    )
    return bars(rows, RATIO_AXIS)


def _ratio_bar(name: str, ratio: float, usual: Chance | None, is_luck: bool) -> Bar:
    """From the target to the ratio. Words repeat what its colour says."""
    colour = GREY if is_luck else RED if ratio < 1 else BLUE
    text = times(ratio) + (", could be chance" if is_luck else "")
    band = None if not usual or usual.low is None or usual.high is None else (usual.low, usual.high)
    return Bar(name, text, ratio, colour, start=1, mark=1, band=band)


def size(view: View, group: Group) -> Iterator[str]:
    gap = group.ratio - 1
    word = next(word for least, word in _SIZES.items() if abs(gap) >= least)
    amount = percent(abs(gap), 0 if abs(gap) >= 0.05 else 1)
    name = f"the group {group.quoted_name}" if len(view.worst_first) > 2 else "the group"
    if abs(gap) < 0.0005:
        yield f"There is none: {name} is on its target."
    elif gap < 0:
        yield f"{word}: {name} holds {amount} less than its target."
    else:
        yield f"There is no shortfall: {name} holds {amount} more than its target."
    seen = []
    if (median := group.median_ratio) is not None:
        seen.append(f"median member has {times(median)} times the median account's rank")
    if (top := (group.top_share or {}).get(100)) is not None:
        seen.append(f"members are {part(top)} of the top 100")
    if seen:
        yield f"Its {', and its '.join(seen)}."
    if len(rows := list(_measures(view, group))) > 1:
        how = f"For {group.quoted_name}."
        if group.chance_low is not None:
            how += " A grey band is where random groups of its size would end."
        if group.has_own_target:
            how += " The top 1%, median and controls compare it with its size, not its target."
        yield figure("The ratio by several measures", how, bars(rows, RATIO_AXIS))


def _measures(view: View, group: Group) -> Iterator[Bar]:
    top = (group.top_ratio or {}).get(100), (group.top_chance or {}).get(100)
    over_target = {
        "Share of PageRank": (group.ratio, group.chance),
        "Places in the top 100": top,
        "Links received": (group.in_degree_ratio, group.in_degree_chance),
        f"Share of {view.settings.get('score_column')}": (group.score_ratio, group.score_chance),
    }
    over_size = {
        "Without the top 1% of accounts": (group.trimmed_ratio, group.trimmed_chance),
        "The median member": (group.median_ratio, group.median_chance),
        f"Among accounts alike in {view.controls}": (group.adjusted_ratio, group.adjusted_chance),
    }
    for name, (ratio, usual) in (over_target | over_size).items():
        if ratio is not None:
            is_luck = could_be_chance(usual) and (
                name in over_size or group.target_is_within_chance
            )
            yield _ratio_bar(name, ratio, usual, is_luck)


def could_be_chance(usual: Chance | None) -> bool:
    return usual is not None and usual.q_value is not None and usual.q_value > SIGNIFICANCE


def chance(view: View, group: Group) -> Iterator[str]:
    low, high = group.chance_low, group.chance_high
    if low is None or high is None:
        return
    is_narrow = high - low < _NARROW_RANGE
    ends = " to ".join(times(end, 3 if is_narrow else 2) for end in (low, high))
    usual = f"Of 100 random groups of its size, 95 would hold {ends} times the target."
    if not group.target_is_within_chance:
        own_size = percent(group.population_share)
        yield f"No, but the target is not the group's size, which is {own_size}."
        side = "more" if group.pagerank_share > group.population_share else "less"
        held = f"{side} than" if group.beyond_chance else "about what"
        yield f"It holds {held} a random group of that size would. {usual}"
    elif group.beyond_chance and is_narrow:
        yield "No, but in a group this large almost no gap is, so judge it by its size."
        yield usual
    elif group.beyond_chance:
        yield "No."
        yield usual
        if group.homophilic and (group.assortativity or 0) >= _CLOSE_KNIT:
            yield "A group as close-knit as this one varies more than a random one, though."
    elif low <= group.ratio <= high:
        yield "Yes."
        yield usual
    else:
        measured = counted(len(view.summary.groups or []), "group")
        yield "Possibly."
        yield f"{usual} It lies outside that, but among {measured} one may do so by luck."


def own_score(view: View, group: Group) -> Iterator[str]:
    if group.score_ratio is None:
        return
    usual = group.score_chance if group.target_is_within_chance else None
    differs = (group.score_ratio < 1) != (group.ratio < 1)
    turned = differs and not group.could_be_chance and not could_be_chance(usual)
    yield (
        f'By "{view.settings.get("score_column")}" the group holds {percent(group.score_share)}, '
        f"or {times(group.score_ratio)} times its target{_luck(usual)}"
        + (": the opposite of what PageRank shows." if turned else ".")
    )
    yield "That measures attention only if twice the score means twice the attention."


def inferred(found: Inferred) -> Iterator[str]:
    if found.weighted_ratio is None:
        return
    yield f"The probabilities put the ratio at {estimates(found)}."
    yield (
        f"It is {times(found.weighted_ratio)}{_luck(found.weighted_chance)} if an account's rank "
        "tells nothing more about its group than its probability does."
    )
    if found.regression_ratio is not None:
        yield (
            f"It is {times(found.regression_ratio)}{_luck(found.regression_chance)} if its "
            "probability tells nothing more about its rank than its group does, as is likely if it "
            "was guessed from a name or a photo."
        )
    yield "The other figures take each label as certain, which can hide part of a gap."


def estimates(found: Inferred | None) -> str:
    ratios = (found.weighted_ratio, found.regression_ratio) if found else ()
    return " or ".join(sorted({times(ratio) for ratio in ratios if ratio is not None}))


def _luck(usual: Chance | None) -> str:
    return " (which could be chance)" if could_be_chance(usual) else ""
