"""Exact gains, which count the mass that returns to the rows that an edit changes.

With s = Q·e_x, every node's personalized mass on x, an edit of row x alone takes p_x to

    p′_x = p_x / (1 − κ δ·s)

and the gain is the first-order one with p′ for p (Tsioutsiouliklis and others, WWW 2022). With
several rows, as in an undirected graph, this is a small linear system: Woodbury's formula. Each
changed row costs a column in a solve, so edits are scored in order of an upper bound.

Rewiring and undirected edits have no useful bound, and go in order of an estimate. For that, the
nodes are dealt into a few classes, and a whole class shares one column. Most of it is far from x,
and adds about the same to s all over x's row, which leaves δ·s as it is.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.errors import InputError
from fairspark.links.arrays import together
from fairspark.links.edits import ENDS, NO_EDITS, Edits, scatter, with_fields
from fairspark.links.limits import Limits, occurrences
from fairspark.links.scoring.first_order import FirstOrder, net_shift
from fairspark.links.scoring.scorer import (
    LONGEST_SHORTLIST,
    Shortlist,
    best_first,
    best_per_source,
    gathered,
)
from fairspark.links.state import DOMINANT, State
from fairspark.progress import log
from fairspark.settings.links import Links

MAX_SOURCES = 50_000

_NUMBERS_AT_ONCE = 1_000_000  # in a block: its nodes times the columns
_CLASSES, _ROUGHLY = 32, 0.01
_WIDEST = 500_000  # candidates of one source
_ALTERNATIVES = 32  # of a source, where first order has to suggest them


class Exact(FirstOrder):
    """In the blocks, an edit scores a bound or an estimate. The shortlists have exact scores."""

    def __init__(self, state: State, settings: Links, signs: Array | None = None) -> None:
        super().__init__(state, settings, signs)
        self.search_exact = self.is_bound = self.is_bound and settings.action != "rewire"
        self.changed = ENDS[settings.action] if self.graph.undirected else ("src",)
        affordable = _NUMBERS_AT_ONCE * self.graph.blocks.count // self.graph.node_count
        self.columns_at_once = int(np.clip(affordable, 3, 256))

    @cached_property
    def growth(self) -> Array:
        """The most that an edit can multiply its first-order gain by.

        If it moves the part t of a row, p′/p ≤ 1 + κt; for an addition, 1 / (1 − t(1−γ)²).
        """
        kappa, gamma = self.state.problem.kappa, self.state.problem.jump_probability
        if self.settings.action == "add":
            growth = 1 / (1 - self.moved * (1 - gamma) ** 2)
        else:
            growth = 1 / np.maximum(1 - kappa * self._most_feedback(), 1 / (1 + kappa * self.moved))
        if self.graph.groups.sizes[-1]:  # the labelled mass, which divides it, may shrink
            lost = self.scale * self.state.pagerank * growth * self.moved
            growth = growth / np.maximum(1 - lost, 1e-9)
        return growth

    def _most_feedback(self) -> Array:
        """For every source at once, a bound on δ·s of any removal, which spares most solves.

        A node's mass on x is at most its mass on a whole class of nodes that includes x.
        """
        edited, moved, bound = self.state.edited, self.moved, self.graph.full(0.0)
        others = np.where(moved > DOMINANT, 1 - moved, moved)  # the most but for a dominant edge
        for classes in np.arange(_CLASSES).reshape(-1, 8):
            marks = np.equal.outer(self.graph.order % _CLASSES, classes)
            system = edited.walk.expectation("mass on classes", marks.astype(float))
            (columns,) = self.state.problem.solver.solve(system, tolerance=_ROUGHLY)
            mean, rest = (
                ((rows.row_means(columns) + _ROUGHLY) * marks).sum(axis=1)
                for rows in (edited, edited.without_dominant)
            )
            bound = bound + np.maximum(others / (1 - others) * mean, rest * (moved > DOMINANT))
        return bound

    def promise(self) -> Array:
        return super().promise() * (self.growth if self.is_bound else 1)

    def scored(self, edits: Edits) -> Edits:
        if not self.is_bound:
            return self.exactly(edits, self.graph.order % _CLASSES)
        return self.with_gains(
            edits, self.gains(edits, self.nodes) * at_own(self.growth, edits["src"])
        )

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        pending, solved, width = NO_EDITS, 0, 1 if self.is_bound else quota + _ALTERNATIVES
        for found, ceiling in super().shortlists(limits, LONGEST_SHORTLIST, width):
            pending = best_first(pending, found)
            while len(pending) and pending["score"][0] >= ceiling:
                if solved >= MAX_SOURCES:
                    raise too_many()
                rows = np.column_stack([pending[end] for end in self.changed])
                chosen = np.unique(rows[: min(16 + solved // 8, self.columns_at_once)])
                covered, solved = np.isin(rows, chosen).all(axis=1), solved + len(chosen)
                edits, pending = scatter(self.graph, pending[covered]), pending[~covered]
                if self.is_bound:  # with its column at hand, every edit of a source can be tried
                    edits = self._all_of(limits.only(self.graph.marks_at(edits["src"])))
                edits = with_fields(self.exactly(edits), **limits.annotations(edits))
                best = map_blocks(best_per_source, edits, quota + 64 * limits.has_rivals)
                log.info("  exact gains of %d sources", solved)
                yield Shortlist(gathered(best), max([ceiling, *pending["score"][:1]]))
            yield Shortlist(NO_EDITS, ceiling)

    def _all_of(self, limits: Limits) -> Edits:
        edits = self.candidates(limits, _WIDEST)
        if int(occurrences(self.graph, edits["src"]).max(initial=0)) == _WIDEST:
            self.search_exact = False
        return edits

    def exactly(self, edits: Edits, classes: Array | None = None) -> Edits:
        """With the gain and score from p′_j = p_j + κ Σ_i p′_i (δ_i·s_j), over the changed rows.

        They are only estimates if the nodes share columns, by `classes`.
        """
        kappa, mass = self.state.problem.kappa, self.state.labelled_mass
        pageranks, shifts = self.shifts(edits, self.nodes)
        largest = float(abs(self.scale * net_shift(pageranks, shifts)).max(initial=0))
        feedback = self._feedback(edits, self.graph.keys if classes is None else classes, largest)
        after = map_blocks(_pageranks_after, kappa, pageranks, *feedback)
        if self.graph.groups.sizes[-1]:
            labelled = self.nodes_with(self.state.masses[:, 1:])
            mass = mass + kappa * net_shift(after, self.shifts(edits, labelled)[1])
        return self.with_gains(edits, kappa * net_shift(after, shifts) / mass)

    def _feedback(self, edits: Edits, classes: Array, largest_gain: float) -> list[Array]:
        """For each changed row j, the shifts δ_i·s_j."""
        problem, blocks = self.state.problem, self.graph.blocks.count
        of_rows = [fetch(edits[end], classes) for end in self.changed]
        needed = np.unique(compute(map_blocks(np.unique, together(*of_rows)))[0])
        # A gain is off by about κ times itself times its column's error, so small gains need less.
        error = max(0.1, 0.01 / max(problem.kappa * largest_gain, 1e-4)) * problem.solver.tolerance
        feedback = [np.zeros_like(np.column_stack(of_rows), float)] * len(of_rows)
        for first in range(0, len(needed), self.columns_at_once):
            some = needed[first : first + self.columns_at_once]
            marks = np.equal.outer(classes, some).astype(float)
            system = self.state.edited.walk.expectation("mass on sources", marks)
            nodes = self.nodes_with(problem.solver.solve(system, tolerance=max(1e-13, error))[0])
            for j, own in enumerate(of_rows):
                column = np.searchsorted(some, own).clip(0, len(some) - 1)
                keys = {  # of each end's NODE for that column
                    end: (edits[end] // blocks * len(some) + column) * blocks + edits[end] % blocks
                    for end in ENDS[self.settings.action]
                }
                shifts = self.shifts(with_fields(edits, **keys), nodes)[1]
                feedback[j] += shifts * np.isin(own, some)[:, None]
        return feedback


def too_many() -> InputError:
    return InputError(
        f"Exact gains are solved for at most {MAX_SOURCES:,} sources at once, and this run needs "
        "more. Give --sources or a smaller --top-k, or use first-order gains."
    )


def _pageranks_after(kappa: float, pageranks: np.ndarray, *feedback: np.ndarray) -> np.ndarray:
    systems = np.eye(len(feedback)) - kappa * np.stack(feedback, axis=1)
    return np.linalg.solve(systems, pageranks[..., None])[..., 0]
