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

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.engine.solver import Columns
from fairspark.errors import InputError
from fairspark.links.arrays import together
from fairspark.links.candidates.nearby import best_of_columns
from fairspark.links.edits import ENDS, NO_EDITS, Edits, scatter, with_fields
from fairspark.links.limits import Limits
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
            # An estimate fails if an edit's ends share a class, which they seldom do in two deals.
            deals = self.graph.order % _CLASSES, self.graph.order % (_CLASSES - 1)
            one, other = (self.exactly(edits, classes) for classes in deals)
            return with_fields(one, score=np.maximum(one["score"], other["score"]))
        return self.with_gains(
            edits, self.gains(edits, self.nodes) * at_own(self.growth, edits["src"])
        )

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        pending, solved, of_each = NO_EDITS, 0, 1 if self.is_bound else quota + _ALTERNATIVES
        for found, ceiling in super().shortlists(limits, LONGEST_SHORTLIST, of_each):
            pending = best_first(pending, found)
            while len(pending) and pending["score"][0] >= ceiling:
                if solved >= MAX_SOURCES:
                    raise too_many()
                rows = np.column_stack([pending[end] for end in self.changed])
                chosen = np.unique(
                    rows[: max(1, min(16 + solved // 8, self.columns_at_once) // len(self.changed))]
                )
                covered, solved = np.isin(rows, chosen).all(axis=1), solved + len(chosen)
                batch, pending = pending[covered], pending[~covered]
                edits, width = scatter(self.graph, batch), quota + 64 * limits.has_rivals
                columns = list(self._columns(self.graph.keys, chosen, abs(batch["gain"]).max()))
                if self.is_bound:  # with its column at hand, every edit of a source can be tried
                    edits = self._best_of_sources(limits, *columns[0], width)
                edits = self._woodbury(edits, self.graph.keys, columns)
                edits = with_fields(edits, **limits.annotations(edits))
                best = map_blocks(best_per_source, edits, width)
                log.info("  exact gains of %d sources", solved)
                yield Shortlist(gathered(best), max([ceiling, *pending["score"][:1]]))
            yield Shortlist(NO_EDITS, ceiling)

    def _best_of_sources(
        self, limits: Limits, sources: np.ndarray, masses: Columns, width: int
    ) -> Edits:
        """All their removals or listed candidates, or else their best additions within the hops.

        No search finds those, since a target of lower value wins if it returns more mass to the
        source. So every node is ranked, by δ·q / (p(L)·(1 − κ δ·s) + κ p_x δ·Q1_L).
        """
        graph, state, kappa = self.graph, self.state, self.state.problem.kappa
        if self.settings.action != "add" or limits.listed is not None:
            return self.candidates(limits.only(np.isin(graph.keys, sources)), width)
        units = graph.units_at(sources)

        def at_sources(columns: Columns) -> Array:
            return (columns * units).sum(axis=0)

        def shifts(columns: Columns) -> Columns:
            means = at_sources(state.edited.row_means(columns))
            return (columns - means) * at_sources(self.moved[:, None])

        labelled = state.labelled_mass * (1 - kappa * shifts(masses))
        if graph.groups.sizes[-1]:
            labelled += kappa * at_sources(state.pagerank[:, None]) * shifts(state.masses[:, 1:])
        ranks = at_sources(self.signs[:, None]) * shifts(state.values[:, None]) / labelled
        best = best_of_columns(limits, sources, ranks, width)
        return self.candidates(replace(limits, listed=best), width)

    def exactly(self, edits: Edits, classes: Array | None = None) -> Edits:
        """With exact gains and scores, or with estimates if the nodes share columns by classes."""
        classes = self.graph.keys if classes is None else classes
        needed = together(*(fetch(edits[end], classes) for end in self.changed))
        largest = abs(self.gains(edits, self.nodes)).max(initial=0)
        needed, largest = compute(map_blocks(np.unique, needed), largest)
        return self._woodbury(edits, classes, self._columns(classes, np.unique(needed), largest))

    def _columns(
        self, classes: Array, needed: np.ndarray, largest_gain: float
    ) -> Iterator[tuple[np.ndarray, Columns]]:
        """A few of the needed classes at a time, and every node's mass on each."""
        solver, kappa = self.state.problem.solver, self.state.problem.kappa
        # A gain is off by about κ times itself times its column's error, so small gains need less.
        error = max(0.1, 0.01 / max(kappa * largest_gain, 1e-4)) * solver.tolerance
        for first in range(0, len(needed), self.columns_at_once):
            some = needed[first : first + self.columns_at_once]
            marks = np.equal.outer(classes, some).astype(float)
            system = self.state.edited.walk.expectation("mass on sources", marks)
            yield some, solver.solve(system, tolerance=max(1e-13, error))[0]

    def _woodbury(
        self, edits: Edits, classes: Array, columns: Iterable[tuple[np.ndarray, Columns]]
    ) -> Edits:
        """Solve p′_j = p_j + κ Σ_i p′_i (δ_i·s_j) over each edit's changed rows i and j."""
        kappa, blocks = self.state.problem.kappa, self.graph.blocks.count
        pageranks, shifts = self.shifts(edits, self.nodes)
        feedback = {end: np.zeros_like(shifts) for end in self.changed}
        for some, masses in columns:
            nodes = self.nodes_with(masses)
            for j in self.changed:
                own = fetch(edits[j], classes)
                column = np.searchsorted(some, own).clip(0, len(some) - 1)
                keys = {  # of each end's NODE for that column
                    end: (edits[end] // blocks * len(some) + column) * blocks + edits[end] % blocks
                    for end in ENDS[self.settings.action]
                }
                found = self.shifts(with_fields(edits, **keys), nodes)[1]
                feedback[j] += found * np.isin(own, some)[:, None]
        after = map_blocks(_pageranks_after, kappa, pageranks, *feedback.values())
        mass = self.state.labelled_mass
        if self.graph.groups.sizes[-1]:
            labelled = self.nodes_with(self.state.masses[:, 1:])
            mass = mass + kappa * net_shift(after, self.shifts(edits, labelled)[1])
        return self.with_gains(edits, kappa * net_shift(after, shifts) / mass)


def too_many() -> InputError:
    return InputError(
        f"Exact gains are solved for at most {MAX_SOURCES:,} sources at once, and this run needs "
        "more. Give --sources or a smaller --top-k, or use first-order gains."
    )


def _pageranks_after(kappa: float, pageranks: np.ndarray, *feedback: np.ndarray) -> np.ndarray:
    systems = np.eye(len(feedback)) - kappa * np.stack(feedback, axis=1)
    return np.linalg.solve(systems, pageranks[..., None])[..., 0]
