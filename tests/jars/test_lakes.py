import pandas as pd
import pytest

import fairspark
from fairspark.errors import InputError
from tests.graphs import random_graph
from tests.jars.conftest import needs

pytestmark = pytest.mark.jars


def values(spark, columns, rows):
    return spark.sql(f"SELECT * FROM VALUES {rows} AS t({columns})")


def ids(spark, edges, **settings):
    with fairspark.rank(edges, spark=spark, **settings) as result:
        return sorted(result.to_arrow("nodes")["id"].to_pylist())


@needs("iceberg")
def test_iceberg_by_name_and_by_folder_without_its_deleted_rows(spark):
    edges = values(spark, "src, dst, day", "(1, 2, 1), (2, 3, 2), (3, 4, 3)")
    edges.writeTo("lake.db.edges").partitionedBy("day").create()
    spark.sql("DELETE FROM lake.db.edges WHERE day = 3")
    folder = spark.conf.get("spark.sql.catalog.lake.warehouse") + "/db/edges"

    assert ids(spark, "lake.db.edges", edge_filter="day = 2") == [2, 3]
    assert ids(spark, folder) == [1, 2, 3]
    with pytest.raises(InputError, match="part of the Iceberg table"):
        ids(spark, f"{folder}/data/day=3")
    with pytest.raises(InputError, match="no file, folder or catalog table"):
        ids(spark, "lake.db.absent")


@needs("delta")
def test_delta_by_name_and_by_folder_without_its_replaced_rows(spark, tmp_path):
    folder = str(tmp_path)
    for row in ("(1, 2)", "(3, 4)"):
        values(spark, "src, dst", row).write.save(folder, "delta", "overwrite")

    assert ids(spark, folder) == [3, 4]
    assert ids(spark, f"delta.`{folder}`") == [3, 4]
    assert ids(spark, folder, edge_options=("format=delta", "versionAsOf=0")) == [1, 2]


@needs("iceberg")
def test_three_dated_audits_and_a_retry(spark, tmp_path):
    """The third week's graph differs, and trips the gate on change."""
    weeks = {"2026-01-05": 0, "2026-01-12": 0, "2026-01-19": 3}
    graphs = {day: random_graph(seed, 40) for day, seed in weeks.items()}
    for name in ("edges", "nodes"):
        rows = pd.concat(getattr(graph, name).assign(day=day) for day, graph in graphs.items())
        table = spark.createDataFrame(rows)
        table.writeTo(f"lake.weekly.{name}").partitionedBy(table["day"]).create()
    verdicts = [
        fairspark.audit(
            *("lake.weekly.edges", "lake.weekly.nodes"),
            **dict.fromkeys(("edge_filter", "node_filter"), f"day = '{day}'"),
            **{"protected": "a", "run_date": day, "output": tmp_path / day, "overwrite": True},
            **{"history": tmp_path / "history", "max_change": 0.01, "fail_below": 0.1},
            register="lake.weekly.audit",
        ).summary["verdict"]
        for day in ("2026-01-05", "2026-01-12", "2026-01-12", "2026-01-19")
    ]
    assert verdicts == ["pass", "pass", "pass", "fail"]
    history = spark.read.parquet(str(tmp_path / "history"))
    shares = (
        history.where("metric = 'pagerank_share' AND group = 'a'").orderBy("run_date").collect()
    )
    assert [str(row.run_date) for row in shares] == list(weeks)
    expected = [graph.dense.share("a") for graph in graphs.values()]
    assert [row.value for row in shares] == pytest.approx(expected, abs=1e-6)
    assert spark.table("lake.weekly.audit_nodes").count() == 40
