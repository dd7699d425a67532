import pyarrow as pa
import pytest

from fairspark.engine.spark.settings import temporarily
from fairspark.errors import InputError
from fairspark.io.publishing.catalog import catalog_advice, check_register, register
from fairspark.io.publishing.publication import publication
from fairspark.jvm import OWN_SESSION


@pytest.fixture
def schema(spark):
    spark.sql("CREATE DATABASE registered")
    yield "registered"
    spark.sql("DROP DATABASE registered CASCADE")


def publish(folder, value, names):
    with publication(None, str(folder), overwrite=True) as run:
        for name in names:
            run.write_table(name, pa.table({"value": [value]}))
        run.commit({})
    return str(folder)


def test_registering_again_replaces_all_tables_of_the_prefix(spark, schema, tmp_path):
    for value, names in ("old", ["nodes", "groups"]), (2, ["nodes"]):
        folder = publish(tmp_path / "it's ${a} [1] 5%20", value, names)
        register(spark, folder, f"{schema}.weekly", names)
        assert spark.table(f"{schema}.weekly_nodes").first().value == value
    assert not spark.catalog.tableExists(f"{schema}.weekly_groups")


def test_a_table_of_the_users_is_kept(spark, schema, tmp_path):
    spark.sql(f"CREATE TABLE {schema}.weekly_groups (mine INT) USING parquet")
    names = ["nodes", "groups"]
    with pytest.raises(InputError, match="did not make it"):
        register(spark, publish(tmp_path, 1, names), f"{schema}.weekly", names)
    assert spark.table(f"{schema}.weekly_groups").columns == ["mine"]
    assert not spark.catalog.tableExists(f"{schema}.weekly_nodes")


@pytest.mark.parametrize("prefix", ["a; DROP TABLE b", "a`b", "", "a..b", "absent.weekly"])
def test_a_bad_prefix_is_refused(spark, tmp_path, prefix):
    with pytest.raises(InputError, match="--register"):
        register(spark, str(tmp_path), prefix, ["nodes"])


def test_tables_that_would_end_with_the_job_are_refused(spark, schema):
    assert "spark.sql.catalogImplementation=hive" in catalog_advice(spark)
    with temporarily(spark, {f"spark.{OWN_SESSION}": "true"}):
        for prefix in "weekly", f"{schema}.weekly", f"spark_catalog.{schema}.weekly":
            with pytest.raises(InputError, match="catalogImplementation=hive"):
                check_register(spark, prefix, ["nodes"])
