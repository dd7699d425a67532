"""Pick the wanted rows and columns of any table, and say which rows are bad."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, FractionalType, NumericType, StringType

from fairspark.io.reading.dialect import NUMBER, THOUSANDS
from fairspark.io.reading.lines import FAULT, UNDECODED
from fairspark.io.reading.opening import Opened, first_line, open_table
from fairspark.io.reading.request import Request, Wanted, listed
from fairspark.io.reading.text import quoted

ROW = "_fairspark_row"


@dataclass(frozen=True)
class Table:
    frame: DataFrame  # a column for each role, FAULT (null in a good row) and ROW (as typed)
    id_types: dict[str, DataType]  # by the user's name of the column
    rows: DataFrame  # at least as many, and quick to count


def read_table(spark: SparkSession, source: str | DataFrame, request: Request) -> Table:
    opened = open_table(spark, source, request) if isinstance(source, str) else Opened(source)
    frame = opened.frame
    types = {field.name: field.dataType for field in frame.schema}
    found = [name for name in frame.columns if name != FAULT]
    names = request.match(found)
    row = F.struct(*map(quoted, dict.fromkeys(names.values())))
    parsed = {
        name: _number(F.col(quoted(name)), types[name], opened.decimal, name, request)
        for column, name in names.items()
        if column.kind == "number"
    }
    # Numbers are parsed before the filter, so that it can compare a weight read from text.
    frame = _filtered(frame.withColumns({ROW: row, **parsed}), found, request)

    values, faults = [], [F.col(FAULT)] if opened.is_text else []
    for column, name in names.items():
        value = F.col(quoted(name))
        if column.kind == "label":
            value = F.nanvl(value, F.lit(None)) if _can_be_nan(types[name]) else value
            value = value.cast("string")
        values.append(value.alias(column.role))
        if opened.is_text and column.kind != "number":
            # The bytes are lost in decoding, so two ids could become one.
            undecoded = f"'{name}' is not {request.encoding} text (give --encoding)"
            faults.append(F.when(value.rlike(f"^[^{UNDECODED}]*+{UNDECODED}"), undecoded))
        if column.required and column.kind != "label":
            faults.append(_fault(value, column, name, types[name], request))
    ids = {name: types[name] for column, name in names.items() if column.kind == "id"}
    rows = frame if request.condition or opened.lines is None else opened.lines
    return Table(frame.select(*values, F.coalesce(*faults).alias(FAULT), ROW), ids, rows)


def _filtered(frame: DataFrame, found: list[str], request: Request) -> DataFrame:
    if not request.condition:
        return frame
    try:
        frame = frame.where(request.condition)
        _ = frame.schema  # Spark Connect looks only now
    except AnalysisException as error:
        raise request.error(
            f"the filter is no SQL condition on the columns {listed(found)}. {first_line(error)}"
        ) from None
    return frame


def _number(
    value: Column, kind: DataType, decimal: str | None, name: str, request: Request
) -> Column:
    """A double: null if blank, NaN if it cannot be read in just one way."""
    if isinstance(kind, NumericType) or kind.typeName() == "void":
        return value.cast("double")
    if not isinstance(kind, StringType):
        raise request.error(f"'{name}' holds {kind.simpleString()} values, and not numbers.")
    decimal = request.options.get("decimal", decimal)
    may_be_thousands = value.contains("." if decimal == "," else ",") & value.rlike(THOUSANDS)
    number = F.replace(value, F.lit(","), F.lit(".")).cast("double")
    return F.when(value.rlike(NUMBER) & ~may_be_thousands, number).when(
        F.trim(value) != "", float("nan")
    )


def _fault(value: Column, column: Wanted, name: str, kind: DataType, request: Request) -> Column:
    is_string = isinstance(kind, StringType)
    fault = F.when(value.isNull(), f"'{name}' is null")
    if column.kind == "id":
        return fault.when(F.trim(value) == "", f"'{name}' is blank") if is_string else fault
    hint = f" (if 1,200 means 1.2, {request.how_to_set('decimal=,')})" if is_string else ""
    return (
        fault.when(F.isnan(value), f"'{name}' is not a number{hint}")
        .when(value < 0, f"'{name}' is negative")
        .when(value == float("inf"), f"'{name}' is infinite")
    )


def _can_be_nan(kind: DataType) -> bool:
    return isinstance(kind, FractionalType) and kind.typeName() != "decimal"
