"""Work out from the first lines of a delimited file how all of it is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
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
    names: tuple[str, ...] = ()  # one for each field, all different
    header: str | None = None
    titles: tuple[str, ...] = ()  # each file of a folder may repeat them, and the header
    ids_may_look_like_comments: bool = False
    thousands_marks: str = ","  # a number such as 1,200 is in doubt

    def split(self, line: str) -> Row:
        line = line.replace(self.escape + self.quote, self.quote * 2) if self.escape else line
        separator = self.separator if len(self.separator) == 1 else UNIT
        line = re.sub("[\0\r\n]", " ", line.replace(self.separator, separator))
        line = line.replace("\t", " ").strip() if separator == WHITESPACE else line
        quote = self.quote or UNIT * (separator != UNIT) or "\1"
        fields = next(
            csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
        )
        return [field.strip(" \t") for field in fields]

    def holds_a_row(self, line: str) -> bool:
        return not line.lstrip().startswith(tuple(self.comments)) and any(self.split(line))

    def rows(self, lines: Sequence[str]) -> list[Row]:
        return [self.split(line) for line in lines if self.holds_a_row(line)]

    @property
    def header_pattern(self) -> str:
        """The header in any case or quoting. It means the same to Python, Arrow and the JVM."""
        padding = f"[ \t{re.escape(self.quote)}]*"
        names = [re.escape(name) for name in self.split(self.header or "")]
        gap = "[ \t]" if self.separator == WHITESPACE else re.escape(self.separator)
        fields = f"{padding}{gap}{padding}".join(names)
        return rf"(?i)^\ufeff?{padding}{fields}{padding}\s*$".replace(r"\ufeff", "\ufeff")

    @property
    def header_looks_like_a_row(self) -> bool:
        """As `0,1` does. Then only its place at the top of a file sets it apart."""
        return bool(self.header) and all(map(_is_number, self.split(self.header or "")))


def find_layout(head: Sequence[str], request: Request) -> Layout:
    """Raises InputError, and does not guess, where the first row may be a header or data."""
    lines = [line for line in head if line.strip()]
    layout, top = _named_header(lines, request) or _unnamed_header(lines, request)
    if top is None:
        rows = _commonest(layout.rows(lines))
        names = _names_by_position(rows, request)
        above = lines[: next(at for at, line in enumerate(lines) if layout.split(line) == rows[0])]
        # The papers' files start with a count, and Excel's may start with their separator.
        is_title = r"\d+$|sep=.$|[^\d-]" if _are_numbers([r[0] for r in rows]) else r"\d+$|sep=.$"
        layout = replace(layout, titles=tuple(a for a in above if re.match(is_title, a.strip())))
    else:
        names, rows = (
            layout.split(lines[top].lstrip(layout.comments)),
            layout.rows(lines[top + 1 :]),
        )
        names = ["", *names] if _are_numbered(rows, len(names) + 1, lines[-1]) else names
        rows = [row for row in rows if len(row) == len(names) and row != names]
        request.match(names, f" If the first row is data, {request.how_to_set('header=false')}.")
        titles = [line for line in lines[:top] if not _fits(layout.split(line), rows)]
        layout = replace(layout, header=lines[top], titles=tuple(titles))
    if layout.header_looks_like_a_row and not request.says("header"):
        raise request.error(
            f"its first row may be a header or data. If it is a header, "
            f"{request.how_to_set('header=true')}. If not, call the columns _c0, _c1 and so on."
        )
    names = [
        name if name and names.count(name) == 1 else f"_c{at}" for at, name in enumerate(names)
    ]

    def values(kind: str) -> list[str]:
        found = [name for column, name in request.match(names).items() if column.kind == kind]
        return [row[names.index(name)] for row in rows for name in found]

    kinds = [row[names.index("Type")] for row in rows] if "Type" in names else []  # as Gephi has it
    says_so = any(re.match(r"% sym\b|# Undirected graph", line) for line in lines[:5])
    if request.directed and (says_so or "Undirected" in kinds):
        raise request.error("the file says that its edges are undirected. Give --undirected.")
    return replace(
        layout,
        names=tuple(names),
        ids_may_look_like_comments=not ("comment" in request.options or _are_numbers(values("id"))),
        thousands_marks=_thousands_marks(values("number"), layout.separator, request),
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
    reach = _MOST_TITLE_LINES + len(lines) - len(candidates[0].rows(lines))
    for number, line in enumerate(lines[: 1 if _is_number(named[0].name) else reach]):
        for layout in candidates:
            names = layout.split(line.lstrip(layout.comments))
            if not all(any(map(column.is_named, names)) for column in named):
                continue
            # A title may mention the columns too, but the rows below are not shaped like it.
            below, is_comment = layout.rows(lines[number + 1 :]), not layout.holds_a_row(line)
            widths = (len(names),) if is_comment else (len(names), len(names) + 1)
            if not (below and (is_comment or layout.separator == WHITESPACE)):
                return layout, number
            if below[0] == _commonest(below)[0] and len(below[0]) in widths:
                return layout, number
    return None


def _unnamed_header(lines: list[str], request: Request) -> tuple[Layout, int | None]:
    """The place of a header that does not name the wanted columns, if there is one."""
    layout = _likeliest(lines, request)
    if not (all_rows := layout.rows(lines)):
        raise request.error("it has no rows.")
    rows = _commonest(all_rows)
    first, rest = rows[0], [row for row in rows if row != rows[0]]
    top = next(at for at, line in enumerate(lines) if layout.split(line) == first)
    if request.says("header", "false"):
        return layout, None
    is_below_names = (
        first != all_rows[0] and len(layout.split(lines[top - 1])) == len(first) - 1 > 1
    )
    if is_below_names and _are_numbered(rows, len(first), lines[-1]):
        return layout, top - 1
    is_named = any(column.is_named(name) for column in request.columns for name in first)
    if request.says("header") or (is_named and not all(map(_is_number, first))):
        return layout, top
    if top == 0 and _may_be_pandas_header(rows, layout.separator, request):
        raise request.error(
            f"its first row may be a header or data. If it is data, "
            f"{request.how_to_set('header=false')}. If it is the header that pandas gives unnamed "
            f"columns, {request.how_to_set('header=true')}, and call the columns 0, 1 and so on."
        )
    if _fits(first, rest):
        return layout, None
    words = [word for name in first for word in re.split(r"[\W_\d]+", name)]
    is_above_numbers = any(map(_are_numbers, zip(*rest, strict=True)))
    if is_above_numbers or any(re.fullmatch(HEADER_WORDS, word.lower()) for word in words):
        return layout, top
    raise request.error(
        f"its first row may be a header or data. If it is a header, name its columns with "
        f"{' and '.join(column.flag or repr(column.name) for column in request.required)}. "
        f"If it is data, {request.how_to_set('header=false')}."
    )


def _likeliest(lines: list[str], request: Request) -> Layout:
    """Of those that split most lines, the one that gives most rows of numbers; else the first."""
    candidates, scores = _candidates(request), {}
    for layout in candidates:
        rows = layout.rows(lines)
        split = [row for row in rows if len(row) > 1]
        may_be_one_name = layout.separator == WHITESPACE and len(request.required) == 1
        if 2 * len(split) >= len(rows) and (
            not may_be_one_name or _are_numbers([row[0] for row in split])
        ):
            scores[layout] = sum(all(map(_is_number, filter(None, row))) for row in split)
    return max(scores, key=scores.__getitem__, default=candidates[0])


def _names_by_position(rows: list[Row], request: Request) -> list[str]:
    width = len(rows[0])
    names: list[str] = []
    if width < len(request.required):
        raise request.error(
            f"its rows have {width} field(s), and {len(request.required)} are needed. "
            f"If the separator is unusual, {request.how_to_set('sep=CHARACTER')}."
        )
    usual = {column.role for column in request.columns if column.kind != "label"}
    has_spare_fields = width > len(request.columns)
    usual -= {"src", "dst"} if request.what == "edges" and _lead_with_no_id(rows) else set()
    for column in request.columns:
        values = [row[len(names)] for row in rows if len(names) < width and row[len(names)]]
        is_absent = column.kind == "number" and not any(map(_is_number, values))
        if column.position is not None:
            names.append("")
        elif column.name.lower() not in usual and has_spare_fields:
            raise request.error(
                f"it has no header, so nothing says which of its {width} fields is "
                f"'{column.name}'. Give {column.flag} a position, from _c0 to _c{width - 1}."
            )
        elif column.required or (values and not is_absent):
            names.append(column.role if column.name in ("src", "dst") else column.name)
    return (names + [""] * width)[:width]


def _lead_with_no_id(rows: list[Row]) -> bool:
    """Whether an edge list's first field looks like a row number, a date or the like."""
    if len(rows) < 4 or len(rows[0]) < 3:
        return False
    first, second, third, *_ = zip(*rows, strict=True)
    start = int(first[0]) if first[0].isdecimal() else 0
    is_count = list(first) == [str(start + at) for at in range(len(first))]
    are_next_alike = set(second) & set(third) or (_are_numbers(second) and not _are_numbers(first))
    return is_count or bool(are_next_alike and not set(first) & set(second))


