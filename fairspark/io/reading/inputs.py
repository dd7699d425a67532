"""Read a job's tables into the columns and types that the rest of the package works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, LongType

from fairspark.errors import InputError
from fairspark.io.reading.components import largest_component
from fairspark.io.reading.ids import common_id_type, working_type
from fairspark.io.reading.lines import FAULT
from fairspark.io.reading.request import Request, Wanted
from fairspark.io.reading.rows import ROW, Table, read_table
from fairspark.io.reading.text import OTHER_HEADER
from fairspark.settings.tables import Input


@dataclass(frozen=True)
class GraphTables:
    """All ids are long, or all are strings. A bad row has null in its first column."""

    edges: DataFrame  # src, dst and perhaps weight
    edge_rows: DataFrame  # at least as many, and quick to count
    nodes: DataFrame | None  # id, label_0, label_1, ...
    id_type: DataType  # in which ids go back to the user
    tables: tuple[tuple[str, Table], ...] = ()
    release: Callable[[], object] = lambda: None  # frees what reading had to keep

    def rejected(self) -> DataFrame:
        """The bad rows: table, reason, and the used columns as JSON."""
        parts = [
            table.frame.where(F.col(FAULT).isNotNull()).select(
                F.lit(what).alias("table"),
                F.col(FAULT).alias("reason"),
                F.to_json(ROW, {"ignoreNullFields": "false"}).alias("row"),
            )
            for what, table in self.tables
        ]
        return reduce(DataFrame.union, parts)

    def bad_row_counts(self) -> dict[str, int]:
        counts = sorted(self.rejected().groupBy("table", "reason").count().collect())
        for what, reason, _ in counts:
            if reason == OTHER_HEADER:  # dropping it would leave that file's rows misread
                raise InputError(f"Cannot read the {what}: {reason}")
        return {f"{what}: {reason}": count for what, reason, count in counts}


def read_graph(
    spark: SparkSession,
    settings: Input,
    edges: str | DataFrame | None,
    nodes: str | DataFrame | None,
    *,
    labelled: bool = True,
) -> GraphTables:
    """A table is given as a path, a catalog table's name or a DataFrame."""
    if edges is None:
        raise InputError("There is no edge table. Name it with --edges.")
    if nodes is None and labelled:
        raise InputError("There is no node table, which holds the groups. Name it with --nodes.")

    tables = {"edges": read_table(spark, edges, _edge_request(settings))}
    if nodes is not None:
        tables["nodes"] = read_table(spark, nodes, _node_request(settings, labelled))

    id_type = common_id_type(
        {
            f"column '{name}' of the {what}": kind
            for what, table in tables.items()
            for name, kind in table.id_types.items()
        }
    )
    frames = {what: _marked(table, working_type(id_type)) for what, table in tables.items()}
    graph = GraphTables(
        frames["edges"], tables["edges"].rows, frames.get("nodes"), id_type, tuple(tables.items())
    )
    if not settings.largest_component:
        return graph
    kept_edges, kept_nodes, release = largest_component(graph.edges, graph.nodes)
    return replace(graph, edges=kept_edges, edge_rows=kept_edges, nodes=kept_nodes, release=release)


def read_side_table(
    spark: SparkSession,
    source: str | DataFrame,
    what: str,
    *,
    ids: Sequence[str],
    numbers: Sequence[str] = (),
    words: Sequence[str] = (),
    optional_ids: Sequence[str] = (),
    like: GraphTables,
    encoding: str,
) -> DataFrame:
    """An id that the graph cannot have is null, as are those of a malformed line."""
    columns = (
        *(Wanted(name, name, "id") for name in ids),
        *(Wanted(name, name, "number", required=False) for name in numbers),
        *(Wanted(name, name, "label", required=False) for name in words),
        *(Wanted(name, name, "label", required=False) for name in optional_ids),
    )
    table = read_table(spark, source, Request(what, columns, encoding))
    common_id_type({f"column '{name}' of the {what}": t for name, t in table.id_types.items()})
    are_long = working_type(like.id_type) == LongType()

    def tidy(name: str) -> Column:
        if name in words:
            return F.lower(F.trim(name))
        if name in numbers:
            return F.col(name)
        text = F.when(F.col(FAULT).isNull(), F.col(name).cast("string"))
        number = F.expr(f"try_cast({name} AS long)")
        return F.when(number.cast("string") == text, number) if are_long else text

    return table.frame.select(*(tidy(name).alias(name) for name in table.frame.columns[:-2]))


def _marked(table: Table, id_type: DataType) -> DataFrame:
    first, *rest = table.frame.columns[:-2]
    return table.frame.select(
        F.when(F.col(FAULT).isNull(), F.col(first).cast(id_type)).alias(first),
        *(F.col(name).cast(id_type) if name == "dst" else name for name in rest),
    )


def _edge_request(settings: Input) -> Request:
    columns = [
        Wanted("src", settings.src_column, "id", flag="--src-column"),
        Wanted("dst", settings.dst_column, "id", flag="--dst-column"),
    ]
    if settings.weight_column:
        columns.append(Wanted("weight", settings.weight_column, "number", flag="--weight-column"))
    options = _options(settings.edge_options)
    return Request("edges", tuple(columns), settings.encoding, settings.edge_filter, options)


def _node_request(settings: Input, labelled: bool) -> Request:
    columns = [Wanted("id", settings.id_column, "id", flag="--id-column")]
    for number, name in enumerate(settings.group_column):
        columns.append(Wanted(f"label_{number}", name, "label", labelled, "--group-column"))
    options = _options(settings.node_options)
    return Request("nodes", tuple(columns), settings.encoding, settings.node_filter, options)


def _options(pairs: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise InputError("Reader options are written KEY=VALUE, such as header=false.")
    return {key.strip().lower(): value for key, value in (pair.split("=", 1) for pair in pairs)}
