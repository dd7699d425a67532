"""Which way the protected group's standing is moving, and what moved it."""

from collections.abc import Iterator

from fairspark.report.charts import (
    INK,
    ORANGE,
    RED,
    Axis,
    Line,
    level,
    parts_of_a_sum,
    plot,
    round_axis,
)
from fairspark.report.markup import Html, figure
from fairspark.report.view import Group, View
from fairspark.report.wording import from_to, listed, points, times
from fairspark.results.sections.findings import Change
from fairspark.results.sections.monitoring import EarlierRun

_LEAST_SHARE = 1e-5  # a smaller change is within the solver's error
_NOTICEABLE = 0.005  # of the target. A smaller change does not show in a ratio of two decimals.
_ONE_MOVER = 0.4  # one account that makes this part of the change is worth a mention


def course(view: View, group: Group) -> Iterator[str]:
    change, runs = view.summary.change, view.summary.history or []
    known = [(run.run_date, run.ratio) for run in runs[:-1] if run.ratio is not None]
    if not known and change and change.previous_ratio is not None:
        known = [(change.previous_date, change.previous_ratio)]
    if known:
        (first_day, first), (day, last) = known[0], known[-1]
        word = _direction(last, group.ratio).capitalize()
        word += " (and now below its target)" if last > 1 > group.ratio else ""
        digits = 3 if abs(group.ratio - last) < 0.02 else 2
        before = f"{times(last, digits)} on {day or 'an earlier day'}"
        yield f"{word}: the ratio went from {before} to {times(group.ratio, digits)} now."
        if len(known) > 1:
            overall = _direction(first, group.ratio)
            yield f"In the longer run it is {overall}: it was {times(first)} on {first_day}."
    elif runs:
        yield "There is no earlier run to compare with."
    if differing := view.summary.differing_settings:
        names = listed(["--" + name.replace("_", "-") for name in differing])
        yield f"The latest earlier run is not compared, since its settings differ: {names}."
    if len(runs) > 1:
        is_broken = any(run.ratio is None for run in runs)
        how = "The line breaks where a run's figure is withheld or undefined." if is_broken else ""
        yield figure("The group's ratio in each run", how, _history(view, runs))
    if change and change.total is not None:
        yield from _change(change, change.total, group)


def _direction(before: float, now: float) -> str:
    """Whether a ratio has come nearer to 1, or gone further from it."""
    nearer = abs(before - 1) - abs(now - 1)
    if abs(nearer) < _NOTICEABLE:
        return "no better or worse"
    return "better" if nearer > 0 else "worse"


def _change(change: Change, total: float, group: Group) -> Iterator[str]:
    causes = {
        "changed links": change.links or 0,
        "accounts that joined or left": change.membership or 0,
        "changed labels": change.labels or 0,
    }
    parts = sorted(causes.items(), key=lambda pair: -abs(pair[1]))
    how = (
        "The change in the group's share of PageRank, split exactly into its causes. The result's "
        "table of nodes names the accounts behind it."
    )
    drawn = parts_of_a_sum({name.capitalize(): by for name, by in parts}, "In all", total)
    yield figure("What changed", how, drawn)
    since = f"Since the audit of {change.previous_date}" if change.previous_date else "Since then"
    least = max(_LEAST_SHARE, abs(parts[0][1]) / 10)
    named = [f"{name} ({points(by)})" for name, by in parts if abs(by) >= least]
    if not named:
        yield f"{since}, nothing has moved its share."
        return
    share = from_to(group.pagerank_share - total, group.pagerank_share)
    others = f", and less through {listed(named[1:])}" if named[1:] else ""
    yield f"{since} its share went {share}, mostly through {named[0]}{others}."
    if change.previous_share and change.previous_ratio:
        target = change.previous_share / change.previous_ratio
        if abs(target - group.target_share) > abs(total) / 4:
            yield f"Its target moved too, {from_to(target, group.target_share)}."
    # Any ordinary account can make much of a change that is next to nothing.
    has_moved = abs(total) >= _NOTICEABLE * group.target_share
    if has_moved and (change.top_mover or 0) / total >= _ONE_MOVER:
        yield "Much of that is the rise or fall of a single account."


def _history(view: View, runs: list[EarlierRun]) -> Html:
    last = len(runs) - 1
    margin = last / 8  # room for the two dates
    x = Axis("Run", -margin, last + margin, {at: runs[at].run_date or "" for at in (0, last)})
    lines = [
        Line("Share over target", list(enumerate(run.ratio for run in runs)), RED),
        level("On target", 1, x),
    ]
    if (gate := view.summary.gate) and "share" in view.settings.get("gate_on", ["share"]):
        for name, limit, colour, dash in (
            ("Warns below", gate.warn_below, ORANGE, "2 3"),
            ("Fails below", gate.fail_below, INK, "8 3"),
            ("Fails above", gate.fail_above, INK, "8 3 2 3"),
        ):
            if limit is not None:
                lines.append(level(f"{name} {limit:g}", limit, x, colour, dash))
    ratios = [ratio for line in lines for _, ratio in line.points]
    return plot(x, round_axis("Share over target", ratios, "{:g}".format, 0.01), lines, 180)
