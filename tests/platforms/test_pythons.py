"""Environments other than the tests' own. scripts/test-sparks makes them."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.conftest import ROOT
from tests.platforms.submitting import cluster_environment, succeed, write_graph

pytestmark = pytest.mark.platforms

AUDIT = "--edges edges.parquet --nodes nodes.parquet --protected F --phi 0.5 --top-k 2"


def python_in(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} does not name a Python")


def pagerank(folder):
    nodes = pq.read_table(folder / "nodes").to_pydict()
    return dict(zip(nodes["id"], nodes["pagerank"], strict=True))


def test_an_audit_on_the_oldest_python(tmp_path):
    python, expected = python_in("FAIRSPARK_OLDEST_PYTHON"), write_graph(tmp_path)
    assert succeed([python, "--version"]).startswith("Python 3.10.")
    succeed([sys.executable, ROOT / "scripts/package.py", tmp_path / "dist"])
    environment = {
        "PATH": os.pathsep.join([str(Path(python).parent), os.environ["PATH"]]),
        "PYSPARK_PYTHON": python,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    submit = "spark-submit --conf spark.ui.enabled=false --py-files dist/fairspark-code.zip"
    for output, command in {
        "local": [python, ROOT / "jobs/audit.py"],
        "spark": [*submit.split(), "dist/jobs/audit.py", "--blocks", "2"],
    }.items():
        succeed([*command, *AUDIT.split(), "--output", output], cwd=tmp_path, env=environment)
        assert pagerank(tmp_path / output) == pytest.approx(expected, abs=1e-6)


IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil, fairspark
assert not importlib.util.find_spec("py4j")
for module in pkgutil.walk_packages(fairspark.__path__, "fairspark."):
    if module.name not in ("fairspark.__main__", "fairspark.io.files.hadoop"):
        importlib.import_module(module.name)
"""


@pytest.fixture
def connect_server(tmp_path):
    """Its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    environment = cluster_environment(tmp_path / "conf", settings) | {"PYTHONPATH": str(ROOT)}
    serve = "spark-submit --class org.apache.spark.sql.connect.service.SparkConnectServer"
    with (tmp_path / "server.log").open("w") as log:
        command = [*serve.split(), "spark-internal"]
        server = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log)
    yield f"sc://127.0.0.1:{port}"  # a client keeps trying until the server is up
    server.terminate()
    server.wait()


def test_an_audit_from_pyspark_client(tmp_path, request):
    python, expected = python_in("FAIRSPARK_CLIENT_PYTHON"), write_graph(tmp_path)
    succeed([python, "-c", IMPORT_EVERYTHING], cwd=ROOT)
    environment = {"SPARK_REMOTE": request.getfixturevalue("connect_server")}
    command = [python, ROOT / "jobs/audit.py", *AUDIT.split(), "--blocks", "2", "--output", "out"]
    succeed(command, cwd=tmp_path, env=environment, timeout=900)
    assert pagerank(tmp_path / "out") == pytest.approx(expected, abs=1e-6)
