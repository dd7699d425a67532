"""The figures of a run on a graph, from its suppressed summary."""

from typing import Any

from fairspark.report import charts
from fairspark.report.charts import Line, Plot, level, named_axis, round_axis, share_axis, short
from fairspark.report.privacy import Summary

Row = dict[str, Any]

MOST_IN_DETAIL = 8

_BASELINE_COLOURS = (charts.BLUE, charts.GREEN, charts.PINK, charts.ORANGE, charts.SKY)


def by_attribute(summary: Summary) -> dict[str, list[Row]]:
    """The rows that may be shown: the protected group, then the others from the largest down."""
    found: dict[str, list[Row]] = {}
    for row in summary.get("groups", []):
        rows = found.setdefault(row["attribute"], [])
        if not row["suppressed"]:
            is_protected = len(found) == 1 and row["group"] == summary.get("protected")
            colour = charts.RED if is_protected else charts.BLUE
            # A bare number beside a figure would be read as one of its values.
            name = f"Group {row['group']}" if row["group"].isdigit() else row["group"]
            rows.append(row | {"name": name, "is_protected": is_protected, "colour": colour})
    for rows in found.values():
        rows.sort(key=lambda row: (not row["is_protected"], -row["nodes"]))
    return found


def top_plots(rows: list[Row]) -> list[Plot]:
    """For each group, its share of the top k as k grows to the whole graph."""
    rows = [row for row in rows if row.get("top_share")]
    keys = {"top_share": "PageRank", "fair_top_share": "Fair ranking"}
    shares = [share for row in rows for key in keys for share in (row.get(key) or {}).values()]
    others = [row[key] for row in rows for key in ("target_share", "population_share")]
    y, plots = share_axis("Share of the top", [0, *shares, *others]), []
    for row in rows:
        x = named_axis("Size of the top", [*(short(int(k)) for k in row["top_share"]), "all"])
        lines = [
            Line(name, list(enumerate([*row[key].values(), row["population_share"]])), colour, dash)
            for (key, name), colour, dash in zip(
                keys.items(), (charts.INK, charts.GREEN), charts.DASHES, strict=False
            )
            if row.get(key)
        ]
        target = level("Target", row["target_share"], x, charts.GREY)
        plots.append(Plot(row["name"], x, y, [*lines, target]))
    return plots


def recommendation_plot(summary: Summary) -> Plot | None:
    advice = summary.get("recommendations") or {}
    if not advice.get("count"):
        return None
    start = (0, advice["share_before"])
    baselines = advice.get("baselines") or {}
    lines = [
        Line(name, [start, *_curve(rounds)], _BASELINE_COLOURS[i % 5], charts.DASHES[1 + i % 3])
        for i, (name, rounds) in enumerate(baselines.items())
    ]
    end: charts.Point = (advice["count"], advice["share_after"])
    if advice.get("stopped") == "optimum":  # its rounds are tries at one budget, not a curve
        own = [start, (0, None), end]
    else:
        own = [start, *(_curve(advice.get("rounds") or []) or [end])]
    lines.insert(0, Line("Recommended", own, charts.RED))
    if (expected := advice.get("expected_share")) is not None:
        lines.insert(1, Line("At the expected acceptance", [(end[0], expected)], charts.INK))
    edges, shares = zip(*(point for line in lines for point in line.points), strict=True)
    x = round_axis("Links changed", edges, short, finest=1)
    y = share_axis("The group's share of PageRank", [*shares, summary["phi"]])
    return Plot("", x, y, [*lines, level("Target", summary["phi"], x, charts.GREY)])


def history_plot(summary: Summary) -> Plot | None:
    runs = summary.get("history", [])
    if len(runs) < 2:
        return None
    x = named_axis("Run", [run["run_date"] for run in runs], most=3)
    gate = summary.get("gate") or {}
    limits = [
        ("On target", 1, charts.GREY, "4 4"),
        ("Warns below", gate.get("warn_below"), charts.ORANGE, "2 3"),
        ("Fails below", gate.get("fail_below"), charts.INK, "8 3"),
        ("Fails above", gate.get("fail_above"), charts.INK, "8 3 2 3"),
    ]
    lines = [
        Line("Share over target", list(enumerate(run["ratio"] for run in runs)), charts.RED),
        *(level(name, at, x, colour, dash) for name, at, colour, dash in limits if at is not None),
    ]
    ratios = [ratio for line in lines for _, ratio in line.points]
    return Plot("", x, round_axis("Share over target", ratios, "{:g}".format, 0.01), lines)


def _curve(rounds: list[Row]) -> list[charts.Point]:
    return [(step["edges"], step["share"]) for step in rounds]
