"""What no DataFrame call reaches: a session's settings, and a classic session's JVM."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any

OWN_SESSION = "fairspark.ownSession"  # the setting that marks a session which fairspark started
_CANCEL_SECONDS = 10


def spark_setting(spark: Any, key: str, if_unset: str = "") -> str:
    """The value of spark.KEY. It is "" on serverless platforms, which hide their settings."""
    from pyspark.errors import PySparkException

    with suppress(PySparkException):
        return spark.conf.get(f"spark.{key}", None) or if_unset
    return ""


def has_jvm(spark: Any) -> bool:
    """Through Spark Connect there is none on this side."""
    return hasattr(spark, "_jsc")


def session_key(spark: Any) -> int:
    """The same for all the Python objects that PySpark makes for one session."""
    return spark._jsparkSession.hashCode() if has_jvm(spark) else id(spark)


def add_compiler_directives(gateway: Any, path: str) -> None:
    """What `jcmd PID Compiler.directives_add PATH` does, for a JVM that is running already."""
    jvm = gateway.jvm

    def array(kind: Any, *items: Any) -> Any:
        result = gateway.new_array(kind, len(items))
        for place, item in enumerate(items):
            result[place] = item
        return result

    with suppress(Exception):  # it only saves time, and only HotSpot has it
        server = jvm.java.lang.management.ManagementFactory.getPlatformMBeanServer()
        # The server's own class is private, so py4j reaches the method only by its interface.
        methods = jvm.Class.forName("javax.management.MBeanServer").getDeclaredMethods()
        invoke = next(method for method in methods if method.getName() == "invoke")
        commands = jvm.javax.management.ObjectName("com.sun.management:type=DiagnosticCommand")
        arguments = array(jvm.Object, array(jvm.String, path))
        types = array(jvm.String, "[Ljava.lang.String;")
        invoke.invoke(
            server, array(jvm.Object, commands, "compilerDirectivesAdd", arguments, types)
        )


@contextmanager
def freeing_rdds(spark: Any, described_as: str) -> Iterator[None]:
    """Afterwards, unpersist the RDDs of this description that were stored meanwhile."""

    def stored() -> dict[int, Any]:
        return dict(spark._jsc.getPersistentRDDs()) if has_jvm(spark) else {}

    before = stored()
    try:
        yield
    finally:
        for key, rdd in stored().items():
            if key not in before and described_as in rdd.toString():
                rdd.unpersist()


def cancel_jobs(spark: Any) -> None:
    """For a process that is ending. A signal handler may call it."""

    def cancel() -> None:
        spark.sparkContext.setLogLevel("OFF")  # a cancelled job logs its stack as an error
        spark.sparkContext.cancelAllJobs()

    if has_jvm(spark):
        # Each thread has one connection to the JVM, and the interrupted call still holds ours.
        thread = Thread(target=cancel, daemon=True)
        thread.start()
        thread.join(_CANCEL_SECONDS)
