"""Work on all the cores that this process may use.

NumPy, SciPy and Arrow let other threads run while they compute. Arrow's count of cores stands for
all three: on an executor it is the cores of one Spark task.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from threading import current_thread
from typing import Any, TypeVar

import pyarrow as pa

Result = TypeVar("Result")

_NAME = "fairspark-worker"
_WORTH_A_THREAD = 1 << 18  # items


def in_parallel(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`map`, on threads."""
    calls = list(zip(*arguments, strict=True))
    if min(len(calls), _free_cores()) < 2:
        return [function(*call) for call in calls]
    return list(_pool(pa.cpu_count()).map(lambda call: function(*call), calls))


def threads_for(items: int) -> int:
    return max(1, min(_free_cores(), items // _WORTH_A_THREAD))


def _free_cores() -> int:
    """A thread of the pool must not wait for the pool."""
    return 1 if current_thread().name.startswith(_NAME) else pa.cpu_count()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _NAME)


if hasattr(os, "register_at_fork"):  # a forked process has the pool, but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def slices(items: int, count: int) -> list[slice]:
    """Cut range(items) into `count` slices of about equal length."""
    return [slice(*ends) for ends in pairwise(items * cut // count for cut in range(count + 1))]
