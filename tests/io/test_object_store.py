"""Publishing on S3, served by moto on this machine, through pyarrow and through Hadoop's S3A."""

import sys

import pyarrow as pa
import pytest
from pyarrow import fs
from pyspark.sql import SparkSession

from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.files.arrow import ArrowFiles
from fairspark.io.files.globs import literal
from fairspark.io.publishing import lock, overlap
from fairspark.io.publishing import publication as publishing
from fairspark.io.publishing.publication import publication, read_summary
from scripts.s3a import s3a_settings
from tests.conftest import ROOT
from tests.io.test_files import check_contract
from tests.platforms.submitting import cluster_environment, succeed

FOLDER = "s3a://lake/weekly é/out"


@pytest.fixture
def endpoint(monkeypatch):
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    bucket(endpoint).create_dir("lake")
    yield endpoint
    bucket(endpoint).delete_dir("lake")
    server.stop()


def bucket(endpoint):
    return fs.S3FileSystem(
        access_key="dummy",
        secret_key="dummy",
        region="us-east-1",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
        allow_bucket_deletion=True,
    )


def check_publishing(spark, files, table):
    """Publish, then lose the store halfway through moving a second result, then load it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lock, "RENEWAL_SECONDS", 0.3)
        with publication(spark, FOLDER), pytest.raises(InputError, match="Another run"):
            publication(spark, FOLDER).__enter__()
    with publication(spark, FOLDER) as run:
        run.write_table("nodes", table)
        run.write_table("recommendations", pa.table({"rank": [1]}))
        run.commit({"which": "old"})
    files.write_bytes(f"{FOLDER}/notes.txt", b"mine")

    def copy_one_file(self, source, target):
        first = self.walk(source)[0]
        self.write_bytes(target + first.removeprefix(source), self.read_bytes(first))
        raise ConnectionError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(type(files), "rename", copy_one_file)
        with publication(spark, FOLDER, overwrite=True) as run:
            run.write_table("nodes", table)
            run.commit({"which": "new"})
    assert not files.exists(f"{FOLDER}/summary.json")

    summary = read_summary(spark, FOLDER)
    assert summary["which"] == "new"
    assert files.names(FOLDER) == ["nodes", "notes.txt", "summary.json"]
    assert files.walk(f"{FOLDER}/nodes") == [f"{FOLDER}/{f}" for f in summary["files_written"]]

    with pytest.raises(KeyError), publication(spark, "s3a://lake/failed/out"):
        raise KeyError
    assert not files.exists("s3a://lake/failed")
    with pytest.raises(InputError, match="overlaps"):
        overlap.refuse_overlap(spark, FOLDER, ["s3a://lake/w*"])


def test_pyarrow(endpoint, monkeypatch):
    files = ArrowFiles(bucket(endpoint), "s3a://lake", "lake")
    for module in publishing, overlap:
        monkeypatch.setattr(module, "files_at", lambda spark, path: files)
    check_contract(files, "s3a://lake")
    check_publishing(None, files, pa.table({"id": [1]}))


@pytest.mark.jars
def test_s3a(endpoint, tmp_path):
    """In a process of its own, because a running JVM takes no further jars."""
    environment = cluster_environment(tmp_path / "conf") | {"AWS_EC2_METADATA_DISABLED": "true"}
    succeed([sys.executable, "-m", __name__, endpoint], cwd=ROOT, env=environment)


if __name__ == "__main__":
    with SparkSession.builder.config(map=s3a_settings(sys.argv[1])).getOrCreate() as spark:
        check_contract(files_at(spark, FOLDER), "s3a://lake")
        check_publishing(spark, files_at(spark, FOLDER), spark.range(5, numPartitions=2))
        assert spark.read.parquet(literal(f"{FOLDER}/nodes")).count() == 5
