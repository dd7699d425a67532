import bz2
import csv
import gzip
import io

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fairspark.api.inputs import requests_of
from fairspark.io.reading.checking import Ids, Tally
from fairspark.io.reading.local import LocalTable
from fairspark.io.reading.parsing import LINE
from fairspark.settings.jobs import RankSettings
from tests.io.reading.samples import (
    EDGES,
    LINKS,
    PAIRS,
    PLAIN,
    lines,
    pagerank,
    save,
    scores,
    stops,
)

BY_POSITION = {"src_column": "_c0", "dst_column": "_c1"}
NUMBERED = {"src_column": "0", "dst_column": "1"}
LAYOUTS = {
    "the papers": ("5\n" + lines("{}\t{}"), {}),
    "ragged spaces": (lines(" {}  \t{} "), {}),
    "snap": ("# Nodes: 5\n# FromNodeId\tToNodeId\n" + lines("{}\t{}"), {}),
    "konect": ("% asym posweighted\n% 7 5 5\n" + lines("{} {} {}"), {}),
    "titles": ("sep=;\nFrom src to dst;\n;\nDST;Src\n" + lines("{1};{0}") + ";\n", {}),
    "commented header": ("# src dst pairs\n#dst src\n" + lines("{1} {0}"), {}),
    "padded quotes": ('"src", "dst"\r' + lines('"{}", "{}"').replace("\n", "\r"), {}),
    "r": ('"src" "dst"\n' + lines('"{number}" {} {}'), {}),
    "r without quotes": ("src dst\n" + lines("{number} {} {}"), {}),
    "pandas": (",0,1\n" + lines("{row},{},{}"), NUMBERED),
    "ldbc": ("Person.id|Person.id|since\n" + lines("{}|{}|2020"), BY_POSITION),
    "positions": (lines("{1} x {0}"), {"src_column": "_c2", "dst_column": "_c0"}),
    "joined files": (PLAIN[:20] + "\ufeffSRC,dst\n" + PLAIN[20:], {}),
    "spare separators": ("src,dst\n" + lines("{}, {},"), {}),
    "wide": ("src,dst" + ",x" * 1500 + "\n" + lines("{},{}" + ',"a,b"' * 1500), {}),
    "hive": (lines("{}\1{}"), {}),
    "sqlcmd": ("src,dst\n---,---\n" + lines("{},{}"), {}),
    "long separator": (lines("{}::{}"), {"edge_options": ["sep=::"]}),
}


