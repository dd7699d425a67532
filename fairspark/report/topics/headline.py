"""Whether the gap holds by other measures: the platform's own score, and inferred labels."""

from collections.abc import Iterator

from fairspark.report.charts import RATIO_AXIS, Bar
from fairspark.report.drawing import bars
from fairspark.report.markup import Html, note, section
from fairspark.report.topics.gap import estimates, ratio_bar
from fairspark.report.view import Group, View
from fairspark.report.wording import Answer, answer, percent, times
from fairspark.results.sections.findings import Inferred
from fairspark.results.sections.groups import SIGNIFICANCE, Chance


def could_be_chance(chance: Chance | None) -> bool:
    return chance is not None and chance.q_value is not None and chance.q_value > SIGNIFICANCE


def answers(view: View) -> Iterator[Answer]:
    if inferred := view.summary.inferred:
        yield from answer("And with uncertain labels?", _inferred(inferred))
    if group := view.protected:
        yield from answer("And by your own score?", _own_score(view, group), view.about(group))


def _inferred(inferred: Inferred) -> Iterator[str]:
    weighted, regression = inferred.weighted_ratio, inferred.regression_ratio
    if weighted is None:
        return
    yield f"The probabilities put the ratio at {estimates(inferred)}."
    yield (
        f"It is {times(weighted)}{_luck(inferred.weighted_chance)} if an account's rank tells "
        "nothing more about its group than its probability does."
    )
    if regression is not None:
        yield (
            f"It is {times(regression)}{_luck(inferred.regression_chance)} if its probability "
            "tells nothing more about its rank than its group does, as is likely if it was "
            "guessed from a name or a photo."
        )
    yield "The other figures take each label as certain, which can hide part of a gap."


def _own_score(view: View, group: Group) -> Iterator[str]:
    row = group.metrics
    if row.score_ratio is None:
        return
    differs = (row.score_ratio < 1) != (group.ratio < 1)
    turned = differs and not group.metrics.could_be_chance and not could_be_chance(row.score_chance)
    yield (
        f'By "{view.settings.get("score_column")}" the group holds {percent(row.score_share)}, '
        f"or {times(row.score_ratio)} times its target{_luck(row.score_chance)}"
        + (": the opposite of what PageRank shows." if turned else ".")
    )
    yield "That measures attention only if twice the score means twice the attention."


def _luck(chance: Chance | None) -> str:
    return " (which could be chance)" if could_be_chance(chance) else ""


def sections(view: View) -> Iterator[Html]:
    group = view.protected
    if not group or len(rows := list(_bars(view, group))) < 2:
        return
    sized = "The median, the top 1% and the controls compare it with its size, not its target."
    yield section(
        "measures",
        "Does the gap hold by other measures?",
        f"The ratio of accounts with {group.quoted_name}, measured in several ways. A bar that "
        "ends inside its grey band could be chance.",
        bars(rows, RATIO_AXIS),
        note(sized) if group.has_own_target else None,
    )


def _bars(view: View, group: Group) -> Iterator[Bar]:
    row, inferred = group.metrics, view.summary.inferred or Inferred()
    usual = row.chance_low, row.chance_high
    yield ratio_bar(
        "Share of PageRank", group.ratio, usual, could_be_chance=group.metrics.could_be_chance
    )
    top = (row.top_ratio or {}).get(100), (row.top_chance or {}).get(100)
    measures = {
        "Without the top 1% of accounts": (row.trimmed_ratio, row.trimmed_chance),
        "The median member": (row.median_ratio, row.median_chance),
        "Places in the top 100": top,
        "Links received": (row.in_degree_ratio, row.in_degree_chance),
        f"Among accounts alike in {controls(view)}": (row.adjusted_ratio, row.adjusted_chance),
        f"Share of {view.settings.get('score_column')}": (row.score_ratio, row.score_chance),
        "Weighted by the probabilities": (inferred.weighted_ratio, inferred.weighted_chance),
        "Fitted to the probabilities": (inferred.regression_ratio, inferred.regression_chance),
    }
    for name, (ratio, chance) in measures.items():
        if ratio is not None:
            usual = (chance.low, chance.high) if chance else (None, None)
            yield ratio_bar(name, ratio, usual, could_be_chance=could_be_chance(chance))


def controls(view: View) -> str:
    return ", ".join(view.settings.get("controls") or [])
