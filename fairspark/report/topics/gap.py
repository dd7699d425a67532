"""Which groups fall short, how far, and whether chance could explain it."""

from collections.abc import Iterator

from fairspark.report import charts
from fairspark.report.charts import RATIO_AXIS, Bar
from fairspark.report.drawing import bars
from fairspark.report.markup import Html, fold, label, note, section, tag
from fairspark.report.topics.inputs import size
from fairspark.report.view import Group, View
from fairspark.report.wording import Answer, answer, counted, listed, part, percent, percents, times
from fairspark.results.sections.findings import Inferred
from fairspark.results.sections.monitoring import Gate

_VERDICTS = {
    "pass": "Verdict: pass.",
    "warn": "Verdict: warning.",
    "fail": "Verdict: fail.",
    "undefined": "Verdict: undefined.",
    "none": "No threshold was set, so there is no verdict.",
}
# The words for a gap of at least so much of the target. 0.2 is the four-fifths rule's.
_SIZES = {0.2: "Large", 0.05: "Moderate", 0: "Small"}
_NARROW_RANGE = 0.05  # a chance range this narrow makes even a small gap significant
_CLOSE_KNIT = 0.5  # a group's assortativity
_WORST = 3  # groups that are named and marked
_UNFOLDED = 6  # bars in one list


def opening(view: View) -> Iterator[str]:
    summary, group = view.summary, view.protected
    if summary.suppression and summary.suppression.protected:
        yield "The protected group cannot be reported on without exposing a small group."
    elif not group:
        yield f"PageRank was computed for {size(view)}."
        if view.worst_first:
            yield f"No group was named as protected. {_standing(view, view.worst_first[0])}"
    elif (inferred := summary.inferred) and estimates(inferred) and _is_a_guess(view, group):
        # Cutting the probabilities in two is right under no condition, so it does not lead.
        yield (
            f'The group that "{group.metrics.attribute}" estimates holds '
            f"{estimates(inferred)} times its proportional share of PageRank."
        )
        yield f"The other figures count the likely members as the group. {_standing(view, group)}"
    elif summary.scanned:
        yield from _scan(view, group)
    else:
        yield _standing(view, group)


def _is_a_guess(view: View, group: Group) -> bool:
    return group.metrics.attribute == view.settings.get("probability_column")


def estimates(inferred: Inferred) -> str:
    ratios = inferred.weighted_ratio, inferred.regression_ratio
    return " or ".join(sorted({times(ratio) for ratio in ratios if ratio is not None}))


def verdict(view: View) -> list[str]:
    """With its reasons, the gravest first."""
    summary, group = view.summary, view.protected
    said = [_VERDICTS[summary.verdict or "none"], *((summary.gate or Gate()).reasons or [])]
    is_alarm = summary.verdict in ("warn", "fail") and not summary.scanned  # a scan allows for luck
    if summary.gate and summary.what_if:
        said[0] = said[0].replace(":", " after the changes:")
        if group and summary.verdict == "pass":
            said.append(f"The ratio would be {times(group.metrics.ratio_after)}.")
    elif is_alarm and group and group.metrics.could_be_chance:
        said.append("The gap in its share of PageRank could be chance, though.")
    return said


def _scan(view: View, chosen: Group) -> Iterator[str]:
    worst, standing = view.worst_first[0], _standing(view, chosen)
    choice = "No group was named, so the audit looked at all of them and chose"
    withheld = view.summary.suppression and view.summary.suppression.groups
    among = " of those that can be shown" if withheld else ""
    if worst is chosen and worst.metrics.falls_short:
        yield standing
        yield f"{choice} this one, which falls furthest short{among}."
        return
    if worst.metrics.falls_short:
        yield (
            f"Accounts with {worst.quoted_name} fall furthest short{among}: they hold "
            f"{times(worst.ratio)} times their share of PageRank."
        )
        yield from _wider_gap(view, worst)
    else:
        yield f"No group{among} falls short of its share of PageRank by more than chance."
    yield f"{choice} the worst by {chosen.metrics.attribute} as the protected one. {standing}"


