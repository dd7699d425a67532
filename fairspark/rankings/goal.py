"""What a fair ranking is asked for, and what it answers."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairspark.engine.array import Distributed
from fairspark.engine.solver import Columns, Solver
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.walks.local import Pools
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk

Vector = Distributed[np.ndarray]


class InfeasibleError(InputError):
    """No ranking of this kind meets the targets."""


@dataclass(frozen=True)
class Goal:
    graph: Graph
    targets: Targets
    solver: Solver
    jump_probability: float
    targeted: Groups | None = None  # the groups within the targeted set, then all other nodes
    floors: Vector | None = None

    def members(self, codes: list[int]) -> Columns:
        """A column of ones and zeros for each of these pools."""
        return (self.targeted or self.targets.groups).members(codes)

    @property
    def pools(self) -> Pools:
        if self.targeted is None:
            return Pools.of_all(self.targets)
        within = replace(self.targets.groups, sizes=self.targeted.sizes[:-1])
        shares = replace(self.targets, groups=within).masses
        return Pools(self.targeted.codes, self.targeted.sizes, shares)


@dataclass(frozen=True)
class FairRanking:
    scores: Vector
    node_columns: dict[str, Distributed[Any]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    walk: Walk | None = None  # that has these scores, unless there is none or they were ridden
