"""An opened table, as far as both engines treat it alike."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.io.reading.checking import INTEGER, NULL_WORDS, Checker, Ids
from fairspark.io.reading.layout import Layout, find_layout
from fairspark.io.reading.listing import COMPRESSED, Listing
from fairspark.io.reading.parsing import FAULT, LINE, CsvParser, JsonParser, Parser
from fairspark.io.reading.request import Request, Wanted

CATALOG_NAME = r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`))*"
HEAD_LINES = 1000
SHARED_OPTIONS = (
    "format sep delimiter header comment quote escape multiLine decimal encoding inferSchema "
    "pathGlobFilter recursiveFileLookup"
)
_TEXT_OPTIONS = f"{SHARED_OPTIONS} lineSep basePath modifiedAfter modifiedBefore"
_OTHER_FORMATS = {  # by how the text starts, with what reads it
    r"(?s)\s*<.*<graphml|\s*<graphml": ("GraphML", "networkx.read_graphml(path)"),
    r"(?m)(^(Creator|Version|#).*\n)*\s*graph\s*\[": ("GML", "networkx.read_gml(path, label='id')"),
    r"(#.*\n)*[^\s{]+ [^\s{]+ \{('.*)?\}": (
        "a NetworkX edge list with attributes",
        "networkx.read_edgelist(path, create_using=networkx.DiGraph)",
    ),
    "%%MatrixMarket": (
        "Matrix Market",
        "networkx.from_scipy_sparse_array(scipy.io.mmread(path), create_using=networkx.DiGraph)",
    ),
}


class Table(ABC):
    request: Request
    listing = Listing("", None, {})
    found: list[str]  # all of its columns
    names: dict[Wanted, str]
    types: dict[str, pa.DataType]  # of the wanted columns, by the table's names

    # For text only:
    head: list[str]
    parser: Parser | None = None
    layout: Layout | None = None

    @abstractmethod
    def row_count(self) -> int: ...

    @abstractmethod
    def first_rows(self) -> pa.Table: ...

    @abstractmethod
    def locate(self, row: Mapping[str, object]) -> tuple[str, int | None] | None:
        """The file, and if known the line or row, that has these values. It may scan the table."""

    @abstractmethod
    def file_without(self, pattern: str) -> str | None:
        """A text file in which no line of the head matches."""

    @abstractmethod
    def distinct(self, names: list[str]) -> int:
        """Roughly how many values these columns hold. It scans the table."""

    @property
    def id_columns(self) -> list[str]:
        return [name for column, name in self.names.items() if column.kind == "id"]

    @property
    def skips_first_line(self) -> bool:
        return self.layout is not None and self.layout.header_looks_like_a_row

    def require_columns(self, file: str, names: Iterable[str], found: list[str]) -> None:
        if absent := [name for name in names if name not in found]:
            raise self.request.error(f"'{file}' lacks the column '{absent[0]}' of the other files.")

    def no_rows(self) -> pa.Table:
        parsed = self.parser.columns if self.parser else ()
        others = {name: kind for name, kind in self.types.items() if name not in parsed}
        return pa.schema(({LINE: pa.string()} if self.parser else {}) | others).empty_table()

    @cached_property
    def first_ids(self) -> list[str]:
        rows = self.parser(pa.table({LINE: self.head})) if self.parser else self.first_rows()
        rows = rows.filter(rows[FAULT].is_null()) if self.parser else rows
        columns = [rows[name] for name in self.id_columns if name in rows.column_names]
        return [str(id) for column in columns for id in column.drop_null().to_pylist()]

    def checker(self, ids: Ids) -> Checker:
        layout = self.layout
        # Among integer ids, a header of other names would show as a row of words.
        may_hide = len(self.listing.files) > 1 and not (ids.are_integers or self.skips_first_line)
        if layout and layout.header and may_hide:
            names = r"\W+".join(re.escape(name) for name in layout.header if name)
            if file := self.file_without(rf"(?i)^\W*{names}\W*$"):
                raise self.request.error(
                    f"its files have different headers: '{file}' lacks "
                    f"{layout.separator.join(layout.header)!r}. Give each file the same header."
                )
        found = layout.thousands_marks if layout else ","
        marks = {",": ".", ".": ","}.get(self.request.options.get("decimal", ""), found)
        return Checker(self.request, self.names, ids, self.parser, marks)

    def estimated_lines(self) -> int:
        """From the files' sizes. Text shrinks to about a fifth, or more, when it is compressed."""
        size = sum(f.size * (5 if COMPRESSED.search(f.path) else 1) for f in self.listing.files)
        return max(len(self.head), size * len(self.head) // sum(len(h) + 1 for h in self.head))

    def open_text(self, head: list[str], partitions: list[str]) -> None:
        """Settle from the first lines how all are parsed."""
        request = self.request
        _refuse_other_content(head, request)
        columns = [own for own in request.columns if not any(map(own.is_named, partitions))]
        in_files = replace(request, columns=tuple(columns))
        starts_an_object = "".join(head).lstrip().startswith('{"')
        if self.listing.format == "json" or (starts_an_object and not self.listing.format):
            in_text = _json_keys(head, in_files)
        else:
            self.layout = find_layout(head, in_files)
            in_text = list(self.layout.names)
        taken = {name.casefold() for name in in_text}
        self.found = in_text + [name for name in partitions if name.casefold() not in taken]
        self.head, self.names = head, request.match(self.found)
        self.types = dict.fromkeys(self.names.values(), pa.string())
        parsed = tuple(name for name in in_text if request.condition or name in self.types)
        ids = tuple(name for name in parsed if name in self.id_columns)
        self.parser = (
            CsvParser(request, parsed, ids, self.layout)
            if self.layout
            else JsonParser(request, parsed)
        )


def seem_to_have_integer_ids(tables: Mapping[str, Table]) -> bool:
    """Text ids are carried as integers, which is much faster, if the first lines allow it.

    No split can know about the others. One that meets another id says so in its tally, and the
    job starts again with text.
    """
    id_type(tables.values())  # refuses floats, in side tables too
    graph = [tables[name] for name in ("edges", "nodes") if name in tables]
    typed = id_type(table for table in graph if not table.parser)
    missing = {"", *(graph[0].request.settings.null_words or NULL_WORDS)}
    texts = {id for table in graph if table.parser for id in table.first_ids} - missing
    return _digits(typed) <= _digits(pa.int64()) and all(re.match(INTEGER, id) for id in texts)


def id_type(tables: Iterable[Table]) -> pa.DataType:
    """The narrowest type that holds the ids of all these tables."""
    kinds = [pa.null()]
    for table in tables:
        for name in table.id_columns:
            kinds.append(kind := table.types[name])
            if _digits(kind) < 0:
                why = ", which lose digits and so merge ids" if pa.types.is_floating(kind) else ""
                raise InputError(
                    f"The ids in column '{name}' of the {table.request.what} are {kind} "
                    f"values{why}. Store them as integers or strings."
                )
    return widest if _digits(widest := max(kinds, key=_digits)) else pa.int64()


def _digits(kind: pa.DataType) -> float:
    """How many digits it holds, and a half if some of one more fit. Negative if it is no id."""
    if pa.types.is_decimal(kind) and kind.scale == 0:
        return kind.precision
    digits = {"null": 0, "int8": 2.5, "int16": 4.5, "int32": 9.5, "int64": 18.5}
    return (digits | {"string": float("inf")}).get(str(kind), -1)


def binary_format(head: list[str]) -> str | None:
    """Hive and Athena write files without a suffix."""
    start = "\n".join(head[:2])
    if start.startswith("PAR1\x15"):
        return "parquet"
    return "orc" if start == "ORC" or re.match("ORC.{0,2}[\0-\x08]", start, re.DOTALL) else None


def _refuse_other_content(head: list[str], request: Request) -> None:
    if not (start := "\n".join(head[:50]).lstrip()[:5000]):
        raise request.error("it has no rows.")
    # Other text, when it is read as UTF-16, looks like one line of Chinese.
    is_garbled = request.encoding != "utf-8" and not re.search("[\n -~]", start)
    if is_garbled or start.count("\0") > 1 or start.startswith("\ufffd\ufffd"):
        raise request.error(
            f"it is not {request.encoding} text. Name its encoding, as in --encoding utf-16, or "
            f"{request.how_to_set('encoding=NAME')}. End a gzip file's name with .gz, unpack an "
            "archive, and save a workbook or a Feather file as CSV."
        )
    for pattern, (name, call) in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise request.error(f"it is {name}, and no table. In Python, pass {call} as the edges.")
    if unknown := sorted(request.options.keys() - _TEXT_OPTIONS.lower().split()):
        known = _TEXT_OPTIONS.replace(" ", ", ")
        raise request.error(f"text files have no option '{unknown[0]}'. They have {known}.")


def _json_keys(head: list[str], request: Request) -> list[str]:
    kinds: dict[str, set[type]] = {}
    for line in head:
        with suppress(ValueError, RecursionError, AttributeError):
            for key, value in json.loads(line).items():
                kinds.setdefault(key, set()).add(type(value))
    if not (keys := list(kinds)):
        raise request.error("it does not hold one JSON object a line. Save it as JSON lines.")
    # Writers leave out null values, so a label may first appear below the head.
    labels = [column for column in request.required if column.kind == "label"]
    keys += [column.name for column in labels if not any(map(column.is_named, keys))]
    for column, key in request.match(keys).items():
        if column.kind == "id" and kinds[key] & {float, list, dict}:
            raise request.error(f"the ids in '{key}' must be integers or strings, one row a line.")
    return keys