def _wider_gap(view: View, worst: Group) -> Iterator[str]:
    """Some part of a group always fares worst, even if the column that cuts it plays no role."""
    wider = [
        group
        for group in view.worst_first
        if worst.is_part_of(group) and worst.ratio >= group.ratio * (worst.metrics.chance_low or 1)
    ]
    if widest := max(wider, key=lambda group: group.population, default=None):
        yield (
            f"The gap is not theirs alone: accounts with {widest.quoted_name} as a whole are "
            f"about as far behind, at {times(widest.ratio)}."
        )


def _standing(view: View, group: Group) -> str:
    people, share, target = percents(group.population, group.share, group.target)
    unlabelled = view.summary.input and view.summary.input.unlabelled_nodes
    ratio, gate = times(group.ratio), view.summary.gate
    if gate and float(ratio) in (gate.fail_below, gate.warn_below, gate.fail_above):
        ratio = f"{group.ratio:.6g}"  # or it would seem to be on a limit that it has passed
    return (
        f"Accounts with {group.quoted_name} make up {people} of "
        f"{'the labelled' if unlabelled else 'all'} accounts and hold {share} of the PageRank: "
        f"{ratio} times their "
        + (f"target of {target}." if group.has_own_target else "proportional share.")
    )


def answers(view: View) -> Iterator[Answer]:
    if len(view.worst_first) > 2:
        yield from answer("Which groups fall short?", _short_groups(view))
    if group := view.leading:
        yield from answer("How large is the gap?", _size(view, group))
        yield from answer("Could it be chance?", _chance(view, group), view.about(group))


def _short_groups(view: View) -> Iterator[str]:
    groups = view.worst_first
    short = [group for group in groups if group.metrics.falls_short]
    if groups[0].metrics.q_value is None:
        named = [group for group in groups if group.ratio < 0.995]
        yield f"{len(named):,} of the {len(groups):,} groups shown."
    else:
        named = short
        count = f"{len(short):,}" if short else "Not one"
        yield f"{count} of the {len(groups):,} groups shown, by more than chance."
    if named:
        ratios = (f"{group.quoted_name} at {times(group.ratio)}" for group in named[:_WORST])
        yield f"Furthest from {'its' if len(named) == 1 else 'their'} share: {'; '.join(ratios)}."


def _size(view: View, group: Group) -> Iterator[str]:
    gap, row = group.ratio - 1, group.metrics
    word = next(word for least, word in _SIZES.items() if abs(gap) >= least)
    amount = percent(abs(gap), 0 if abs(gap) >= 0.05 else 1)
    name = f"the group {group.quoted_name}" if len(view.groups) > 2 else "the group"
    if abs(gap) < 0.0005:
        yield f"There is none: {name} is on its target."
    elif gap < 0:
        yield f"{word}: {name} holds {amount} less than its target."
    else:
        yield f"There is no shortfall: {name} holds {amount} more than its target."
    seen = []
    if row.median_ratio is not None:
        seen.append(f"median member has {times(row.median_ratio)} times the median account's rank")
    if (top := (row.top_share or {}).get(100)) is not None:
        seen.append(f"members are {part(top)} of the top 100")
    if seen:
        yield f"Its {', and its '.join(seen)}."


