"""One type for the ids of all tables, which keeps every digit."""

from collections.abc import Mapping

from pyspark.sql.types import DataType, DecimalType, LongType, StringType

from fairspark.errors import InputError

DIGITS = {"void": 0, "byte": 2.5, "short": 4.5, "integer": 9.5, "long": 18.5}  # .5: not all fit


def common_id_type(columns: Mapping[str, DataType]) -> DataType:
    """The narrowest type that holds them all. The keys name the columns in messages."""
    widest = max(columns, key=lambda name: _digits(name, columns[name]))
    digits = _digits(widest, columns[widest])
    return StringType() if digits == float("inf") else columns[widest] if digits else LongType()


def working_type(id_type: DataType) -> DataType:
    return LongType() if _digits("", id_type) <= DIGITS["long"] else StringType()


def _digits(name: str, kind: DataType) -> float:
    if kind.typeName() in ("string", "char", "varchar"):
        return float("inf")
    if isinstance(kind, DecimalType) and kind.scale == 0:
        return kind.precision
    if kind.typeName() in DIGITS:
        return DIGITS[kind.typeName()]
    is_float = kind.typeName() in ("float", "double")
    why = ", which lose digits and so merge ids" if is_float else ""
    raise InputError(
        f"The ids in {name} are {kind.simpleString()} values{why}. "
        "Store them as integers or strings."
    )
