"""Take tables and graphs that are in memory: pandas, Polars, Arrow, NetworkX and GraphFrames."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.settings.tables import Input

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Source: TypeAlias = "str | DataFrame | pa.Table"  # a string is a path, or a catalog table's name


def is_spark_frame(value: object) -> TypeGuard["DataFrame"]:
    """Classic and Connect DataFrames have no common class on Spark 3.5."""
    return hasattr(type(value), "mapInArrow")


def is_table(value: Any) -> bool:
    marks = "mapInArrow", "__arrow_c_stream__", "sink_parquet"
    return any(hasattr(type(value), mark) for mark in marks)


def is_networkx(value: Any) -> bool:
    return hasattr(type(value), "is_multigraph")


def is_graphframe(value: Any) -> bool:
    return not is_table(value) and hasattr(value, "vertices")


def as_source(table: Any) -> Source:
    """A Spark DataFrame as it is, and any other table as an Arrow table."""
    if is_spark_frame(table):
        return table
    if hasattr(type(table), "reset_index"):  # pandas, whose named index counts as columns
        is_named = any(name and name not in table.columns for name in table.index.names)
        table = table.reset_index(drop=not is_named)
        columns = [_column(values) for _, values in table.items()]
        return pa.table(columns, names=list(map(str, table.columns)))
    rows = pa.table(table if hasattr(type(table), "__arrow_c_stream__") else table.collect())
    return rows.cast(pa.schema(map(_decodable, rows.schema)))


def _decodable(field: pa.Field) -> pa.Field:
    """Arrow cannot decode Polars' categories, which are a dictionary of string views."""
    if pa.types.is_dictionary(field.type) and field.type.value_type == pa.string_view():
        return field.with_type(pa.dictionary(field.type.index_type, pa.string()))
    return field


def tables_of(graph: Any, settings: Input) -> tuple[pa.Table, pa.Table]:
    """The edges and the nodes of a NetworkX graph. An edge without a weight has the weight 1."""
    are_numbers = all(isinstance(node, Integral) and abs(int(node)) < 2**63 for node in graph)
    as_id, kind = (int, pa.int64()) if are_numbers else (str, pa.string())
    ids = {node: as_id(node) for node in graph}
    if len(set(ids.values())) < len(ids):
        raise InputError("Two of the graph's nodes are spelled alike, as 1 and '1' are.")
    links = list(graph.edges(data=True))
    edges = {
        settings.src_column: pa.array([ids[link[0]] for link in links], kind),
        settings.dst_column: pa.array([ids[link[1]] for link in links], kind),
    }
    nodes = {settings.id_column: pa.array(ids.values(), kind)}
    return (
        pa.table(_attributes([link[2] for link in links], settings.weight_column) | edges),
        pa.table(_attributes(list(graph.nodes.values()), None) | nodes),
    )


def _attributes(rows: list[dict[Any, Any]], weight: str | None) -> dict[str, pa.Array]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        str(name): _column([row.get(name, 1 if name == weight else None) for row in rows])
        for name in names
    }


def _column(values: Any) -> pa.Array:
    """NaN is null. Python objects of mixed types become text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        import pandas as pd

        return pa.array([None if pd.isna(value) is True else str(value) for value in values])
