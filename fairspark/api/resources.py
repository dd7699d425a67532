"""What the machine, or Spark's settings, leave to a job. Nothing here imports PySpark to ask."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairspark.jvm import spark_setting

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_SPARK_VARIABLES = (
    "PYSPARK_GATEWAY_PORT",  # set by spark-submit
    "SPARK_REMOTE",
    "DATABRICKS_RUNTIME_VERSION",
)


def spark_in_play() -> bool:
    """Whether this process has a Spark session, or has been told where to get one."""
    return any(map(os.environ.get, _SPARK_VARIABLES)) or _has_session() or _has_master()


def _has_session() -> bool:
    """Only a process that has imported PySpark can have one."""
    classic, connect = sys.modules.get("pyspark"), sys.modules.get("pyspark.sql.connect.session")
    context = getattr(classic, "SparkContext", None)  # pyspark-client has none
    return bool(
        (context and context._active_spark_context)
        or (connect and connect.SparkSession._default_session)
    )


def _has_master() -> bool:
    """Looks where spark-submit would."""
    home = os.environ.get("SPARK_HOME")
    folder = os.environ.get("SPARK_CONF_DIR") or (home and f"{home}/conf")
    defaults = Path(f"{folder}/spark-defaults.conf")
    settings = defaults.read_text("latin-1") if folder and defaults.is_file() else ""
    return bool(
        re.search(r"^\s*spark\.(master|remote)[\s=:]", settings, re.MULTILINE)
        or re.search(r"(--|spark\.)(master|remote)\b", os.environ.get("PYSPARK_SUBMIT_ARGS", ""))
        or re.match(r"local|yarn|spark:|k8s:", os.environ.get("MASTER", ""))
    )


def available_cores() -> int:
    """The cores that this process may keep busy, within its CPU affinity and container limit."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for folder in _cgroup_folders("cpu"):
        limit = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(limit) == 2:
            quota, period = limit
            cores = min(cores, math.ceil(quota / period))
    return cores


def machine_memory() -> int:
    """In MB, and no more than a container allows."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _cgroup_folders("memory"):
        sizes += _numbers(folder, "memory.max", "memory.limit_in_bytes")
    return min(sizes) >> 20


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, all of whose limits apply.

    Version 1 has a tree for each controller. Version 2 has one tree, listed with no controller.
    """
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            tree, group = _CGROUPS / (controllers and controller), Path(path.lstrip("/"))
            yield from (tree / folder for folder in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """Those in the files that exist. "max" and "-1", which mean no limit, are left out."""
    texts = [(folder / name).read_text() for name in names if os.access(folder / name, os.R_OK)]
    return [int(word) for text in texts for word in text.split() if word.isdigit()]


def local_workers(master: str) -> int:
    """How many tasks a local master runs at once, or 0 on a cluster."""
    if not (local := re.fullmatch(r"local(?:\[(\d+|\*).*])?", master)):
        return 0
    return available_cores() if local[1] == "*" else int(local[1] or 1)


def is_one_machine(spark: SparkSession | None) -> bool:
    """Whether all the work is done here: by the local engine, or by Spark on a local master."""
    return spark is None or local_workers(spark_setting(spark, "master")) > 0


def worker_memory(spark: SparkSession) -> int:
    """The MB that one Python worker may use."""
    setting = partial(spark_setting, spark)
    if workers := local_workers(setting("master")):
        return min(4096, machine_memory() // 3 // workers)
    workers = max(1, int(setting("executor.cores") or 1) // int(setting("task.cpus") or 1))
    if own := _megabytes(setting("executor.pyspark.memory")):
        return own // workers
    overhead = _megabytes(setting("executor.memoryOverhead"))
    if not overhead and setting("master").startswith(("yarn", "k8s")):
        factor = float(setting("executor.memoryOverheadFactor") or 0.1)
        overhead = max(384, int(factor * _megabytes(setting("executor.memory") or "1g")))
    return overhead * 3 // 4 // workers or 1024  # the JVM needs some of the overhead too


def _megabytes(size: str) -> int:
    number, unit = re.findall(r"(\d+)\s*([kmgt]?)", size.lower() or "0")[0]
    return int(number) * 1024 ** "kmgt".index(unit or "m") // 1024
