"""The largest weakly connected component, by GraphFrames."""

import re
from collections.abc import Callable
from contextlib import ExitStack

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairspark.errors import InputError
from fairspark.jvm import freeing_rdds

SPARK_3_JAR = "io.graphframes:graphframes-spark3_2.12:0.11.0"
SPARK_4_JAR = "io.graphframes:graphframes-spark4_2.13:0.12.3"


def largest_component(
    edges: DataFrame, nodes: DataFrame | None
) -> tuple[DataFrame, DataFrame | None, Callable[[], object]]:
    """The rows in it with the bad rows, and what frees them. The least id breaks a tie."""
    spark = edges.sparkSession
    with ExitStack() as held:
        # GraphFrames never frees its local checkpoints.
        held.enter_context(freeing_rdds(spark, "Checkpoint at TwoPhase"))
        components = _components(edges.where(F.col("src").isNotNull()), held)
        sizes = components.groupBy("component").agg(F.count("*").alias("n"), F.min("member"))
        largest = sizes.orderBy(F.desc("n"), "min(member)").limit(1).collect()
        members = components.where(F.col("component").isin([row[0] for row in largest]))
        # The null member keeps the bad rows, which are still to be counted.
        members = members.select("member").union(spark.range(1).select(F.lit(None)))

        def inside(table: DataFrame) -> DataFrame:
            return table.join(members, F.col(table.columns[0]).eqNullSafe(F.col("member")), "semi")

        return inside(edges), None if nodes is None else inside(nodes), held.pop_all().close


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
    except (Py4JJavaError, PySparkException) as error:
        if not re.search("ClassNotFoundException|No handler found for extension", str(error)):
            raise
        jar = SPARK_3_JAR if spark.version.startswith("3.") else SPARK_4_JAR
        raise InputError(
            f"--largest-component needs the GraphFrames jar. Add it with --packages {jar}."
        ) from None
    held.callback(components.unpersist)
    return components
