"""Parse lines of text into columns of strings, so that every id stays as it was typed."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from fairspark.io.reading.layout import UNIT, WHITESPACE, Layout
from fairspark.io.reading.request import Request

LINE = "_fairspark_line"  # with its line end
FAULT = "_fairspark_fault"  # why a line is no row


@dataclass(frozen=True)
class Parser(ABC):
    request: Request
    columns: tuple[str, ...]  # those to parse

    def __call__(self, lines: pa.Table) -> pa.Table:
        """Add the columns and FAULT, and drop the lines that are not meant as rows."""
        parts = []
        for batch in lines.to_batches() or [pa.RecordBatch.from_pylist([], lines.schema)]:
            part = batch.set_column(0, LINE, _as_utf8(batch[0]))
            if (skipped := self.skipped(part[LINE])).any():
                part = part.filter(~skipped)
            parsed, faults = self.parse(part[LINE])
            columns = {name: own[name] for own in (part, parsed) for name in own.column_names}
            parts.append(pa.table(columns | {FAULT: faults}))
        return pa.concat_tables(parts)

    @abstractmethod
    def skipped(self, lines: pa.Array) -> np.ndarray: ...

    @abstractmethod
    def parse(self, lines: pa.Array) -> tuple[pa.Table, pa.Array]:
        """A row and a fault for each line."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.columns, pa.string()))


@dataclass(frozen=True)
class CsvParser(Parser):
    layout: Layout

    def skipped(self, lines: pa.Array) -> np.ndarray:
        layout = self.layout
        patterns = [rf"^(\s|{re.escape(layout.separator)}|{re.escape(layout.quote * 2)})*$"]
        patterns.append(rf"^--([-+\s]|{re.escape(layout.separator)})*$")  # a rule below the header
        patterns += [rf"^\s*{re.escape(title.strip())}\s*$" for title in layout.titles]
        if layout.header and not layout.header_looks_like_a_row:
            patterns.append(layout.header_pattern)
        # Most lines start with a digit, and the patterns need not see those.
        may_be_skipped = [line.lstrip() for line in (*layout.titles, layout.header or "")]
        is_quick = not any(line[:1].isdigit() for line in may_be_skipped)
        odd = np.flatnonzero(~(starts_with_digit(lines) & is_quick))
        if not len(odd):
            return np.zeros(len(lines), bool)
        some = lines.take(odd) if len(odd) < len(lines) else lines
        is_comment = _matching(some, self._comment)
        if layout.ids_may_look_like_comments and is_comment.any():
            is_comment[is_comment] = ~self._are_hashtags(some.filter(is_comment))
        skipped = np.zeros(len(lines), bool)
        skipped[odd] = is_comment | _matching(some, "|".join(f"({one})" for one in patterns))
        return skipped

    def parse(self, lines: pa.Array) -> tuple[pa.Table, pa.Array]:
        layout, faults = self.layout, pa.nulls(len(lines), pa.string())
        if layout.escape:
            lines = pc.replace_substring(lines, layout.escape + layout.quote, layout.quote * 2)
        if layout.ids_may_look_like_comments:
            fix = self.request.how_to_set("comment= for an id or comment=# for a comment")
            reason = f"# or % may start an id or a comment ({fix})"
            faults = pc.if_else(_matching(lines, self._comment), reason, faults)
        with suppress(pa.ArrowInvalid):
            if self._are_plain(lines) and len(rows := self._read(lines, layout.separator)) == len(
                lines
            ):
                return rows, faults
        # Some lines are padded or malformed. Put each in a plain form, or replace it by blanks.
        lines, quote, width = self._delimited(lines), re.escape(layout.quote), len(layout.names)
        if quote:
            closed = (
                f"^(({self._quoted}|[^{quote}{UNIT}]({self._quoted}|[^{quote}{UNIT}])*)?{UNIT})*$"
            )
            fix = self.request.how_to_set("multiLine=true")
            reason = f"a quote is not closed (if fields span lines, {fix})"
            faults = pc.if_else(_matching(lines, closed), faults, reason)
        fields = f"^([^{UNIT}]*({UNIT}[^{UNIT}]*){{{width - 1}}}){UNIT}+$"
        reason = f"the line does not have {width} fields"
        faults = pc.if_else(_matching(lines, fields), faults, faults.fill_null(reason))
        plain = pc.replace_substring_regex(lines, fields, "\\1\n")
        blanks = UNIT * (width - 1) + "\n"
        return self._read(pc.if_else(faults.is_null(), plain, blanks), UNIT), faults

    @property
    def _comment(self) -> str:
        return rf"^\s*[{re.escape(self.layout.comments)}]" if self.layout.comments else "^$"

    @property
    def _quoted(self) -> str:
        quote = re.escape(self.layout.quote or UNIT)
        return f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"

    def _are_hashtags(self, comments: pa.Array) -> np.ndarray:
        """`#spark,#python` may be a comment or an edge between hashtags, so it is not skipped."""
        widths = np.asarray(pc.count_substring(self._delimited(comments), UNIT))
        return (widths == len(self.layout.names)) & _matching(comments, r"^\s*[#%][^\s#%]")

    def _are_plain(self, lines: pa.Array) -> bool:
        """Whether Arrow's parser reads them as meant, or else fails."""
        layout, text = self.layout, _bytes(lines).to_pybytes()
        if layout.separator == WHITESPACE and (b"\t" in text or _matching(lines, "^ |  ").any()):
            return False
        if layout.quote and layout.quote.encode() in text:
            is_padded = layout.separator != WHITESPACE and f" {layout.quote}".encode() in text
            if is_padded or (np.asarray(pc.count_substring(lines, layout.quote)) % 2).any():
                return False
        return len(layout.separator.encode()) == 1

    def _delimited(self, lines: pa.Array) -> pa.Array:
        """With UNIT after each field, in place of the separator and the padding."""
        separator = self.layout.separator
        padding = " *" if separator == "\t" else "[ \t]*"
        gap = "[ \t]+" if separator == WHITESPACE else padding + re.escape(separator)
        lines = pc.replace_substring_regex(lines, "\n$", separator.replace("\\", r"\\"))
        field = f"(?s){padding}({self._quoted}|.*?){gap}"
        return pc.replace_substring_regex(lines, field, f"\\1{UNIT}")

    def _read(self, lines: pa.Array, separator: str) -> pa.Table:
        if not len(lines):
            return self.schema.empty_table()
        data, names = _bytes(lines), list(self.layout.names)
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=data.size, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=self.layout.quote or False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=self.schema, include_columns=self.columns
            ),
        )


