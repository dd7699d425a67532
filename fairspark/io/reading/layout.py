"""Work out from the first lines of a delimited file how all of it is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fairspark.io.reading.request import Request

Row = list[str]

WHITESPACE = " "  # as a separator, any run of spaces and tabs
UNIT = "\x1f"  # ASCII's unit separator, which stands in for the file's own
NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,200 and 1.200 have two readings
HEADER_WORDS = (
    "src|dst|source|target|from|to|follower|followe[ed]|id|node|vertex|user|name|group|label|"
    "gender|weight"
)
_MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class Layout:
    separator: str
    quote: str
    escape: str
    comments: str  # each of these characters starts one
    names: Sequence[str] = ()  # one for each field, all different
    header: Sequence[str] = ()
    above: Sequence[Row] = ()  # titles and header, in lower case. Any file may repeat them
    has_numeric_ids: bool = False
    thousands_marks: str = ","  # a number such as 1,200 is in doubt

    def split(self, line: str) -> Row:
        separator = self.separator if len(self.separator) == 1 else UNIT
        line = self.unescaped(line).lstrip("\ufeff").replace(self.separator, separator)
        line = line.replace("\t", " ").strip() if separator == WHITESPACE else line
        with suppress(csv.Error):  # as for a field of over 128 KB
            quote = self.quote or None
            (fields,) = csv.reader(
                [line], delimiter=separator, quotechar=quote, skipinitialspace=True
            )
            return [field.strip(" \t") for field in fields]
        return [line]

    def unescaped(self, line: str) -> str:
        return line.replace(self.escape + self.quote, self.quote * 2) if self.escape else line

    def rows(self, lines: Sequence[str]) -> list[Row]:
        split = (self.split(line) for line in lines if not self.is_comment(line))
        return [row for row in split if any(row)]

    def is_comment(self, line: str) -> bool:
        return line.lstrip().startswith(tuple(self.comments))

    def is_above_rows(self, fields: Row) -> bool:
        return [field.lower() for field in fields] in self.above

    @property
    def header_looks_like_a_row(self) -> bool:
        """As `0,1` does. Then only its place at the top of a file sets it apart."""
        return bool(self.header) and all(map(is_number, self.header))


def find_layout(head: Sequence[str], request: Request) -> Layout:
    """Raises InputError, and does not guess, where the first row may be a header or data."""
    lines = [line for line in head if line.strip()]
    layout, top = _named_header(lines, request) or _first_row(lines, request)
    rows, above = layout.rows(lines[top + bool(layout.header) :]), layout.rows(lines[:top])
    if names := list(layout.header):
        names = ["", *names] if _are_numbered(rows, len(names) + 1, lines[-1]) else names
        rows = [row for row in rows if len(row) == len(names) and row != names]
        request.match(names, f" If the first row is data, {request.how_to_set('header=false')}.")
        above = [row for row in above if not _fits(row, rows)]
        above += [] if layout.header_looks_like_a_row else [layout.split(lines[top])]
    else:
        rows = _commonest(rows)
        names = _names_by_position(rows, request)
        # The papers' files start with a count, and Excel's may start with their separator.
        title = r"\d+$|sep=|[^\d-]" if _are_numbers([row[0] for row in rows]) else r"\d+$|sep="
        above = [row for row in above if re.match(title, " ".join(row))]
    names = [own if own and names.count(own) == 1 else f"_c{at}" for at, own in enumerate(names)]

    def values(kind: str) -> list[str]:
        found = [name for column, name in request.match(names).items() if column.kind == kind]
        return [row[names.index(name)] for row in rows for name in found]

    kinds = [row[names.index("Type")] for row in rows] if "Type" in names else []  # as Gephi has it
    says_so = any(re.match(r"% sym\b|# Undirected graph", line) for line in lines[:5])
    is_directed = request.what == "edges" and not request.settings.undirected
    if is_directed and (says_so or "Undirected" in kinds):
        raise request.error("the file says that its edges are undirected. Give --undirected.")
    if layout.header_looks_like_a_row and not request.says("header"):
        raise _header_or_data(request)
    return replace(
        layout,
        names=names,
        above=[[field.lower() for field in row] for row in above],
        has_numeric_ids=_are_numbers(values("id")),
        thousands_marks=_thousands_marks(values("number"), layout.separator),
    )


def _candidates(request: Request) -> list[Layout]:
    options = request.options
    given = options.get("sep") or options.get("delimiter")
    separators = [given.replace("\\t", "\t")] if given else ["\t", ";", ",", "|", "\1", WHITESPACE]
    marks = options.get("quote", '"'), options.get("escape", ""), options.get("comment", "#%")
    if len(marks[0]) > 1 or marks[0] in separators:
        raise request.error("the quote must be one character, and not the separator.")
    return [Layout(separator, *marks) for separator in separators]


def _named_header(lines: list[str], request: Request) -> tuple[Layout, int] | None:
    """The first line that holds the name of every required column."""
    named = [column for column in request.required if column.position is None]
    if request.says("header", "false") or not named:
        return None
    candidates = _candidates(request)
    reach = _MOST_TITLE_LINES + sum(map(candidates[0].is_comment, lines))
    for at, line in enumerate(lines[: 1 if is_number(named[0].name) else reach]):
        for layout in candidates:
            names = layout.split(line.lstrip(layout.comments))
            if not all(any(map(column.is_named, names)) for column in named):
                continue
            # A title may mention the columns too, but the rows below are not shaped like it.
            is_comment = layout.is_comment(line)
            may_be_title = is_comment or layout.separator == WHITESPACE
            below = layout.rows(lines[at + 1 :]) if may_be_title else []
            widths = (len(names),) if is_comment else (len(names), len(names) + 1)
            if not below or (below[0] == _commonest(below)[0] and len(below[0]) in widths):
                return replace(layout, header=names), at
    return None


def _first_row(lines: list[str], request: Request) -> tuple[Layout, int]:
    """The first line that is as wide as most. It is data, or a header of other names."""
    layout = max(_candidates(request), key=lambda layout: _likelihood(layout, lines, request))
    if not (rows := layout.rows(lines)):
        raise request.error("it has no rows.")
    first, *rest = _commonest(rows)
    rest, top = [row for row in rest if row != first], list(map(layout.split, lines)).index(first)
    if request.says("header", "false"):
        return layout, top
    is_named = any(column.is_named(name) for column in request.columns for name in first)
    if request.says("header") or (is_named and not all(map(is_number, first))):
        return replace(layout, header=first), top
    if top == 0 and _may_be_pandas_header(first, rest, layout.separator, request):
        raise _header_or_data(request)
    if _fits(first, rest):
        return layout, top
    words = re.split(r"[\W_\d]+", " ".join(first).lower())
    is_above_numbers = any(map(_are_numbers, zip(*rest, strict=True)))
    if is_above_numbers or any(re.fullmatch(HEADER_WORDS, word) for word in words):
        return replace(layout, header=first), top
    raise _header_or_data(request)


def _header_or_data(request: Request) -> Exception:
    flags = " and ".join(column.flag or repr(column.name) for column in request.required)
    return request.error(
        f"its first row may be a header or data. If it is data, "
        f"{request.how_to_set('header=false')}. If it is a header, such as the 0,1 that pandas "
        f"writes, name its columns with {flags}, and {request.how_to_set('header=true')}."
    )


def _likelihood(layout: Layout, lines: list[str], request: Request) -> int:
    """How many rows of numbers a separator gives, or -1 unless it splits most lines."""
    rows = layout.rows(lines)
    split = [row for row in rows if len(row) > 1]
    may_be_one_name = layout.separator == WHITESPACE and len(request.required) == 1
    if 2 * len(split) < len(rows) or (may_be_one_name and not _are_numbers([r[0] for r in split])):
        return -1
    return sum(all(map(is_number, filter(None, row))) for row in split)


def _names_by_position(rows: list[Row], request: Request) -> list[str]:
    width = len(rows[0])
    names: list[str] = []
    if width < len(request.required):
        raise request.error(
            f"its rows have {width} field(s), and {len(request.required)} are needed. "
            f"If the separator is unusual, {request.how_to_set('sep=CHARACTER')}."
        )
    usual = {column.role for column in request.columns if column.kind != "label"}
    usual -= {"src", "dst"} if request.what == "edges" and _lead_with_no_id(rows) else set()
    for column in request.columns:
        values = [row[len(names)] for row in rows if len(names) < width and row[len(names)]]
        is_there = any(map(is_number, values)) if column.kind == "number" else any(values)
        if column.position is not None:
            names.append("")
        elif column.name.lower() not in usual and width > len(request.columns):
            raise request.error(
                f"it has no header, so nothing says which of its {width} fields is "
                f"'{column.name}'. Give {column.flag} a position, from _c0 to _c{width - 1}."
            )
        elif column.required or is_there:
            names.append(column.role if column.name in ("src", "dst") else column.name)
    return (names + [""] * width)[:width]


def _lead_with_no_id(rows: list[Row]) -> bool:
    """Whether an edge list's first field looks like a row number, a date or the like."""
    if len(rows) < 4 or len(rows[0]) < 3:
        return False
    first, second, third, *_ = zip(*rows, strict=True)
    are_next_alike = set(second) & set(third) or (_are_numbers(second) and not _are_numbers(first))
    return _count_up(first) or bool(are_next_alike and not set(first) & set(second))