def _chance(view: View, group: Group) -> Iterator[str]:
    row = group.metrics
    if row.chance_low is None or row.chance_high is None:
        return
    is_narrow = row.chance_high - row.chance_low < _NARROW_RANGE
    ends = [times(end, 3 if is_narrow else 2) for end in (row.chance_low, row.chance_high)]
    usual = f"Of 100 random groups of its size, 95 would hold {' to '.join(ends)} times the target."
    if not group.metrics.target_is_within_chance:
        yield f"No, but the target is not the group's size, which is {percent(group.population)}."
        side = "more" if group.share > group.population else "less"
        held = f"{side} than" if row.beyond_chance else "about what"
        yield f"It holds {held} a random group of that size would. {usual}"
    elif row.beyond_chance and is_narrow:
        yield "No, but in a group this large almost no gap is, so judge it by its size."
        yield usual
    elif row.beyond_chance:
        yield "No."
        yield usual
        if row.homophilic and (row.assortativity or 0) >= _CLOSE_KNIT:
            yield "A group as close-knit as this one varies more than a random one, though."
    elif row.chance_low <= group.ratio <= row.chance_high:
        yield "Yes."
        yield usual
    else:
        measured = counted(len(view.summary.groups or []), "group")
        yield "Possibly."
        yield f"{usual} It lies outside that, but among {measured} one may do so by luck."


def overview(view: View) -> Html | None:
    """For the first screen: all groups if they are few, else the protected one and the worst."""
    groups = view.worst_first
    if not groups:
        return None
    if len(groups) <= _UNFOLDED:
        title, shown = "Share of PageRank, over the target", view.groups
    else:
        chosen = sorted(groups, key=lambda group: not group.is_protected)[:_UNFOLDED]
        title, shown = "The groups that fall furthest short", [g for g in groups if g in chosen]
    how = "A bar shows how far a group's share of PageRank is from its target."
    if groups[0].metrics.chance_low is not None:
        how += " The grey band is where 95 of 100 random groups of the same size would end."
    return tag("figure", tag("h3", title), _bars(view, shown), note(how), id="overview")


def sections(view: View) -> Iterator[Html]:
    if len(view.worst_first) > _UNFOLDED:
        panels = (_attribute(view, name) for name in view.by_attribute)
        how = (
            "Each group's share over its target. Ranges keep their order, and other groups come "
            "worst first. Among so many, a few end just outside their grey band by luck."
        )
        yield section("shares", "Every group", how, tag("div.panels", panels))


def _attribute(view: View, attribute: str) -> Html:
    groups = view.by_attribute[attribute]
    is_binned = any(group.metrics.bin is not None for group in groups)
    cut = len(groups) if is_binned or len(groups) <= _UNFOLDED + 2 else _UNFOLDED
    shown, rest = groups[:cut], groups[cut:]
    withheld = sum(row.attribute == attribute for row in view.summary.groups or []) - len(groups)
    short = sum(group.metrics.falls_short for group in rest)
    more = f"{len(rest):,} more" + (f", of which {short:,} short of target" if short else "")
    return tag(
        "figure",
        tag("h3", "By ", label(listed(attribute.split(" & ")))),
        _bars(view, shown) if shown else None,
        fold(more, _bars(view, rest)) if rest else None,
        note(f"Withheld for privacy: {counted(withheld, 'group')}.") if withheld else None,
    )


def _bars(view: View, groups: list[Group]) -> Html:
    worst = [group for group in view.worst_first[:_WORST] if group.metrics.falls_short]
    is_marked = len(view.worst_first) > 2
    rows = []
    for group in groups:
        place = worst.index(group) if is_marked and group in worst else None
        rows.append(
            ratio_bar(
                group.name,
                group.ratio,
                (group.metrics.chance_low, group.metrics.chance_high),
                could_be_chance=group.metrics.could_be_chance,
                badge="" if place is None else ("worst", "2nd worst", "3rd worst")[place],
                is_bold=group.is_protected,
            )
        )
    return bars(rows, RATIO_AXIS)


def ratio_bar(
    name: str,
    ratio: float,
    chance: tuple[float | None, float | None],
    *,
    could_be_chance: bool,
    badge: str = "",
    is_bold: bool = False,
) -> Bar:
    """From the target to the ratio. Words repeat what its colour says."""
    low, high = chance
    colour = charts.GREY if could_be_chance else charts.RED if ratio < 1 else charts.BLUE
    text = times(ratio) + (", could be chance" if could_be_chance else "")
    band = None if low is None or high is None else (low, high)
    return Bar(name, text, ratio, colour, start=1, mark=1, band=band, badge=badge, is_bold=is_bold)
