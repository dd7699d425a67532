"""What a fair method is given, and what it returns."""

from dataclasses import dataclass, field

import numpy as np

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
        """The unlabelled are owed their share of the nodes, and the targets divide the rest."""
        groups = self.targeted or self.targets.groups
        sizes = groups.sizes[: groups.unlabelled + 1]
        unlabelled = sizes[-1] / sizes.sum()
        shares = np.append(self.targets.shares * (1 - unlabelled), unlabelled)
        return Pools(**vars(groups), shares=shares)

    def ordinary_walk(self) -> Walk:
        return ordinary_walk(self.graph, self.jump_probability)


@dataclass(frozen=True)
class FairRanking:
    scores: Array
    walk: Walk | None = None  # whose stationary distribution the scores are, if there is one
    node_columns: dict[str, Array] = field(default_factory=dict)  # to write beside the scores
    summary: FairRankingSummary = field(default_factory=FairRankingSummary)


def squared_distance(one: Array, other: Array) -> Array:
    """Between a ranking and PageRank, this is the utility loss."""
    difference = one - other
    return difference @ difference


def power_step(walk: Walk, scores: Array) -> Array:
    """γ·v + (1−γ)·Pᵀx: one step of the power iteration."""
    return (walk.forward(scores[:, None]) + walk.jump_probability * walk.jump)[:, 0]
