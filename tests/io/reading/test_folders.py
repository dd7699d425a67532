from pathlib import Path

import pyarrow as pa
import pytest

from fairspark.api import pipeline
from tests.io.reading.samples import (
    EDGES,
    NODES,
    PAIRS,
    PLAIN,
    lines,
    pagerank,
    save,
    scores,
    stops,
)

FIRST, REST = EDGES[:3], EDGES[3:]
FIRST_TEXT, REST_TEXT = lines("{},{}", PAIRS[:3]), lines("{},{}", PAIRS[3:])


def folder(files):
    for name, content in files.items():
        save(f"edges/{name}", content)
    return "edges"


WHOLE = {
    "partitions": ({"d=1/0.parquet": FIRST, "d=2/0.parquet": REST, "_SUCCESS": ""}, ""),
    "orc": ({"0.orc": FIRST, "1.orc": REST}, ""),
    "no suffix": ({"000_0": FIRST, "001_0": REST}, ""),
    "glob": ({"a1/0.parquet": FIRST, "a2/0.parquet": REST, "b/0.parquet": REST}, "/a*/*.parquet"),
    "headers": ({"0.csv": "src,dst\n" + FIRST_TEXT, "1.csv": '\ufeff"SRC",Dst\n' + REST_TEXT}, ""),
    "one header": ({"0.csv": "src,dst\n" + FIRST_TEXT, "1.csv": REST_TEXT}, ""),
    "empty part": ({"0.csv": "", "1.csv": PLAIN, "_SUCCESS": "", "_temporary/0/x": "x"}, "/*"),
}


@pytest.mark.parametrize(("files", "glob"), WHOLE.values(), ids=WHOLE)
def test_all_files_are_read(rank, files, glob):
    assert scores(rank(folder(files) + glob)) == pagerank(PAIRS)


WORDS = "src,dst\nann,bo\nbo,ann\n"
PARTIAL = {
    "unfinished": ({"0.parquet": FIRST, "_temporary/0/1.parquet": REST}, "", "still being written"),
    "unfinished glob": ({"0.csv": PLAIN, "_temporary/0/x": "x"}, "/*.csv", "still being written"),
    "beside": ({"0.parquet": FIRST, "d=2/0.parquet": REST}, "", "0.parquet' is not partitioned"),
    "no bytes": ({"0.parquet": FIRST, "1.parquet": ""}, "", "1.parquet' has no bytes"),
    "subfolder": ({"a/0.csv": PLAIN, "b/x/0.csv": PLAIN}, "/*", "recursiveFileLookup"),
    "underscore": ({"0.csv": PLAIN, "_1.csv": PLAIN}, "", "rename.*_1.csv"),
    "mixed": ({"0.parquet": FIRST, "1.csv": PLAIN}, "", "mixes csv and parquet"),
    "nothing": ({"_SUCCESS": ""}, "", "no rows"),
    "absent": ({"0.csv": PLAIN}, "/*.tsv", "no file, folder or catalog table"),
    "hudi": ({"0.parquet": EDGES, ".hoodie/x": "x"}, "", "(?i)hudi"),
    "delta": ({"0.parquet": EDGES, "_delta_log/0.json": "x"}, "", "(?i)delta"),
    "in delta": ({"d=1/0.parquet": EDGES, "_delta_log/0.json": "x"}, "/d=1", "part of the Delta"),
    "iceberg": ({"data/0.parquet": EDGES, "metadata/1.metadata.json": "x"}, "", "only its catalog"),
    "cut": ({"0.parquet": FIRST, "1.parquet": "PAR1 and no more"}, "", "1.parquet' is damaged"),
    "other types": (
        {"0.parquet": FIRST, "1.parquet": pa.table({"src": ["a"], "dst": ["b"]})},
        "",
        r"[01]\.parquet",
    ),
    "other header": (
        {"0.csv": "src,dst\n" + FIRST_TEXT, "1.csv": "followee,follower\n" + REST_TEXT},
        "",
        "different headers.*1.csv",
    ),
    "other header over words": (
        {"0.csv": WORDS, "1.csv": "payee,payer\ncy,ann\n"},
        "",
        "different headers.*1.csv",
    ),
    "a later header": ({"0.csv": "a,b\nb,a\n", "1.csv": WORDS}, "", "different headers.*1.csv"),
}


@pytest.mark.parametrize(("files", "glob", "cause"), PARTIAL.values(), ids=PARTIAL)
def test_folders_that_would_be_misread_stop(rank, files, glob, cause):
    with stops(cause):
        rank(folder(files) + glob, bad_rows="drop", output="out", blocks=None)
    assert not Path("out").exists()


def test_a_part_without_the_group_column_stops(rank):
    save("nodes/0.parquet", pa.table({"id": [1, 2, 3, 4], "group": ["F", "M", "F", "M"]}))
    save("nodes/1.parquet", pa.table({"id": [5]}))
    with stops("1.parquet' lacks the column 'group'"):
        rank(EDGES, "nodes", protected="F")


def test_a_label_may_be_a_partition(rank):
    save("nodes/group=F/ids.csv", "id\n1\n3\n")
    save("nodes/group=M/ids.csv", "id\n2\n4\n5\n")
    assert rank(EDGES, "nodes", protected="F").summary["population_share"] == 0.4


def test_a_file_that_shrinks_while_it_is_read_stops(rank, monkeypatch):
    def shrinking(*arguments):
        save("edges.csv", PLAIN[:-4])
        return partitioner(*arguments)

    partitioner = pipeline.partitioner
    monkeypatch.setattr(pipeline, "partitioner", shrinking)
    with stops("edges.csv' changed while it was read"):
        rank(save("edges.csv", PLAIN), save("nodes.csv", NODES))


def test_a_file_whose_name_starts_with_an_underscore(rank, engine):
    if engine == "local":
        assert scores(rank(save("_e.csv", PLAIN))) == pagerank(PAIRS)
    else:
        with stops("Spark skips names that start with _"):
            rank(save("_e.csv", PLAIN))


on_spark = pytest.mark.parametrize("engine", ["spark"])


@on_spark
@pytest.mark.parametrize(
    ("name", "content", "condition"),
    [
        ("0.parquet", EDGES, "day = 1"),
        ("0.json", lines('{{"src": {}, "dst": {}}}'), "day = 1"),
        (
            "0.csv",
            "src;dst;w;kind\n" + lines("{};{};1,5;x") + "1;4;0,5;x\n1;5;2;y\n",
            "w > 1 AND day = 1 AND kind = 'x'",
        ),
    ],
    ids=["parquet", "json", "csv"],
)
def test_a_filter_opens_only_its_partitions(spark, rank, name, content, condition):
    files = {f"day=1/{name}": content, f"day=2/{name}.gz": "corrupt", "day=2/_temporary/x": "x"}
    weights = {"weight_column": "w"} if name == "0.csv" else {}
    assert scores(rank(folder(files), edge_filter=condition, **weights)) == pagerank(PAIRS)


@on_spark
@pytest.mark.parametrize("condition", ["day = 1", "src = = 1 (", "src + 1"])
def test_a_wrong_filter(spark, rank, condition):
    with stops("filter.*'src', 'dst'"):
        rank(save("edges.parquet", EDGES), edge_filter=condition)


@on_spark
def test_a_catalog_table(spark, rank):
    spark.sql("SELECT 1 AS src, 2 AS dst").write.saveAsTable("follows")
    try:
        assert scores(rank("default.follows")) == pagerank([(1, 2)])
    finally:
        spark.sql("DROP TABLE follows")
    with stops("no file, folder or catalog table"):
        rank("default.follows")
