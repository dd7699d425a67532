"""The parts that the report is built from, as HTML. Any text given to them is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from fairspark.report.wording import MISSING


class Html(str):
    """Markup. Any other string is text, even one that was made by joining markup."""


Content = str | Iterable["Content"] | None


def html(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(content, quote=False))
    return Html("".join(map(html, content or ())))


def tag(name: str, *content: Content, **attributes: object) -> Html:
    """`tag("p.note", "Text")` is a paragraph of the class note. `aria_label` is `aria-label`."""
    name, *classes = name.split(".")
    attributes["class"] = " ".join(filter(None, classes)) or None
    written = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{html(content)}</{name}>")


def label(text: str) -> Html:
    """A user's text, which keeps its own writing direction."""
    return tag("bdi", text)


def figure(title: Content, how_to_read: str, *content: Content) -> Html:
    return tag("figure", tag("h3", title), note(how_to_read) if how_to_read else None, content)


def panels(figures: Content) -> Html:
    """Side by side, if the screen is wide enough."""
    return tag("div.panels", figures)


def fold(title: str, *content: Content) -> Html:
    """Hidden until its title is clicked."""
    return tag("details", tag("summary", title), content)


def note(text: Content) -> Html:
    return tag("p.note", text)


def table(columns: Mapping[str, Sequence[str]]) -> Html:
    """Columns by their headings, without the empty ones. The first names the rows."""
    filled = {name: cells for name, cells in columns.items() if set(cells) != {MISSING}}
    heading = tag("tr", (tag("th", label(name)) for name in filled))
    rows = (
        tag("tr", tag("th", label(name)), (tag("td", cell) for cell in cells))
        for name, *cells in zip(*filled.values(), strict=True)
    )
    return tag("div.wide", tag("table", heading, rows))
