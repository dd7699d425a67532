"""Which way the protected group's standing is moving, and what moved it."""

from collections.abc import Iterator

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, Plot, level, named_axis, points_axis, round_axis
from fairspark.report.drawing import bars, plots
from fairspark.report.markup import Html, facts, fold, section, table
from fairspark.report.view import Group, View
from fairspark.report.wording import (
    MISSING,
    Answer,
    answer,
    from_to,
    listed,
    number,
    percent,
    points,
    times,
)
from fairspark.results.sections.findings import Change
from fairspark.results.sections.monitoring import EarlierRun, Gate, direction

_DIRECTIONS = {"better": "better", "worse": "worse", "same": "no better or worse"}
_LEAST_SHARE = 1e-5  # a smaller change is within the solver's error
_NOTICEABLE = 0.005  # of the target. Any ordinary account can make much of a smaller change.
_ONE_MOVER = 0.4  # one account that makes this part of the change is worth a mention


def answers(view: View) -> Iterator[Answer]:
    if group := view.protected:
        sentences = [*_direction(view, group), *_change(view.summary.change, group)]
        yield from answer("Which way is it moving?", sentences, view.about(group))


def _direction(view: View, group: Group) -> Iterator[str]:
    trend, change = view.summary.trend, view.summary.change
    runs = [(run.run_date, run.ratio) for run in view.summary.history or []][:-1]
    known = [(day, ratio) for day, ratio in runs if ratio is not None]
    if not known and change and change.previous_ratio is not None:
        known = [(change.previous_date, change.previous_ratio)]
    if known:
        (first_day, first), (day, last) = known[0], known[-1]
        word = _DIRECTIONS[direction(last, group.ratio)].capitalize()
        word += " (and now below its target)" if last > 1 > group.ratio else ""
        yield f"{word}: the ratio went {_from_to(last, day, group.ratio)} now."
        if len(known) > 1:
            overall = _DIRECTIONS[direction(first, group.ratio)]
            yield f"In the longer run it is {overall}: it was {times(first)} on {first_day}."
    elif trend and view.summary.history:
        yield "There is no earlier run to compare with."
    if trend and trend.differing_settings:
        names = listed(["--" + name.replace("_", "-") for name in trend.differing_settings])
        yield f"The latest earlier run is not compared, since its settings differ: {names}."


def _from_to(before: float, day: str | None, now: float) -> str:
    digits = 3 if abs(now - before) < 0.02 else 2
    return f"from {times(before, digits)} on {day or 'an earlier day'} to {times(now, digits)}"


def _parts(change: Change) -> dict[str, float]:
    """The largest first."""
    parts = {
        "changed links": change.links or 0,
        "accounts that joined or left": change.membership or 0,
        "changed labels": change.labels or 0,
    }
    return dict(sorted(parts.items(), key=lambda pair: -abs(pair[1])))


def _change(change: Change | None, group: Group) -> Iterator[str]:
    if not change or change.total is None:
        return
    since = f"Since the audit of {change.previous_date}" if change.previous_date else "Since then"
    least = max(_LEAST_SHARE, max(map(abs, _parts(change).values())) / 10)
    parts = [f"{name} ({points(by)})" for name, by in _parts(change).items() if abs(by) >= least]
    if not parts:
        yield f"{since}, nothing has moved its share."
        return
    share = from_to(group.share - change.total, group.share)
    others = f", and less through {listed(parts[1:])}" if parts[1:] else ""
    yield f"{since} its share went {share}, mostly through {parts[0]}{others}."
    if change.previous_share and change.previous_ratio:
        target = change.previous_share / change.previous_ratio
        if abs(target - group.target) > abs(change.total) / 4:
            yield f"Its target moved too, {from_to(target, group.target)}."
    has_moved = abs(change.total) >= _NOTICEABLE * group.target
    if has_moved and (change.top_mover or 0) / change.total >= _ONE_MOVER:
        yield "Much of that is the rise or fall of a single account."


def sections(view: View) -> Iterator[Html]:
    if len(runs := view.summary.history or []) > 1:
        is_judged = "share" in view.settings.get("gate_on", ["share"])
        gate = view.summary.gate if is_judged else None
        yield section(
            "history",
            "The trend",
            "The group's share over its target in each run. A break in the line is a run whose "
            "figure is withheld or undefined.",
            plots([_history_plot(runs, gate or Gate())], 180),
            fold("The runs", _history_table(runs[::-1])),
        )
    if (change := view.summary.change) and (total := change.total) is not None:
        parts = _parts(change).items()
        rows = [charts.signed_bar(name.capitalize(), value, points(value)) for name, value in parts]
        rows.append(Bar("In all", points(total), total, charts.INK, mark=0, is_bold=True))
        counts = {"Accounts that joined": change.joined, "Accounts that left": change.left}
        yield section(
            "change",
            "What changed",
            "The change in the group's share of PageRank, split exactly into its causes. The "
            "result's table of nodes names the accounts behind it.",
            bars(rows, points_axis(row.value for row in rows)),
            facts({name: number(count) for name, count in counts.items()}),
        )


def _history_plot(runs: list[EarlierRun], gate: Gate) -> Plot:
    x = named_axis("Run", [run.run_date or "" for run in runs], most=3)
    limits = [
        ("Warns below", gate.warn_below, charts.ORANGE, "2 3"),
        ("Fails below", gate.fail_below, charts.INK, "8 3"),
        ("Fails above", gate.fail_above, charts.INK, "8 3 2 3"),
    ]
    lines = [
        Line("Share over target", list(enumerate(run.ratio for run in runs)), charts.RED),
        level("On target", 1, x, charts.GREY),
    ]
    for name, limit, colour, dash in limits:
        if limit is not None:
            lines.append(level(f"{name} {limit:g}", limit, x, colour, dash))
    ratios = [ratio for line in lines for _, ratio in line.points]
    return Plot("", x, round_axis("Share over target", ratios, "{:g}".format, 0.01), lines)


def _history_table(runs: list[EarlierRun]) -> Html:
    return table(
        {
            "Run": [run.run_date or "" for run in runs],
            "Share": [percent(run.pagerank_share) for run in runs],
            "Target": [percent(run.phi) for run in runs],
            "Ratio": [times(run.ratio) for run in runs],
            "Verdict": [run.verdict or MISSING for run in runs],
        }
    )
