"""A session with the optional jars. Run this folder in a pytest process of its own."""

import os
import sys

import pyspark
import pytest
from pyspark.sql import SparkSession

from fairspark.api.components import SPARK_3_JAR, SPARK_4_JAR
from tests.platforms.submitting import IVY_SETTINGS

RELEASE = ".".join(pyspark.__version__.split(".")[:2])
JARS = {"graphframes": SPARK_3_JAR if RELEASE.startswith("3.") else SPARK_4_JAR}
SETTINGS = {}
if RELEASE == "3.5":
    JARS["iceberg"] = "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0"
    JARS["delta"] = "io.delta:delta-spark_2.12:3.3.2"
    SETTINGS = {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
    }


def needs(name):
    reason = f"no {name} jar is listed for Spark {RELEASE}; these tests run on Spark 3.5"
    return pytest.mark.skipif(name not in JARS, reason=reason)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if pyspark.SparkContext._gateway:
        pytest.skip("a running JVM takes no more jars: run tests/jars in a process of its own")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = SETTINGS | {
        "spark.jars.ivySettings": IVY_SETTINGS,
        "spark.jars.packages": ",".join(JARS.values()),
        "spark.sql.catalog.lake.warehouse": str(tmp_path_factory.mktemp("lake")),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.ansi.enabled": "true",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
