"""Many metrics in one look at the distributed arrays, since on Spark each look is a job.

A *measurement* is a generator. Where other code would call `compute`, it yields:

    def mean_score(groups, scores):
        sums, counts = yield groups.totals(scores), groups.totals()
        return sums / counts

`together` makes one measurement of many, and `measure` runs it.
"""

from collections.abc import Generator
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fairspark.engine.array import Distributed, compute

Found = TypeVar("Found")
Measurement: TypeAlias = Generator[tuple[Distributed[Any], ...], Any, Found]

# Some fields of `GroupMetrics`, each with a list or an array that has an entry for each group.
GroupColumns: TypeAlias = dict[str, np.ndarray | list[object]]


def measure(measurement: Measurement[Found]) -> Found:
    answers = None
    while True:
        try:
            wanted = measurement.send(answers)
        except StopIteration as finished:
            return finished.value
        answers = compute(*wanted)


def together(*measurements: Measurement[Any] | None) -> Measurement[list[Any]]:
    """One measurement that returns the results of all these, and None in place of a None."""
    results: list[Any] = [None] * len(measurements)
    running = {place: own for place, own in enumerate(measurements) if own}
    answers: dict[int, list[Any] | None] = dict.fromkeys(running)
    while True:
        wanted = {}
        for place, answer in answers.items():
            try:
                wanted[place] = running[place].send(answer)
            except StopIteration as finished:
                results[place] = finished.value
        if not wanted:
            return results
        values = iter((yield tuple(value for own in wanted.values() for value in own)))
        answers = {place: list(islice(values, len(own))) for place, own in wanted.items()}


def joined_columns(*measurements: Measurement[GroupColumns] | None) -> Measurement[GroupColumns]:
    found = yield from together(*measurements)
    return {name: values for columns in found if columns for name, values in columns.items()}
