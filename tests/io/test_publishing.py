import json
import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairspark.errors import InputError
from fairspark.io.files import LocalFiles
from fairspark.io.files.globs import literal
from fairspark.io.publishing.publication import publication, read_summary, replace_file
from fairspark.io.publishing.summary import table_names


def publish(folder, which, tables=("nodes",), **options):
    with publication(None, str(folder), **options) as run:
        for name in tables:
            run.write_table(name, pa.table({"which": [which]}))
        run.write_file("report.html", which)
        return run.commit({"which": which})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def mode(path):
    return path.stat().st_mode & 0o777


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_summary_is_strict_json_in_utf8(tmp_path):
    with publication(None, str(tmp_path)) as run:
        stored = run.commit({"label": "φ", "n": np.int64(3), "ratios": [np.nan, np.inf, 0.1]})
    assert json.loads((tmp_path / "summary.json").read_bytes().decode()) == stored
    assert stored == {"label": "φ", "n": 3, "ratios": [None, None, 0.1], "files_written": []}


def test_a_finished_run_needs_overwrite(tmp_path):
    publish(tmp_path, "old")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"), publication(None, str(tmp_path)):
        pytest.fail("the run began")
    assert contents(tmp_path) == before


def test_overwrite_removes_old_tables_and_keeps_other_files(tmp_path):
    publish(tmp_path, "old", tables=["nodes", "rejected", "study"])
    put(tmp_path / "notes.txt")
    put(tmp_path / "study" / "plot.png")
    assert table_names(publish(tmp_path, "new", overwrite=True)) == ["nodes"]
    assert pq.read_table(tmp_path / "nodes").to_pydict() == {"which": ["new"]}
    assert {str(path.relative_to(tmp_path)) for path in contents(tmp_path)} == {
        *("nodes", "nodes/part-00000.parquet", "report.html", "summary.json"),
        *("notes.txt", "study", "study/plot.png"),
    }


@pytest.mark.parametrize("name", ["nodes", "nodes/a.csv", "report.html", "summary.json", "study/a"])
@pytest.mark.parametrize("text", ["mine", '{"files": ["notes.txt"]}'])
def test_what_someone_else_wrote_is_never_replaced(tmp_path, name, text):
    put(tmp_path / name, text)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"holds {name}, which"):
        publish(tmp_path, "new", tables=["nodes", "study"], overwrite=True)
    assert contents(tmp_path) == before


def test_a_stranger_in_an_old_table_is_refused_on_entry(tmp_path):
    publish(tmp_path, "old")
    put(tmp_path / "nodes" / "extra.parquet")
    with (
        pytest.raises(InputError, match="extra"),
        publication(None, str(tmp_path), overwrite=True, names=["nodes"]),
    ):
        pytest.fail("the run began")


def test_a_table_that_became_a_link_is_not_followed(tmp_path):
    publish(tmp_path / "out", "old", tables=["study"])
    (tmp_path / "out" / "study").rename(tmp_path / "archive")
    (tmp_path / "out" / "study").symlink_to(tmp_path / "archive")
    publish(tmp_path / "out", "new", overwrite=True)
    assert pq.read_table(tmp_path / "out" / "study").to_pydict() == {"which": ["old"]}


def test_a_copied_result_is_overwritten_on_its_own(tmp_path):
    publish(tmp_path / "first", "old")
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    before = contents(tmp_path / "first")
    publish(tmp_path / "copy", "new", overwrite=True)
    assert contents(tmp_path / "first") == before


@pytest.mark.parametrize("name", ["old", "empty", "absent/and/deep"])
def test_a_failing_run_leaves_nothing(tmp_path, name):
    publish(tmp_path / "old", "old")
    (tmp_path / "empty").mkdir()
    before = contents(tmp_path)
    with pytest.raises(KeyError), publication(None, str(tmp_path / name), overwrite=True) as run:
        run.write_file("report.html", "new")
        LocalFiles().write_bytes(f"{run.scratch}/state", b"")
        raise KeyError
    assert contents(tmp_path) == before


def test_a_table_that_failed_is_not_committed(tmp_path):
    with pytest.raises(pa.ArrowException), publication(None, str(tmp_path)) as run:
        run.write_tables({"nodes": pa.table({"a": pa.array([{}], pa.struct([]))})})
        run.commit({})
    assert not contents(tmp_path)


def frame_that(writes):
    """Stands in for a Spark DataFrame."""
    return SimpleNamespace(write=SimpleNamespace(parquet=writes))


