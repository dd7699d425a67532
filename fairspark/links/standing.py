"""Where the protected group stands on the graph as some moves leave it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairspark.engine.array import Distributed, all_reduce, gather_sums, map_blocks
from fairspark.engine.solver import Columns, Solver, System
from fairspark.graph.graph import Graph
from fairspark.links.moves import Moves, as_edges
from fairspark.settings.links import Links
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, ordinary_walk, out_links

# What the gain of a move depends on, at each node that it touches.
FACTS = np.dtype(
    [
        ("pagerank", float),
        ("degree", float),
        ("weight", float),  # of all its out-edges
        ("value", float),
        ("row_mean", float),  # of the value, over where its row leads
        ("overall_mean", float),
    ]
)


@dataclass(frozen=True)
class Standing:
    graph: Graph
    walk: Walk
    pagerank: Columns
    masses: Columns  # personalized: on the group and, unless all nodes are, on the labelled
    share: float
    labelled_mass: float

    @property
    def kappa(self) -> float:
        return (1 - self.walk.jump_probability) / self.walk.jump_probability

    @property
    def value(self) -> Distributed[np.ndarray]:
        """How much it helps the share that mass arrives at a node."""
        return map_blocks(_excess, self.masses, self.share)

    @cached_property
    def facts(self) -> Distributed[np.ndarray]:
        return self.facts_of(self.value)

    @cached_property
    def labelled_facts(self) -> Distributed[np.ndarray] | None:
        """With the mass on labelled nodes as the value, unless that is always 1."""
        return self.facts_of(self.masses[:, 1]) if self.graph.groups.sizes[-1] else None

    def facts_of(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        means = self.walk.backward(values[:, None]) / (1 - self.walk.jump_probability)
        overall = all_reduce(map_blocks(np.sum, values)) / self.graph.node_count
        links = out_links(self.walk.layers)
        return map_blocks(_facts, self.pagerank[:, 0], *links, values, means[:, 0], overall)


@dataclass(frozen=True)
class Problem:
    graph: Graph
    targets: Targets
    settings: Links
    solver: Solver
    jump_probability: float

    def standing(self, walk: Walk, pagerank: Columns, masses: Columns) -> Standing:
        (sums,) = gather_sums(self.targets.groups.sums(pagerank[:, 0]))
        labelled = float(sums[:-1].sum())
        share = float(sums[self.targets.protected]) / labelled
        return Standing(self.graph, walk, pagerank, masses, share, labelled)

    def solve(
        self, moves: Moves | None = None, near: Standing | None = None, final: bool = False
    ) -> Standing:
        """Solve the changed graph, from a warm start. If final, only the share is new."""
        changes = None if moves is None else as_edges(self.graph, moves)
        walk = ordinary_walk(self.graph, self.jump_probability, changes)
        return self.solve_walk(walk, near, final)

    def solve_walk(self, walk: Walk, near: Standing | None, final: bool) -> Standing:
        suffix = " after the change" if near else ""
        ranking = walk.ranking("pagerank" + suffix, start=near.pagerank if near else None)
        if final and near:
            return self.standing(walk, self.solver.solve(ranking)[0], near.masses)
        return self.standing(walk, *self.solver.solve(ranking, self._masses(walk, near)))

    def solve_masses(self, moves: Moves, near: Standing) -> Standing:
        """Half the work: the share is the mean of the masses. The PageRank stays as it was."""
        walk = ordinary_walk(self.graph, self.jump_probability, as_edges(self.graph, moves))
        (masses,) = self.solver.solve(self._masses(walk, near))
        means = gather_sums(map_blocks(np.sum, masses, 0))[0] / self.graph.node_count
        protected, labelled = np.append(means, 1)[:2].tolist()
        return Standing(self.graph, walk, near.pagerank, masses, protected / labelled, labelled)

    def _masses(self, walk: Walk, near: Standing | None) -> System:
        members = self.targets.protected_and_labelled()
        if near is None:
            return walk.expectation("protected_mass", members)
        return walk.expectation("protected_mass after the change", members, near.masses)


def _excess(masses: np.ndarray, share: float) -> np.ndarray:
    """The mass on the group, less the given share of the mass on labelled nodes."""
    return masses[:, 0] - share * (masses[:, 1] if masses.shape[1] > 1 else 1)


def _facts(*columns: np.ndarray) -> np.ndarray:
    facts = np.empty(len(columns[0]), FACTS)
    for name, values in zip(FACTS.names or (), columns, strict=True):
        facts[name] = values
    return facts
