"""Catalog tables: where an input's files lie, and saving a result under a prefix."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING
from urllib.parse import unquote

from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.files.globs import literal
from fairspark.jvm import OWN_SESSION, spark_setting

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Marks a table as fairspark's, and lists the tables that were registered with it.
_PROPERTY = "fairspark.tables"
_SPARKS_OWN = "spark_catalog"
_HIVE_ADVICE = "To use a Hive metastore, set --conf spark.sql.catalogImplementation=hive for Spark."


def locations(spark: SparkSession, name: str) -> list[str]:
    """The URIs that hold a table's or a view's data; empty if there is no such table."""
    from pyspark.errors import AnalysisException, ParseException

    try:
        if not spark.catalog.tableExists(name):
            return []
    except (AnalysisException, ParseException):  # not even a table's name
        return []
    rows = spark.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(:name)", args={"name": name}).collect()
    stated = [row[1] for row in rows if row[0] == "Location" and "/" in row[1]]
    # Catalogs differ on whether a location has a scheme, and on whether it is percent-encoded.
    stated = [files_at(spark, at).qualified(at) if at.startswith("/") else at for at in stated]
    return [*stated, *map(unquote, stated)] or files_read_by(spark.table(name))


def files_read_by(rows: DataFrame) -> list[str]:
    """The URIs behind a query. A part file stands for its whole folder."""
    return sorted({re.sub("/part-[^/]*$", "", unquote(uri)) for uri in rows.inputFiles()})


def catalog_advice(spark: SparkSession) -> str:
    """What to add to the message that a table is absent."""
    if not _is_in_memory(spark):
        return ""
    return f"This session's catalog is in memory, and starts empty. {_HIVE_ADVICE}"


def _is_in_memory(spark: SparkSession) -> bool:
    """Of Spark's own catalog. Delta's wraps it, but other plug-ins have a store of their own."""
    plug_in = spark_setting(spark, f"sql.catalog.{_SPARKS_OWN}")
    is_replaced = plug_in not in ("", "builtin") and not plug_in.endswith(".DeltaCatalog")
    kind = spark_setting(spark, "sql.catalogImplementation", if_unset="in-memory")
    return kind == "in-memory" and not is_replaced


def _would_vanish(spark: SparkSession, prefix: str) -> bool:
    if not spark_setting(spark, OWN_SESSION) or not _is_in_memory(spark):
        return False
    first, dot, _ = prefix.partition(".")
    names_catalog = dot and (first == _SPARKS_OWN or spark_setting(spark, f"sql.catalog.{first}"))
    return (first if names_catalog else spark.catalog.currentCatalog()) == _SPARKS_OWN


def check_register(spark: SparkSession, prefix: str, names: Collection[str]) -> None:
    """Raise InputError if `register` would refuse, so that a run can stop before it solves."""
    if not re.fullmatch(r"([\w-]+\.)*\w+", prefix):
        raise InputError(
            f"--register is {prefix!r}. Use letters, digits and _, as in reports.weekly."
        )
    if _would_vanish(spark, prefix):
        raise InputError(
            "--register would lose its tables, since this session's catalog is in memory. "
            f"{_HIVE_ADVICE}"
        )
    schema = prefix.rpartition(".")[0]
    if schema and not spark.catalog.databaseExists(_quoted(schema)):
        raise InputError(f"--register names the schema {schema}, which does not exist. Create it.")
    for name in names:
        table = _quoted(f"{prefix}_{name}")
        if spark.catalog.tableExists(table) and not _registered_with(spark, table):
            raise InputError(
                f"The table {prefix}_{name} exists, and fairspark did not make it. "
                "Choose another prefix for --register."
            )


def register(spark: SparkSession, folder: str, prefix: str, names: Collection[str]) -> None:
    """Save these tables of a result as PREFIX_name, in place of all that the prefix had."""
    check_register(spark, prefix, names)
    folder = files_at(spark, folder).qualified(folder)
    tables = {name: _quoted(f"{prefix}_{name}") for name in names}
    earlier = {name for table in tables.values() for name in _registered_with(spark, table)}
    for name in sorted(earlier.difference(names)):
        if _registered_with(spark, stale := _quoted(f"{prefix}_{name}")):
            spark.sql(f"DROP TABLE {stale}")
    for name, table in tables.items():
        _save(spark, literal(f"{folder}/{name}"), table, mark=",".join(names))


def _save(spark: SparkSession, path: str, table: str, mark: str) -> None:
    from pyspark.errors import AnalysisException

    rows = spark.read.parquet(path)
    try:
        rows.writeTo(table).tableProperty(_PROPERTY, mark).createOrReplace()
    except AnalysisException as error:
        if "UNSUPPORTED_FEATURE.TABLE_OPERATION" not in str(error):
            raise
        # Spark's own catalog cannot replace a table. A copy in its warehouse would outlive a
        # catalog held in memory and block the next run, so the table points at the result.
        spark.sql(f"DROP TABLE IF EXISTS {table}")
        spark.sql(
            f"CREATE TABLE {table} USING parquet LOCATION {_text(path)} "
            f"TBLPROPERTIES ({_text(_PROPERTY)} = {_text(mark)})"
        )


def _registered_with(spark: SparkSession, table: str) -> list[str]:
    if not spark.catalog.tableExists(table):
        return []
    rows = spark.sql(f"SHOW TBLPROPERTIES {table}").collect()
    return [name for row in rows if row.key == _PROPERTY for name in row.value.split(",")]


def _quoted(name: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in name.split("."))


def _text(value: str) -> str:
    """A SQL string, for the clauses that take no parameter. Spark would expand a bare ${...}."""
    return "'" + re.sub(r"['\\$]", r"\\\g<0>", value).replace("${", "$\\{") + "'"
