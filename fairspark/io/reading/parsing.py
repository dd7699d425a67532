"""Parse text into columns, so that every id stays as it was typed.

Arrow reads the plain lines, which are nearly all. Python looks at each of the others, which may be
a comment, a header, a row in an odd form, or malformed. `read_line` alone defines what a line
means: the other ways to read one are quicker, and must agree with it.
"""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from fairspark.io.reading.layout import HEADER_WORDS, UNIT, WHITESPACE, Layout, is_number
from fairspark.io.reading.request import Request

LINE = "_fairspark_line"  # before parsing, a value is UTF-8 bytes and may hold many lines
FAULT = "_fairspark_fault"  # why a line is no row
OTHER_HEADER = "the line is a header, and its files have different headers"
_TOTAL = "((grand )?totals?|sum):?"


@dataclass(frozen=True)
class Parser(ABC):
    request: Request
    columns: tuple[str, ...]  # those to parse

    def __call__(self, texts: pa.Table) -> pa.Table:
        """A row for each line that is meant as one, with the parsed columns and FAULT added."""
        lines = _lines(texts)
        is_plain, rows = self.read_plain(lines[LINE].combine_chunks())
        others = zip(np.flatnonzero(~is_plain), lines[LINE].filter(~is_plain), strict=True)
        odd = {at: row for at, line in others if (row := self.read_line(line.as_py())) is not None}
        schema = self.schema.append(pa.field(FAULT, pa.string()))
        parts = [rows, pa.Table.from_pylist(list(odd.values()), schema)]
        rows = pa.concat_tables(parts, promote_options="default")
        places = np.r_[np.flatnonzero(is_plain), np.array(list(odd), int)]
        rows = rows.take(np.argsort(places)) if odd else rows  # back into the order of the file
        both = lines.take(np.sort(places)) if odd else lines.filter(is_plain), rows
        return pa.table({name: own[name] for own in both for name in own.column_names})

    @abstractmethod
    def read_plain(self, lines: pa.Array) -> tuple[np.ndarray, pa.Table]:
        """Which lines Arrow can read, and their rows."""

    @abstractmethod
    def read_line(self, line: str) -> dict[str, str] | None:
        """Its fields or its FAULT, or None if it is not meant as a row."""

    def read_integers(self, texts: pa.Table) -> pa.Table | None:
        """A short cut, if every line is a plain row whose ids are integers. It gives no LINE."""
        return None

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.columns, pa.string()))


