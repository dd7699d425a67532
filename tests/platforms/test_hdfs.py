"""A real HDFS on 127.0.0.1: Hadoop's MiniDFSCluster, of the version that Spark is built with."""

import json
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from fairspark.api import temporary
from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.publishing import lock
from fairspark.io.publishing.publication import publication, read_summary
from tests.conftest import ROOT
from tests.io.test_files import check_contract
from tests.platforms.submitting import (
    HADOOP_VERSION,
    IVY_SETTINGS,
    SPARK,
    cluster_environment,
    succeed,
    write_graph,
)

pytestmark = pytest.mark.platforms

JARS = [
    f"org.apache.hadoop:hadoop-client-minicluster:{HADOOP_VERSION}",
    "org.junit.jupiter:junit-jupiter-api:5.13.3",  # MiniDFSCluster asserts with it
]
AUDIT = """
--edges /lake/edges.parquet --nodes /lake/nodes.parquet --output /reports/weekly
--protected F --phi 0.5 --top-k 2 --blocks 4
"""
ANOTHER_HOST = """
import runpy, socket
socket.gethostname = lambda: "another-host"
runpy.run_path("dist/jobs/audit.py", run_name="__main__")
"""


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    """The name node's URI."""
    folder = tmp_path_factory.mktemp("hdfs")
    here = {"cwd": folder, "env": cluster_environment(folder / "conf")}
    fetch = f"org.apache.ivy.Main -settings {IVY_SETTINGS} -retrieve jars/[artifact].jar"
    for jar in JARS:
        flags = ["-types", "jar", "-confs", "default", "-dependency", *jar.split(":")]
        succeed(["java", "-cp", f"{SPARK}/jars/*", *fetch.split(), *flags], **here)
    serve = "org.apache.hadoop.test.MiniDFSClusterManager -format -writeDetails details.json"
    command = ["java", "-Xmx512m", "-cp", f"{SPARK}/jars/*:jars/*", *serve.split()]
    details = folder / "details.json"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **here)
    try:
        found = wait_for(lambda: details.exists() and details.read_text(), server)
        sockets = psutil.Process(server.pid).net_connections()
        assert all(s.laddr.ip.endswith("127.0.0.1") for s in sockets if s.status == "LISTEN")
        yield f"hdfs://127.0.0.1:{json.loads(found)['namenode_port']}"
    finally:
        server.kill()
        server.wait()


def mode(files, path):
    return files._system.getFileStatus(files._path(path)).getPermission().toString()


def test_the_operations_agree(spark, hdfs):
    check_contract(files_at(spark, hdfs), f"{hdfs}/contract")


def test_a_failed_run_removes_the_top_level_folder_that_it_made(spark, hdfs):
    with pytest.raises(KeyError), publication(spark, f"{hdfs}/failed/run"):
        raise KeyError
    assert "failed" not in files_at(spark, hdfs).names(f"{hdfs}/")


def test_a_temporary_folder_is_private_and_not_in_the_warehouse(spark, hdfs, monkeypatch):
    monkeypatch.setattr(temporary, "is_one_machine", lambda spark: False)
    session = spark.newSession()
    session.conf.set("fs.defaultFS", hdfs)
    folder, discard = temporary.temporary_folder(session, None)
    files = files_at(spark, hdfs)
    assert folder.startswith(f"{hdfs}/user/")
    assert (mode(files, folder), mode(files, f"{hdfs}/user")) == ("rwx------", "rwxr-xr-x")
    discard()
    assert not files.exists(f"{hdfs}/user")


def test_a_claim_from_another_host_counts_only_while_it_is_renewed(spark, hdfs, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.3)
    files, folder = files_at(spark, hdfs), f"{hdfs}/locked"
    with publication(spark, folder):
        (claim,) = files.glob(f"{folder}/*.lock")
        monkeypatch.setattr(lock, "_host", lambda: "0123456789ab")
        with pytest.raises(InputError, match="Another run"), publication(spark, folder):
            pass
    files.write_bytes(claim.path, b"")  # as a run leaves it that is killed outright
    monkeypatch.setattr(lock, "LEASE_SECONDS", 3)
    with publication(spark, folder) as run:
        run.commit({})
    assert files.names(folder) == ["summary.json"]


def test_an_audit_is_stopped_and_retried_at_once_as_another_host(spark, hdfs, tmp_path):
    expected, files = write_graph(tmp_path), files_at(spark, hdfs)
    for name in "edges.parquet", "nodes.parquet":
        files.write_bytes(f"{hdfs}/lake/{name}", (tmp_path / name).read_bytes())
    settings = {"spark.hadoop.fs.defaultFS": hdfs, "spark.local.dir": tmp_path / "disk"}
    environment = cluster_environment(tmp_path / "conf", settings)
    succeed([environment["PYSPARK_PYTHON"], ROOT / "scripts/package.py", tmp_path / "dist"])
    (tmp_path / "another_host.py").write_text(ANOTHER_HOST)
    submit = ["spark-submit", "--py-files", "dist/fairspark-code.zip"]
    flags = AUDIT.split()
    output, log = f"{hdfs}/reports/weekly", tmp_path / "first.log"

    with log.open("w") as stream:
        command = [*submit, "dist/jobs/audit.py", *flags]
        first = psutil.Popen(command, cwd=tmp_path, env=environment, stdout=stream, stderr=stream)
    started = [first]
    try:
        wait_for(lambda: "Stage: solve" in log.read_text(), first)
        (staging,) = files.glob(f"{output}/_fairspark-staging-*")
        assert mode(files, staging.path) == "rwx------"
        started += first.children(recursive=True)
        first.terminate()
        assert first.wait() == 143
        assert [entry.path for entry in files.entries(output)] == [staging.path]  # and no lock
        succeed([*submit, "another_host.py", *flags], cwd=tmp_path, env=environment)
        assert not [process for process in started if lock._is_running(process.pid)]
    finally:
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    assert read_summary(spark, output)["settings"]["blocks"] == 4
    assert not files.glob(f"{output}/_fairspark-*")
    assert not [path for path in (tmp_path / "disk").rglob("*") if path.is_file()]
    assert mode(files, f"{output}/nodes") == mode(files, f"{hdfs}/reports") == "rwxr-xr-x"
    found = spark.read.parquet(f"{output}/nodes").select("id", "pagerank").collect()
    assert dict(found) == pytest.approx(expected, abs=1e-6)
