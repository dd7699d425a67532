import json
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.io.reading.samples import (
    EDGES,
    LINKS,
    NODES,
    PAIRS,
    PLAIN,
    lines,
    pagerank,
    save,
    scores,
    stops,
)


def reasons(result):
    found = result.summary["input"]["bad_row_reasons"]
    return {reason.split(" (")[0]: count for reason, count in found.items()}


def test_malformed_lines_are_bad_rows(rank):
    good = "src,dst,w\n" + lines("n{},n{},{}") * 2 + "#a remark\n"
    bad = b'a,b\na,b,1,2\na,b,1d\na,"b,1\nzo\xeb,b,1\n#x,#y,1\na, ,1\na,b,\na,b,-1\n'
    path = save("edges.csv", good.encode() + bad)
    with stops(r"bad rows.*3 fields \(2\).*edges.csv, line 17: a,b$"):
        rank(path, weight_column="w")
    result = rank(path, weight_column="w", bad_rows="drop")
    assert scores(result) == pagerank([(f"n{src}", f"n{dst}", w) for src, dst, w in LINKS])
    assert reasons(result) == {
        "edges: the line does not have 3 fields": 2,
        "edges: 'w' is not a number": 1,
        "edges: a quote is not closed": 1,
        "edges: 'src' is not utf-8 text": 1,
        "edges: # or % may start an id or a comment": 1,
        "edges: 'dst' is blank": 1,
        "edges: 'w' is null": 1,
        "edges: 'w' is negative": 1,
    }
    assert len(result.to_arrow("rejected")) == 9


def test_malformed_json_lines_are_bad_rows(rank):
    text = lines('{{"src":{},"dst":{}}}') + '{"src":3,"dst":4\n{"src":5}\n'
    result = rank(save("edges", text), bad_rows="drop")
    assert scores(result) == pagerank(PAIRS)
    assert reasons(result) == {"edges: the line is no JSON object": 1, "edges: 'dst' is null": 1}


def test_bad_values_are_kept_with_their_reason(rank):
    links = [*LINKS, (None, 2, 1), (1, 2, float("inf")), (1, 3, float("nan"))]
    path = save(
        "e.parquet", pa.table(list(map(list, zip(*links, strict=True))), names=["a", "b", "w"])
    )
    settings = {"src_column": "a", "dst_column": "b", "weight_column": "w"}
    with stops(r"'a' is null \(1\).*e.parquet"):
        rank(path, **settings)
    result = rank(path, **settings, bad_rows="drop")
    assert scores(result) == pagerank(LINKS)
    rejected = {row["reason"]: row["row"] for row in result.to_arrow("rejected").to_pylist()}
    assert rejected.keys() == {"'a' is null", "'w' is infinite", "'w' is not a number"}
    assert json.loads(rejected["'a' is null"]) == {"a": None, "b": 2, "w": 1}


def test_a_null_among_string_ids_is_a_bad_row(rank):
    edges = save("edges.parquet", pa.table({"src": ["a", None, "NULL"], "dst": ["b", "a", "a"]}))
    assert scores(rank(edges, bad_rows="drop")) == pagerank([("a", "b"), ("NULL", "a")])


def test_a_cluster_s_log_gets_the_place_of_an_example_and_not_its_ids(rank, monkeypatch):
    monkeypatch.setattr("fairspark.api.pipeline.is_one_machine", lambda _: False)
    with stops("edges.csv, line 9$"):
        rank(save("edges.csv", PLAIN + "777,\n"))


def test_dropping_has_a_limit(rank):
    path = save("edges.csv", PLAIN + "1,\n" * 168)
    with stops("96% of them.*max.bad.rows"):
        rank(path, bad_rows="drop")
    assert scores(rank(path, bad_rows="drop", max_bad_rows=0.97)) == pagerank(PAIRS)


@pytest.mark.parametrize(
    ("kinds", "returned"),
    [
        ((pa.int32(), pa.int16()), pa.int32()),
        ((pa.uint32(), pa.int8()), pa.int64()),
        ((pa.int64(), pa.large_string()), pa.string()),
    ],
    ids=str,
)
def test_ids_go_back_in_the_widest_of_their_types(rank, kinds, returned):
    edges = EDGES.cast(pa.schema(zip(EDGES.column_names, kinds, strict=True)))
    result = rank(save("edges.parquet", edges))
    assert (result.to_arrow("nodes")["id"].type, scores(result)) == (returned, pagerank(PAIRS))


def test_unsigned_64_bit_ids_keep_every_digit(rank):
    edges = pa.table({"From.User": pa.array([2**64 - 1], pa.uint64()), "to `user`": [1]})
    result = rank(save("edges.parquet", edges), src_column="from.user", dst_column="TO `user`")
    assert sorted(result.to_arrow("nodes")["id"].to_pylist()) == [Decimal(1), Decimal(2**64 - 1)]


@pytest.mark.parametrize(
    ("columns", "settings", "cause"),
    [
        ({"src": [1.0]}, {}, "column 'src' of the edges are double values, which lose digits"),
        ({"w": [True]}, {"weight_column": "w"}, "'w' holds bool values"),
        ({}, {"src_column": "from"}, "no column 'from'.*'src', 'dst'.*src.column"),
        ({}, {"edge_options": ["header"]}, "KEY=VALUE"),
        ({}, {"protected": "F"}, "no node table"),
    ],
)
def test_wrong_settings_name_their_cause(rank, columns, settings, cause):
    with stops(cause):
        rank(save("edges.parquet", pa.table({"src": [1], "dst": [2]} | columns)), **settings)


