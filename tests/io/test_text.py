import gzip

import pytest

from fairspark.errors import InputError
from tests.io.test_inputs import BIG, read, rows

EDGES = [("007", "7", 1.5), ("NA", "zoë", 0.0), ("zoë", str(BIG), 1200.0)]
PLAIN = f"src,dst,w\n007,7,1.5\nNA,zoë,0\nzoë,{BIG},1200\n"


def read_text(spark, folder, content, name="edges.csv", **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(spark, str(folder / name), **settings)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (gzip.compress(PLAIN.encode()), {"name": "edges (1) [new].CSV.gz"}),
        (
            '\ufeffLinks;;\r\n;;\r\nW;"Src"; DST \r\n1,5;"007"; 7\r\n# so far\r\n\r\n0;NA;zoë;\r\n'
            f'1,2e3;zoë;{BIG}\r\n"";;\r\n',
            {},
        ),
        (f'4\n# from to\n007  7\t1.5 \n NA zoë 0\nzoë\t"{BIG}"\t1200', {"name": "edges.txt"}),
        (PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), {"encoding": "utf-16"}),
        (PLAIN.encode("cp1252"), {"encoding": "cp1252"}),
        (
            '{"src": "007", "dst": 7, "w": 1.5}\n\n{"w": 0, "src": "NA", "dst": "zo\\u00eb"}\n'
            f'{{"src": "zoë", "dst": {BIG}, "w": 1.2e3, "more": [1]}}',
            {"name": "edges.jsonl"},
        ),
    ],
    ids=["gzip", "spreadsheet", "papers", "utf-16", "cp1252", "json"],
)
def test_every_way_to_save_a_table_gives_the_same_edges(spark, tmp_path, content, settings):
    assert rows(read_text(spark, tmp_path, content, weight_column="w", **settings).edges) == EDGES


def test_malformed_lines_are_bad_rows(spark, tmp_path):
    lines = b'a,b\na,b,1,2\na,b,1d\na,b,"1,200"\na,"b,1\nzo\xeb,b,1\nzo\xe9,b,1\n#x,#y,1\n'
    good = b'src,dst,w\n"a,""1""",b,2\n#a remark\n'
    graph = read_text(spark, tmp_path, good + lines, weight_column="w")
    assert [row.src for row in graph.edges.collect()] == ['a,"1"'] + [None] * 8
    counts = {reason.split(" (")[0]: count for reason, count in graph.bad_row_counts().items()}
    assert counts == {
        "edges: the line does not have 3 fields": 2,
        "edges: 'w' is not a number": 2,
        "edges: a quote is not closed": 1,
        "edges: 'src' is not utf-8 text": 2,
        "edges: # may start an id or a comment": 1,
    }


def test_a_malformed_json_line_is_a_bad_row(spark, tmp_path):
    graph = read_text(spark, tmp_path, '{"src":1,"dst":2}\n{"src":3,"dst":4\n{"src":5}\n', "e")
    counts = {"edges: the line is no JSON object": 1, "edges: 'dst' is null": 1}
    assert graph.bad_row_counts() == counts


def test_reader_options(spark, tmp_path):
    text = "src:dst:note\n#a:'b\\'s':'two\nlines'\n"
    options = ("sep=:", "quote='", "escape=\\", "comment=", "multiLine=true")
    assert rows(read_text(spark, tmp_path, text, edge_options=options).edges) == [("#a", "b's")]


def test_a_filter_compares_weights_as_numbers(spark, tmp_path):
    text = "src;dst;w;kind\n1;2;1,5;x\n2;3;0,5;x\n3;4;2;y\n"
    graph = read_text(spark, tmp_path, text, weight_column="w", edge_filter="w > 1 AND kind = 'x'")
    assert rows(graph.edges) == [("1", "2", 1.5)]


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (PLAIN.encode("utf-16"), {}, "--encoding utf-16"),
        (PLAIN, {"encoding": "klingon"}, "'klingon' is no encoding"),
        (PLAIN, {"edge_options": ("nullValue=NA",)}, "no option 'nullvalue'"),
        ("", {}, "no rows"),
        ('[{"src": 1, "dst": 2}]', {"name": "e.json"}, "one JSON object a line"),
        ('{"src": 1.0, "dst": 2}', {"name": "e.json"}, "integers or strings"),
    ],
    ids=["utf-16", "encoding", "option", "empty", "json array", "json floats"],
)
def test_unreadable_files_name_their_cause(spark, tmp_path, content, settings, cause):
    with pytest.raises(InputError, match=cause):
        read_text(spark, tmp_path, content, **settings)


def test_each_file_of_a_folder_may_have_the_header_but_not_another(spark, tmp_path):
    for number, header in enumerate(["src,dst", "\ufeffSRC,Dst", '"src","dst"']):
        (tmp_path / f"{number}.csv").write_text(f"{header}\n{number},9\n")
    assert rows(read(spark, str(tmp_path)).edges) == [("0", "9"), ("1", "9"), ("2", "9")]
    (tmp_path / "3.csv").write_text("dst,src\n9,3\n")
    with pytest.raises(InputError, match="different headers"):
        read(spark, str(tmp_path)).bad_row_counts()


@pytest.mark.parametrize(("name", "nodes"), [("books", 92), ("blogs", 1222)])
def test_the_papers_files(spark, published_graphs, name, nodes):
    paths = [published_graphs / name / f"out_{table}.txt" for table in ("graph", "community")]
    graph = read(spark, *map(str, paths))
    for frame, path in zip((graph.edges, graph.nodes), paths, strict=True):
        expected = [tuple(line.split()) for line in path.read_text().splitlines()[1:]]
        assert rows(frame) == sorted(expected, key=repr)
    assert graph.nodes.count() == nodes
