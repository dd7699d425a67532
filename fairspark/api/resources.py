"""What the machine, or Spark's settings, leave to a job."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


def spark_setting(spark: SparkSession, key: str) -> str:
    with suppress(PySparkException):  # serverless platforms hide their settings
        return spark.conf.get(f"spark.{key}", None) or ""
    return ""


def local_workers(master: str) -> int:
    """How many tasks a local master runs at once, or 0 on a cluster."""
    if not (local := re.fullmatch(r"local(?:\[(\d+|\*).*])?", master)):
        return 0
    return (os.cpu_count() or 1) if local[1] == "*" else int(local[1] or 1)


def machine_memory() -> int:
    """In MB, and no more than a container allows."""
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (allowed := limit.read_text().strip()).isdigit():
        size = min(size, int(allowed))
    return size >> 20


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
