"""PageRank fairness on Spark: audit a graph, rank it fairly, and recommend links."""

from importlib import import_module
from typing import Any

from fairspark.errors import ConvergenceError, FairsparkError, InputError

__version__ = "0.1.0"

# These are imported on first use, since executors need not have what only the driver uses.
_LATE = ["audit", "rank", "recommend", "generate", "study", "load", "Result"]

__all__ = ["ConvergenceError", "FairsparkError", "InputError"]
__all__ += _LATE


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'fairspark' has no attribute '{name}'")
    return getattr(import_module("fairspark.api.functions"), name)


def __dir__() -> list[str]:
    return [*globals(), *_LATE]
