"""PageRank, the nodes' values and the group's share, on the graph as some edits leave it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.solver import Columns, Solver, System
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.edits import Edits, as_layer, edges_at, places_of
from fairspark.settings.links import Links
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, changed_layers, ordinary_walk, out_links

DOMINANT = 0.75  # an edge with more than this part of its row's weight dominates the row


@dataclass(frozen=True)
class Problem:
    graph: Graph
    targets: Targets
    settings: Links
    solver: Solver
    jump_probability: float

    @property
    def kappa(self) -> float:
        """κ = (1−γ)/γ: how many edges a walker follows, on average, before it jumps."""
        return (1 - self.jump_probability) / self.jump_probability


@dataclass(frozen=True)
class EditedGraph:
    graph: Graph
    jump_probability: float
    added: Edges | None = None
    removed: Array | None = None  # marks some of the graph's own edges

    @classmethod
    def by(cls, problem: Problem, edits: Edits, action: str) -> "EditedGraph":
        graph, added, removed = problem.graph, None, None
        if action != "remove":
            added = as_layer(graph, edges_at(graph, edits, "new"))
        if action != "add":
            gone = edges_at(graph, edits, "old")
            places = places_of(graph, graph.edges, gone["src"], gone["new"])
            removed = map_blocks(_marked, graph.edges.matrix, places)
        return cls(graph, problem.jump_probability, added, removed)

    @cached_property
    def walk(self) -> Walk:
        return ordinary_walk(self.graph, self.jump_probability, self.added, self.removed)

    @cached_property
    def out_links(self) -> tuple[Array, Array]:
        """Each node's out-degree and out-weight."""
        return out_links(changed_layers(self.graph, self.added, self.removed))

    @property
    def new_weights(self) -> Array:
        """A new edge weighs as much as its source's average edge, or a sink's as the graph's."""
        degrees, weights = self.out_links
        return np.where(degrees > 0, weights / np.maximum(degrees, 1), self.graph.mean_weight)

    @cached_property
    def without_dominant(self) -> "EditedGraph":
        """What is left of each row without its dominant edge.

        Subtracting that edge from its row would leave only rounding error if it weighs 1e16.
        """
        dominant = map_blocks(_dominant, self.graph.edges.matrix, self.out_links[1])
        return replace(self, removed=dominant if self.removed is None else dominant | self.removed)

    def row_means(self, values: Columns) -> Columns:
        """P · values: for each node, the mean over where its row leads."""
        return self.walk.backward(values) / (1 - self.jump_probability)


@dataclass(frozen=True)
class State:
    problem: Problem
    edited: EditedGraph
    pagerank: Array
    masses: Columns  # each node's personalized mass on the group and, if some are not, the labelled
    share: float
    labelled_mass: float

    @classmethod
    def original(cls, problem: Problem, solved: tuple[Array, Columns] | None = None) -> "State":
        """Of the graph as it is. Its PageRank and masses are solved for, unless they are given."""
        edited = EditedGraph(problem.graph, problem.jump_probability)
        if solved is None:
            members = problem.targets.protected_and_labelled()
            pagerank, masses = problem.solver.solve(
                edited.walk.ranking("pagerank"), edited.walk.expectation("protected_mass", members)
            )
            solved = pagerank[:, 0], masses
        return cls(problem, edited, *solved, *shares_of(problem.targets, solved[0]))

    @property
    def values(self) -> Array:
        """q = Q(1_R − share · 1_L): how much it helps the share that mass arrives at a node."""
        return self.masses[:, 0] - self.share * self.labelled_masses

    @property
    def labelled_masses(self) -> Array:
        graph = self.problem.graph
        return self.masses[:, 1] if graph.groups.sizes[-1] else graph.full(1.0)

    def after(self, edited: EditedGraph, with_masses: bool = True) -> "State":
        """Solve another graph, starting from here. The masses can be left as they were."""
        systems = [self.ranking(edited.walk)] + [self._expectation(edited.walk)] * with_masses
        columns, *masses = self.problem.solver.solve(*systems)
        solved = columns[:, 0], masses[0] if masses else self.masses
        return State(self.problem, edited, *solved, *shares_of(self.problem.targets, solved[0]))

    def masses_after(self, edited: EditedGraph) -> "State":
        """Half the work, since the masses' means give the share. PageRank is left as it was."""
        (masses,) = self.problem.solver.solve(self._expectation(edited.walk))
        means = compute(masses.sum(axis=0))[0] / self.problem.graph.node_count
        protected, labelled = np.append(means, 1)[:2].tolist()
        return State(self.problem, edited, self.pagerank, masses, protected / labelled, labelled)

    def ranking(self, walk: Walk) -> System:
        return walk.ranking("pagerank after the change", start=self.pagerank[:, None])

    def _expectation(self, walk: Walk) -> System:
        members = self.problem.targets.protected_and_labelled()
        return walk.expectation("protected_mass after the change", members, self.masses)


def shares_of(targets: Targets, pagerank: Array) -> tuple[float, float]:
    """The protected group's share of the labelled nodes' mass, and that mass."""
    (sums,) = compute(targets.groups.totals(pagerank))
    return float(sums[targets.protected] / sums[:-1].sum()), float(sums[:-1].sum())


def _marked(matrix: BlockMatrix, places: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(matrix.columns), bool)
    marks[places] = True
    return marks


def _dominant(matrix: BlockMatrix, out_weights: np.ndarray) -> np.ndarray:
    weights = 1 if matrix.weights is None else matrix.weights
    return weights > DOMINANT * out_weights.repeat(matrix.degrees)
