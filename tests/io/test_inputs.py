import json

import pytest
from pyspark.sql.types import DecimalType, IntegerType, StringType

from fairspark.errors import InputError
from fairspark.io.reading.inputs import read_graph, read_side_table
from fairspark.settings.tables import Input

BIG = 2**63 - 1


def values(spark, columns, rows):
    """A frame that needs no Python worker."""
    return spark.sql(f"SELECT * FROM VALUES {rows} AS t({columns})")


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def read(spark, edges, nodes=None, **settings):
    return read_graph(spark, Input(**settings), edges, nodes, labelled=nodes is not None)


def test_integer_ids_are_long_and_go_back_in_their_own_type(spark):
    nodes = values(spark, "id, group, age", "(1, true, 2.5d), (2, NULL, double('nan'))")
    graph = read(spark, values(spark, "src, dst", "(1, 2s)"), nodes, group_column=("group", "age"))
    assert graph.edges.dtypes == [("src", "bigint"), ("dst", "bigint")]
    assert graph.nodes.columns == ["id", "label_0", "label_1"]
    assert rows(graph.nodes) == [(1, "true", "2.5"), (2, None, None)]
    assert graph.id_type == IntegerType()


def test_integers_in_one_table_match_digits_in_the_other(spark):
    edges, nodes = (
        values(spark, "src, dst", f"(7, {BIG})"),
        values(spark, "id, group", "('007', 1)"),
    )
    graph = read(spark, edges, nodes)
    assert (rows(graph.edges), rows(graph.nodes)) == ([("7", str(BIG))], [("007", "1")])
    assert graph.id_type == StringType()


def test_unsigned_64_bit_ids_keep_every_digit(spark):
    graph = read(spark, values(spark, "src, dst", f"({2**64 - 1}, 1L)"))
    assert rows(graph.edges) == [(str(2**64 - 1), "1")]
    assert graph.id_type == DecimalType(20, 0)


@pytest.mark.parametrize(
    ("row", "settings", "cause"),
    [
        ("(1d, 2d, 1)", {}, "column 'src' of the edges are double values, which lose digits"),
        ("(1, 2, true)", {"weight_column": "w"}, "'w' holds boolean values"),
        ("(1, 2, 1)", {"src_column": "from"}, "no column 'from'.*'src', 'dst', 'w'.*--src-column"),
        ("(1, 2, 1)", {"edge_filter": "day = 1"}, "filter.*'src', 'dst', 'w'"),
        ("(1, 2, 1)", {"edge_filter": "w = = 1 ("}, "filter"),
        ("(1, 2, 1)", {"edge_filter": "w + 1"}, "filter"),
        ("(1, 2, 1)", {"edge_options": ("header",)}, "KEY=VALUE"),
    ],
)
def test_wrong_settings_name_their_cause(spark, row, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(spark, values(spark, "src, dst, w", row), **settings)


def test_names_match_in_any_case_and_hold_any_character(spark):
    edges = values(spark, "`From.User`, `to ``user```, `The W.`", "('a', 'b', 2)")
    names = {"src_column": "from.user", "dst_column": "TO `user`", "weight_column": "the w."}
    assert rows(read(spark, edges, **names).edges) == [("a", "b", 2.0)]


def test_bad_rows_stay_with_a_null_source_and_are_kept_with_their_reason(spark):
    bad = "(NULL, 'b', 1), ('a', ' ', 1), ('a', 'b', NULL), ('a', 'b', -1), ('a', 'b', -2)"
    odd = "('a', 'b', double('nan')), ('a', 'b', double('inf'))"
    edges = values(spark, "a, b, w", f"('a', 'b', 0), {bad}, {odd}")
    nodes = values(spark, "id, group", "('a', NULL), (NULL, 'red')")
    graph = read(spark, edges, nodes, src_column="a", dst_column="b", weight_column="w")
    assert [row.src for row in graph.edges.collect()] == ["a"] + [None] * 7
    assert graph.bad_row_counts() == {
        "edges: 'a' is null": 1,
        "edges: 'b' is blank": 1,
        "edges: 'w' is null": 1,
        "edges: 'w' is negative": 2,
        "edges: 'w' is not a number": 1,
        "edges: 'w' is infinite": 1,
        "nodes: 'id' is null": 1,
    }
    [row] = graph.rejected().where("table = 'nodes'").collect()
    assert json.loads(row.row) == {"id": None, "group": "red"}


def test_labels_are_optional_only_where_the_job_needs_none(spark):
    edges, nodes = values(spark, "src, dst", "(1, 2)"), values(spark, "id", "(1)")
    assert read_graph(spark, Input(), edges, nodes, labelled=False).nodes.columns == ["id"]
    with pytest.raises(InputError, match="no column 'group'"):
        read_graph(spark, Input(), edges, nodes)
    with pytest.raises(InputError, match="--nodes"):
        read_graph(spark, Input(), edges, None)
    with pytest.raises(InputError, match="--edges"):
        read_graph(spark, Input(), None, None)


def test_side_tables_take_the_ids_of_the_graph(spark, tmp_path):
    def side(text, **columns):
        (tmp_path / "side.csv").write_text(text)
        path = str(tmp_path / "side.csv")
        return rows(
            read_side_table(spark, path, "changes", like=graph, encoding="utf-8", **columns)
        )

    graph = read(spark, values(spark, "src, dst", "(1, 2)"))
    assert side(f"ID\n7\n007\nabc\n{BIG + 1}\n", ids=["id"]) == [(7,), (None,), (None,), (None,)]
    changes = {"ids": ["src", "dst"], "numbers": ["weight"], "words": ["action"]}
    assert side("1 2 Add\n3 4 REMOVE\n", **changes) == [(1, 2, "add"), (3, 4, "remove")]
    weights = side("src,dst,weight\n1,2,x\n2,3,\n3,4,2\n", **changes)
    assert repr(weights) == "[(1, 2, nan), (2, 3, None), (3, 4, 2.0)]"


def test_the_largest_component_names_the_jar_that_it_needs(spark):
    with pytest.raises(InputError, match=f"--packages io.graphframes:.*-spark{spark.version[0]}_"):
        read(spark, values(spark, "src, dst", "('a', 'b')"), largest_component=True)
