"""Work on all the cores that this process may use.

NumPy, SciPy and Arrow let other threads run while they compute. Arrow's count of cores stands for
all three: on an executor it is the cores of one Spark task.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import pyarrow as pa

Result = TypeVar("Result")

_WORTH_A_THREAD = 1 << 18  # items


def in_parallel(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`map`, on threads."""
    calls = list(zip(*arguments, strict=True))
    if min(len(calls), pa.cpu_count()) < 2:
        return [function(*call) for call in calls]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda call: function(*call), calls))


def threads_for(items: int) -> int:
    return max(1, min(pa.cpu_count(), items // _WORTH_A_THREAD))


def slices(items: int, count: int) -> list[slice]:
    """So many, of about equal length."""
    return [slice(*ends) for ends in pairwise(items * cut // count for cut in range(count + 1))]
