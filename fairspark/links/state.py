"""PageRank, the nodes' values and the group's share, on the graph as some edits leave it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.solver import Columns, Solver
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.graph import Graph
from fairspark.links.edits import Edits, as_layer, edges_at, places_of
from fairspark.links.gainers import gainers_and_totals
from fairspark.results.sections.links import WhoGains
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk, changed_layers, ordinary_walk, out_links

DOMINANT = 0.75  # an edge with more than this part of its row's weight dominates the row


@dataclass(frozen=True)
class Problem:
    graph: Graph
    targets: Targets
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

    def with_edits(self, edits: Edits, action: str) -> "EditedGraph":
        """The original graph with these edits, in place of any others."""
        graph, added, removed = self.graph, None, None
        if action != "remove":
            added = as_layer(graph, edges_at(graph, edits, "new"))
        if action != "add":
            gone = edges_at(graph, edits, "old")
            places = places_of(graph, graph.edges, gone["src"], gone["new"])
            removed = map_blocks(_marked, graph.edges.matrix, places)
        return replace(self, added=added, removed=removed)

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
    totals: np.ndarray  # of PageRank by group, with the unlabelled last
    gainers: WhoGains = field(default_factory=WhoGains)  # against the original graph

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
        return cls(problem, edited, *solved, *compute(problem.targets.groups.totals(solved[0])))

    @property
    def labelled_mass(self) -> float:
        return float(self.totals[:-1].sum())

    @property
    def share(self) -> float:
        return float(self.totals[self.problem.targets.protected]) / self.labelled_mass

    @property
    def values(self) -> Array:
        """q = Q(1_R − share · 1_L): how much it helps the share that mass arrives at a node."""
        labelled = self.masses[:, 1] if self.problem.graph.groups.sizes[-1] else 1
        return self.masses[:, 0] - self.share * labelled

    def after(
        self, edits: Edits, action: str, with_masses: bool = True, near: "State | None" = None
    ) -> "State":
        """Solve the graph with these edits, starting from the state `near` or from this one.

        The masses can be left as they were, which is half the work.
        """
        edited = self.edited.with_edits(edits, action)
        problem, walk, near = self.problem, edited.walk, near or self
        systems = [walk.ranking("pagerank after the change", start=near.pagerank[:, None])]
        if with_masses:
            members = problem.targets.protected_and_labelled()
            systems.append(
                walk.expectation("protected_mass after the change", members, near.masses)
            )
        columns, *masses = problem.solver.solve(*systems)
        gainers, totals = gainers_and_totals(
            problem.targets, self.pagerank, columns[:, 0], problem.solver.tolerance
        )
        solved = columns[:, 0], masses[0] if masses else near.masses
        return State(problem, edited, *solved, totals, gainers)


def _marked(matrix: BlockMatrix, places: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(matrix.columns), bool)
    marks[places] = True
    return marks


def _dominant(matrix: BlockMatrix, out_weights: np.ndarray) -> np.ndarray:
    weights = 1 if matrix.weights is None else matrix.weights
    return weights > DOMINANT * out_weights.repeat(matrix.degrees)
