"""Whole jobs on Spark. These run on every supported Spark, and through Connect."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairspark
from tests.graphs import random_graph
from tests.io.reading.samples import PAIRS, lines, pagerank, save, scores, stops


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    """Other processes make and delete folders in the shared one."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


def frames(spark, graph):
    return spark.createDataFrame(graph.edges), spark.createDataFrame(graph.nodes)


def session_state(spark):
    classic = hasattr(spark, "_jsc")
    return (
        dict(map(tuple, spark.sql("SET").collect())),
        spark._jsc.getPersistentRDDs().size() if classic else None,
        sorted(Path(tempfile.gettempdir()).glob("fairspark-*")),
    )


@pytest.mark.parametrize("blocks", [1, 3])
def test_audit(spark, tmp_path, blocks):
    graph = random_graph(7, 40, 3, unlabelled=True, weighted=True, text_ids=blocks == 1)
    dense, tables, before = graph.dense, frames(spark, graph), session_state(spark)
    settings = {
        "protected": "a",
        "phi": 0.6,
        "top_k": 1,
        "tolerance": 1e-6 if blocks == 1 else 1e-4,
    }
    with fairspark.audit(*tables, weight_column="weight", blocks=blocks, **settings) as result:
        assert result.groups.count() == 3
        result.write(tmp_path / "out")
    assert session_state(spark) == before

    stored, expected = fairspark.load(tmp_path / "out", spark), graph.run("audit", **settings)
    nodes = pd.DataFrame(row.asDict() for row in stored.nodes.orderBy("id").collect())
    assert list(nodes["id"]) == dense.ids
    assert_allclose(nodes["pagerank"], dense.pagerank(), atol=settings["tolerance"])
    assert_allclose(nodes["mass_to"].str["b"], dense.personalized() @ dense.members("b"), atol=1e-4)
    assert_allclose(nodes["fair_pagerank"], expected.nodes["fair_pagerank"], atol=1e-9)
    (edge,) = stored.recommendations.collect()
    assert (edge.rank, edge.src, edge.dst) == tuple(
        expected.recommendations.loc[0, ["rank", "src", "dst"]]
    )
    assert stored.summary["blocks"] == blocks
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["groups", "nodes", "recommendations", "report.html", "summary.json"]


def test_rank_keeps_the_type_of_ids_and_needs_no_nodes(spark):
    edges = spark.createDataFrame([(1, 2), (2, 1), (2, 3)], "src int, dst int")
    with fairspark.rank(edges) as result:
        assert result.nodes.dtypes == [("id", "int"), ("group", "string"), ("pagerank", "double")]
        assert sum(row.pagerank for row in result.nodes.collect()) == pytest.approx(1, abs=1e-12)
        with pytest.raises(fairspark.InputError, match="no table 'groups'"):
            result.groups.count()


def test_what_if_takes_a_stored_table_of_recommendations(spark, tmp_path):
    graph = random_graph(3, 30)
    tables, settings = frames(spark, graph), {"protected": "a", "objective": "maximize"}
    sources = spark.createDataFrame(graph.nodes[["id"]])
    advice = fairspark.recommend(
        *tables, sources=sources, action="rewire", top_k=3, output=tmp_path / "a", **settings
    )
    with fairspark.recommend(
        *tables, changes=tmp_path / "a/recommendations", **settings
    ) as checked:
        after = graph.dense.share(
            "a", graph.dense.changed(pd.read_parquet(tmp_path / "a/recommendations"))
        )
        assert checked.summary["what_if"]["share_after"] == pytest.approx(after, abs=2e-6)
        assert advice.summary["recommendations"]["share_after"] == pytest.approx(after, abs=2e-6)


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_failed_run_leaves_nothing(spark, tmp_path, blocks):
    tables, before = frames(spark, random_graph(1, 30)), session_state(spark)
    with pytest.raises(fairspark.ConvergenceError):
        fairspark.rank(*tables, blocks=blocks, max_passes=4, output=tmp_path / "out")
    assert session_state(spark) == before
    assert not any(tmp_path.iterdir())


def test_the_command_with_a_failing_gate(spark, command, saved):
    graph = random_graph(2, 60)
    done = command("audit", *saved(graph), "--protected", "a", "--phi", 0.9, "--fail-below", 0.8)
    assert (done.status, done.summary["verdict"]) == (3, "fail")
    assert done.summary["pagerank_share"] == pytest.approx(graph.dense.share("a"), abs=1e-6)
    assert len(done.table("nodes")) == 60
    assert not any(str(node) in done.out + done.err + str(done.summary) for node in graph.dense.ids)


@pytest.mark.parametrize("blocks", [None, 2])
def test_text_is_checked_on_the_executors(spark, tmp_path, blocks):
    """The last id is no integer, which only the executor that reads it can know."""
    links = [*PAIRS * 150, (1, "x")]
    path = save(tmp_path / "edges.csv", "src,dst\n" + lines("{},{}", links) + "1,\n")
    with stops("edges.csv, line 1053"):
        fairspark.rank(path, spark=spark, blocks=blocks)
    with fairspark.rank(path, spark=spark, blocks=blocks, bad_rows="drop") as result:
        assert scores(result) == pagerank(set(links))
        assert [row.reason for row in result.table("rejected").collect()] == ["'dst' is blank"]


def test_both_engines_write_the_same_schemas(spark):
    graph = random_graph(4, 20)
    tables = graph.edges, graph.nodes
    local, remote = (
        fairspark.audit(*tables, spark=spark, engine=engine, protected="a", phi=0.7, top_k=1)
        for engine in ("local", "spark")
    )
    assert (local.summary["engine"], remote.summary["engine"]) == ("local", "spark")
    for name in ("nodes", "groups", "recommendations"):
        assert local.table(name).dtypes == remote.table(name).dtypes