def _may_be_pandas_header(rows: list[Row], separator: str, request: Request) -> bool:
    """pandas calls unnamed columns 0, 1 and so on, and separates with commas by default."""
    first, *rest = rows
    if first != [str(at) for at in range(max(2, len(first)))]:
        return False
    if request.what == "nodes":
        return all(row[1] != "1" for row in rest)
    return separator == "," or all("0" not in row for row in rest)


def _are_numbered(rows: list[Row], width: int, example: str) -> bool:
    """R's write.table puts a row's number first, in quotes by default, under no name."""
    firsts = [row[0] for row in rows if len(row) == width and row[0].isdecimal() and row[-1]]
    in_order = firsts == [str(number + 1) for number in range(len(rows))]
    return bool(rows) and len(set(firsts)) == len(rows) and (in_order or example.startswith('"'))


def _fits(row: Row, others: list[Row]) -> bool:
    """Whether something shows that a row is data like the others, and no title or header."""
    if not others or len(row) != len(others[0]):
        return not others and any(map(_is_number, row[:1]))
    columns = zip(*others, strict=True)
    numbers = [value for value, below in zip(row, columns, strict=True) if _are_numbers(below)]
    if any(numbers):
        return any(map(_is_number, numbers)) and row != ["", *map(str, range(len(row) - 1))]
    seen = {value for other in others for value in other if value}
    return any(value in seen or _is_number(value) for value in row)


def _thousands_marks(numbers: list[str], separator: str, request: Request) -> str:
    """Whichever is not shown to be the decimal mark. Files with ; come from where either may be."""
    clear = [value for value in numbers if _is_number(value) and not re.match(THOUSANDS, value)]
    shown = "".join(mark for mark in ",." if any(mark in value for value in clear))
    unknown = ",." if separator == ";" else ","
    return {",": ".", ".": ","}.get(request.options.get("decimal", shown), unknown)


def _is_number(value: str) -> bool:
    return bool(re.match(NUMBER, value))


def _are_numbers(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    return 2 * sum(map(_is_number, filled)) > len(filled)


def _commonest(rows: list[Row]) -> list[Row]:
    """The rows of the commonest width."""
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width], width > 1, -width))
    return [row for row in rows if len(row) == width]