@dataclass(frozen=True)
class CsvParser(Parser):
    ids: tuple[str, ...]  # the columns that hold them
    layout: Layout

    def read_integers(self, texts: pa.Table) -> pa.Table | None:
        layout, data = self.layout, _joined(texts[LINE].combine_chunks())
        # A line that is no plain row makes Arrow fail, since its ids are no integers. Only a header
        # such as ",0,1" could pass, or a line that holds one of these marks.
        marks = [*layout.comments, *layout.quote, *["\t", "  "] * (layout.separator == WHITESPACE)]
        may_pass = any(map(is_number, self._above_ids)) or any(m.encode() in data for m in marks)
        if may_pass or not self.ids or texts.num_columns > 1:  # further columns are partitions
            return None
        with suppress(ValueError):
            kind = pa.string() if _has_leading_zero(data) else pa.int64()
            rows = self._read(data, layout.separator, kind)
            ids = {name: as_integers(rows[name]) for name in self.ids}
            return pa.table({name: ids.get(name, rows[name]) for name in self.columns})
        return None

    def read_plain(self, lines: pa.Array) -> tuple[np.ndarray, pa.Table]:
        separator = self.layout.separator
        is_one_byte = separator != WHITESPACE and len(separator.encode()) == 1
        first = self._are_plain(lines[:100], separator) if is_one_byte else np.zeros(1)
        if 2 * first.sum() <= len(first):  # Arrow needs them without padding or spare separators
            padding = " " if separator == "\t" else " \t"
            mark = "[ \t]" if separator == WHITESPACE else re.escape(separator)
            gap = f"[{padding}]*{mark}[{padding}]*"
            lines = pc.replace_substring_regex(pc.utf8_trim(lines, padding), gap, UNIT)
            lines, separator = pc.utf8_rtrim(lines, UNIT), UNIT
        is_plain = self._are_plain(lines, separator)
        return is_plain, self._read(_joined(lines.filter(is_plain)), separator, pa.string())

    def read_line(self, line: str) -> dict[str, str] | None:
        layout, width, fix = self.layout, len(self.layout.names), self.request.how_to_set
        fields, line = layout.split(line), line.strip("\ufeff \t\r")
        if not any(fields) or layout.is_above_rows(fields) or re.fullmatch(r"--\W*", line):
            return None
        if line.startswith(tuple(layout.comments)):
            # `#spark,#python` may be a comment, or an edge between hashtags.
            is_settled = layout.has_numeric_ids or "comment" in self.request.options
            if is_settled or len(fields) != width or not re.match(r".[^\s#%]", line):
                return None
            how = fix("comment= for an id or comment=# for a comment")
            return {FAULT: f"# or % may start an id or a comment ({how})"}
        if layout.quote and layout.unescaped(line).count(layout.quote) % 2:
            return {FAULT: f"a quote is not closed (if fields span lines, {fix('multiLine=true')})"}
        if re.fullmatch(r"\([^()]*\)|COPY \d+", line):
            return {FAULT: "the line is in brackets, or is a database's count of rows"}
        if len(fields) < width or any(fields[width:]):
            return {FAULT: f"the line does not have {width} fields"}
        row, id = dict(zip(layout.names, fields, strict=False)), fields[self._place]
        others = [row[name] for name in self.columns if name != layout.names[self._place]]
        is_no_node = layout.has_numeric_ids or (others and not any(others))
        if is_no_node and re.fullmatch(_TOTAL, id, re.IGNORECASE):
            return {FAULT: "the row holds totals"}
        names = {own for own in (id, *others) if re.fullmatch(self._name, own, re.IGNORECASE)}
        return {FAULT: OTHER_HEADER} if id in names and len(names) > 1 else row

    def _are_plain(self, lines: pa.Array, separator: str) -> np.ndarray:
        layout = self.layout
        gap, quote, escape = map(re.escape, (separator, layout.quote, layout.escape))
        opened = f"{quote}([^{quote}{escape}{UNIT}]|{quote}{quote})*" if quote else ""
        field, padding = rf"([^{gap}{quote}\r]*|{opened}{quote})", rf"[ \t{quote}]*"
        is_plain = _matching(lines, f"^{field}({gap}{field})*$")
        hides_gaps = quote and _matching(lines, f"(^|{gap}){opened}{gap}").any()
        unquoted = pc.replace_substring_regex(lines, opened + quote, "") if hides_gaps else lines
        is_plain &= np.asarray(pc.count_substring(unquoted, separator)) == len(layout.names) - 1
        # Some lines are shaped like rows, but their start or their id shows that they may be none.
        start = rf"\s*[(\x{{feff}}{re.escape(layout.comments)}]"
        words = [*map(re.escape, self._above_ids), self._name, _TOTAL, "-*", r"copy( \d+)?"]
        id = f"{(field + gap) * self._place}{padding}({'|'.join(words)}){padding}({gap}|$)"
        return is_plain & ~_matching(lines, f"(?i)^({start}|{id})")

    @property
    def _place(self) -> int:
        """Of the first id among a line's fields."""
        return self.layout.names.index(self.ids[0]) if self.ids else 0

    @property
    def _above_ids(self) -> list[str]:
        """What the titles and the header have in that place."""
        return [row[self._place] for row in self.layout.above if len(row) == len(self.layout.names)]

    @property
    def _name(self) -> str:
        """Among words, only the wanted names mark a header: an edge may link "from" to "to"."""
        names = [re.escape(name) for name in self.columns if not is_number(name)] or ["id"]
        usual = [f"({HEADER_WORDS})([_ ]?id)?"] if self.layout.has_numeric_ids else []
        return "|".join(names + usual)

    def _read(self, data: bytes, separator: str, id_type: pa.DataType) -> pa.Table:
        if not data:
            return self.schema.empty_table()
        types = {name: id_type if name in self.ids else pa.string() for name in self.columns}
        names, quote = self.layout.names, self.layout.quote or False
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[], include_columns=types),
        )
        trimmed = [
            pc.ascii_trim(own, " \t") if own.type == pa.string() else own for own in rows.columns
        ]
        return pa.table(trimmed, rows.column_names)


