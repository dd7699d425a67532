"""What the engine runs, in this process or on Spark."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from fairspark.engine.array import Distributed
from fairspark.results.summary import Summary

# Cuts some rows of an input into one piece for each of so many blocks.
Partitioner = Callable[[pa.Table, int], list[Any]]

# By the name of the input: for each block, the pieces that came to it.
Pieces = dict[str, Distributed[list[Any]]]


@dataclass(frozen=True)
class Outcome:
    """What a program returns. A table is an Arrow table if it is small, else a distributed one."""

    summary: Summary
    tables: dict[str, pa.Table | Distributed[pa.Table]] = field(default_factory=dict)

    def __or__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.summary | other.summary, self.tables | other.tables)


# It takes the pieces out of the dictionary as it uses them, which frees their memory.
Program = Callable[[Pieces], Outcome]
