import pytest
from graphframes import GraphFrame

import fairspark
from tests.graphs import random_graph
from tests.io.reading.samples import lines, pagerank, save, scores


def state(spark):
    stored = set(spark.sparkContext._jsc.getPersistentRDDs())
    is_empty = spark._jsparkSession.sharedState().cacheManager().isEmpty()
    return (
        stored,
        is_empty,
        sorted(spark.sql("SET").collect()),
        spark.sparkContext.getCheckpointDir(),
    )


pytestmark = pytest.mark.jars


@pytest.mark.parametrize("prefix", ["", "n"])
def test_the_largest_component(spark, tmp_path, prefix):
    path = [(n, n + 1) for n in range(10, 15)] + [(16, 15)]
    as_large = [(20, n) for n in range(21, 27)]
    links = [(f"{prefix}{src}", f"{prefix}{dst}") for src, dst in [*path, *as_large, (1, 2)]]
    edges = save(tmp_path / "edges.csv", f"src,dst\n{lines('{},{}', links)}{prefix}1,\n")
    nodes = save(tmp_path / "nodes.csv", f"id\n{prefix}1\n{prefix}10\n{prefix}99\n")
    before = state(spark)

    result = fairspark.rank(edges, nodes, spark=spark, largest_component=True, bad_rows="drop")
    assert scores(result) == pagerank(links[: len(path)])
    counts = result.summary["input"]
    assert counts["bad_row_reasons"] == {"edges: 'dst' is blank": 1}
    assert (counts["node_rows"], counts["nodes_outside_component"]) == (1, 9)
    assert state(spark) == before


def test_a_graphframe_goes_in_and_comes_back_with_scores(spark):
    example = random_graph(5, 20)
    vertices = spark.createDataFrame(example.nodes.drop_duplicates().assign(note="kept"))
    graph = GraphFrame(vertices, spark.createDataFrame(example.edges))
    with fairspark.audit(graph, protected="a", top_k=0) as result:
        scored = result.graphframe(graph).vertices.orderBy("id").collect()
    assert [row.pagerank for row in scored] == pytest.approx(example.dense.pagerank(), abs=1e-6)
    assert {row.note for row in scored} == {"kept"}