def named(text):
    return text.replace("1", "Zoé").replace("2", "ann")


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("src,dst\n" + lines("{},{}.0"), NODES),
        ("src,dst\n" + lines("{},{}.0"), None),
        (PLAIN, NODES.replace("5,", "05,")),
        (named(PLAIN).replace("é", "e\u0301"), named(NODES)),
        (named(PLAIN).replace(",ann", ",ANN"), named(NODES)),
    ],
    ids=["floats", "floats alone", "zeros", "accents", "case"],
)
def test_ids_that_would_match_after_a_repair_stop(rank, edges, nodes):
    with stops("match another id.*exact.ids.*For example"):
        rank(save("edges.csv", edges), nodes and save("nodes.csv", nodes))


def test_ids_may_differ_in_case_alone(rank):
    links = [("ann", "Ann"), ("Ann", "bo")]
    edges = save("edges.csv", "src,dst\n" + lines("{},{}", links))
    assert scores(rank(edges)) == pagerank(links)
    assert scores(rank(edges, save("nodes.csv", "id\nann\nbo\n"), exact_ids=True)) == pagerank(
        links
    )


def test_each_end_of_the_edges_is_judged_on_its_own(rank):
    edges = save("edges.csv", "src,dst\n" + lines("{},1{}"))
    with stops("5 of the 5 nodes that an edge reaches are unlabelled"):
        rank(edges, save("nodes.csv", NODES), protected="F")


def test_a_word_for_null_is_no_id_unless_the_node_table_lists_it(rank):
    edges = save("edges.csv", PLAIN + "1,\\N\n2,NULL\n")
    with stops(r"word for null.*\(2\).*line 9"):
        rank(edges)
    result = rank(edges, save("nodes.csv", NODES + "NULL,M\n"), bad_rows="drop")
    assert scores(result) == pagerank([*PAIRS, (2, "NULL")])


def test_words_for_null_are_missing_labels_and_na_is_asked_about(rank):
    def sizes(labels, **settings):
        nodes = save("nodes.csv", NODES + lines("1{row},{}", labels))
        summary = rank(EDGES, nodes, protected="F", **settings).summary
        return summary["input"]["null_word_labels"], summary["population_share"]

    assert sizes([["\\N"], ["NULL"], ["nan"], ["N/A"], [""]]) == (4, 2 / 5)
    with stops("NA, which may be missing or a label.*line 7"):
        sizes([["NA"]], bad_rows="drop")
    assert sizes([["NA"]], null_words=["NA"]) == (1, 2 / 5)
    assert sizes([["NA"]], null_words=["NULL"]) == (0, pytest.approx(2 / 6))


@pytest.mark.parametrize(
    ("nodes", "settings", "cause"),
    [
        (NODES + "Total,\n", {}, "holds totals.*line 7"),
        (NODES + "6," + "x" * 100_000 + "\n", {}, "^(?=.{1,600}$).*more than 256 characters"),
        (NODES, {"group_column": "gendr"}, "no column 'gendr'"),
        ("id,group,age\n1,F,\n2,M,\n", {"group_column": ["group", "age"]}, "value of 'age'"),
    ],
    ids=["totals", "long label", "mistyped", "all null"],
)
def test_doubtful_node_tables_stop(rank, nodes, settings, cause):
    with stops(cause):
        rank(EDGES, save("nodes.csv", nodes), **settings)


def test_the_edges_of_unlisted_nodes_can_be_dropped(rank):
    nodes = save("nodes.csv", NODES.replace("4,M\n", ""))
    result = rank(save("edges.csv", PLAIN), nodes, drop_unlisted=True, protected="F")
    assert scores(result) == pagerank([pair for pair in PAIRS if 4 not in pair])
    assert result.summary["input"]["unlisted_edge_rows"] == 2


@pytest.mark.parametrize(
    ("edges", "blocked", "cause"),
    [
        (PLAIN, "id,reason\n3,spam, harassment\n1,minor\n", "2 fields.*line 2"),
        (PLAIN, "id\n3.0\n", "no integer.*line 2"),
        (PLAIN + "x,1\n", "id\n3.0\n", "match another id"),
    ],
    ids=["comma", "float", "float among words"],
)
def test_a_list_that_forbids_never_fails_open(job, edges, blocked, cause):
    tables = save("edges.csv", edges), save("nodes.csv", NODES)
    with stops(cause):
        job(
            "recommend",
            *tables,
            protected="F",
            blocked_nodes=save("b.csv", blocked),
            bad_rows="drop",
        )


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_side_table_with_null_and_unknown_ids(job, blocks):
    text = "src,dst,action,old_dst\n1,3,Add,\n3,5,rewire,4\n4,1,add,\n"
    tables = EDGES, save("nodes.csv", NODES)
    result = job("recommend", *tables, protected="F", changes=save("c.csv", text), blocks=blocks)
    after = pagerank([*set(PAIRS) - {(3, 4)}, (1, 3), (3, 5), (4, 1)]).expected
    share = result.summary["what_if"]["share_after"]
    assert share == pytest.approx(after["1"] + after["3"], abs=2e-6)
