"""Bars, violins and line plots as SVG.

Places are percentages, so a chart stretches and its text does not. Users' labels stay in HTML
beside the drawings, where they wrap.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from fairspark.report.markup import Content, Html, label, tag
from fairspark.report.wording import number, points

# Okabe and Ito's colours, which readers with any colour vision tell apart.
RED, BLUE, GREEN = "#d55e00", "#0072b2", "#009e73"
PINK, ORANGE, SKY = "#cc79a7", "#e69f00", "#56b4e9"
INK, GREY = "#1f2933", "#7b8794"
DASHES = "", "8 3", "2 3", "8 3 2 3", "4 4"


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]

    def at(self, value: float) -> float:
        """From 0 to 100. A value beyond an end of the axis is put there."""
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)


# The same in every report, so that a small gap looks small.
RATIO_AXIS = Axis("", 0, 2, {0: "0", 0.5: "half", 1: "on target", 1.5: "1.5", 2: "2 or more"})
WHOLE_AXIS = Axis("", 0, 1, {share / 4: f"{25 * share}%" for share in range(5)})


def round_axis(
    title: str, values: Iterable[float | None], label: Callable[[float], str], finest: float = 1e-4
) -> Axis:
    """An axis with up to six round ticks, which covers the values."""
    known = [value for value in values if value is not None] or [0, 1]
    rough = max((max(known) - min(known)) / 5, finest)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first = math.floor(min(known) / step + 1e-9)
    last = max(first + 1, math.ceil(max(known) / step - 1e-9))
    ticks = [round(index * step, 10) for index in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: label(tick) for tick in ticks})


def share_axis(title: str, values: Iterable[float | None]) -> Axis:
    return round_axis(title, values, lambda share: f"{100 * share:g}%")


class Bar(NamedTuple):
    name: str
    text: str  # its value in words
    value: float
    colour: str = BLUE
    start: float = 0
    mark: float | None = None  # what it is compared with
    band: tuple[float, float] | None = None  # where chance would end it
    badge: str = ""
    is_bold: bool = False


def bars(rows: Iterable[Bar], axis: Axis = WHOLE_AXIS) -> Html:
    def span(kind: str, ends: Iterable[float], inset: int, **style: str) -> Html:
        left, right = sorted(map(axis.at, ends))
        width = f"{right - left:.2f}%"
        return tag(kind, x=f"{left}%", width=width, y=inset, height=18 - 2 * inset, **style)

    def drawn(bar: Bar) -> Html:
        name = tag("b" if bar.is_bold else "span", label(bar.name))
        badge = tag("span.badge", bar.badge) if bar.badge else None
        track = span("rect.track", (axis.low, axis.high), 4)
        band = span("rect.band", bar.band, 0) if bar.band else None
        filled = span("rect.bar", (bar.start, bar.value), 4, fill=bar.colour)
        strip = _strip(18, track, band, filled, _mark(bar.mark, axis))
        return _row([name, " ", badge], bar.text, strip)

    return tag("div.bars", map(drawn, rows), _ruler(axis))


def parts_of_a_sum(parts: Mapping[str, float], total_name: str, total: float) -> Html:
    """Differences between shares, on either side of 0, and then what they add up to."""
    rows = [
        Bar(name, points(by), by, RED if by < 0 else BLUE, mark=0) for name, by in parts.items()
    ]
    rows.append(Bar(total_name, points(total), total, INK, mark=0, is_bold=True))
    values = [0, *parts.values(), total]
    return bars(rows, round_axis("", values, lambda tick: f"{100 * tick:+g}" if tick else "0"))


class Violin(NamedTuple):
    """Two histograms over the shares from 0 to 1, back to back."""

    name: str
    text: str
    upper: Sequence[int]
    lower: Sequence[int]


def violins(rows: Iterable[Violin], mark: float, upper_colour: str = BLUE) -> Html:
    def half(counts: Sequence[int], side: int, colour: str) -> Html:
        bins, peak = len(counts), max(*counts, 1)
        outline = (f"{(at + 0.5) / bins:g},{side * n / peak:.3f}" for at, n in enumerate(counts))
        return tag("polygon", points=f"0,0 {' '.join(outline)} 1,0", fill=colour)

    def drawn(row: Violin) -> Html:
        halves = half(row.upper, -1, upper_colour), half(row.lower, 1, BLUE)
        stretched = tag("svg", halves, viewBox="0 -1 1 2", preserveAspectRatio="none")
        middle = tag("line.grid", x2="100%", y1="50%", y2="50%")
        strip = _strip(48, middle, stretched, _mark(mark, WHOLE_AXIS))
        return _row(label(row.name), row.text, strip)

    return tag("div.bars", map(drawn, rows), _ruler(WHOLE_AXIS))


def _strip(height: int, *content: Content) -> Html:
    return tag("svg", content, width="100%", height=height, aria_hidden="true")


def _row(name: Content, text: str, drawing: Html) -> Html:
    return tag("div.row", tag("div.caption", tag("span", name), tag("span.value", text)), drawing)


def _mark(value: float | None, axis: Axis) -> Html | None:
    if value is None:
        return None
    return tag("line.mark", x1=f"{axis.at(value)}%", x2=f"{axis.at(value)}%", y2="100%")


def _ruler(axis: Axis) -> Html:
    anchors = {axis.low: "start", axis.high: "end"}
    ticks = (
        tag("text", name, x=f"{axis.at(value)}%", y=13, text_anchor=anchors.get(value, "middle"))
        for value, name in axis.ticks.items()
    )
    return _strip(18, ticks)


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float | None]]  # the line breaks where there is no value
    colour: str
    dash: str = ""
    is_guide: bool = False  # thinner, and without dots


def level(name: str, value: float, x: Axis, colour: str = GREY, dash: str = "4 4") -> Line:
    return Line(name, [(x.low, value), (x.high, value)], colour, dash, is_guide=True)


def plot(x: Axis, y: Axis, lines: Sequence[Line], height: int = 220) -> Html:
    """The first line is drawn on top."""
    legend = tag("ul.legend", (tag("li", _sample(line), line.name) for line in lines))
    content = _grid(x, y), (_traced(line, x, y) for line in reversed(lines))
    described = f"{y.title} against {x.title.lower()}"
    drawing = tag("svg", content, role="img", aria_label=described, width="100%", height=height)
    titles = tag("div.axis", y.title), tag("div.axis.across", x.title)
    return tag("div", legend, titles[0], tag("div.plot", drawing), titles[1])


def _stroke(line: Line, **ends: object) -> Html:
    style = {"stroke": line.colour, "stroke_dasharray": line.dash or None}
    return tag("line", **ends, **style, stroke_width=1.25 if line.is_guide else 2)


def _sample(line: Line) -> Html:
    stroke = _stroke(line, x2=28, y1=5, y2=5) if len(line.points) > 1 else None
    dot = None if line.is_guide else tag("circle", cx=14, cy=5, r=3, fill=line.colour)
    return tag("svg", stroke, dot, width=28, height=10, aria_hidden="true")


def _grid(x: Axis, y: Axis) -> Iterator[Html]:
    for value, name in y.ticks.items():
        height = f"{100 - y.at(value):.2f}%"
        yield tag("line.grid", x2="100%", y1=height, y2=height)
        yield tag("text", name, x=-8, y=height, dy=4, text_anchor="end")
    for value, name in x.ticks.items():
        yield tag("text", name, x=f"{x.at(value)}%", y="100%", dy=18, text_anchor="middle")


def _traced(line: Line, x: Axis, y: Axis) -> Iterator[Html]:
    places = [
        None if value is None else (f"{x.at(at)}%", f"{100 - y.at(value):.2f}%")
        for at, value in line.points
    ]
    for start, end in pairwise(places):
        if start and end:
            yield _stroke(line, x1=start[0], y1=start[1], x2=end[0], y2=end[1])
    for place, (_, value) in zip(places, line.points, strict=True):
        if place and not line.is_guide:
            tip = tag("title", f"{line.name}: {number(value)}")
            yield tag("circle", tip, cx=place[0], cy=place[1], r=3, fill=line.colour)
