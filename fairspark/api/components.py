"""The largest weakly connected component, by GraphFrames."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial, reduce
from operator import and_

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairspark.engine.spark.settings import temporarily
from fairspark.errors import InputError
from fairspark.io.reading.checking import Checker, Ids
from fairspark.io.reading.spark import SparkTable, map_batches, quoted
from fairspark.jvm import freeing_rdds

SPARK_3_JAR = "io.graphframes:graphframes-spark3_2.12:0.11.0"
SPARK_4_JAR = "io.graphframes:graphframes-spark4_2.13:0.12.3"
_MEMBER, _INSIDE = "_fairspark_member", "_fairspark_inside"
# Spark keeps a text of every plan. GraphFrames nests its caches, each of which doubles that text,
# and without a limit it fills the heap even for a tiny graph.
_SHORT_PLANS = {"spark.sql.maxPlanStringLength": "100000"}


def largest_component(
    tables: Mapping[str, SparkTable], ids: Ids, held: ExitStack
) -> tuple[dict[str, DataFrame], int]:
    """Its rows of the edges and nodes, with the bad rows, and how many nodes others have.

    Of equal components, the one with the least id is taken.
    """
    edges, kind = tables["edges"], "long" if ids.are_integers else "string"
    good = partial(map_batches, partial(_good_ends, edges.checker(ids)))
    # GraphFrames never frees its local checkpoints.
    held.enter_context(freeing_rdds(edges.rows.sparkSession, "Checkpoint at TwoPhase"))
    held.enter_context(temporarily(edges.rows.sparkSession, _SHORT_PLANS))
    links = edges.rows.mapInArrow(good, f"src {kind}, dst {kind}")
    components = _components(links, held)
    sizes = components.groupBy("component").agg(F.count("*").alias("n"), F.min("member"))
    largest = sizes.orderBy(F.desc("n"), "min(member)").limit(1).collect()
    is_inside = F.col("component").isin([row[0] for row in largest])
    members = components.select(
        F.col("member").cast("string").alias(_MEMBER), is_inside.alias(_INSIDE)
    )
    kept = {}
    for name in tables.keys() & {"edges", "nodes"}:
        table, rows = tables[name], tables[name].columns
        outside: list[Column] = []
        for column in table.id_columns:
            id = F.col(quoted(column)).cast("string")
            id = F.trim(id) if table.parser else id
            rows = rows.join(members, id == F.col(_MEMBER), "left").drop(_MEMBER)
            rows = rows.withColumnRenamed(_INSIDE, flag := f"{_INSIDE}{len(outside)}")
            # An edge's id is in no component only if its row is bad. A node may have no edge.
            outside.append(~F.coalesce(F.col(flag), id.isNull() | F.lit(name == "edges")))
        rows = rows.where(~reduce(and_, outside))
        kept[name] = rows.select(*map(quoted, table.rows.columns))
    return kept, components.where(~is_inside).count()


def _good_ends(checker: Checker, rows: pa.Table) -> pa.Table:
    return checker(rows).good.select(["src", "dst"])


def _components(edges: DataFrame, held: ExitStack) -> DataFrame:
    """The component of each member."""
    spark = edges.sparkSession
    ends = edges.select(F.explode(F.array("src", "dst")).alias("member"))
    if edges.schema["src"].dataType.typeName() == "long":
        ends = ends.distinct().withColumn("id", F.col("member"))
    else:
        # GraphFrames would number the strings itself, and leave that table cached for good.
        ends = ends.repartition(32, "member").distinct().sortWithinPartitions("member")
        ends = ends.withColumn("id", F.monotonically_increasing_id()).persist()
        held.callback(ends.unpersist)
        for end in ("src", "dst"):
            numbers = ends.select(F.col("member").alias(end), F.col("id").alias(f"{end}_id"))
            edges = edges.join(numbers, end).drop(end).withColumnRenamed(f"{end}_id", end)

    from graphframes import GraphFrame  # slow to import, and no other job needs it

    try:
        graph = GraphFrame(ends, edges.select("src", "dst"))
        components = graph.connectedComponents(broadcastThreshold=-1, use_local_checkpoints=True)
    except Exception as error:
        if not re.search("ClassNotFoundException|No handler found for extension", str(error)):
            raise
        jar = SPARK_3_JAR if spark.version.startswith("3.") else SPARK_4_JAR
        raise InputError(
            f"--largest-component needs the GraphFrames jar. Add it with --packages {jar}."
        ) from None
    held.callback(components.unpersist)
    return components
