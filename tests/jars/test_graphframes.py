import pytest
from graphframes import GraphFrame

import fairspark
from fairspark.io.reading.inputs import read_graph
from fairspark.settings.tables import Input
from tests.graphs import random_graph
from tests.io.test_inputs import rows, values


def state(spark):
    stored = set(spark.sparkContext._jsc.getPersistentRDDs())
    is_empty = spark._jsparkSession.sharedState().cacheManager().isEmpty()
    return stored, is_empty, rows(spark.sql("SET")), spark.sparkContext.getCheckpointDir()


pytestmark = pytest.mark.jars


@pytest.mark.parametrize("kind", [int, str])
def test_the_largest_component(spark, kind):
    path = [(kind(n), kind(n + 1)) for n in range(10, 15)] + [(kind(16), kind(15))]
    as_large = [(kind(20), kind(n)) for n in range(21, 27)]
    links = ", ".join(map(repr, [*as_large, *path, (kind(1), kind(2))]))
    edges = values(spark, "src, dst", f"{links}, ({kind(1)!r}, NULL)")
    nodes = values(spark, "id, group", ", ".join(f"({kind(n)!r}, 'red')" for n in (1, 10, 99)))
    before = state(spark)

    graph = read_graph(spark, Input(largest_component=True), edges, nodes)
    assert rows(graph.edges) == [*path, (None, None)]
    assert rows(graph.nodes) == [(kind(10), "red")]
    assert graph.bad_row_counts() == {"edges: 'dst' is null": 1}
    graph.release()
    assert state(spark) == before


def test_a_graphframe_goes_in_and_comes_back_with_scores(spark):
    example = random_graph(5, 20)
    vertices = spark.createDataFrame(example.nodes.drop_duplicates().assign(note="kept"))
    graph = GraphFrame(vertices, spark.createDataFrame(example.edges))
    with fairspark.audit(graph, protected="a", top_k=0) as result:
        scored = result.graphframe(graph).vertices.orderBy("id").collect()
    assert [row.pagerank for row in scored] == pytest.approx(example.dense.pagerank(), abs=1e-6)
    assert {row.note for row in scored} == {"kept"}
