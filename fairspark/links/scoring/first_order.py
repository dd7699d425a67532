"""What an edit does to the share, to first order.

If an edit changes row x of the transition matrix by δ, the share changes by about

    gain = κ · p_x · (δ·q) / p(L)

where p is PageRank, q the nodes' values and L the labelled nodes. δ·q is the *shift* in the mean
value of the row. An undirected edit changes each of its ends' rows, and their terms add up. This is
the gain of Tsioutsiouliklis, Pitoura, Semertzidis and Tsaparas, "Link Recommendations for PageRank
Fairness" (WWW 2022), without the mass that returns to x; `exact` adds that.
"""

from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.engine.sorting import descending
from fairspark.graph.edges import BlockMatrix
from fairspark.links.arrays import together
from fairspark.links.candidates.existing import removals, rewirings
from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.edits import ENDS, Edits, distinct, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.scorer import Scorer
from fairspark.links.state import DOMINANT, Problem, State

NOISE = 1e-12  # values that differ by less are equal

# What a gain depends on, at each node that the edit touches.
NODE = np.dtype(
    [
        ("pagerank", float),
        ("weight", float),  # of all its out-edges
        ("value", float),
        ("row_mean", float),  # of the values, over where its row leads
        ("rest_mean", float),  # the same without its dominant edge, if it has one
    ]
)


class FirstOrder(Scorer):
    """An edit scores its gain, times the probability that it is accepted."""

    def __init__(self, problem: Problem, state: State, signs: Array | None = None) -> None:
        """A source whose sign is -1 tries to lower the share."""
        self.problem, self.state, self.settings = problem, state, problem.settings
        self.signs = problem.graph.full(1) if signs is None else signs
        self.directions = (1,) if signs is None else (1, -1)
        self.is_bound = not problem.graph.undirected  # the other end's row escapes the promise
        self.scale = problem.kappa / state.labelled_mass
        self.nodes = self.aim = self.nodes_with(state.values)

    def nodes_with(self, values: Array) -> Array:
        """A NODE for each node."""
        means = [mean[:, 0] for mean in self.means_of(values[:, None])]
        columns = [self.state.pagerank, self.state.edited.out_links[1], values, *means]
        return map_blocks(lambda rows: rows.view(NODE)[:, 0], np.column_stack(columns))

    def means_of(self, columns: Array) -> tuple[Array, Array]:
        """The row's mean and the rest's. Additions do not need the second."""
        edited = self.state.edited
        means = edited.row_means(columns)
        if self.settings.action == "add":
            return means, means
        return means, edited.without_dominant.row_means(columns)

    @cached_property
    def moved(self) -> Array:
        """For each source, the most probability that one edit of its own moves within its row."""
        degrees, weights = self.state.edited.out_links
        if self.settings.action == "add":
            return 1 / (degrees + 1)
        heaviest = map_blocks(_heaviest, self.problem.graph.edges.matrix)
        return np.minimum(heaviest, weights) / np.where(degrees > 0, weights, 1)

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        return self.promise_within()

    def promise_within(self, highest: Array | None = None) -> Array:
        """The score if probability moved to the best value that a target can have."""
        lowest = self.aim["value"].min(initial=np.inf)
        highest = self.aim["value"].max(initial=-np.inf) if highest is None else highest
        mean, reach = self.aim["row_mean"], highest - lowest
        if self.settings.action == "add":
            reach = np.where(self.signs > 0, highest - mean, mean - lowest)
        promise = self.scale * self.state.pagerank * self.moved * reach
        if self.problem.graph.undirected:  # an estimate, which must leave no source out
            promise = np.maximum(promise + self.scale * self.signs * self.own_part, NOISE)
        return promise

    @cached_property
    def own_part(self) -> Array:
        """What a node's row adds to the gain of an undirected edge to a node like itself."""
        return self.state.pagerank * self.moved * (self.aim["value"] - self.aim["row_mean"])

    def search(self, limits: Limits, width: int) -> Edits:
        """For a given source, the gain rises with the target's value."""
        preferences = [self.aim["value"], *([self.own_part] if limits.graph.undirected else [])]
        found = [
            best_nearby(limits.only(self.signs == sign), sign * preference, width)
            for sign in self.directions
            for preference in preferences
        ]
        return found[0] if len(found) == 1 else map_blocks(distinct, together(*found))

    def candidates(self, limits: Limits, width: int) -> Edits:
        if self.settings.action == "add":
            return super().candidates(limits, width)
        old = removals(limits)
        if self.settings.action == "remove":
            return old
        harm = -at_own(self.signs, old["src"]) * fetch(old["old"], self.aim["value"])
        worst_first = map_blocks(descending, harm, fetch(old["old"], limits.graph.order))
        return rewirings(super().candidates(limits, width), old, worst_first)

    def scored(self, edits: Edits) -> Edits:
        weights = self.weights_of(edits)
        gains = self.gains(edits, weights, self.nodes)
        scores = gains * at_own(self.signs, edits["src"]) * self.chances(edits)
        return with_fields(edits, weight=weights, gain=gains, score=scores)

    def weights_of(self, edits: Edits) -> Array:
        if self.settings.action != "add":
            return edits["weight"]
        return at_own(self.state.edited.new_weights, edits["src"])

    def chances(self, edits: Edits) -> Array | float:
        return 1.0 if self.settings.acceptance == "ignore" else edits["probability"]

    def gains(self, edits: Edits, weights: Array, nodes: Array) -> Array:
        ends, undirected = ENDS[self.settings.action], self.problem.graph.undirected
        found = [at_own(nodes, edits["src"]), *(fetch(edits[end], nodes) for end in ends[1:])]

        def net(weights: np.ndarray, loops: np.ndarray, *found: np.ndarray) -> np.ndarray:
            shifts = row_shifts(weights, loops, dict(zip(ends, found, strict=True)), undirected)
            return net_shift(np.array([end["pagerank"] for end in found[: len(shifts)]]), shifts)

        return self.scale * map_blocks(net, weights, edits["src"] == edits["old"], *found)


