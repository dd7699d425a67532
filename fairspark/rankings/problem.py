"""What a fair method is given, and what it returns."""

from dataclasses import dataclass, field, replace

from fairspark.engine.array import Array
from fairspark.engine.solver import Solver
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.results.sections.rankings import FairRankingSummary
from fairspark.walks.local import Pools
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, ordinary_walk


class InfeasibleError(InputError):
    """No ranking of this kind meets the targets."""


@dataclass(frozen=True)
class Problem:
    graph: Graph
    targets: Targets
    solver: Solver
    jump_probability: float
    tolerance: float  # at which an optimiser stops. The solver's own may be finer
    targeted: Groups | None = None  # the groups within the targeted set, then all other nodes
    floors: Array | None = None  # each node's least score

    @property
    def pools(self) -> Pools:
        """Each node's pool, and the share of the score that each pool is owed."""
        groups = self.targets.groups
        if self.targeted is None:
            return Pools(groups.codes, groups.sizes, self.targets.masses)
        within = replace(self.targets, groups=replace(groups, sizes=self.targeted.sizes[:-1]))
        return Pools(self.targeted.codes, self.targeted.sizes, within.masses)

    def ordinary_walk(self) -> Walk:
        return ordinary_walk(self.graph, self.jump_probability)


@dataclass(frozen=True)
class FairRanking:
    scores: Array
    walk: Walk | None = None  # whose stationary distribution the scores are, if there is one
    node_columns: dict[str, Array] = field(default_factory=dict)  # to write beside the scores
    summary: FairRankingSummary = field(default_factory=FairRankingSummary)
