"""What changed links or weights would do for the protected group, and who would gain."""

from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, Plot, level, round_axis, share_axis, short
from fairspark.report.drawing import bars, plots
from fairspark.report.markup import Html, facts, fold, note, section, tag
from fairspark.report.topics import rankings
from fairspark.report.topics.measures import controls, could_be_chance
from fairspark.report.view import Group, View
from fairspark.report.wording import Answer, answer, counted, from_to, number, part, percent, times
from fairspark.results.sections.links import (
    CHANGE_EDGES,
    ENDINGS,
    Effect,
    Recommendations,
    Round,
    WhoGains,
    falls_short,
)
from fairspark.results.sections.reweighting import Reweighting

_CHANGES = {"add": "new link", "remove": "removed link", "rewire": "rewired link"}
_BASELINE_COLOURS = charts.BLUE, charts.GREEN, charts.PINK, charts.ORANGE, charts.SKY
# The bars of who gains, each with the relative change at which it ends.
_CLASSES = {
    "Lose 20% or more": -0.2,
    "Lose 5 to 20%": -0.05,
    "Lose 0.1 to 5%": -0.001,
    "Change by less than 0.1%": 0.001,
    "Gain 0.1 to 5%": 0.05,
    "Gain 5 to 20%": 0.2,
    "Gain over 20%": None,
}


def answers(view: View) -> Iterator[Answer]:
    summary, group = view.summary, view.protected
    if group and summary.what_if:
        yield from answer("What would the changes do?", _effect("They", summary.what_if))
    if group:
        advice = [*_links(view, group), *_weights(summary.reweighting)]
        if advice and group.metrics.could_be_chance and group.ratio < 1:
            advice.insert(0, "Perhaps nothing is needed, since the gap could be chance.")
        elif advice and group.share < group.population and _is_level_within_strata(group):
            alike = f"the group is not behind accounts alike in {controls(view)}"
            advice.insert(0, f"First decide whether this gap should be closed, since {alike}.")
        advice += _searches(summary.recommendations)
        yield from answer("What can be done?", advice, view.about(group))


def _is_level_within_strata(group: Group) -> bool:
    adjusted = group.metrics.adjusted_ratio
    return adjusted is not None and (
        adjusted >= 1 or could_be_chance(group.metrics.adjusted_chance)
    )


def _effect(change: str, effect: Effect | Reweighting) -> Iterator[str]:
    """A share that rises while most members lose is never reported without saying so."""
    share = f"{change} would take its share {from_to(effect.share_before, effect.share_after)}"
    if effect.members_gaining is None or effect.median_change is None:
        yield f"{share}."
        yield "This run did not measure who would gain, and most members could lose."
        return
    moved = percent(abs(effect.median_change), 0 if abs(effect.median_change) >= 0.1 else 1)
    median = f"The median member would {'lose' if effect.median_change < 0 else 'gain'} {moved}"
    median = median if effect.median_change else "The median member would not move"
    if (effect.members_losing or 0) > effect.members_gaining:
        link = "but" if (effect.share_after or 0) > (effect.share_before or 0) else "and"
        yield f"{share}, {link} {part(effect.members_losing)} of its members would lose rank."
    else:
        yield f"{share}, and {part(effect.members_gaining)} of its members would gain."
    if effect.top_10_part is None:
        yield f"{median}."
    else:
        beyond = ", since others lose" if effect.top_10_part > 1.005 else ""
        taken = f"{part(effect.top_10_part)} of the group's net gain{beyond}"
        yield f"{median}, and the ten largest gainers would take {taken}."


def _links(view: View, group: Group) -> Iterator[str]:
    advice, objective = view.summary.recommendations, view.settings.get("objective", "parity")
    if not advice or view.settings.get("top_k") == 0:
        return
    if not advice.count:
        yield ENDINGS.get(advice.stopped or "", "Nothing is recommended.")
        return
    links = counted(advice.count, _CHANGES[view.settings.get("action", "add")])
    yield from _effect(links, advice)
    if advice.personalized_spread_after is not None:
        spread = from_to(advice.personalized_spread_before, advice.personalized_spread_after)
        yield (
            "They were chosen to even out what accounts see of the group: the mean distance of an "
            f"account's personalized share from the overall share would go {spread}."
        )
    if advice.expected_share is not None:
        yield f"With only the likely part accepted, the share is {percent(advice.expected_share)}."
    if falls_short(objective, advice.stopped or ""):
        yield f"The target of {percent(group.target)} is not reached."
    is_limited = advice.stopped == "budget"  # a word that a reader would take for money
    yield "A larger --top-k allows more links." if is_limited else ENDINGS[advice.stopped or ""]
    if objective in ("parity", "maximize") and (advice.members_losing or 0) > 0.5:
        yield "Use --objective broad for links that lift the members widely."


def _searches(advice: Recommendations | None) -> Iterator[str]:
    if advice and advice.search_exact is False:
        yield "The exact search stopped at its limit, so a better link may exist."
    if advice and advice.edge_effects_exact is False:
        yield "The search for the most influential links stopped at its limit, and may miss some."


