"""Check some rows of a table, and give its columns the names and types that the graph uses."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.io.reading.layout import HEADER_WORDS, NUMBER, THOUSANDS
from fairspark.io.reading.parsing import FAULT, LINE, Parser, starts_with_digit
from fairspark.io.reading.request import Request, Wanted
from fairspark.io.reading.tally import REJECTED, Tally

NULL_WORDS = (r"\N", "NULL", "null", "Null", "nan", "NaN", "N/A", "n/a", "#N/A", "<NA>")
TOTAL = r"(?i)^((grand )?totals?|sum):?$"
_LONGEST_LABEL = 500
_EXPONENT = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"  # as a spreadsheet shortens a long id
_FOOTER = r"^(\([^()]*\)|COPY \d+)\s*$"
_INTEGER = r"^(0|-?[1-9][0-9]*)$"
_WORD = re.compile(r"(?![0-9a-f-]{16})[^\W\d]")  # it starts with a letter, and is no hash

Column: TypeAlias = pa.ChunkedArray


@dataclass(frozen=True)
class Rules:
    """What holds for all tables of a run."""

    integer_ids: bool
    null_words: tuple[str, ...]  # by default none are given, and NULL_WORDS hold
    exact_ids: bool
    keeps_rejected: bool
    id_words: tuple[str, ...] = ()  # the words for null that are ids all the same

    @property
    def missing(self) -> tuple[str, ...]:
        return self.null_words or (*NULL_WORDS, "NA")


@dataclass(frozen=True)
class Checker:
    request: Request
    names: dict[Wanted, str]
    rules: Rules
    parser: Parser | None = None
    thousands_marks: str = ","

    def __call__(self, rows: pa.Table) -> tuple[pa.Table, Tally, pa.Table]:
        """The good rows, what was found, and the bad rows as `rejected/` has them."""
        rows = self.parser(rows) if self.parser else rows
        batch = _Batch(self, rows)
        columns = {column.role: batch.checked(column, name) for column, name in self.names.items()}
        good = pa.table(columns)
        good = good.filter(~batch.is_bad) if batch.is_bad.any() else good
        return good, batch.tally, pa.Table.from_pylist(batch.rejected, REJECTED)


@dataclass
class _Batch:
    checker: Checker
    rows: pa.Table
    tally: Tally = field(default_factory=Tally)
    rejected: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.request, self.rules = self.checker.request, self.checker.rules
        self.is_bad = np.zeros(len(self.rows), bool)
        self.tally.rows, self.tally.has_text_ids = len(self.rows), not self.rules.integer_ids
        if self.checker.parser:
            for reason in pc.unique(self.rows[FAULT].drop_null()).to_pylist():
                self.reject(pc.equal(self.rows[FAULT], reason), reason)

    def reject(self, where: Column, reason: str, *, may_drop: bool = True) -> None:
        """A row counts once, under the first reason that is found."""
        if not pc.any(where).as_py():
            return
        places = np.flatnonzero(np.asarray(where.fill_null(False)) & ~self.is_bad)
        if not len(places):
            return
        self.is_bad[places] = True
        (self.tally.bad if may_drop else self.tally.doubtful)[reason] += len(places)
        used = self.rows.select(list(dict.fromkeys(self.checker.names.values())))
        shown = self.rows.select([LINE]) if self.checker.parser else used
        self.tally.examples[reason] = json.dumps(shown[places[0] :][:1].to_pylist()[0], default=str)
        if may_drop and self.rules.keeps_rejected:
            for row in used.take(places).to_pylist():
                text = json.dumps(row, default=str, ensure_ascii=False, separators=(",", ":"))
                self.rejected.append({"table": self.request.what, "reason": reason, "row": text})

    def checked(self, column: Wanted, name: str) -> Column:
        values = self.rows[name].cast(plain_type(self.rows[name].type))
        if pa.types.is_nested(values.type) and column.kind != "stored":
            raise self.request.error(f"'{name}' holds {values.type} values. Give it plain ones.")
        if column.kind == "id":
            return self._ids(values, name, column.required)
        if pa.types.is_floating(values.type) and not (column.kind == "number" and column.required):
            values = pc.if_else(pc.is_nan(values), None, values)
        if column.kind == "number":
            return self._numbers(values, name, column.required)
        if column.kind == "word":
            return pc.utf8_lower(self._text(values.cast(pa.string()), name))
        return self._labels(values, name, column.required) if column.kind == "label" else values

    def _text(self, values: Column, name: str) -> Column:
        if not self.checker.parser:
            return values
        if not pc.all(pc.string_is_ascii(values)).as_py():  # two spellings could have become one
            reason = f"'{name}' is not {self.request.encoding} text (give --encoding)"
            self.reject(pc.match_substring(values, "\ufffd"), reason)
        return pc.utf8_trim(values, " \t")

    def _ids(self, values: Column, name: str, required: bool) -> Column:
        if required and values.null_count:
            self.reject(values.is_null(), f"'{name}' is null")
        if values.type != pa.string():
            return values.cast(pa.int64() if self.rules.integer_ids else pa.string())
        if self.rules.integer_ids and (numbers := as_integers(values)) is not None:
            return numbers
        values = self._text_ids(self._text(values, name), name, required)
        return self._integer_ids(values, name) if self.rules.integer_ids else values

    def _text_ids(self, values: Column, name: str, required: bool) -> Column:
        is_blank = pc.or_(pc.equal(values, ""), pc.utf8_is_space(values))
        is_word = _among(values, set(self.rules.missing) - set(self.rules.id_words))
        self.tally.id_words += Counter(pc.unique(values.filter(is_word)).to_pylist())
        if not required:
            values = pc.if_else(pc.or_(is_blank, is_word), None, values)
        else:
            self.reject(is_blank, f"'{name}' is blank")
        if required and self.request.what != "nodes":
            self.reject(is_word, f"'{name}' is a word for null (if it is an id, see --null-words)")
        if not self.rules.exact_ids and pc.any(pc.match_substring(values, "+")).as_py():
            reason = f"'{name}' is written with an exponent (save it as text, or give --exact-ids)"
            self.reject(pc.match_substring_regex(values, _EXPONENT), reason, may_drop=False)
        if self.checker.parser:
            self._reject_other_lines(values, name)
        first = values[:100].filter(~self.is_bad[:100]).drop_null().to_pylist()
        self.tally.word_ids += sum(bool(_WORD.match(id)) for id in first)
        return values

    def _integer_ids(self, values: Column, name: str) -> Column:
        # Text may make nodes in these tables. In any other, it can only be a mistake.
        if self.request.what not in ("edges", "nodes", "--previous"):
            is_text = pc.invert(pc.match_substring_regex(values, _INTEGER))
            self.reject(is_text, f"'{name}' is no integer, as the graph's ids are")
        numbers = as_integers(pc.if_else(self.is_bad, "0", values).fill_null("0"))
        if numbers is None:  # so the job will start again, and any numbers will do
            self.tally.text_ids += 1
            return pa.chunked_array([np.zeros(len(values), np.int64)])
        return pc.if_else(values.is_valid(), numbers, None)

    def _reject_other_lines(self, ids: Column, name: str) -> None:
        """A footer, a row of totals, or the header of a file that was joined on."""
        reason = "the line is in brackets, or is a database's count of rows"
        self.reject(pc.match_substring_regex(self.rows[LINE], _FOOTER), reason)
        others = [self.rows[other] for other in self.checker.names.values() if other != name]
        if others or self.rules.integer_ids:
            is_total = pc.match_substring_regex(ids, TOTAL)
            blanks = [] if self.rules.integer_ids else [pc.equal(other, "") for other in others]
            self.reject(reduce(pc.and_, blanks, is_total), "the row holds totals")
        # Among words, only the wanted names mark a header: an edge may well link "from" to "to".
        names = "|".join(map(re.escape, self.checker.names.values()))
        words = (
            f"(?i)^({names}|({HEADER_WORDS})([_ ]?id)?)$"
            if self.rules.integer_ids
            else f"(?i)^({names})$"
        )
        if others and pc.any(is_name := pc.match_substring_regex(ids, words)).as_py():
            is_header = pc.and_(is_name, pc.match_substring_regex(others[0], words))
            reason = "the line is a header, and its files have different headers"
            self.reject(pc.and_(is_header, pc.not_equal(ids, others[0])), reason, may_drop=False)

    def _numbers(self, values: Column, name: str, required: bool) -> Column:
        if values.type == pa.string():
            values = pc.utf8_trim_whitespace(values)
            values = pc.if_else(_among(values, {"", *self.rules.missing}), None, values)
            for mark in self.checker.thousands_marks:
                if pc.any(has_mark := pc.match_substring(values, mark)).as_py():
                    fix = self.request.how_to_set(f"decimal={mark}")
                    self.reject(
                        pc.and_(has_mark, pc.match_substring_regex(values, THOUSANDS)),
                        f"'{name}' has a number with two readings (if 1{mark}200 means 1.2, {fix}; "
                        "if 1200, save it without thousands separators)",
                        may_drop=False,
                    )
        elif pa.types.is_boolean(values.type) or not _is_number(values.type):
            raise self.request.error(f"'{name}' holds {values.type} values, and not numbers.")
        values = as_numbers(values)
        if required:
            self.reject(values.is_null(), f"'{name}' is null")
            self.reject(pc.less(values, 0), f"'{name}' is negative")
        self.reject(pc.is_nan(values), f"'{name}' is not a number")
        self.reject(pc.is_inf(values), f"'{name}' is infinite")
        return values

    def _labels(self, values: Column, name: str, required: bool) -> Column:
        if not _is_number(values.type) or str(values.type).startswith(("decimal", "null")):
            values = self._text(values.cast(pa.string()), name)
            is_long = pc.greater(pc.binary_length(values), _LONGEST_LABEL)
            self.reject(is_long, f"'{name}' is longer than {_LONGEST_LABEL} bytes")
            trimmed = pc.utf8_trim_whitespace(values)
            if not self.rules.null_words:
                reason = (
                    f"'{name}' is NA, which may be missing or a label (list the words for "
                    "missing, as in --null-words NA, or --null-words NULL to keep NA)"
                )
                self.reject(pc.equal(trimmed, "NA"), reason, may_drop=False)
            is_word = _among(trimmed, set(self.rules.missing) - {""})
            self.tally.null_labels += pc.sum(is_word, min_count=0).as_py()
            values = pc.if_else(pc.or_(is_word, pc.equal(trimmed, "")), None, values)
        if required:
            self.tally.filled[name] += len(values) - values.null_count
        return values


def as_integers(ids: Column) -> Column | None:
    """None unless each is written as its number would be, so that `007` never becomes `7`."""
    with suppress(pa.ArrowInvalid):
        numbers = ids.cast(pa.int64())
        for chunk in (chunk for chunk in ids.chunks if len(chunk)):
            odd = chunk.filter(~starts_with_digit(chunk, lowest="1"))
            if odd.cast(pa.int64()).cast(pa.string()) != odd:
                return None
        return numbers
    return None


def as_numbers(values: Column) -> Column:
    """Doubles: null for a blank, and NaN for text that is no number."""
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.float64(), safe=False)
    values = pc.utf8_trim_whitespace(values)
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


def _is_number(kind: pa.DataType) -> bool:
    return str(kind).startswith(("int", "float", "double", "decimal", "bool", "null"))


def _among(values: Column, words: set[str]) -> Column:
    return pc.is_in(values, pa.array(words, pa.string()))
