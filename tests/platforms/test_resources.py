import os
import sys
from pathlib import Path

import pytest

from fairspark.api import resources
from fairspark.api.temporary import temporary_folder
from tests.conftest import ROOT
from tests.platforms.submitting import succeed

GB = 1 << 30
V1_GROUPS = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n2:cpuset:/\n0::/"
CONTAINERS = {
    "version 2": ("0::/", {"cpu.max": "200000 100000", "memory.max": GB}),
    "version 2, limited from above": (
        "0::/pod/job",
        {"pod/cpu.max": "150000 100000", "pod/job/cpu.max": "max 100000"}
        | {"pod/memory.max": GB, "pod/job/memory.max": "max"},
    ),
    "version 1, with its own group mounted as the root": (
        V1_GROUPS,
        {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}
        | {"memory/memory.limit_in_bytes": GB},
    ),
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A Linux host of 64 cores, with the control groups that a test gives it."""

    def with_groups(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    return with_groups


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_container_has_its_own_cores_and_memory(host, container):
    host(*CONTAINERS[container])
    assert (resources.local_workers("local[*]"), resources.machine_memory()) == (2, 1024)


def test_without_a_quota_the_affinity_decides(host, monkeypatch):
    host(V1_GROUPS, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert resources.available_cores() == 64
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {3, 5, 7})
    assert resources.available_cores() == 3


@pytest.mark.parametrize(
    ("variables", "defaults", "expected"),
    [
        ({}, "# spark.master yarn\nspark.master.rest.enabled false", False),
        ({"MASTER": "db.example", "PYSPARK_SUBMIT_ARGS": "pyspark-shell"}, "", False),
        ({}, "spark.master yarn", True),
        ({}, "spark.remote=sc://127.0.0.1", True),
        ({"PYSPARK_GATEWAY_PORT": "1"}, "", True),
        ({"SPARK_REMOTE": "sc://127.0.0.1"}, "", True),
        ({"PYSPARK_SUBMIT_ARGS": "--master yarn pyspark-shell"}, "", True),
    ],
)
def test_spark_is_in_play_where_it_is_configured(
    tmp_path, monkeypatch, variables, defaults, expected
):
    (tmp_path / "spark-defaults.conf").write_text(defaults)
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", variables | {"SPARK_CONF_DIR": str(tmp_path)})
        patch.setattr(resources, "_has_session", lambda: False)
        assert resources.spark_in_play() == expected


def test_a_session_is_noticed(spark):
    assert resources._has_session()


def test_publishing_without_spark_does_not_import_it():
    program = """if True:
        import sys
        from fairspark.api import resources, temporary
        from fairspark.io.publishing.publication import publication
        with publication(None, temporary.temporary_folder(None, None)[0]) as run:
            run.commit({})
        assert not resources._has_session()
        print(sorted({"pyspark", "py4j", "pandas"} & set(sys.modules)))
    """
    assert succeed([sys.executable, "-c", program], cwd=ROOT) == "[]\n"


@pytest.mark.parametrize("is_named", [False, True])
def test_a_temporary_folder_is_private_and_leaves_nothing(tmp_path, is_named):
    folder, discard = temporary_folder(None, f"{tmp_path}/new/scratch" if is_named else None)
    path = Path(folder.removeprefix("file:"))
    assert path.stat().st_mode & 0o777 == 0o700
    (path / "ids").write_text("1,F")
    discard()
    assert not path.exists() and not list(tmp_path.iterdir())