def _weights(weights: Reweighting | None) -> Iterator[str]:
    if not weights:
        return
    if weights.edges_changed:
        links = counted(weights.edges_changed, "link")
        yield from _effect(f"Reweighting {links} by at most {percent(weights.bound)}", weights)
    if weights.message:
        yield weights.message
    if (weights.members_losing or 0) > 0.5:
        yield "Before you use these weights, try new links, which are chosen to spread the gain."


def sections(view: View) -> Iterator[Html]:
    summary, group = view.summary, view.protected
    if not group:
        return
    if (advice := summary.recommendations) and advice.count:
        yield section(
            "recommendations",
            "What changing links would do",
            "If every recommendation is accepted, and nothing else changes.",
            tag("div.panels", _curve_panel(advice, group), _who_gains(advice)),
            fold("More figures", facts(_advice_facts(advice))),
        )
    if what_if := summary.what_if:
        changes = (what_if.changes or {}).items()
        counts = {f"Rows: {name.replace('_', ' ')}": number(count) for name, count in changes}
        yield section(
            "what-if",
            "What the given changes would do",
            None,
            tag("div.panels", _shares_panel(view), _who_gains(what_if)),
            fold("More figures", facts(_personal_facts(what_if) | counts)),
        )
    if (weights := summary.reweighting) and weights.edges_changed:
        shares = {"Now": weights.share_before, "With the new weights": weights.share_after}
        yield section(
            "reweighting",
            "What new weights would do",
            "No link is added or removed. Each is followed more often or less.",
            tag("div.panels", rankings.share_panel(group, shares), _who_gains(weights)),
        )


def _who_gains(effect: WhoGains) -> Html | None:
    if not (histogram := effect.change_histogram):
        return None
    ends = [None if end is None else CHANGE_EDGES.index(end) + 1 for end in _CLASSES.values()]
    shares = [sum(histogram[start:end]) / sum(histogram) for start, end in pairwise([0, *ends])]
    colours = *[charts.RED] * 3, charts.GREY, *[charts.BLUE] * 3
    rows = list(map(Bar, _CLASSES, map(part, shares), shares, colours))
    how = note("The group's members, by the change in their own PageRank.")
    return tag("figure", tag("h3", "Who gains"), how, bars(rows[::-1]))


def _shares_panel(view: View) -> Html:
    rows = [
        Bar(group.name, from_to(group.share, after), after, mark=group.target)
        for group in view.in_detail
        if (after := group.metrics.pagerank_share_after) is not None
    ]
    how = note("Once the changes are made. The mark is the group's target.")
    return tag("figure", tag("h3", "Each group's share"), how, bars(rows))


def _curve_panel(advice: Recommendations, group: Group) -> Html:
    how = "Each point was computed anew on the changed network."
    if advice.stopped == "optimum":
        how = "The large dots are today, and the best choice within each account's budget."
    if advice.baselines:
        how += " The broken lines are ordinary recommenders, which ignore the groups."
    figure = plots([share_curve(advice, group.target)], 240)
    return tag("figure", tag("h3", "The group's share"), note(how), figure)


def share_curve(advice: Recommendations, target: float) -> Plot:
    """The group's share against the number of links changed."""
    start, end = (0, advice.share_before), (advice.count or 0, advice.share_after)

    def curve(rounds: Sequence[Round]) -> list[charts.Point]:
        return [start, *((step.edges or 0, step.share) for step in rounds)]

    own = curve(advice.rounds) if advice.rounds else [start, end]
    if advice.stopped == "optimum":  # its rounds are tries at one budget, not a curve
        own = [start, (0, None), end]
    lines = [Line("Recommended", own, charts.RED)]
    if advice.expected_share is not None:
        expected = [(end[0], advice.expected_share)]
        lines.append(Line("At the expected acceptance", expected, charts.INK))
    styles = zip(cycle(_BASELINE_COLOURS), cycle(charts.DASHES[1:4]))
    for name, rounds in (advice.baselines or {}).items():
        lines.append(Line(name, curve(rounds), *next(styles)))
    edges, shares = zip(*(point for line in lines for point in line.points), strict=True)
    x = round_axis("Links changed", edges, short, finest=1)
    y = share_axis("Share of PageRank", [*shares, target])
    return Plot("", x, y, [*lines, level("Target", target, x, charts.GREY)])


def _advice_facts(advice: Recommendations) -> dict[str, str]:
    model = advice.acceptance_model
    return {
        "Links changed": number(advice.count),
        "Share if all are accepted": percent(advice.share_after),
        "Share at the expected acceptance": percent(advice.expected_share),
        "Mean chance of acceptance": percent(advice.mean_acceptance),
        "AUC of the acceptance model": times(model.auc if model else None),
        **_personal_facts(advice),
        **{
            f"Mean chance of acceptance: {name}": percent(rounds[-1].mean_acceptance)
            for name, rounds in (advice.baselines or {}).items()
            if rounds
        },
    }


def _personal_facts(effect: Effect) -> dict[str, str]:
    return {
        "An account's mean gap from the target, before": percent(effect.mean_absolute_gap_before),
        "An account's mean gap from the target, after": percent(effect.mean_absolute_gap_after),
    }
