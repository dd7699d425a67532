"""Check some rows of a table, and give its columns the names and types that the graph uses."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.io.reading.layout import NUMBER, THOUSANDS
from fairspark.io.reading.parsing import FAULT, LINE, OTHER_HEADER, Parser, as_integers
from fairspark.io.reading.request import Request, Wanted

NULL_WORDS = (r"\N", "NULL", "null", "Null", "nan", "NaN", "N/A", "n/a", "#N/A", "<NA>", "NA")
INTEGER = r"^(0|-?[1-9][0-9]{0,18})$"
REJECTED = pa.schema(dict.fromkeys(("table", "reason", "row"), pa.string()))
_LINES_AT_ONCE = 1 << 16
_EXPONENT = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"  # as a spreadsheet shortens a long id
_WORD = re.compile(r"(?![0-9a-f-]{16})[^\W\d]")  # it starts with a letter, and is no hash

Column: TypeAlias = pa.ChunkedArray


class Ids(NamedTuple):
    """How all tables of a run carry their ids."""

    are_integers: bool
    words: tuple[str, ...] = ()  # the words for null that are ids all the same


@dataclass
class Tally:
    """What checking found in some rows. The tallies of a table's splits add up to the table's."""

    rows: int = 0
    bad: Counter[str] = field(default_factory=Counter)  # by reason
    doubtful: Counter[str] = field(default_factory=Counter)  # likewise, but never to be dropped
    text_ids: int = 0  # where all ids were taken to be integers
    id_words: Counter[str] = field(default_factory=Counter)  # the words for null among the ids
    word_ids: int = 0  # other ids that are words, among the first
    null_labels: int = 0  # that are words for null
    missing: Counter[str] = field(default_factory=Counter)  # all missing labels, by column
    examples: dict[str, str] = field(default_factory=dict)  # a row for each reason, as JSON

    def __add__(self, other: "Tally") -> "Tally":
        counts = vars(self).keys() - {"examples"}
        sums = {name: getattr(self, name) + getattr(other, name) for name in counts}
        return Tally(**sums, examples=other.examples | self.examples)


class Checked(NamedTuple):
    good: pa.Table
    tally: Tally
    rejected: pa.Table  # the bad rows, as `rejected/` has them


@dataclass(frozen=True)
class Checker:
    request: Request
    names: dict[Wanted, str]
    ids: Ids
    parser: Parser | None
    thousands_marks: str

    def __call__(self, rows: pa.Table) -> Checked:
        is_cut = self.parser and len(rows)
        batches = map(pa.table, rows.to_batches(_LINES_AT_ONCE)) if is_cut else [rows]
        good, tallies, rejected = zip(*map(self._checked, batches), strict=True)
        return Checked(pa.concat_tables(good), sum(tallies, Tally()), pa.concat_tables(rejected))

    def _checked(self, rows: pa.Table) -> Checked:
        quick = self.parser and self.ids.are_integers and self.parser.read_integers(rows)
        # The example of a bad row is its line, which the short cut does not keep.
        if quick and not (checked := _Batch(self, quick).checked()).tally.examples:
            return checked
        return _Batch(self, self.parser(rows) if self.parser else rows).checked()


class _Batch:
    def __init__(self, checker: Checker, rows: pa.Table) -> None:
        self.checker, self.request, self.rows = checker, checker.request, rows
        self.settings = self.request.settings
        self.null_words = set(self.settings.null_words or NULL_WORDS)
        self.tally, self.is_bad = Tally(len(rows)), np.zeros(len(rows), bool)
        self.rejected: list[dict[str, str]] = []

    def checked(self) -> Checked:
        if FAULT in self.rows.column_names:
            for reason in pc.unique(self.rows[FAULT].drop_null()).to_pylist():
                where = pc.equal(self.rows[FAULT], reason)
                self._reject(where, reason, may_drop=reason != OTHER_HEADER)
        names = self.checker.names
        good = pa.table({column.role: self._column(column, names[column]) for column in names})
        good = good.filter(~self.is_bad) if self.tally.examples else good
        return Checked(good, self.tally, pa.Table.from_pylist(self.rejected, REJECTED))

    def _reject(self, where: Column, reason: str, *, may_drop: bool = True) -> None:
        """A row counts once, under the first reason that is found."""
        if not pc.any(where).as_py():
            return
        is_new = np.asarray(where.fill_null(False)) & ~self.is_bad
        if not (rows := self.rows.filter(is_new)):
            return
        self.is_bad |= is_new
        (self.tally.bad if may_drop else self.tally.doubtful)[reason] += len(rows)
        used = rows.select(list(dict.fromkeys(self.checker.names.values())))
        shown = rows.select([LINE]) if LINE in rows.column_names else used
        self.tally.examples[reason] = json.dumps(shown[:1].to_pylist()[0], default=str)
        if self.settings.bad_rows == "drop":
            encode = json.JSONEncoder(default=str, ensure_ascii=False, separators=(",", ":")).encode
            about = {"table": self.request.what, "reason": reason}
            self.rejected += [about | {"row": encode(row)} for row in used.to_pylist()]

    def _column(self, column: Wanted, name: str) -> Column:
        values = self.rows[name].cast(plain_type(self.rows[name].type))
        if column.kind == "stored":
            return values
        if pa.types.is_nested(values.type):
            raise self.request.error(f"'{name}' holds {values.type} values. Give it plain ones.")
        is_text = self.checker.parser and values.type == pa.string()
        if is_text and not pc.all(pc.string_is_ascii(values)).as_py():
            reason = f"'{name}' is not {self.request.encoding} text (give --encoding)"
            self._reject(pc.match_substring(values, "\ufffd"), reason)
        if pa.types.is_floating(values.type) and not (column.kind == "number" and column.required):
            values = pc.if_else(pc.is_nan(values), None, values)
        if column.kind == "word":
            return pc.utf8_lower(values.cast(pa.string()))
        check = {"id": self._ids, "number": self._numbers, "label": self._labels}[column.kind]
        return check(values, name, column.required)

    def _ids(self, values: Column, name: str, required: bool) -> Column:
        if required and values.null_count:
            self._reject(values.is_null(), f"'{name}' is null")
        if not self.checker.ids.are_integers:
            is_text = values.type == pa.string()
            return self._text_ids(values, name, required) if is_text else values.cast(pa.string())
        with suppress(ValueError):
            return as_integers(values)
        values = self._text_ids(values.cast(pa.string()), name, required)
        # Text may make nodes in these tables. In any other, it can only be a mistake.
        if self.request.what not in ("edges", "nodes", "--previous"):
            is_other = pc.invert(pc.match_substring_regex(values, INTEGER))
            self._reject(is_other, f"'{name}' is no integer, as the graph's ids are")
        with suppress(ValueError):
            return as_integers(pc.if_else(self.is_bad, None, values))
        self.tally.text_ids += 1  # so the job will start again, and any numbers will do
        return pa.chunked_array([np.zeros(len(values), np.int64)])

    def _text_ids(self, values: Column, name: str, required: bool) -> Column:
        is_blank = pc.or_(pc.equal(values, ""), pc.utf8_is_space(values))
        is_word = _among(values, self.null_words - set(self.checker.ids.words))
        self.tally.id_words += Counter(pc.unique(values.filter(is_word)).to_pylist())
        if not required:
            values = pc.if_else(pc.or_(is_blank, is_word), None, values)
        else:
            self._reject(is_blank, f"'{name}' is blank")
        if required and self.request.what != "nodes":
            self._reject(is_word, f"'{name}' is a word for null (if it is an id, see --null-words)")
        if not self.settings.exact_ids and pc.any(pc.match_substring(values, "+")).as_py():
            reason = f"'{name}' is written with an exponent (save it as text, or give --exact-ids)"
            self._reject(pc.match_substring_regex(values, _EXPONENT), reason, may_drop=False)
        first = values[:100].filter(~self.is_bad[:100]).drop_null().to_pylist()
        self.tally.word_ids += sum(bool(_WORD.match(id)) for id in first)
        return values

    def _numbers(self, values: Column, name: str, required: bool) -> Column:
        if values.type == pa.string():
            values = pc.utf8_trim_whitespace(values)
            values = pc.if_else(_among(values, {"", *self.null_words}), None, values)
            for mark in self.checker.thousands_marks:
                if pc.any(has_mark := pc.match_substring(values, mark)).as_py():
                    fix = self.request.how_to_set(f"decimal={mark}")
                    self._reject(
                        pc.and_(has_mark, pc.match_substring_regex(values, THOUSANDS)),
                        f"'{name}' has a number with two readings (if 1{mark}200 means 1.2, {fix}; "
                        "if 1200, save it without thousands separators)",
                        may_drop=False,
                    )
        elif not str(values.type).startswith(("int", "float", "double", "decimal", "null")):
            raise self.request.error(f"'{name}' holds {values.type} values, and not numbers.")
        values = as_numbers(values)
        if required:
            self._reject(values.is_null(), f"'{name}' is null")
            self._reject(pc.less(values, 0), f"'{name}' is negative")
        self._reject(pc.is_nan(values), f"'{name}' is not a number")
        self._reject(pc.is_inf(values), f"'{name}' is infinite")
        return values

    def _labels(self, values: Column, name: str, required: bool) -> Column:
        if not str(values.type).startswith(("int", "float", "double", "bool")):
            values = values.cast(pa.string())
            trimmed = pc.utf8_trim_whitespace(values)
            if not self.settings.null_words:
                reason = (
                    f"'{name}' is NA, which may be missing or a label (list the words for "
                    "missing, as in --null-words NA, or --null-words NULL to keep NA)"
                )
                self._reject(pc.equal(trimmed, "NA"), reason, may_drop=False)
            is_word = _among(trimmed, self.null_words - {""})
            self.tally.null_labels += pc.sum(is_word, min_count=0).as_py()
            values = pc.if_else(pc.or_(is_word, pc.equal(trimmed, "")), None, values)
        self.tally.missing[name] += values.null_count if required else 0
        return values


def as_numbers(values: Column) -> Column:
    """Doubles: null for a blank, and NaN for text that is no number."""
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.float64(), safe=False)
    values = pc.if_else(pc.equal(values, ""), None, values)
    is_number = pc.match_substring_regex(values, NUMBER)
    return pc.if_else(is_number, pc.replace_substring(values, ",", "."), "nan").cast(pa.float64())


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type that Spark reads it as. Spark has no unsigned integers, and one kind of string."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if pa.types.is_unsigned_integer(kind):
        wider = {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20)}
        return wider[kind.bit_width]
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind


def _among(values: Column, words: set[str]) -> Column:
    return pc.is_in(values, pa.array(words, pa.string()))
