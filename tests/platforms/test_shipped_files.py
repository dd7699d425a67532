"""The files in conf/ and jobs/, and what scripts/package.py builds."""

import re
import runpy
import sys
from importlib.metadata import distributions

import pytest

from tests.conftest import ROOT
from tests.platforms.submitting import succeed


def cluster_settings():
    return set(re.findall(r"^spark\..*", (ROOT / "conf/spark-cluster.conf").read_text(), re.M))


def test_the_cluster_settings_size_the_cluster_and_allow_one_attempt():
    settings = dict(line.split("=") for line in cluster_settings() if " " not in line)
    assert int(settings["spark.executor.instances"]) > 2
    assert int(settings["spark.executor.memory"][:-1]) >= int(settings["spark.executor.cores"])
    assert settings["spark.yarn.maxAppAttempts"] == "1"


@pytest.mark.parametrize("job", sorted((ROOT / "jobs").glob("*.py")), ids=lambda path: path.stem)
def test_an_old_python_gets_a_plain_message(job, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="PYSPARK_PYTHON"):
        patch.setattr(sys, "version_info", (3, 9, 18))
        runpy.run_path(str(job))


def test_the_wheel_installs_and_does_not_require_spark(tmp_path):
    succeed([sys.executable, ROOT / "scripts/package.py", tmp_path])
    install = ["pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", "site"]
    succeed([sys.executable, "-m", *install, *tmp_path.glob("*.whl")], cwd=tmp_path)
    (installed,) = distributions(path=[str(tmp_path / "site")])
    required = {re.match(r"[\w-]+", line)[0] for line in installed.requires}
    assert "numpy" in required and "pyspark" not in required
    assert [entry.value for entry in installed.entry_points] == ["fairspark.cli:main"]
    assert (tmp_path / "site/fairspark/report/style.css").exists()
    assert re.search(r'^ +"pyspark>', (ROOT / "pyproject.toml").read_text(), re.M)


def test_the_manual_lists_every_library():
    project = (ROOT / "pyproject.toml").read_text()
    required = re.findall(r'^ +"([\w-]+)', project.split("\ndependencies")[1].split("\n]")[0], re.M)
    manual = (ROOT / "docs/clusters.md").read_text().lower()
    assert "numpy" in required and not [name for name in required if name not in manual]
