"""A generated graph, and the study of many."""

from collections.abc import Iterator
from itertools import cycle, product

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, Violin, bars, plot, share_axis, violins
from fairspark.report.markup import Html, figure, note
from fairspark.report.view import View
from fairspark.report.wording import counted, decimal, percent, times
from fairspark.results.sections.synthetic import Generated, StudyPoint

_VIOLIN_SIZES = (0.1, 0.3, 0.5)
_COLOURS = (charts.BLUE, charts.SKY, charts.GREEN, charts.ORANGE, charts.RED, charts.PINK)


def opening(view: View) -> Iterator[str]:
    if graph := view.summary.generated:
        yield (
            f"Generated {counted(graph.nodes, 'node')}, {percent(graph.red_share)} of them red, "
            f"and {counted(graph.links, 'undirected link')}."
        )
        yield (
            f"Red nodes hold {percent(graph.red_degree_share)} of the link ends, and "
            f"{percent(graph.crossing_share)} of the links join red to blue."
        )
        yield "Each link is written in both directions. Audit the graph with --protected red."
    if points := view.summary.study:
        yield from _study(points, view.settings["repeats"], view.settings["node_count"])


def _study(points: list[StudyPoint], repeats: int, node_count: int) -> Iterator[str]:
    def ratio(point: StudyPoint) -> float:
        return point.pagerank_share / point.size

    least, most = min(points, key=ratio), max(points, key=ratio)
    yield (
        f"In {counted(len(points) * repeats, 'generated graph')} of {counted(node_count, 'node')}, "
        f"the red group held from {times(ratio(least))} to {times(ratio(most))} times its "
        "proportional share of PageRank."
    )
    for word, point in (("Least", least), ("Most", most)):
        yield (
            f"{word}: {percent(point.pagerank_share)} of the rank for {percent(point.size)} "
            f"of the nodes, at {point.case} homophily {point.homophily:g}."
        )
    if repeats > 1:
        error = max(point.std_pagerank_share or 0 for point in points) / repeats**0.5
        yield (
            f"Each figure is the mean of {repeats} graphs, with a standard error of at most "
            f"{decimal(100 * error)} percentage points."
        )


def generated(graph: Generated) -> Iterator[Html]:
    red = graph.red_share
    rows = [
        ("Red share of the link ends", graph.red_degree_share, red),
        ("Links that join red to blue", graph.crossing_share, 2 * red * (1 - red)),
    ]
    yield figure(
        "The links",
        "Nodes arrived one by one and linked to well-linked nodes, with a bias for or against "
        "their own colour. The marks are what linking with no such bias would give.",
        bars(Bar(name, percent(share), share, mark=mark) for name, share, mark in rows),
    )


def shares(points: list[StudyPoint]) -> Iterator[Html]:
    """Red PageRank against the group's size, with a line for each homophily."""
    yield note(
        "Homophily is a group's taste for its own kind: above 0.5 it prefers its own, and below "
        "0.5 the other. In the symmetric case both groups have it; in the asymmetric case only red "
        "does, and blue is neutral. Above the diagonal, red holds more than its share."
    )
    x, y = share_axis("Red share of the nodes", [0, 1]), share_axis("Red share of PageRank", [0, 1])
    homophilies = sorted({point.homophily for point in points})
    for case in dict.fromkeys(point.case for point in points):
        lines = []
        for homophily, colour, dash in zip(homophilies, cycle(_COLOURS), cycle(charts.DASHES)):
            own = [point for point in points if (point.case, point.homophily) == (case, homophily)]
            curve = sorted((point.size, point.pagerank_share) for point in own)
            lines.append(Line(f"Homophily {homophily:g}", curve, colour, dash))
        parity = Line("Parity", [(0, 0), (1, 1)], charts.GREY, is_guide=True)
        yield figure(case.capitalize(), "", plot(x, y, [*lines, parity], 300))


def personal_shares(points: list[StudyPoint]) -> Iterator[Html]:
    """Red and blue nodes' personalized shares at each homophily, for a few sizes."""
    yield note(
        "Follow links at random from one node: its personalized red share is the part of those "
        "visits that goes to red nodes. A shape is thick where many nodes lie, the red ones above "
        "and the blue below, and the mark is parity. Where the two halves part, red and blue nodes "
        "see different networks, even if the overall share is fair."
    )
    sizes = {point.size for point in points}
    if len(sizes) > len(_VIOLIN_SIZES):
        sizes = {min(sorted(sizes), key=lambda size: abs(size - near)) for near in _VIOLIN_SIZES}
    for size, case in product(sorted(sizes), dict.fromkeys(point.case for point in points)):
        rows = (
            Violin(
                f"Homophily {point.homophily:g}",
                f"red PageRank {percent(point.pagerank_share)}",
                point.red_histogram,
                point.blue_histogram,
            )
            for point in sorted(points, key=lambda point: point.homophily)
            if (point.size, point.case) == (size, case)
        )
        title = f"{case.capitalize()}, {100 * size:g}% red"
        yield figure(title, "", violins(rows, size, charts.RED))
