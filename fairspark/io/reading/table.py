"""An opened table, as far as both engines treat it alike."""

import re
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from fairspark.io.reading.checking import Checker, Rules
from fairspark.io.reading.layout import Layout, find_layout
from fairspark.io.reading.listing import COMPRESSED, Listing
from fairspark.io.reading.parsing import FAULT, LINE, CsvParser, JsonParser, Parser, record
from fairspark.io.reading.request import Request, Wanted

CATALOG_NAME = r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`))*"
HEAD_LINES = 1000
LONGEST_HEAD_LINE = 100_000  # a binary file has endless lines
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
    listing: Listing | None = None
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
    def locate(self, values: dict[str, Any]) -> tuple[str, int | None] | None:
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

    def require_columns(self, file: str, names: list[str], found: list[str]) -> None:
        if absent := [name for name in names if name not in found]:
            raise self.request.error(f"'{file}' lacks the column '{absent[0]}' of the other files.")

    def no_rows(self) -> pa.Table:
        parsed = self.parser.columns if self.parser else ()
        others = {name: kind for name, kind in self.types.items() if name not in parsed}
        return pa.schema(({LINE: pa.string()} if self.parser else {}) | others).empty_table()

    @cached_property
    def sample(self) -> pa.Table:
        if not self.parser:
            return self.first_rows()
        rows = self.parser(pa.table({LINE: [line + "\n" for line in self.head]}))
        return rows.filter(rows[FAULT].is_null())

    def checker(self, rules: Rules) -> Checker:
        decimal = self.request.options.get("decimal")
        marks = self.layout.thousands_marks if self.layout else "." if decimal == "," else ","
        # Among integer ids, a header of other names would show as a row of words.
        if self.layout and self.layout.header and not rules.integer_ids:
            is_folder = self.listing and len(self.listing.files) > 1
            if is_folder and (file := self.file_without(self.layout.header_pattern)):
                raise self.request.error(
                    f"its files have different headers: '{file}' lacks {self.layout.header!r}. "
                    "Give each file the same header."
                )
        return Checker(self.request, self.names, rules, self.parser, marks)

    def estimated_lines(self) -> int:
        """From the files' sizes. Text shrinks to about a fifth, or more, when it is compressed."""
        assert self.listing
        size = sum(f.size * (5 if COMPRESSED.search(f.path) else 1) for f in self.listing.files)
        return max(len(self.head), size * len(self.head) // sum(len(h) + 1 for h in self.head))

    def open_text(self, head: list[str], partitions: list[str]) -> None:
        """Settle from the first lines how all are parsed."""
        request, start = self.request, "\n".join(head[:50]).lstrip()[:5000]
        assert self.listing
        _refuse_other_content(start, request)
        columns = [
            column for column in request.columns if not any(map(column.is_named, partitions))
        ]
        in_files = replace(request, columns=tuple(columns))
        if self.listing.format == "json" or (not self.listing.format and start.startswith('{"')):
            in_text = _json_keys(head, in_files)
        else:
            self.layout = find_layout(head, in_files)
            in_text = list(self.layout.names)
        taken = {name.casefold() for name in in_text}
        self.found = in_text + [name for name in partitions if name.casefold() not in taken]
        self.head, self.names = head, request.match(self.found)
        self.types = dict.fromkeys(self.names.values(), pa.string())
        parsed = tuple(name for name in in_text if request.condition or name in self.types)
        self.parser = (
            CsvParser(request, parsed, self.layout) if self.layout else JsonParser(request, parsed)
        )


def binary_format(start: str) -> str | None:
    """Hive and Athena write files without a suffix."""
    if start.startswith("PAR1\x15"):
        return "parquet"
    return "orc" if start == "ORC" or re.match("ORC.{0,2}[\0-\x08]", start) else None


def quoted_field(request: Request) -> str:
    """A pattern for Python and the JVM. With multiLine, a line break inside it ends no row."""
    quote = re.escape(request.options.get("quote") or '"')
    escape = re.escape(request.options.get("escape", ""))
    if escape in ("", quote):
        return f"{quote}[^{quote}]*{quote}"
    return f"{quote}[^{quote}{escape}]*(?:{escape}.[^{quote}{escape}]*)*{quote}"


def _refuse_other_content(start: str, request: Request) -> None:
    if not start:
        raise request.error("it has no rows.")
    if start.startswith("ARROW1"):
        raise request.error("it is Feather. Save it as Parquet, or pass it in as an Arrow table.")
    if start.startswith("\ufffd\x08"):  # after a first byte that counts as a space
        raise request.error("it is compressed with gzip. End its name with .gz.")
    if start.count("\0") > 1 or start.startswith("\ufffd\ufffd"):
        raise request.error(
            f"it is not {request.encoding} text. For UTF-16 give --encoding utf-16; "
            "save a workbook as CSV, and unpack an archive."
        )
    for pattern, (name, call) in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise request.error(f"it is {name}, and no table. In Python, pass {call} as the edges.")
    if unknown := sorted(request.options.keys() - _TEXT_OPTIONS.lower().split()):
        known = _TEXT_OPTIONS.replace(" ", ", ")
        raise request.error(f"text files have no option '{unknown[0]}'. They have {known}.")


def _json_keys(head: list[str], request: Request) -> list[str]:
    if not (records := list(filter(None, map(record, head)))):
        raise request.error("it does not hold one JSON object a line. Save it as JSON lines.")
    keys = list(dict.fromkeys(key for found in records for key in found))
    # Writers leave out null values, so a label may first appear below the head.
    labels = [column for column in request.required if column.kind == "label"]
    keys += [column.name for column in labels if not any(map(column.is_named, keys))]
    for column, key in request.match(keys).items():
        if column.kind == "id" and {type(found.get(key)) for found in records} & {
            float,
            list,
            dict,
        }:
            raise request.error(f"the ids in '{key}' must be integers or strings, one row a line.")
    return keys
