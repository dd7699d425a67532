"""PySpark's worker daemon for a local master, with a quicker start.

Spark puts its zipped copy of PySpark first on the path, which every worker then compiles, and each
imports the numerical libraries for itself. On a small graph that is a third of the run.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder


def _serve_quietly(serve: Callable[..., int], *connection: object) -> int:
    """When Spark stops, it closes the Unix sockets of idle workers, which would print a stack."""
    try:
        return serve(*connection)
    except BrokenPipeError:
        return 1


if __name__ == "__main__":
    unzipped = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if all(PathFinder.find_spec(name, unzipped) for name in ("pyspark", "py4j")):
        sys.path[:] = unzipped
    if sys.platform == "linux":  # elsewhere these are not safe to fork
        for name in ("pandas", "scipy.sparse", "pyspark.worker"):
            import_module(name)
    from pyspark import daemon

    daemon.worker = partial(_serve_quietly, daemon.worker)
    daemon.manager()
