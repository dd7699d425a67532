"""The Spark session: the caller's if there is one, else one that suits the machine."""

import atexit
import os
import shutil
import signal
import sys
import tempfile
import zipfile
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from fairspark.api.resources import available_cores, local_workers, machine_memory
from fairspark.errors import FairsparkError, InputError
from fairspark.jvm import OWN_SESSION, add_compiler_directives

PACKAGE = Path(__file__).parent.parent

# Each applies only where spark-submit or spark-defaults.conf has not set it.
DEFAULTS = {
    "spark.app.name": "fairspark",
    f"spark.{OWN_SESSION}": "true",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.cleaner.periodicGC.interval": "1min",  # only a collection deletes old passes' shuffles
    "spark.locality.wait.process": "1h",  # a task must wait for the executor that has its block
    "spark.shuffle.reduceLocality.enabled": "false",  # or blocks would crowd on a few hosts
}
LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
    "spark.shuffle.file.buffer": "1m",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": str(available_cores()),
}
_METASTORE_SETTINGS = "hive.metastore.uris", "javax.jdo.option.ConnectionURL"
_HIVE_CLASS = "org/apache/spark/sql/hive/HiveSessionStateBuilder.class"
_LONGEST_SOCKET_FOLDER = 60  # a socket's whole path has about 100 bytes
_QUIET = f"-Dlog4j2.configurationFile={(PACKAGE / 'api' / 'log4j2.properties').as_uri()}"
# Java's optimising compiler spends some 15 core-seconds on Spark's planner, and never earns them
# back. With few cores the workers wait meanwhile, so there it gets only the code that moves rows.
_COMPILER_DIRECTIVES, _FEW_CORES = PACKAGE / "api" / "compiler_directives.json", 4
# Systems other than Linux refuse the second.
_JVM_OPTIONS = "-XX:+UseParallelGC" + " -XX:+UseTransparentHugePages" * (sys.platform == "linux")


def session() -> SparkSession:
    if active := SparkSession.getActiveSession():
        return active
    if _is_remote() or pyspark.SparkContext._active_spark_context:
        return SparkSession.builder.getOrCreate()
    start_java()
    handler = signal.getsignal(signal.SIGINT)
    spark = _new_session()
    if handler is not signal.default_int_handler and current_thread() is main_thread():
        signal.signal(signal.SIGINT, handler)  # PySpark has replaced the program's own
    return spark


def _is_remote() -> bool:
    if "SPARK_REMOTE" in os.environ:
        return True
    if not hasattr(pyspark, "SparkContext"):
        raise InputError(
            "pyspark-client cannot start Spark. Set SPARK_REMOTE to the address of a Spark Connect "
            "server, or install pyspark."
        )
    return False


def _new_session() -> SparkSession:
    conf = pyspark.SparkConf()  # with the JVM running, it shows what has been set
    local = local_workers(conf.get("spark.master", "local"))
    defaults = DEFAULTS | (LOCAL_DEFAULTS if local else {})
    if _QUIET not in os.environ.get("SPARK_SUBMIT_OPTS", ""):
        defaults["spark.log.level"] = "ERROR"
    if _has_metastore(conf):
        defaults["spark.sql.catalogImplementation"] = "hive"
    is_folder = PACKAGE.is_dir()  # else the package came in an archive, which Spark ships
    if local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if local and is_folder and available_cores() <= _FEW_CORES:
        add_compiler_directives(pyspark.SparkContext._gateway, str(_COMPILER_DIRECTIVES))
    if local and is_folder and not conf.contains("spark.executorEnv.PYTHONPATH"):
        defaults["spark.executorEnv.PYTHONPATH"] = str(PACKAGE.parent)
        defaults["spark.python.daemon.module"] = "fairspark.engine.spark.daemon"
        defaults |= _unix_sockets()
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if is_folder and "spark.python.daemon.module" not in defaults:
        spark.sparkContext.addPyFile(str(pack(Path(spark.sparkContext._temp_dir))))
    return spark


def start_java() -> None:
    """Start the JVM, unless there is one or Spark is remote. Any thread may do so."""
    if SparkSession.getActiveSession() or _is_remote() or pyspark.SparkContext._gateway:
        return
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # spark-submit sets it, and has started the JVM
        _prepare_launch()
    pyspark.SparkContext._ensure_initialized()


def pack(folder: Path) -> Path:
    """Zip the package, for executors that do not have it installed."""
    archive = folder / "fairspark-code.zip"
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
        for path in sorted(PACKAGE.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                zipped.write(path, path.relative_to(PACKAGE.parent))
    return archive


def _has_metastore(conf: "pyspark.SparkConf") -> bool:
    """Whether Hive is installed and configured. spark-submit would not turn it on by itself."""
    jvm: Any = pyspark.SparkContext._jvm
    find = jvm.Thread.currentThread().getContextClassLoader().getResource
    is_named = any(key.endswith(_METASTORE_SETTINGS) for key, _ in conf.getAll())
    return bool((is_named or find("hive-site.xml")) and find(_HIVE_CLASS))


def _unix_sockets() -> dict[str, str]:
    """Over TCP every Python task idles for 40 ms. Spark 4.1 and later can do without it."""
    folder = tempfile.mkdtemp()  # private, since these sockets ask for no secret
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings = {"enabled": "true", "dir": folder} if len(folder) <= _LONGEST_SOCKET_FOLDER else {}
    return {f"spark.python.unix.domain.socket.{key}": value for key, value in settings.items()}


def _prepare_launch() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{home}/bin" if home else None):
        raise FairsparkError(
            f"Spark needs Java 17, and there is none {'in JAVA_HOME' if home else 'on the PATH'}. "
            "Install it with `sudo apt-get install openjdk-17-jre-headless` (Debian, Ubuntu) or "
            "`brew install --cask temurin@17` (macOS)."
        )
    os.environ.setdefault("SPARK_DRIVER_MEMORY", f"{max(1024, min(8192, machine_memory() // 4))}m")
    # Only PySpark's own copy of Spark is sure to have no settings that these would clash with.
    custom = "SPARK_CONF_DIR", "SPARK_HOME", "PYSPARK_SUBMIT_ARGS", "JAVA_TOOL_OPTIONS"
    if not any(name in os.environ for name in custom):
        os.environ.setdefault("SPARK_SUBMIT_OPTS", f"{_JVM_OPTIONS} {_QUIET}")
        no_bar = "spark.ui.showConsoleProgress=false"  # a shell's default would win over ours
        os.environ["PYSPARK_SUBMIT_ARGS"] = f"--conf {no_bar} pyspark-shell"
