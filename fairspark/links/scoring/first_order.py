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
from fairspark.engine.solver import Columns
from fairspark.graph.edges import BlockMatrix
from fairspark.links.candidates.existing import removals, rewirings
from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.edits import ENDS, Edits, union, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.scorer import Scorer
from fairspark.links.state import DOMINANT, State
from fairspark.settings.links import Links

NOISE = 1e-12  # values that differ by less are equal

# What a shift depends on, at each node that the edit touches.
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

    def __init__(self, state: State, settings: Links, signs: Array | None = None) -> None:
        """A source whose sign is -1 tries to lower the share."""
        super().__init__(state)
        self.settings = settings
        self.signs = self.graph.full(1) if signs is None else signs
        self.directions = (1,) if signs is None else (1, -1)
        self.is_bound = not self.graph.undirected  # the other end's row escapes the promise
        self.scale = state.problem.kappa / state.labelled_mass
        self.nodes = self.nodes_with(state.values[:, None])
        self.aim = self.nodes  # the values that edits are chosen by, which a subclass may replace

    def nodes_with(self, columns: Columns) -> Array:
        """A NODE for each node and each column of values, node by node."""
        edited = self.state.edited
        means = rest_means = edited.row_means(columns)
        if self.settings.action != "add":
            rest_means = edited.without_dominant.row_means(columns)
        own = self.state.pagerank[:, None], edited.out_links[1][:, None]
        return map_blocks(_nodes, *own, columns, means, rest_means)

    @cached_property
    def moved(self) -> Array:
        """For each source, the most probability that one edit of its own moves within its row."""
        degrees, weights = self.state.edited.out_links
        if self.settings.action == "add":
            return 1 / (degrees + 1)
        heaviest = map_blocks(_heaviest, self.graph.edges.matrix)
        return np.minimum(heaviest, weights) / np.where(degrees > 0, weights, 1)

    def promise(self) -> Array:
        """The score if probability moved to the highest value that a target can have."""
        lowest, highest = self.aim["value"].min(initial=np.inf), self.highest_values()
        mean, reach = self.aim["row_mean"], highest - lowest
        if self.settings.action == "add":
            reach = np.where(self.signs > 0, highest - mean, mean - lowest)
        promise = self.scale * self.state.pagerank * self.moved * reach
        if self.graph.undirected:  # an estimate, which must leave no source out
            promise = np.maximum(promise + self.scale * self.signs * self.own_part, NOISE)
        return promise

    def highest_values(self) -> Array:
        return self.aim["value"].max(initial=-np.inf)

    @cached_property
    def own_part(self) -> Array:
        """What a node's row adds to the gain of an undirected edge to a node like itself."""
        return self.state.pagerank * self.moved * (self.aim["value"] - self.aim["row_mean"])

    def search(self, limits: Limits, width: int) -> Edits:
        """For a given source, the gain rises with the target's value."""
        preferences = [self.aim["value"], *([self.own_part] if self.graph.undirected else [])]
        return union(
            best_nearby(limits.only(self.signs == sign), sign * preference, width)
            for sign in self.directions
            for preference in preferences
        )

    def candidates(self, limits: Limits, width: int) -> Edits:
        if self.settings.action == "add":
            return super().candidates(limits, width)
        old = removals(limits)
        if self.settings.action == "remove":
            return old
        harm = -at_own(self.signs, old["src"]) * fetch(old["old"], self.aim["value"])
        return rewirings(self.graph, super().candidates(limits, width), old, harm)

    def scored(self, edits: Edits) -> Edits:
        return self.with_gains(edits, self.gains(edits, self.nodes))

    def with_gains(self, edits: Edits, gains: Array) -> Edits:
        scores = gains * at_own(self.signs, edits["src"]) * self.chances(edits)
        return with_fields(edits, gain=gains, score=scores)

    def chances(self, edits: Edits) -> Array | float:
        return 1.0 if self.settings.acceptance == "ignore" else edits["probability"]

    def gains(self, edits: Edits, nodes: Array) -> Array:
        return self.scale * net_shift(*self.shifts(edits, nodes))

    def shifts(self, edits: Edits, nodes: Array) -> tuple[Array, Array]:
        """The PageRank and the shift of the rows that each edit changes, with a column for each."""
        ends = ENDS[self.settings.action]
        found = [at_own(nodes, edits["src"]), *(fetch(edits[end], nodes) for end in ends[1:])]
        both = map_blocks(_shifts, edits, ends, self.graph.undirected, *found)
        return both[0], both[1]


def net_shift(pageranks: Array, shifts: Array) -> Array:
    """The sum of the changed rows' shifts, by their PageRank. Rows that cancel give exactly 0."""
    net = (pageranks * shifts).sum(axis=1)
    return np.where(abs(net) > NOISE * pageranks.min(axis=1), net, 0)


def _shifts(
    edits: np.ndarray, ends: tuple[str, ...], undirected: bool, src: np.ndarray, *others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the NODE at each of the edits' ends."""
    weights, targets = edits["weight"], dict(zip(ends[1:], others, strict=True))
    shifts = [_row_shift(src, weights, **{end: node["value"] for end, node in targets.items()})]
    if undirected:  # the other end gains or loses the source too, unless the edge is a self-loop
        for end, node in targets.items():
            shift = _row_shift(node, weights, **{end: src["value"]})
            shifts.append(shift * (edits[end] != edits["src"]))
    pageranks = [node["pagerank"] for node in (src, *others)[: len(shifts)]]
    return np.transpose(pageranks), np.transpose(shifts)


def _row_shift(
    row: np.ndarray,
    weight: np.ndarray,
    new: np.ndarray | None = None,
    old: np.ndarray | None = None,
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


def _nodes(*fields: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*fields), axis=-1).ravel().view(NODE)


def _heaviest(matrix: BlockMatrix) -> np.ndarray:
    heaviest = np.zeros(len(matrix.degrees))
    np.maximum.at(heaviest, matrix.rows, 1.0 if matrix.weights is None else matrix.weights)
    return heaviest