def row_shift(
    row: np.ndarray, weight: np.ndarray, new: np.ndarray | None, old: np.ndarray | None
) -> np.ndarray:
    """δ·q for a row that gains an edge to the value `new`, loses one to `old`, or both."""
    mean, whole = row["row_mean"], row["weight"]
    if old is None:
        shift = weight / (whole + weight) * (new - mean)
    elif new is None:
        dominant = weight > DOMINANT * whole
        odds = weight / np.where(dominant, weight, whole - weight)
        shift = np.where(dominant, row["rest_mean"] - mean, odds * (mean - old))
    else:
        shift = weight / whole * (new - old)
    return np.where(abs(shift) > NOISE, shift, 0)


def row_shifts(
    weights: np.ndarray, loops: np.ndarray, ends: dict[str, np.ndarray], undirected: bool
) -> np.ndarray:
    """The shift of each row that the edits change, from the NODE at each of their ends.

    `loops` marks the edits that remove a self-loop, whose two ends are one row.
    """
    values = {name: nodes["value"] for name, nodes in ends.items()}
    shifts = [row_shift(ends["src"], weights, values.get("new"), values.get("old"))]
    if undirected and "new" in ends:
        shifts.append(row_shift(ends["new"], weights, values["src"], None))
    if undirected and "old" in ends:
        shifts.append(row_shift(ends["old"], weights, None, values["src"]) * ~loops)
    return np.array(shifts)


def net_shift(pageranks: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The sum of the changed rows' shifts, by their PageRank. Rows that cancel give exactly 0."""
    net = (pageranks * shifts).sum(axis=0)
    return np.where(abs(net) > NOISE * pageranks.min(axis=0), net, 0)


def _heaviest(matrix: BlockMatrix) -> np.ndarray:
    heaviest = np.zeros(len(matrix.degrees))
    np.maximum.at(heaviest, matrix.rows, 1.0 if matrix.weights is None else matrix.weights)
    return heaviest
