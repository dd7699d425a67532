"""The finding's first lines: the headline, and the gate's verdict."""

from collections.abc import Iterator

from fairspark.report.topics import synthetic
from fairspark.report.topics.gap import estimates
from fairspark.report.view import Group, View
from fairspark.report.wording import counted, percents, times
from fairspark.results.sections.input import InputCounts

_VERDICTS = {
    "pass": "Verdict: pass.",
    "warn": "Verdict: warning.",
    "fail": "Verdict: fail.",
    "undefined": "Verdict: undefined.",
    "none": "No threshold was set, so there is no verdict.",
}


def opening(view: View) -> Iterator[str]:
    summary, group, found = view.summary, view.protected, view.summary.input or InputCounts()
    size = f"{counted(found.nodes, 'node')} and {counted(found.edges, 'directed link')}"
    if summary.generated or summary.study:
        yield from synthetic.opening(view)
    elif view.settings.get("validate_only"):
        yield f"The input is usable: {size}. Nothing was solved."
    elif summary.suppression and summary.suppression.protected:
        yield "The protected group cannot be reported on without exposing a small group."
    elif not group:
        yield f"PageRank was computed for {size}."
        if view.worst_first:
            yield f"No group was named as protected. {_standing(view, view.worst_first[0])}"
    elif group.attribute == view.settings.get("probability_column") and estimates(summary.inferred):
        # Cutting the probabilities in two is right under no condition, so it does not lead.
        yield (
            f'The group that "{group.attribute}" estimates holds {estimates(summary.inferred)} '
            "times its proportional share of PageRank."
        )
        yield f"The other figures count the likely members as the group. {_standing(view, group)}"
    elif summary.scanned:
        yield from _scan(view, group)
    else:
        yield _standing(view, group)


def verdict(view: View) -> Iterator[str]:
    """With its reasons, the gravest first."""
    summary, group, gate = view.summary, view.protected, view.summary.gate
    if summary.generated or summary.study or view.settings.get("validate_only"):
        return
    said = _VERDICTS[summary.verdict or "none"]
    yield said.replace(":", " after the changes:") if summary.what_if else said
    yield from (gate and gate.reasons) or []
    is_alarm = summary.verdict in ("warn", "fail") and not summary.scanned  # a scan allows for luck
    if group and summary.what_if and summary.verdict == "pass":
        yield f"The ratio would be {times(group.ratio_after)}."
    if group and not summary.what_if and is_alarm and group.could_be_chance:
        yield "The gap in its share of PageRank could be chance, though."


def _scan(view: View, chosen: Group) -> Iterator[str]:
    worst, standing = view.worst_first[0], _standing(view, chosen)
    choice = "No group was named, so the audit looked at all of them and chose"
    withheld = view.summary.suppression and view.summary.suppression.groups
    among = " of those that can be shown" if withheld else ""
    if worst is chosen and worst.falls_short:
        yield standing
        yield f"{choice} this one, which falls furthest short{among}."
        return
    if worst.falls_short:
        yield (
            f"Accounts with {worst.quoted_name} fall furthest short{among}: they hold "
            f"{times(worst.ratio)} times their share of PageRank."
        )
        yield from _wider_gap(view, worst)
    else:
        yield f"No group{among} falls short of its share of PageRank by more than chance."
    yield f'{choice} the worst in the column "{chosen.attribute}" as the protected one. {standing}'


def _wider_gap(view: View, worst: Group) -> Iterator[str]:
    """Some part of a group always fares worst, even if the column that cuts it plays no role."""
    wholes = (group for group in view.worst_first if group.traits.items() < worst.traits.items())
    alike = [whole for whole in wholes if worst.ratio >= whole.ratio * (worst.chance_low or 1)]
    if widest := max(alike, key=lambda group: group.nodes, default=None):
        yield (
            f"The gap is not theirs alone: accounts with {widest.quoted_name} as a whole are "
            f"about as far behind, at {times(widest.ratio)}."
        )


def _standing(view: View, group: Group) -> str:
    size, share, target = percents(group.population_share, group.pagerank_share, group.target_share)
    unlabelled = view.summary.input and view.summary.input.unlabelled_nodes
    ratio, gate = times(group.ratio), view.summary.gate
    if gate and float(ratio) in (gate.fail_below, gate.warn_below, gate.fail_above):
        ratio = f"{group.ratio:.6g}"  # or it would seem to be on a limit that it has passed
    return (
        f"Accounts with {group.quoted_name} make up {size} of "
        f"{'the labelled' if unlabelled else 'all'} accounts and hold {share} of the PageRank: "
        f"{ratio} times their "
        + (f"target of {target}." if group.has_own_target else "proportional share.")
    )
