"""What a job's settings ask of its tables, and how all of them spell their ids."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.io.reading.checking import Checker, Rules
from fairspark.io.reading.parsing import LINE
from fairspark.io.reading.request import Request, Wanted
from fairspark.io.reading.table import Table
from fairspark.settings.tables import Input


def edge_request(settings: Input) -> Request:
    columns = [
        Wanted("src", settings.src_column, "id", flag="--src-column"),
        Wanted("dst", settings.dst_column, "id", flag="--dst-column"),
    ]
    if settings.weight_column:
        columns.append(Wanted("weight", settings.weight_column, "number", flag="--weight-column"))
    request = table_request("edges", columns, settings, settings.edge_options)
    return replace(request, condition=settings.edge_filter, directed=not settings.undirected)


def node_request(settings: Input, labels: Sequence[Wanted]) -> Request:
    if any(label.role == "id" for label in labels):
        raise InputError("Only the ids' column may be called 'id'. Rename the other one.")
    columns = [Wanted("id", settings.id_column, "id", flag="--id-column"), *labels]
    request = table_request("nodes", columns, settings, settings.node_options)
    return replace(request, condition=settings.node_filter)


def table_request(
    what: str, columns: Sequence[Wanted], settings: Input, pairs: Sequence[str] = ()
) -> Request:
    if not all("=" in pair for pair in pairs):
        raise InputError("Reader options are written KEY=VALUE, such as header=false.")
    options = {key.strip().lower(): value for key, value in (pair.split("=", 1) for pair in pairs)}
    encoding = options.get("encoding", settings.encoding)
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"'{encoding}' is no encoding. Try utf-8, utf-16 or cp1252.") from None
    encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    return Request(what, tuple(columns), encoding, options=options)


def id_type(tables: Sequence[Table]) -> pa.DataType:
    """The narrowest type that holds the ids of all these tables."""
    kinds = [_id_kind(table, name) for table in tables for name in table.id_columns]
    widest = max(kinds, key=_digits)
    return widest if _digits(widest) else pa.int64()


def first_rules(tables: Mapping[str, Table], settings: Input) -> Rules:
    """Text ids are carried as integers, which is much faster, if the first rows allow it.

    No split can know about the others. One that meets another id says so in its tally, and the
    job starts again with text.
    """
    rules = Rules(True, settings.null_words, settings.exact_ids, settings.bad_rows == "drop")
    graph = [tables[name] for name in ("edges", "nodes") if name in tables]
    id_type(list(tables.values()))  # refuses floats, in side tables too
    return replace(rules, integer_ids=all(_has_integer_ids(table, rules) for table in graph))


def _has_integer_ids(table: Table, rules: Rules) -> bool:
    if not table.parser:
        return _digits(id_type([table])) <= _digits(pa.int64())
    ids = {column: name for column, name in table.names.items() if column.kind == "id"}
    if not set(ids.values()) <= set(table.parser.columns):  # they are folders' names
        return False
    checker = Checker(table.request, ids, rules, table.parser)
    return not checker(table.sample.select([LINE]))[1].text_ids


def _id_kind(table: Table, name: str) -> pa.DataType:
    if _digits(kind := table.types[name]) < 0:
        why = ", which lose digits and so merge ids" if pa.types.is_floating(kind) else ""
        raise InputError(
            f"The ids in column '{name}' of the {table.request.what} are {kind} values{why}. "
            "Store them as integers or strings."
        )
    return kind


def _digits(kind: pa.DataType) -> float:
    """How many digits it holds, and a half if some of one more fit. Negative if it is no id."""
    if pa.types.is_decimal(kind) and kind.scale == 0:
        return kind.precision
    digits = {"null": 0, "int8": 2.5, "int16": 4.5, "int32": 9.5, "int64": 18.5}
    return (digits | {"string": float("inf")}).get(str(kind), -1)
