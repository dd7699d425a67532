"""Work out from the first lines of a text table how all of it is laid out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fairspark.io.reading.dialect import NUMBER, SEPARATORS, THOUSANDS, WHITESPACE, Dialect
from fairspark.io.reading.request import Request

Row = list[str]

MOST_TITLE_LINES = 50
HEADER_WORDS = re.compile(
    r"src|dst|source|target|from|to|id|node|vertex|user|name|group|label|gender|weight", re.I
)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]  # one a field; empty where nothing names it
    skipped: tuple[str, ...]  # titles and headers, which each file of a folder may repeat
    ids_may_look_like_comments: bool
    decimal: str | None
    has_rows: bool  # among the first lines


def find_layout(head: Sequence[str], request: Request) -> Layout:
    """Raises InputError, and does not guess, where the first row may be a header or data."""
    lines = [line for line in head if line.strip()]
    dialect, top = _named_header(lines, request) or (_likeliest_dialect(lines, request), None)
    if top is None:
        lines = [line for line in lines if dialect.holds_a_row(line)]
        if not lines:
            raise request.error("it has no rows.")
        names, above, rows = _by_position(lines, dialect, request)
    else:
        names = dialect.header(lines[top])
        rows = [dialect.split(line) for line in lines[top + 1 :] if dialect.holds_a_row(line)]
        rows = [row for row in rows if len(row) == len(names) and row != names]
        above = [line for line in lines[:top] if not _fits(dialect.split(line), rows)]
        above.append(lines[top])

    def values(kind: str) -> list[str]:
        found = [name for column, name in request.match(names).items() if column.kind == kind]
        return [row[names.index(name)] for row in rows for name in found]

    decimal = request.options.get("decimal") or _decimal_mark(values("number"))
    may_be_hashtags = "comment" not in request.options and not _are_numbers(values("id"))
    return Layout(dialect, tuple(names), tuple(above), may_be_hashtags, decimal, bool(rows))


def _dialects(request: Request) -> list[Dialect]:
    given = request.options.get("sep") or request.options.get("delimiter")
    separators = [given.replace("\\t", "\t")] if given else SEPARATORS
    quote, escape = request.options.get("quote", '"'), request.options.get("escape", "")
    comment = request.options.get("comment", "#")
    return [Dialect(separator, quote, escape, comment) for separator in separators]


def _named_header(lines: list[str], request: Request) -> tuple[Dialect, int] | None:
    """The first line that holds the name of every required column."""
    if request.options.get("header", "").lower() == "false":
        return None
    comments = sum(not _dialects(request)[0].holds_a_row(line) for line in lines)
    for number, line in enumerate(lines[: MOST_TITLE_LINES + comments]):
        for dialect in _dialects(request):
            names = dialect.header(line)
            if not all(any(map(column.is_named, names)) for column in request.required):
                continue
            below = [text for text in lines[number + 1 :] if dialect.holds_a_row(text)]
            widths = [len(dialect.split(text)) for text in below]
            # A title may mention the columns too, but the rows below are not shaped like it.
            is_prose = dialect.separator == WHITESPACE or not dialect.holds_a_row(line)
            if not (is_prose and widths) or widths[0] == _commonest(widths) == len(names):
                return dialect, number
    return None


def _likeliest_dialect(lines: list[str], request: Request) -> Dialect:
    """Of those that split most lines, the one that gives most rows of numbers; else the first."""
    dialects = _dialects(request)
    scores = {}
    for dialect in dialects:
        rows = [dialect.split(line) for line in lines if dialect.holds_a_row(line)]
        split = [row for row in rows if len(row) > 1]
        numbers = sum(all(map(_is_number, filter(None, row))) for row in split)
        may_be_one_name = dialect.separator == WHITESPACE and len(request.required) == 1
        if 2 * len(split) >= len(rows) and not (may_be_one_name and not _starts_numbers(split)):
            scores[dialect] = numbers
    return max(scores, key=scores.__getitem__, default=dialects[0])


def _by_position(
    lines: list[str], dialect: Dialect, request: Request
) -> tuple[list[str], list[str], list[Row]]:
    """The names, the skipped lines and the rows of a file that does not name the columns."""
    split = [dialect.split(line) for line in lines]
    width = _commonest([len(row) for row in split])
    top = next(number for number, row in enumerate(split) if len(row) == width)
    rows = [row for row in split if len(row) == width]
    _check_first_row(rows, request)
    if width < len(request.required):
        raise request.error(
            f"its rows have {width} field(s), and {len(request.required)} are needed. "
            f"If the separator is unusual, {request.how_to_set('sep=CHARACTER')}."
        )
    names: list[str] = []
    for column in request.columns:
        values = [row[len(names)] for row in rows if len(names) < width and row[len(names)]]
        is_absent = column.kind == "number" and not any(map(_is_number, values))
        if column.required or (values and not is_absent):
            names.append(column.name)
    above = [
        line
        for line, row in zip(lines[:top], split, strict=False)
        if re.fullmatch(r"\d+|sep=.|%.*", line.strip())  # the papers' count, Excel, KONECT
        or (_starts_numbers(rows) and not re.match(r"-?\d", row[0]))
    ]
    return names + [""] * (width - len(names)), above, rows


def _check_first_row(rows: list[Row], request: Request) -> None:
    header = request.options.get("header", "").lower()
    if header == "false":
        return
    first = rows[0]
    rest = [row for row in rows if row != first]
    words = [word for name in first for word in re.split(r"[\W_\d]+", name)]
    is_named = any(column.is_named(name) for column in request.columns for name in first)
    if header != "true" and not is_named and _fits(first, rest):
        return
    as_data = f"If the first row is data, {request.how_to_set('header=false')}."
    absent = [column for column in request.required if not any(map(column.is_named, first))]
    above_numbers = any(_are_numbers(values) for values in zip(*rest, strict=True))
    is_header = header == "true" or is_named or above_numbers
    if absent and (is_header or any(map(HEADER_WORDS.fullmatch, words))):
        raise request.error(f"{request.missing(absent[0], first)} {as_data}")
    flags = " and ".join(column.flag or repr(column.name) for column in request.required)
    raise request.error(
        f"its first row may be a header or data. If it is a header, match it to {flags}. {as_data}"
    )


def _fits(row: Row, others: list[Row]) -> bool:
    """Whether something shows that a row is data like the others, and no title or header."""
    if not others:
        return all(map(_is_number, row[:1])) and len(row) > 0
    if len(row) != len(others[0]):
        return False
    columns = zip(*others, strict=True)
    numbers = [value for value, below in zip(row, columns, strict=True) if _are_numbers(below)]
    if any(numbers):
        return any(map(_is_number, numbers))
    seen = {value for other in others for value in other if value}
    return any(value in seen or _is_number(value) for value in row)


def _decimal_mark(numbers: list[str]) -> str | None:
    """A comma, if the values show one that cannot mark thousands and no such point."""
    clear = [value for value in numbers if _is_number(value) and not re.match(THOUSANDS, value)]
    marks = {mark for value in clear for mark in ",." if mark in value}
    return "," if marks == {","} else None


def _is_number(value: str) -> bool:
    return bool(re.match(NUMBER, value))


def _are_numbers(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    return 2 * sum(map(_is_number, filled)) > len(filled)


def _starts_numbers(rows: list[Row]) -> bool:
    return _are_numbers([row[0] for row in rows])


def _commonest(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width > 1, -width))
