import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fairspark

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="reach Spark through Spark Connect")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that need Spark stay in one process, so that they share one session."""
    for item in items:
        if "spark" in item.fixturenames and config.pluginmanager.hasplugin("xdist"):
            item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture(scope="session", autouse=True)
def whole_package_imported():
    """Hypothesis draws constants from the modules imported so far, which must not vary by order."""
    for module in pkgutil.walk_packages(fairspark.__path__, "fairspark."):
        if module.name != "fairspark.__main__":
            import_module(module.name)


@pytest.fixture(autouse=True)
def no_other_tests_session(request, monkeypatch):
    """A test that does not ask for Spark runs alike, whether or not an earlier one started it."""
    if "spark" not in request.fixturenames:
        monkeypatch.setattr("fairspark.api.engines.active_session", lambda: None)
        monkeypatch.setattr("fairspark.api.engines.spark_in_play", lambda: False)


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder
    if request.config.getoption("--connect"):
        builder = builder.remote("local[2]")
        builder = builder.config("spark.connect.grpc.binding.address", "127.0.0.1")
    else:
        builder = builder.master("local[2]")
    session = (
        builder.config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.ansi.enabled", "true")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def published_graphs():
    """The folder of the published graphs, which belong to their authors and are not in here."""
    folder = Path(os.environ.get("FAIRSPARK_GRAPHS", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the published graphs are absent: point FAIRSPARK_GRAPHS at their folder")
    return folder