@dataclass(frozen=True)
class JsonParser(Parser):
    def read_plain(self, lines: pa.Array) -> tuple[np.ndarray, pa.Table]:
        is_plain = _matching(lines, r"^\s*\{")
        # Arrow would round a long number, and refuses numbers among strings. So quote them.
        keys = {json.dumps(key, ensure_ascii=how) for key in self.columns for how in (True, False)}
        bare = rf"(({'|'.join(map(re.escape, keys))})\s*:\s*)([-+.\w]*[0-9eNy])\b"
        data = _joined(pc.replace_substring_regex(lines.filter(is_plain), bare, r'\1"\3"'))
        with suppress(pa.ArrowInvalid):
            rows = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(self.schema, unexpected_field_behavior="ignore"),
            )
            if len(rows) == is_plain.sum():
                return is_plain, rows
        return np.zeros(len(lines), bool), self.schema.empty_table()

    def read_line(self, line: str) -> dict[str, str] | None:
        if re.match(r"\s*(#|//|$)", line := line.lstrip("\ufeff")):
            return None
        with suppress(ValueError, RecursionError, AttributeError):
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
            texts = {key: own for key, own in record.items() if isinstance(own, str)}
            return texts | {
                key: str(own).lower() for key, own in record.items() if own in (True, False)
            }
        return {FAULT: "the line is no JSON object"}


def decoded(request: Request, skips_first_line: bool, data: bytes) -> str:
    """With each row on a line of its own."""
    text = re.sub("\r\n?", "\n", data.decode(request.encoding, "replace").removeprefix("\ufeff"))
    if request.says("multiline"):
        quote = re.escape(request.options.get("quote") or '"')
        escaped = re.escape(request.options.get("escape") or request.options.get("quote") or '"')
        field = f"{quote}(?:{escaped}{quote}|[^{quote}])*{quote}"
        text = re.sub(field, lambda found: found[0].replace("\n", " "), text)
    return re.sub("^.*", "", text) if skips_first_line else text


def as_integers(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Raises ValueError unless each is written as its number would be: `007` is not `7`."""
    numbers = ids.cast(pa.int64())
    if ids.type == pa.string():
        is_odd = pc.less(ids, "1")  # it starts with a zero or a sign
        if numbers.filter(is_odd).cast(pa.string()) != ids.filter(is_odd):
            raise ValueError("An id has a leading zero.")
    return numbers


def _has_leading_zero(data: bytes) -> bool:
    """Whether there may be a number such as 007, 0x7 or -0, which Arrow takes as an integer."""
    text = np.frombuffer(data, np.uint8)
    is_first_zero = text == ord("0")
    is_first_zero[1:] &= text[:-1] - ord("0") > 9  # it follows no digit: bytes wrap around
    zeros = np.flatnonzero(is_first_zero)
    is_led = np.isin(text.take(zeros + 1, mode="clip"), list(b"0123456789xX"))
    return bool(is_led.any() or (text[zeros - 1] == ord("-")).any())


def _lines(texts: pa.Table) -> pa.Table:
    try:
        valid = texts[LINE].cast(pa.string())
    except pa.ArrowInvalid:
        valid = pa.array([text.decode(errors="replace") for text in texts[LINE].to_pylist()])
    lines = pc.split_pattern(valid, "\n")
    partitions = texts.drop_columns(LINE)
    parents = pc.list_parent_indices(lines)
    repeated = {name: partitions[name].take(parents) for name in partitions.column_names}
    return pa.table({LINE: pc.list_flatten(lines)} | repeated)


def _joined(lines: pa.Array) -> bytes:
    if len(lines) == 1:
        return lines.cast(pa.binary())[0].as_py()
    as_one = pa.ListArray.from_arrays([0, len(lines)], lines.cast(pa.binary()))
    return pc.binary_join(as_one, b"\n")[0].as_py()


def _matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(texts, pattern))
