"""A generated graph, and the study of many."""

from collections.abc import Iterator
from itertools import cycle, product

from fairspark.report import charts
from fairspark.report.charts import Bar, Line, Plot, Shape, level, named_axis, outline, share_axis
from fairspark.report.drawing import bars, plots
from fairspark.report.markup import Html, section, table, tag
from fairspark.report.view import View
from fairspark.report.wording import counted, decimal, percent, times
from fairspark.results.sections.synthetic import Generated, StudyPoint

_VIOLIN_SIZES = (0.1, 0.3, 0.5)
_COLOURS = (charts.BLUE, charts.SKY, charts.GREEN, charts.ORANGE, charts.RED, charts.PINK)


class Grid:
    """The study's points, by case, size and homophily."""

    def __init__(self, points: list[StudyPoint]) -> None:
        self.at = {(point.case, point.size, point.homophily): point for point in points}
        self.cases = list(dict.fromkeys(point.case for point in points))
        self.sizes = sorted({point.size for point in points})
        self.homophilies = sorted({point.homophily for point in points})


def opening(view: View) -> Iterator[str]:
    if graph := view.summary.generated:
        yield from _generated(graph)
    if points := view.summary.study:
        yield from _study(points, view.settings["repeats"], view.settings["node_count"])


def _generated(graph: Generated) -> Iterator[str]:
    yield (
        f"Generated {counted(graph.nodes, 'node')}, {percent(graph.red_share)} of them red, "
        f"and {counted(graph.links, 'undirected link')}."
    )
    yield (
        f"Red nodes hold {percent(graph.red_degree_share)} of the link ends, and "
        f"{percent(graph.crossing_share)} of the links join red to blue."
    )
    yield "Each link is written in both directions. Audit the graph with --protected red."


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


def sections(view: View) -> Iterator[Html]:
    if graph := view.summary.generated:
        red = graph.red_share
        shares = [
            ("Red share of the link ends", graph.red_degree_share, red),
            ("Links that join red to blue", graph.crossing_share, 2 * red * (1 - red)),
        ]
        yield section(
            "generated",
            "The graph",
            "Nodes arrived one by one and linked to well-linked nodes, with a bias for or against "
            "their own colour. The marks are what linking with no such bias would give.",
            bars(Bar(name, percent(share), share, mark=mark) for name, share, mark in shares),
        )
    if view.summary.study:
        yield from _study_sections(Grid(view.summary.study))


def _study_sections(grid: Grid) -> Iterator[Html]:
    yield section(
        "study-shares",
        "Rank against group size",
        "Homophily is a group's taste for its own kind: above 0.5 it prefers its own, and below "
        "0.5 the other. In the symmetric case both groups have it; in the asymmetric case only red "
        "does, and blue is neutral. Above the diagonal, red holds more than its share.",
        plots([_share_plot(grid, case) for case in grid.cases], 300),
    )
    nearest = {min(grid.sizes, key=lambda size: abs(size - wanted)) for wanted in _VIOLIN_SIZES}
    sizes = grid.sizes if len(grid.sizes) <= len(_VIOLIN_SIZES) else sorted(nearest)
    yield section(
        "study-violins",
        "What each node sees",
        "Follow links at random from one node: its personalized red share is the part of those "
        "visits that goes to red nodes. A shape is wide where many nodes lie, the red ones on its "
        "left and the blue on its right. Where the two halves part, red and blue nodes see "
        "different networks, even if the overall share is fair.",
        plots([_violin_plot(grid, case, size) for case, size in product(grid.cases, sizes)], 200),
    )
    yield section(
        "study-table",
        "Red share of PageRank",
        "The means behind the first figure: a row for each size of the red group, and a column "
        "for each homophily.",
        tag("div.panels", (_share_table(grid, case) for case in grid.cases)),
    )


def _share_plot(grid: Grid, case: str) -> Plot:
    """Red PageRank against the group's size, with a line for each homophily."""
    lines = [
        Line(
            f"Homophily {homophily:g}",
            [(size, grid.at[case, size, homophily].pagerank_share) for size in grid.sizes],
            colour,
            dash,
        )
        for homophily, colour, dash in zip(grid.homophilies, cycle(_COLOURS), cycle(charts.DASHES))
    ]
    x, y = share_axis("Red share of the nodes", [0, 1]), share_axis("Red share of PageRank", [0, 1])
    parity = Line("Parity", [(0, 0), (1, 1)], charts.GREY, is_guide=True)
    return Plot(case.capitalize(), x, y, [*lines, parity])


def _violin_plot(grid: Grid, case: str, size: float) -> Plot:
    """Red and blue nodes' personalized shares against homophily."""
    shapes = []
    for place, homophily in enumerate(grid.homophilies):
        point = grid.at[case, size, homophily]
        halves = (point.red_histogram, -0.44, charts.RED), (point.blue_histogram, 0.44, charts.BLUE)
        for histogram, side, colour in halves:
            corners = [(place + side * width, share) for share, width in outline(histogram)]
            shapes.append(Shape(corners, colour))
    x = named_axis("Homophily", [f"{value:g}" for value in grid.homophilies], most=6)
    y = share_axis("Personalized red share", [0, 1])
    return Plot(
        f"{case.capitalize()}, {100 * size:g}% red", x, y, [level("Parity", size, x)], shapes
    )


def _share_table(grid: Grid, case: str) -> Html:
    columns = {"Size": [percent(size) for size in grid.sizes]}
    for homophily in grid.homophilies:
        points = (grid.at[case, size, homophily] for size in grid.sizes)
        columns[f"{homophily:g}"] = [percent(point.pagerank_share) for point in points]
    return tag("figure", tag("h3", case.capitalize()), table(columns))
