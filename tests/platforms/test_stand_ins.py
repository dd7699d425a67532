"""Hosted platforms, by stand-ins that keep to the limits in their documentation."""

from itertools import permutations
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyarrow import fs

import fairspark
from fairspark.api import pipeline, temporary
from fairspark.engine.spark.settings import temporarily
from fairspark.io.files import LocalFiles, files_at
from fairspark.io.files.arrow import ArrowFiles
from fairspark.io.files.hadoop import HadoopFiles
from fairspark.io.publishing import overlap
from fairspark.io.publishing import publication as publishing
from fairspark.jvm import has_jvm


class Altered:
    """An object that lacks one method."""

    def __init__(self, original, name, error):
        self._original, self._name, self._error = original, name, error

    def __getattr__(self, name):
        if name == self._name:
            raise self._error
        return getattr(self._original, name)


@pytest.mark.parametrize("has_move", [True, False], ids=["ADLS or HDFS", "flat Azure storage"])
def test_a_result_is_replaced_through_spark_connect(tmp_path, monkeypatch, has_move):
    system = fs.LocalFileSystem()  # like those, it moves nothing into a folder that is absent
    if not has_move:
        system = Altered(system, "move", pa.ArrowNotImplementedError())
    files, folder = ArrowFiles(system, "store://lake", str(tmp_path)), "store://lake/new/out"
    for module in publishing, overlap:
        monkeypatch.setattr(module, "files_at", lambda spark, path: files)
    for which in "old", "new":
        with publishing.publication(None, folder, overwrite=True) as run:
            run.write_table("nodes", pa.table({"which": [which]}))
            run.commit({"which": which})
    assert publishing.read_summary(None, folder)["which"] == "new"
    assert files.walk(folder) == [f"{folder}/nodes/part-00000.parquet", f"{folder}/summary.json"]


@pytest.mark.parametrize("path", ["/Volumes/main/lake/a b", "dbfs:/Volumes/main/lake/a b"])
def test_a_databricks_volume_has_one_name_for_spark_and_one_for_python(path, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    files = files_at(None, path)
    assert files.qualified(path) == "dbfs:/Volumes/main/lake/a b"
    monkeypatch.setattr(files, "_system", fs.SubTreeFileSystem("/", fs.LocalFileSystem()))
    monkeypatch.setattr(files, "_prefix", str(tmp_path)[1:])  # where the volumes are mounted
    files.write_bytes(f"{path}/edges.csv", b"1,2")
    assert (tmp_path / "Volumes/main/lake/a b/edges.csv").read_bytes() == b"1,2"
    assert files.walk(path) == ["dbfs:/Volumes/main/lake/a b/edges.csv"]


def test_elsewhere_volumes_is_a_local_folder():
    assert files_at(None, "/Volumes/disk").qualified("/Volumes/disk") == "file:/Volumes/disk"


def test_the_root_of_a_file_system_is_never_missing():
    """Hadoop refuses the empty path, which hdfs://host:port is."""
    files = ArrowFiles(None, "hdfs://host:8020")
    files.exists = lambda path: False
    made = files.missing_folders("hdfs://host:8020/new/run")
    assert made == ["hdfs://host:8020/new/run", "hdfs://host:8020/new"]


def test_files_are_read_on_java_8(spark, tmp_path):
    if not has_jvm(spark):
        pytest.skip("Spark Connect has no JVM on this side")
    (tmp_path / "summary.json").write_bytes(b"{}")
    files = HadoopFiles(spark, "file:///")
    system = files._system
    files._system = SimpleNamespace(
        open=lambda path: Altered(system.open(path), "readAllBytes", AttributeError())
    )
    assert files.read_bytes(f"{tmp_path}/summary.json") == b"{}"


def test_a_check_on_a_cluster_keeps_out_of_the_warehouse(spark, tmp_path, monkeypatch):
    made, make = [], LocalFiles.make_private_folder
    monkeypatch.setattr(LocalFiles, "make_private_folder", lambda *a: made.append(a[1]) or make(*a))
    for module in pipeline, temporary:
        monkeypatch.setattr(module, "is_one_machine", lambda spark: False)
    edges = pa.table({"src": [1, 2], "dst": [2, 1]})
    with fairspark.rank(edges, spark=spark, output=tmp_path / "out", validate_only=True):
        assert made and all(folder.startswith(f"file:{tmp_path}/out/") for folder in made)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ends", list(permutations(range(3))))
def test_overlapping_runs_leave_the_session_as_they_found_it(spark, ends):
    own, unset = "spark.fairspark.test.own", "spark.fairspark.test.unset"
    spark.conf.set(own, "the user's")
    runs = {run: temporarily(spark, {own: str(run), unset: str(run)}) for run in range(3)}
    for run in runs.values():
        run.__enter__()
    for run in ends:
        assert spark.conf.get(own) == str(max(runs))
        runs.pop(run).__exit__(None, None, None)
    assert (spark.conf.get(own), spark.conf.get(unset, None)) == ("the user's", None)
    spark.conf.unset(own)
