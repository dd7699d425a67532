"""The Spark session: the caller's if there is one, else one that suits the machine."""

import atexit
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from fairspark.api.resources import local_workers, machine_memory
from fairspark.errors import FairsparkError

PACKAGE = Path(__file__).parent.parent

# Each applies only where spark-submit or spark-defaults.conf has not set it.
DEFAULTS = {
    "spark.app.name": "fairspark",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.cleaner.periodicGC.interval": "1min",  # only a collection deletes old passes' shuffles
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
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
}
_LONGEST_SOCKET_FOLDER = 60  # a socket's whole path has about 100 bytes
_QUIET = f"-Dlog4j2.configurationFile={(PACKAGE / 'api' / 'log4j2.properties').as_uri()}"
# Jobs are short and their heavy work is Python's, so the JVM should spend little on compiling.
_JVM_OPTIONS = (
    "-XX:+UseParallelGC -XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=25000 "
    "-XX:Tier4CompileThreshold=400000 -XX:Tier4BackEdgeThreshold=400000"
) + (" -XX:+UseTransparentHugePages" if sys.platform == "linux" else "")  # others refuse it


def session() -> SparkSession:
    if active := SparkSession.getActiveSession():
        return active
    if "SPARK_REMOTE" in os.environ or SparkContext._active_spark_context:
        return SparkSession.builder.getOrCreate()
    start_java()  # so that SparkConf shows what has been set
    conf = SparkConf()
    local = local_workers(conf.get("spark.master", "local"))
    defaults = DEFAULTS | (LOCAL_DEFAULTS if local else {})
    if _QUIET not in os.environ.get("SPARK_SUBMIT_OPTS", ""):
        defaults["spark.log.level"] = "ERROR"
    is_folder = PACKAGE.is_dir()  # else the package came in an archive, which Spark ships
    if local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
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
    if "SPARK_REMOTE" in os.environ or SparkContext._gateway or SparkSession.getActiveSession():
        return
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # spark-submit sets it, and has started the JVM
        _prepare_launch()
    SparkContext._ensure_initialized()


def pack(folder: Path) -> Path:
    """Zip the package, for executors that do not have it installed."""
    archive = folder / "fairspark-code.zip"
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
        for path in sorted(PACKAGE.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                zipped.write(path, path.relative_to(PACKAGE.parent))
    return archive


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
