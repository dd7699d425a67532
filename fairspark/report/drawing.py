"""The figures as SVG. Users' labels stay in HTML beside the drawings, where they wrap."""

from collections.abc import Iterable, Iterator, Sequence

from fairspark.report.charts import WHOLE_AXIS, Axis, Bar, Line, Plot, outline
from fairspark.report.markup import Content, Html, label, tag
from fairspark.report.wording import number

_MOST_DOTS = 30


def bars(rows: Iterable[Bar], axis: Axis = WHOLE_AXIS) -> Html:
    return tag("div.bars", (_bar(row, axis) for row in rows), _ruler(axis))


def violins(rows: Iterable[tuple[Bar, Sequence[int]]]) -> Html:
    """Histograms over the shares from 0 to 1, each with a dot at its bar's value."""
    return tag("div.bars", (_violin(*row) for row in rows), _ruler(WHOLE_AXIS))


def plots(panels: Sequence[Plot], height: int = 220) -> Html:
    """Side by side, under the legend of the first."""
    kind = "div.panels" if len(panels) in (1, 2, 4) else "div.panels.three"
    legend = tag("ul.legend", (tag("li", _sample(line), line.name) for line in panels[0].lines))
    return tag("div", legend, tag(kind, (_plot(panel, height) for panel in panels)))


def _strip(height: int, *content: Content) -> Html:
    return tag("svg", content, width="100%", height=height, aria_hidden="true")


def _row(bar: Bar, drawing: Html) -> Html:
    name = tag("b" if bar.is_bold else "span", label(bar.name))
    badge = tag("span.badge", bar.badge) if bar.badge else None
    caption = tag("div.caption", tag("span", name, " ", badge), tag("span.value", bar.text))
    return tag("div.row", caption, drawing)


def _bar(bar: Bar, axis: Axis) -> Html:
    def span(kind: str, ends: Iterable[float], inset: int, **style: str) -> Html:
        left, right = sorted(map(axis.at, ends))
        width = f"{right - left:.2f}%"
        return tag(kind, x=f"{left}%", width=width, y=inset, height=18 - 2 * inset, **style)

    track = span("rect.track", (axis.low, axis.high), 4)
    band = span("rect.band", bar.band, 0) if bar.band else None
    filled = span("rect.bar", (bar.start, bar.value), 4, fill=bar.colour)
    return _row(bar, _strip(18, track, band, filled, _mark(bar, axis)))


def _mark(bar: Bar, axis: Axis) -> Html | None:
    if bar.mark is None:
        return None
    x = f"{axis.at(bar.mark)}%"
    return tag("line.mark", x1=x, x2=x, y2="100%")


def _violin(bar: Bar, histogram: Sequence[int]) -> Html:
    half = outline(histogram)
    corners = [*half, *((share, -width) for share, width in reversed(half))]
    path = " ".join(f"{share:.3f},{width:.3f}" for share, width in corners)
    shape = tag("polygon", points=path, fill=bar.colour, stroke=bar.colour)
    stretched = tag("svg", shape, viewBox="0 -1.05 1 2.1", preserveAspectRatio="none")
    middle = tag("line.grid", x2="100%", y1="50%", y2="50%")
    mean = tag("circle.mean", cx=f"{WHOLE_AXIS.at(bar.value)}%", cy="50%", r=4)
    return _row(bar, _strip(56, middle, stretched, _mark(bar, WHOLE_AXIS), mean))


def _ruler(axis: Axis) -> Html:
    anchors = {axis.low: "start", axis.high: "end"}
    ticks = (
        tag("text", name, x=f"{axis.at(value)}%", y=13, text_anchor=anchors.get(value, "middle"))
        for value, name in axis.ticks.items()
    )
    return _strip(18, ticks)


def _stroke(line: Line) -> dict[str, object]:
    width = 1.25 if line.is_guide else 2
    return {"stroke": line.colour, "stroke_dasharray": line.dash or None, "stroke_width": width}


def _sample(line: Line) -> Html:
    if any(len(stretch) > 1 for stretch in line.stretches):
        drawing = tag("line", x2=28, y1=5, y2=5, **_stroke(line))
    else:
        drawing = tag("circle", cx=14, cy=5, r=4, fill=line.colour)
    return tag("svg", drawing, width=28, height=10, aria_hidden="true")


def _plot(plot: Plot, height: int) -> Html:
    lines = plot.lines[::-1]  # the first is drawn last, on top
    shapes = (
        tag("polygon", points=plot.path(shape.points), fill=shape.colour, stroke=shape.colour)
        for shape in plot.shapes
    )
    strokes = (
        tag("polyline", points=plot.path(stretch), **_stroke(line))
        for line in lines
        for stretch in line.stretches
    )
    stretched = tag("svg", shapes, strokes, viewBox="0 0 100 100", preserveAspectRatio="none")
    dots = (_dots(plot, line) for line in lines if not line.is_guide)
    described = f"{plot.title} {plot.y.title} against {plot.x.title.lower()}"
    size = {"width": "100%", "height": height}
    drawing = tag("svg", _grid(plot), stretched, dots, role="img", aria_label=described, **size)
    return tag(
        "figure",
        tag("h3", label(plot.title)) if plot.title else None,
        tag("div.axis", plot.y.title),
        tag("div.plot", drawing),
        tag("div.axis.across", plot.x.title),
    )


def _grid(plot: Plot) -> Iterator[Html]:
    for value, name in plot.y.ticks.items():
        y = f"{100 - plot.y.at(value):.2f}%"
        yield tag("line.grid", x2="100%", y1=y, y2=y)
        yield tag("text", name, x=-8, y=y, dy=4, text_anchor="end")
    for value, name in plot.x.ticks.items():
        yield tag("text", name, x=f"{plot.x.at(value)}%", y="100%", dy=18, text_anchor="middle")


def _dots(plot: Plot, line: Line) -> Iterator[Html]:
    for stretch in line.stretches:
        radius = 4.5 if len(stretch) == 1 else 2.75
        for x, y in stretch if len(stretch) <= _MOST_DOTS else ():
            place = {"cx": f"{plot.x.at(x)}%", "cy": f"{100 - plot.y.at(y):.2f}%"}
            tip = tag("title", f"{line.name}: {number(y)}")
            yield tag("circle", tip, r=radius, fill=line.colour, **place)
