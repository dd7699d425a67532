import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from fairspark.errors import InputError
from tests.io.test_inputs import BIG, read, rows, values

TABLE = pa.table({"src": [1], "dst": [BIG]})
WRITERS = {
    "part.parquet": lambda path: parquet.write_table(TABLE, path),
    "part.csv": lambda path: path.write_text(f"src,dst\n1,{BIG}\n"),
    "part.json": lambda path: path.write_text(f'{{"src": 1, "dst": {BIG}}}'),
    "part.orc": lambda path: orc.write_table(TABLE, path),
    "parquet_0": lambda path: parquet.write_table(TABLE, path),
    "orc_0": lambda path: orc.write_table(TABLE, path),
}


def write(root, *names):
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        WRITERS.get(path.name, lambda path: path.write_text("x"))(path)
    return str(root)


def digits(graph):
    return [tuple(map(str, row)) for row in rows(graph.edges)]


@pytest.mark.parametrize("name", ["part.parquet", "part.csv", "part.json"])
def test_a_filter_opens_only_its_partitions(spark, tmp_path, name):
    folder = write(tmp_path, f"day=1/{name}", f"day=2/{name}", "_SUCCESS")
    (tmp_path / "day=2" / f"{name}.gz").write_text("corrupt, so that opening it fails")
    assert digits(read(spark, folder, edge_filter="day = 1")) == [("1", str(BIG))]


@pytest.mark.parametrize("name", ["part.orc", "parquet_0", "orc_0"])
def test_formats_are_told_by_suffix_or_content(spark, tmp_path, name):
    assert rows(read(spark, write(tmp_path, name)).edges) == [(1, BIG)]


def test_a_glob(spark, tmp_path):
    folder = write(tmp_path, "a1/part.parquet", "a2/part.parquet", "b/part.parquet")
    assert rows(read(spark, f"{folder}/a*/*.parquet").edges) == [(1, BIG)] * 2


def test_a_label_may_be_the_partition_of_a_text_table(spark, tmp_path):
    (tmp_path / "group=red").mkdir()
    (tmp_path / "group=red" / "ids.csv").write_text("id\n1\n")
    graph = read(spark, values(spark, "src, dst", "(1, 2)"), str(tmp_path))
    assert rows(graph.nodes) == [("1", "red")]


def test_a_catalog_table(spark):
    values(spark, "src, dst", "(1, 2)").write.saveAsTable("follows")
    try:
        assert rows(read(spark, "default.follows").edges) == [(1, 2)]
    finally:
        spark.sql("DROP TABLE follows")


@pytest.mark.parametrize("name", ["absent", "absent.csv", "a.b.c", "csv.gz", "/absent/*.csv", ""])
def test_a_missing_table(spark, name):
    with pytest.raises(InputError, match="no file, folder or catalog table"):
        read(spark, name)


@pytest.mark.parametrize(
    ("names", "path", "cause"),
    [
        (["part.parquet", "_delta_log/0.json"], "", "Delta needs its jar"),
        (["part.parquet", "_delta_log/0.json"], "/*.parquet", "part of the Delta table"),
        (["day=1/part.parquet", "_delta_log/0.json"], "/day=1", "part of the Delta table"),
        (["data/part.parquet", "metadata/v1.metadata.json"], "", "Iceberg needs its jar"),
        (["data/part.parquet", "metadata/v1.metadata.json"], "/data", "part of the Iceberg"),
        (["part.parquet", "part.csv"], "", "mixes csv and parquet"),
        (["part.csv", "2024/part.csv"], "", "recursiveFileLookup"),
        (["_SUCCESS"], "", "no rows"),
        (["broken.parquet"], "", "Cannot read the edges"),
    ],
)
def test_folders_that_would_be_misread(spark, tmp_path, names, path, cause):
    with pytest.raises(InputError, match=cause):
        read(spark, write(tmp_path, *names) + path)


def test_parquet_takes_one_job_a_table(spark, tmp_path):
    def jobs():
        return max(spark.sparkContext.statusTracker().getJobIdsForGroup(), default=-1)

    spark.range(1).collect()
    before = jobs()
    read(spark, write(tmp_path, "part.parquet"))
    assert jobs() - before <= 1