@dataclass(frozen=True)
class JsonParser(Parser):
    def skipped(self, lines: pa.Array) -> np.ndarray:
        return _matching(lines, r"^\s*(#|//|$)")

    def parse(self, lines: pa.Array) -> tuple[pa.Table, pa.Array]:
        # Arrow would round a long number, and refuses numbers among strings. So quote them.
        keys = {json.dumps(key, ensure_ascii=how) for key in self.columns for how in (True, False)}
        bare = rf"(({'|'.join(map(re.escape, keys))})\s*:\s*)([-+.\w]*[0-9eNy])\b"
        lines = pc.replace_substring_regex(lines, bare, r'\1"\3"')
        with suppress(pa.ArrowInvalid):
            if _matching(lines, r"^\s*\{").all() and len(rows := self._read(lines)) == len(lines):
                return rows, pa.nulls(len(lines), pa.string())
        records = [record(line) for line in lines.to_pylist()]
        faults = [None if found is not None else "the line is no JSON object" for found in records]
        texts = [
            {key: value for key, value in (found or {}).items() if isinstance(value, str)}
            for found in records
        ]
        return pa.Table.from_pylist(texts, self.schema), pa.array(faults, pa.string())

    def _read(self, lines: pa.Array) -> pa.Table:
        data = _bytes(lines)
        return pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=data.size + 1),
            pyarrow.json.ParseOptions(self.schema, unexpected_field_behavior="ignore"),
        )


def record(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        return value if isinstance(value := json.loads(line), dict) else None
    return None


def starts_with_digit(texts: pa.Array, lowest: str = "0") -> np.ndarray:
    """Read from the array's buffers, which is many times as fast as a pattern."""
    data = np.frombuffer(texts.buffers()[2] or b" ", np.uint8)
    first = data.take(_offsets(texts)[:-1], mode="clip")
    return (first >= ord(lowest)) & (first <= ord("9"))


def _offsets(texts: pa.Array) -> np.ndarray:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def _bytes(lines: pa.Array) -> pa.Buffer:
    offsets = _offsets(lines)
    return (lines.buffers()[2] or pa.py_buffer(b""))[int(offsets[0]) : int(offsets[-1])]


def _matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(texts, pattern))


def _as_utf8(lines: pa.Array) -> pa.Array:
    """Spark passes on whatever bytes a file holds."""
    with suppress(pa.ArrowInvalid):
        return lines.cast(pa.string())
    return pa.array([line.decode(errors="replace") for line in lines.to_pylist()])