def test_a_second_attempt_at_a_table_replaces_the_first(tmp_path):
    def fail_halfway(path):
        LocalFiles().write_bytes(f"{path}/part-00007.parquet", b"")
        raise ConnectionError

    with publication(None, str(tmp_path)) as run:
        with pytest.raises(ConnectionError):
            run.write_table("nodes", frame_that(fail_halfway))
        run.write_table("nodes", pa.table({"id": [1]}))
        assert run.commit({})["files_written"] == ["nodes/part-00000.parquet"]


def test_a_table_written_to_other_disks_is_not_published(tmp_path):
    def write_only_the_marker(path):
        LocalFiles().write_bytes(f"{path}/_SUCCESS", b"")

    remote = frame_that(write_only_the_marker)
    with pytest.raises(InputError, match="does not see"), publication(None, str(tmp_path)) as run:
        run.write_table("nodes", remote)
    assert not contents(tmp_path)


def test_an_output_that_is_a_file_is_refused(tmp_path):
    put(tmp_path / "out")
    with pytest.raises(InputError, match="Cannot write"):
        publish(tmp_path / "out", "new")
    assert contents(tmp_path) == {tmp_path / "out": b"mine"}


def test_there_is_nothing_to_load_or_redraw_without_a_summary(tmp_path):
    with pytest.raises(InputError, match="no finished result"):
        read_summary(None, str(tmp_path / "absent"))
    with pytest.raises(InputError, match="no finished result"):
        replace_file(None, str(tmp_path / "absent"), "report.html", "")
    assert not contents(tmp_path)


def test_a_newer_format_is_neither_loaded_nor_redrawn(tmp_path):
    with publication(None, str(tmp_path)) as run:
        run.commit({"format_version": 2})
    with pytest.raises(InputError, match="newer fairspark"):
        read_summary(None, str(tmp_path))
    with pytest.raises(InputError, match="newer fairspark"):
        replace_file(None, str(tmp_path), "report.html", "")


def test_a_read_only_result_loads_despite_leftovers(tmp_path, monkeypatch):
    publish(tmp_path, "old")
    put(tmp_path / "_fairspark-staging-0123456789ab" / "result" / "report.html")

    def refuse(*given):
        raise PermissionError

    for change in "write_bytes", "rename", "delete":
        monkeypatch.setattr(LocalFiles, change, refuse)
    assert read_summary(None, str(tmp_path))["which"] == "old"


def test_spark_tables_are_published_from_threads_to_an_awkward_path(spark, tmp_path):
    folder = str(tmp_path / "a b%20é [1]{x}")
    for rows in 0, 5:
        with publication(spark, folder, overwrite=True) as run:
            run.write_tables({"nodes": spark.range(rows), "groups": pa.table({"id": range(rows)})})
            run.commit({})
    assert LocalFiles().names(folder) == ["groups", "nodes", "summary.json"]
    read = spark.read.parquet(literal(f"{folder}/nodes"), literal(f"{folder}/groups"))
    assert sorted(row.id for row in read.collect()) == sorted([*range(5), *range(5)])


def test_only_the_finished_result_is_open_to_others(tmp_path):
    (tmp_path / "usual").mkdir()
    with publication(None, str(tmp_path / "out")) as run:
        run.write_table("nodes", pa.table({"id": [1]}))
        (staging,) = tmp_path.glob("out/_fairspark-staging-*")
        assert mode(staging) == mode(staging / "scratch") == 0o700
        run.commit({})
    assert mode(tmp_path / "out") == mode(tmp_path / "out/nodes") == mode(tmp_path / "usual")


def test_a_large_table_is_written_in_parts_that_spark_reads_as_its_own(spark, tmp_path):
    ids = np.arange(500_001)
    labels = pa.array(["a", "b"], pa.large_string())
    table = pa.table(
        {
            "id": ids,
            "group": pa.DictionaryArray.from_arrays((ids % 2).astype("int8"), labels),
            "pagerank": ids / 7,
        }
    )
    with publication(None, str(tmp_path)) as run:
        run.write_table("nodes", table)
        assert len(run.commit({})["files_written"]) == 2
    plain = pa.schema({"id": pa.int64(), "group": pa.string(), "pagerank": pa.float64()})
    assert pq.read_table(tmp_path / "nodes").equals(table.cast(plain))
    columns = pq.read_metadata(tmp_path / "nodes/part-00000.parquet").row_group(0)
    assert [columns.column(at).has_dictionary_page for at in range(3)] == [False, True, False]
    read = spark.read.parquet(str(tmp_path / "nodes"))
    assert read.dtypes == [("id", "bigint"), ("group", "string"), ("pagerank", "double")]
    assert read.where("group = 'b' AND pagerank = id / 7").count() == 250_000
