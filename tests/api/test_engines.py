"""The choice of the engine, and tables in memory. No test here starts a JVM."""

import logging
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairspark
from tests.io.reading.samples import (
    EDGES,
    LINKS,
    NODES,
    PAIRS,
    PLAIN,
    pagerank,
    save,
    scores,
    stops,
)

LABELS = {"id": [1, 2, 3, 4, 5], "group": ["F", "M", "F", "M", None]}


@pytest.fixture(autouse=True)
def no_spark(tmp_path, monkeypatch):
    """Another test's session may be running in this process."""
    monkeypatch.setattr("fairspark.api.engines.active_session", lambda: None)
    monkeypatch.setattr("fairspark.api.engines.spark_in_play", lambda: False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "frame",
    [
        pa.table,
        pl.DataFrame,
        lambda columns: pl.LazyFrame(columns).cast({pl.String: pl.Categorical}),
        lambda columns: pd.DataFrame(columns).fillna(np.nan).set_index(next(iter(columns))),
        lambda columns: (
            pd.DataFrame(columns)
            .astype("category")
            .assign(other=[{}, *[1] * (len(next(iter(columns.values()))) - 1)])
        ),
    ],
    ids=["arrow", "polars", "lazy", "pandas index", "pandas categories"],
)
def test_tables_in_memory(frame):
    result = fairspark.audit(
        frame(EDGES.to_pydict()), frame(LABELS), protected="F", blocked_nodes=frame({"id": [3]})
    )
    assert scores(result) == pagerank(PAIRS)
    assert result.summary["pagerank_share"] == pytest.approx(0.541178, abs=2e-6)
    assert result.summary["engine"] == "local"
    assert result.to_arrow("nodes")["id"].type == pa.int64()


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph])
def test_a_networkx_graph(kind):
    graph = kind()
    graph.add_weighted_edges_from((f"n{src}", dst, weight) for src, dst, weight in LINKS)
    graph.add_edge("n1", "n2")
    graph.add_node(("a", "loner"))
    nx.set_node_attributes(graph, {node: "FM"[node in (1, 2)] for node in graph}, "sex")
    result = fairspark.rank(graph, group_column="sex", protected="M", weight_column="weight")
    expected = {str(node): score for node, score in nx.pagerank(graph, tol=1e-10).items()}
    assert scores(result) == pytest.approx(expected, abs=1e-6)
    assert result.summary["pagerank_share"] == pytest.approx(
        expected["1"] + expected["2"], abs=2e-6
    )


class StartedError(Exception):
    pass


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"edge_filter": "src > 1"}, "SQL filter"),
        ({"edges": "social.follows"}, "catalog table"),
        ({"register": "audit", "output": "out"}, "catalog"),
        ({"largest_component": True}, "GraphFrames"),
        ({"edge_options": ["format=avro"]}, "avro"),
        ({"edge_options": ["modifiedAfter=2026-01-01T00:00:00"]}, "modifiedafter"),
    ],
)
def test_spark_is_started_with_a_reason(monkeypatch, caplog, settings, reason):
    def start():
        raise StartedError

    monkeypatch.setattr("fairspark.api.session.session", start)
    settings = {"edges": save("edges.csv", PLAIN)} | settings
    with caplog.at_level(logging.INFO, "fairspark"), pytest.raises(StartedError):
        fairspark.rank(**settings)
    assert reason in caplog.text
    with stops(reason):
        fairspark.rank(**settings, engine="local")


def test_a_graph_that_does_not_fit_goes_to_spark_unless_the_engine_is_named(monkeypatch):
    def start():
        raise StartedError

    monkeypatch.setattr("fairspark.api.session.session", start)
    monkeypatch.setattr("fairspark.api.profile.fits_locally", lambda *_: False)
    with pytest.raises(StartedError):
        fairspark.rank(EDGES)
    assert scores(fairspark.rank(EDGES, engine="local", blocks=3)) == pagerank(PAIRS)


def test_an_audit_of_files_imports_no_spark():
    paths = save("edges.csv", PLAIN), save("nodes.csv", NODES)
    code = (
        f"import sys, fairspark; fairspark.audit(*{paths}, protected='F');"
        "assert not {'pyspark', 'py4j', 'pyarrow.dataset'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_earlier_audit_with_ids_of_another_type():
    nodes = save("nodes.csv", NODES)
    fairspark.audit(save("edges.csv", PLAIN + "x,1\n"), nodes, protected="F", output="before")
    result = fairspark.audit(EDGES, pa.table(LABELS), protected="F", previous="before", top_k=0)
    before, after = pagerank([*PAIRS, ("x", 1)]).expected, pagerank(PAIRS).expected
    changes = {row["id"]: row["pagerank_change"] for row in result.to_arrow("nodes").to_pylist()}
    assert changes == pytest.approx(
        {id: after[str(id)] - before[str(id)] for id in changes}, abs=2e-6
    )