@pytest.mark.parametrize(("text", "settings"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(rank, text, settings):
    assert scores(rank(save("edges.txt", text), **settings)) == pagerank(PAIRS)


BIG = 2**64 - 1
TYPED = [("007", "7", 1.5), ("7", "NA", 1), ("NA", "zoë", 0.5), ("zoë", BIG, 1200), ("zoë", "7", 2)]
SAVED = "src,dst,w\n" + lines("{},{},{}", TYPED)
FILES = {
    "edges (1) [new].CSV.gz": (gzip.compress(SAVED.encode()), {}),
    "edges.csv.bz2": (bz2.compress(SAVED.encode()), {}),
    "spreadsheet.csv": (
        '\ufeffLinks;;\r\n;;\r\nW;"Src"; DST \r\n1,5;"007"; 7\r\n# so far\r\n\r\n1;7;NA\r\n'
        f'0,5;NA;zoë;\r\n1,2e3;zoë;{BIG}\r\n2;zoë;7\r\n"";;',
        {},
    ),
    "utf-16.tsv": (SAVED.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
    "windows.csv": (SAVED.encode("cp1252"), {"encoding": "cp1252"}),
    "edges.jsonl": (
        '{"src": "007", "dst": 7, "w": 1.5}\n\n{"w": 1, "src": 7, "dst": "NA", "more": [1]}\n'
        '{"src":"NA","dst":"zo\\u00eb","w":5e-1}\n{"src": "zoë", "dst": "7", "w": "2"}\n'
        f'{{"src": "zoë", "dst": {BIG}, "w": 1.2e3}}',
        {},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_to_save_a_table_keeps_ids_as_typed(rank, name):
    content, settings = FILES[name]
    assert scores(rank(save(name, content), weight_column="w", **settings)) == pagerank(TYPED)


def test_a_header_of_numbers_is_told_from_the_edge_that_is_spelled_alike(rank):
    links = [(0, 1), *PAIRS]
    path = save("edges.csv", "0,1\n" + lines("{},{}", links))
    with stops("header or data.*header=true"):
        rank(path, **NUMBERED)
    result = rank(path, **NUMBERED, edge_options=["header=true"])
    assert (scores(result), result.summary["input"]["edge_rows"]) == (pagerank(links), 8)
    assert rank(path, edge_options=["header=false"]).summary["input"]["edge_rows"] == 9


def test_reader_options(rank):
    text = "src:dst:note\n#a:'b\\'s':'two\nlines'\n'b\\'s':c:\n"
    options = ["sep=:", "quote='", "escape=\\", "comment=", "multiLine=true"]
    result = rank(save("edges.csv", text), edge_options=options)
    assert scores(result) == pagerank([("#a", "b's"), ("b's", "c")])


def test_a_label_is_picked_by_position_and_never_by_a_name_that_the_file_cannot_have(rank):
    edges = save("edges.txt", lines("{}\t{}"))
    nodes = save("nodes.txt", "1\t1\t20\t0\n2\t1\t35\t1\n3\t0\t50\t0\n4\t0\t65\t1\n5\t0\t80\t1\n")
    with stops("no header.*4 fields.*'gender'.*_c0 to _c3"):
        rank(edges, nodes, group_column="gender", protected="0")
    with stops("no header.*4 fields.*'group'"):
        rank(edges, nodes, protected="0")
    result = rank(edges, nodes, group_column="_c3", protected="0")
    assert result.summary["pagerank_share"] == pytest.approx(0.421784, abs=2e-6)


GEPHI = "Source,Target,Type\n" + lines("{},{},Undirected")
GEPHI_NAMES = {"src_column": "source", "dst_column": "target"}
DOUBTFUL = {
    "other names": ("Links\nfollower,followed\n0,1", {}, "no column 'src'.*'follower', 'followed'"),
    "r's other names": ('"a" "b"\n' + lines('"{number}" {} {}'), {}, "3 fields is 'src'"),
    "words": ("zed,bob\ncy,dan", {}, "^(?!.*zed).*header or data.*header=false"),
    "repeated name": ("src,dst,src\n1,2,3", {}, "2 columns are named 'src'.*_c0"),
    "one field": ("1\n2\n3", {}, "1 field"),
    "only comments": ("# nothing\n", {}, "no rows"),
    "only a header": ("src,dst\n", {}, "no rows"),
    "size line": ("5\t7\n" + lines("{}\t{}"), {}, "numbers of nodes and edges"),
    "row numbers": (lines("{number},{},{}"), {}, "which of its 3 fields is 'src'"),
    "dates": (lines("2026-01-05,{},{}"), {}, "which of its 3 fields is 'src'"),
    "pandas' header": ("0,1\n" + lines("{},{}"), {}, "header or data.*pandas"),
    "gzip": (gzip.compress(PLAIN.encode()), {}, "gzip"),
    "feather": (b"ARROW1\0\0", {}, "Feather"),
    "cut download": ("# Nodes: 5 Edges: 9\n" + lines("{}\t{}"), {}, "announces 9 edges"),
    "footer": (lines("{} {}") + "(7 rows)\n", {}, "count of rows.*line 8"),
    "matrix market": ("%%MatrixMarket matrix\n5 5 7\n" + lines("{} {} {}"), {}, "Matrix Market"),
    "konect": ("% sym unweighted\n" + lines("{} {}"), {}, "undirected"),
    "gephi": (GEPHI, GEPHI_NAMES, "undirected"),
    "graphml": ("<?xml?>\n<graphml>\n<graph a='b'>", {}, "GraphML.*networkx.read_graphml"),
    "gml": ("graph [\n  directed 1\n]", {}, "GML.*networkx.read_gml"),
    "networkx": (lines("{} {} {{'weight': {}}}"), {}, "networkx.read_edgelist"),
    "utf-16": (PLAIN.encode("utf-16"), {}, "utf-16"),
    "not utf-16": (PLAIN, {"encoding": "utf-16"}, "not utf-16 text"),
    "encoding": (PLAIN, {"encoding": "klingon"}, "'klingon' is no encoding"),
    "json floats": ('{"src": 1.0, "dst": 2}', {}, "integers or strings"),
    "exponent": (PLAIN + "1,1.23457E+17\n", {"bad_rows": "drop"}, "exponent"),
    "thousands": (
        "src;dst;w\n1;2;849\n2;1;1.200\n",
        {"weight_column": "w", "bad_rows": "drop"},
        r"two readings.*decimal=.*line 3",
    ),
}


@pytest.mark.parametrize(("text", "settings", "cause"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_doubtful_files_stop(rank, text, settings, cause):
    with stops(cause):
        rank(save("edges", text), **settings)


def test_a_line_of_sizes_stops_the_job_before_it_solves(rank):
    with stops("numbers of nodes and edges"):
        rank(save("edges.txt", "5 7\n" + lines("{} {}")), max_passes=4, tolerance=1e-12)


def test_a_file_that_says_it_is_undirected_is_read_as_such_on_request(rank):
    result = rank(save("edges.csv", GEPHI), **GEPHI_NAMES, undirected=True)
    assert scores(result) == pagerank(PAIRS + [pair[::-1] for pair in PAIRS])


def test_a_column_called_weight_is_noted_unless_it_is_used(rank):
    path = save("edges.csv", "src,dst,Weight\n" + lines("{},{},{}"))
    assert rank(path).summary["input"]["ignored_weight_column"] == "Weight"
    used = rank(path, weight_column="weight")
    assert "ignored_weight_column" not in used.summary["input"]
    assert scores(used) == pagerank(LINKS)


def test_ids_that_turn_out_not_to_be_integers_are_read_again_as_text(rank):
    links = PAIRS * 150 + [(1, "01"), ("01", "x")]
    assert scores(rank(save("edges.csv", lines("{},{}", links)))) == pagerank(set(links))


@pytest.mark.parametrize("content", [PLAIN, EDGES], ids=["text", "parquet"])
def test_the_nodes_are_counted_without_a_node_table(tmp_path, content):
    request = requests_of(RankSettings(), ["edges"], {})["edges"]
    assert LocalTable(save(tmp_path / "edges", content), request).distinct(["src", "dst"]) == 5


def test_integers_in_text_go_back_as_text(rank):
    assert rank(save("edges.csv", PLAIN)).to_arrow("nodes")["id"].type == pa.string()


def checked(path, ids, split_bytes):
    table = LocalTable(path, requests_of(RankSettings(), ["edges"], {})["edges"])
    parts = [table.checker(ids)(split()) for split in table.splits(split_bytes)]
    edges = [(row["src"], row["dst"]) for part in parts for row in part.good.to_pylist()]
    return edges, sum((part.tally for part in parts), Tally())


numbers = st.from_regex(r" ?[-+]?(0|00|0x|0X)?[0-9]{1,20}", fullmatch=True) | st.integers().map(str)


@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=3), st.integers(5, 60))
@example([("-0", "1")], 5)
@example([("1", "0xFFFFFFFFFF")], 5)
@example([("00", "1")], 5)
@example([("1", " 07")], 5)
def test_ids_become_integers_only_if_they_come_back_unchanged(tmp_path, typed, split_bytes):
    path = save(tmp_path / "e.csv", "src,dst\n" + lines("{},{}", typed))
    edges, tally = checked(path, Ids(are_integers=True), split_bytes)
    unchanged = [(str(src), str(dst)) for src, dst in edges] == [
        (src.strip(), dst.strip()) for src, dst in typed
    ]
    assert unchanged == (not tally.text_ids)


ids = st.text('ab07 ,;"é', min_size=1).filter(lambda id: id == id.strip() and id.strip(',;" '))


@given(
    st.lists(st.tuples(ids, ids), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.integers(5, 60),
)
def test_what_the_csv_module_writes_is_read_back_in_any_splits(
    tmp_path, edges, separator, quoting, split_bytes
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("src", "dst"), *edges])
    path = save(tmp_path / "e.csv", text.getvalue())
    assert checked(path, Ids(are_integers=False), split_bytes)[0] == edges


fields = st.sampled_from(
    ["1", "20", "0", "07", "-3", "0.5", "", " 4 ", '"5"', ' "6"', '"a,b"', '"', "#", "%7", "é"]
) | st.sampled_from(
    ["SRC", "dst", "to", "Total", "--", "(8", "9)", "COPY", "\ufeff1", "a b", '"a"",b"', "\t"]
)


@pytest.mark.parametrize("separator", [",", "\t", " ", "::"])
@pytest.mark.parametrize("head", [["src", "dst", "w"], ["w", "dst", "src"]])
@given(st.lists(st.lists(fields, min_size=2, max_size=4), min_size=1, max_size=3))
def test_the_quick_ways_to_parse_agree_with_the_one_by_lines(tmp_path, separator, head, rows):
    settings = RankSettings(weight_column="w", edge_options=(f"sep={separator}",))
    path = save(tmp_path / "e.csv", f"{separator.join(head)}\n{separator.join('123')}\n")
    parser = LocalTable(path, requests_of(settings, ["edges"], {})["edges"]).parser
    typed = [separator.join(row) for row in rows]
    expected = [row for row in map(parser.read_line, typed) if row is not None]
    texts = pa.table({LINE: ["\n".join(typed)]})
    for found in (parser(texts), parser.read_integers(texts)):
        if found is not None:
            assert expected == [
                {name: str(own) for name, own in row.items() if own is not None and name != LINE}
                for row in found.to_pylist()
            ]


@pytest.mark.parametrize(("name", "nodes"), [("books", 92), ("blogs", 1222)])
def test_the_papers_files(rank, published_graphs, name, nodes):
    paths = [published_graphs / name / f"out_{table}.txt" for table in ("graph", "community")]
    counts = rank(*paths).summary["input"]
    assert counts["edge_rows"] == len(paths[0].read_text().splitlines()) - 1
    assert counts["node_rows"] == counts["nodes"] == nodes
