"""What changed links or weights would do for the protected group, and who would gain."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, bars, level, plot, round_axis, share_axis
from fairspark.report.markup import Html, figure
from fairspark.report.topics.gap import could_be_chance
from fairspark.report.topics.rankings import share_figure
from fairspark.report.view import Group, View
from fairspark.report.wording import counted, from_to, part, percent
from fairspark.results.sections import links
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


def what_if(view: View) -> Iterator[str]:
    if effect := view.summary.what_if:
        rows = (
            Bar(group.name, from_to(group.pagerank_share, after), after, mark=group.target_share)
            for group in view.in_detail
            if (after := group.pagerank_share_after) is not None
        )
        how = "Once the changes are made. The mark is the group's target."
        yield figure("Each group's share", how, bars(rows))
        yield from _effect("They", effect)


def advice(view: View, group: Group) -> Iterator[str]:
    found = view.summary.recommendations
    remedies = [*_links(view, group), *_weights(view, group)]
    adjusted, is_behind = group.adjusted_ratio, group.pagerank_share < group.population_share
    is_level = adjusted is not None and (adjusted >= 1 or could_be_chance(group.adjusted_chance))
    if remedies and group.could_be_chance and group.ratio < 1:
        yield "Perhaps nothing is needed, since the gap could be chance."
    elif remedies and is_behind and is_level:
        alike = f"the group is not behind accounts alike in {view.controls}"
        yield f"First decide whether this gap should be closed, since {alike}."
    yield from remedies
    if found and found.search_exact is False:
        yield "The gains are exact, but not every candidate was scored, so a better link may exist."
    if found and found.edge_effects_exact is False:
        yield "Not every existing link was scored, so a more influential one may exist."


def _effect(change: str, effect: links.Effect | Reweighting) -> Iterator[str]:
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
    if effect.change_histogram:
        yield _who_gains(effect.change_histogram)


def _who_gains(histogram: list[int]) -> Html:
    ends = [None if end is None else links.CHANGE_EDGES.index(end) + 1 for end in _CLASSES.values()]
    shares = [sum(histogram[start:end]) / sum(histogram) for start, end in pairwise([0, *ends])]
    colours = *[charts.RED] * 3, charts.GREY, *[charts.BLUE] * 3
    rows = list(map(Bar, _CLASSES, map(part, shares), shares, colours))
    how = "The group's members, by the change in their own PageRank."
    return figure("Who gains", how, bars(rows[::-1]))


def _links(view: View, group: Group) -> Iterator[str]:
    found, objective = view.summary.recommendations, view.settings.get("objective", "parity")
    if not found or view.settings.get("top_k") == 0:
        return
    if not found.count:
        yield links.ENDINGS.get(found.stopped or "", "Nothing is recommended.")
        return
    yield _curve(found, group.target_share)
    yield from _effect(counted(found.count, _CHANGES[view.settings.get("action", "add")]), found)
    if found.personalized_spread_after is not None:
        spread = from_to(found.personalized_spread_before, found.personalized_spread_after)
        yield (
            "They were chosen to even out what accounts see of the group: the mean distance of an "
            f"account's personalized share from the overall share would go {spread}."
        )
    if found.expected_share is not None:
        expected = percent(found.expected_share)
        yield f"If some are not accepted, the share may be nearer {expected}."
    if links.falls_short(objective, found.stopped or ""):
        yield f"The target of {percent(group.target_share)} is not reached."
    if found.stopped == "budget":  # a word that a reader would take for money
        yield "A larger --top-k allows more links."
    else:
        yield links.ENDINGS[found.stopped or ""]
    if objective in ("parity", "maximize") and (found.members_losing or 0) > 0.5:
        yield "Use --objective broad for links that lift the members widely."


def _weights(view: View, group: Group) -> Iterator[str]:
    if not (weights := view.summary.reweighting):
        return
    if weights.edges_changed:
        shares = {"Now": weights.share_before, "With the new weights": weights.share_after}
        yield share_figure("Following the same links more often or less", group, shares)
        changed = counted(weights.edges_changed, "link")
        yield from _effect(f"Reweighting {changed} by at most {percent(weights.bound)}", weights)
    if weights.message:
        yield weights.message
    most_lose = (weights.members_losing or 0) > 0.5
    if most_lose and view.settings.get("objective") in ("parity", "maximize"):
        yield "Use --objective broad for weights that lift the members widely."
    elif most_lose:
        yield "Before you use these weights, try new links, which are chosen to spread the gain."


def _curve(found: links.Recommendations, target: float) -> Html:
    """The group's share against the number of links changed."""
    start, end = (0, found.share_before), (found.count or 0, found.share_after)

    def through(rounds: Sequence[links.Round]) -> list[tuple[float, float | None]]:
        return [start, *((step.edges or 0, step.share) for step in rounds)]

    own = through(found.rounds) if found.rounds else [start, end]
    how = "If every recommendation is accepted, and nothing else changes."
    if found.stopped == "optimum":  # its rounds are tries at one budget, not a curve
        own = [start, (0, None), end]
        how += " The two dots are today, and the best choice within each account's budget."
    lines = [Line("Recommended", own, charts.RED)]
    if found.expected_share is not None:
        expected = [(end[0], found.expected_share)]
        lines.append(Line("At the expected acceptance", expected, charts.INK))
    if found.baselines:
        how += " The broken lines are ordinary recommenders, which ignore the groups."
        styles = zip(cycle(_BASELINE_COLOURS), cycle(charts.DASHES[1:4]))
        lines += [Line(name, through(own), *next(styles)) for name, own in found.baselines.items()]
    edges, shares = zip(*(point for line in lines for point in line.points), strict=True)
    x = round_axis("Links changed", edges, _short, finest=1)
    y = share_axis("Share of PageRank", [*shares, target])
    return figure("The group's share", how, plot(x, y, [*lines, level("Target", target, x)], 240))


def _short(count: float) -> str:
    """Such as 20k."""
    power = min(3, int(math.log10(max(count, 1))) // 3)
    return f"{count / 1000**power:g}{('', 'k', 'M', 'B')[power]}"