def _may_be_pandas_header(first: Row, rest: list[Row], separator: str, request: Request) -> bool:
    """pandas calls unnamed columns 0, 1 and so on, and separates with commas by default."""
    if first[:2] != ["0", "1"] or not _count_up(first):
        return False
    if request.what == "nodes":
        return all(row[1] != "1" for row in rest)
    return separator == "," or all("0" not in row for row in rest)


def _are_numbered(rows: list[Row], width: int, example: str) -> bool:
    """R's write.table puts a row's number first, in quotes by default, under no name."""
    firsts = [row[0] for row in rows if len(row) == width and row[0].isdecimal() and row[-1]]
    is_number_each = bool(rows) and len(set(firsts)) == len(rows)
    return is_number_each and (example.startswith('"') or _count_up(["0", *firsts]))


def _count_up(values: Sequence[str]) -> bool:
    start = int(values[0]) if values[0].isdecimal() else 0
    return all(value == str(number) for number, value in enumerate(values, start))


def _fits(row: Row, others: list[Row]) -> bool:
    """Whether something shows that a row is data like the others, and no title or header."""
    if not others or len(row) != len(others[0]):
        return not others and is_number(row[0])
    columns = zip(*others, strict=True)
    numbers = [value for value, below in zip(row, columns, strict=True) if _are_numbers(below)]
    if any(numbers):
        return any(map(is_number, numbers)) and row != ["", *map(str, range(len(row) - 1))]
    seen = {value for other in others for value in other if value}
    return any(value in seen or is_number(value) for value in row)


def _thousands_marks(numbers: list[str], separator: str) -> str:
    """Whichever is not shown to be the decimal mark. Files with ; come from where either may be."""
    clear = [value for value in numbers if is_number(value) and not re.match(THOUSANDS, value)]
    shown = "".join(mark for mark in ",." if any(mark in value for value in clear))
    return {",": ".", ".": ","}.get(shown, ",." if separator == ";" else ",")


def is_number(value: str) -> bool:
    return bool(re.match(NUMBER, value))


def _are_numbers(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _commonest(rows: list[Row]) -> list[Row]:
    """The rows of the commonest width."""
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width], width > 1, -width))
    return [row for row in rows if len(row) == width]
