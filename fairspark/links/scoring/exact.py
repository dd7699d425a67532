"""Exact gains, which count the mass that returns to the rows that an edit changes.

With s = Q·e_x, every node's personalized mass on x, an edit of row x alone takes p_x to

    p′_x = p_x / (1 − κ δ·s)

and the gain is the first-order one with p′ for p (Tsioutsiouliklis and others, WWW 2022). With
several rows, as in an undirected graph, this is a small linear system: Woodbury's formula. Each
changed row costs a column in a solve, so edits are scored in order of an upper bound.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairspark.engine.array import Array, gather, map_blocks
from fairspark.engine.lookup import at_own, inverse
from fairspark.engine.solver import Columns
from fairspark.engine.sorting import descending, first
from fairspark.errors import InputError
from fairspark.links.candidates.nearby import widened
from fairspark.links.edits import (
    ENDS,
    NO_EDITS,
    Edits,
    as_layer,
    new_edits,
    to_sources,
    updated,
    with_fields,
)
from fairspark.links.limits import Limits
from fairspark.links.scoring.first_order import FirstOrder, net_shift, row_shift, row_shifts
from fairspark.links.scoring.scorer import (
    LONGEST_SHORTLIST,
    SOMETHING,
    Shortlist,
    best_first,
    best_per_source,
    gathered,
)
from fairspark.links.state import DOMINANT, Problem, State
from fairspark.progress import log

MAX_SOURCES = 50_000

_NUMBERS_AT_ONCE = 2_000_000  # in a block: its nodes times the columns
_CLASSES, _ROUGHLY = 32, 0.01
_ALTERNATIVES = 32  # of a source, where first order has to suggest them


class Exact(FirstOrder):
    """In the blocks, an edit scores an upper bound. The shortlists have the exact scores."""

    lists_all = True  # an edit with a lower bound than the wanted ones' may still win

    def __init__(self, problem: Problem, state: State, signs: Array | None = None) -> None:
        super().__init__(problem, state, signs)
        # Where the bounds do not cover every edit, first order suggests which to score.
        self.search_exact = self.is_bound and self.settings.action != "rewire"

    @cached_property
    def growth(self) -> Array:
        """The most that an edit can multiply its first-order gain by.

        If it moves the part t of a row, p′/p ≤ 1 + κt; for an addition, 1 / (1 − t(1−γ)²).
        """
        problem, gamma = self.problem, self.problem.jump_probability
        growth = 1 + problem.kappa * self.moved
        if self.settings.action == "add":
            growth = 1 / (1 - self.moved * (1 - gamma) ** 2)
        elif self.search_exact:
            growth = np.minimum(growth, 1 / np.maximum(1 - problem.kappa * self._feedback(), 1e-9))
        if not self.is_bound:  # nothing is proved anyway, and edits seldom come near the bound
            growth = np.minimum(growth, 1.5)
        if problem.graph.groups.sizes[-1]:  # the labelled mass, which divides it, may shrink
            lost = self.scale * self.state.pagerank * growth * self.moved
            growth = growth / np.maximum(1 - lost, 1e-9)
        return growth

    def _feedback(self) -> Array:
        """For every source at once, a bound on δ·s of any removal, which spares most solves.

        A node's mass on x is at most its mass on a whole class of nodes that includes x.
        """
        graph, moved, bound = self.problem.graph, self.moved, self.problem.graph.full(0.0)
        others = np.where(moved > DOMINANT, 1 - moved, moved)  # the most but for a dominant edge
        for classes in np.arange(_CLASSES).reshape(-1, 8):
            marks = np.equal.outer(graph.order % _CLASSES, classes)
            system = self.state.edited.walk.expectation("mass on classes", marks.astype(float))
            (columns,) = self.problem.solver.solve(system, tolerance=_ROUGHLY)
            mean, rest = (((m + _ROUGHLY) * marks).sum(axis=1) for m in self.means_of(columns))
            bound = bound + np.maximum(others / (1 - others) * mean, rest * (moved > DOMINANT))
        return bound

    @cached_property
    def promise(self) -> Array:  # type: ignore[override]
        return self.promise_within() * self.growth

    @cached_property
    def labelled(self) -> Array:
        return self.nodes_with(self.state.labelled_masses)

    def scored(self, edits: Edits) -> Edits:
        edits = super().scored(edits)
        bounds = edits["score"] * at_own(self.growth, edits["src"])
        # Where two rows change, first order can even have the wrong sign, so no edit is dropped.
        return with_fields(edits, score=bounds if self.is_bound else np.maximum(bounds, SOMETHING))

    def shortlists(self, limits: Limits, wanted: int, quota: int) -> Iterator[Shortlist]:
        by_source = self.search_exact and self.settings.action == "add"
        width = quota + _ALTERNATIVES if not self.search_exact else LONGEST_SHORTLIST
        pending, solved, scored = NO_EDITS, 0, 0
        for edits, ceiling in super().shortlists(limits, wanted, 1 if by_source else width):
            pending = best_first(np.concatenate([pending, edits]))
            while len(pending) and pending["score"][0] >= ceiling:
                if solved and pending["score"][0] == SOMETHING and self.least == 0:
                    break
                if solved >= MAX_SOURCES or scored >= LONGEST_SHORTLIST:
                    raise too_many()
                rows, covered = self._next_rows(pending, 16 + solved // 8)
                batch, pending = pending[covered], pending[~covered]
                columns = self._masses_on(rows, batch)
                solved, scored = solved + len(rows), scored + len(batch)
                log.info("  exact gains of %d sources", solved)
                if by_source:
                    spare = min(wanted, 64) * self.competes(limits)
                    batch = self._best_additions(limits, rows, columns, quota + spare)
                exact = self._woodbury(batch, rows, columns)
                yield Shortlist(exact, max([ceiling, *pending["score"][:1]]))
            yield Shortlist(NO_EDITS, ceiling)

    def with_exact_gains(self, edits: np.ndarray) -> np.ndarray:
        """Edits that were chosen by other scores."""
        edits, pending = edits.copy(), np.arange(len(edits))
        while len(pending):
            rows, covered = self._next_rows(edits[pending], len(pending))
            batch, pending = pending[covered], pending[~covered]
            edits["gain"][batch] = self._woodbury(
                edits[batch], rows, self._masses_on(rows, edits[batch])
            )["gain"]
        return edits

    @property
    def _changed_ends(self) -> tuple[str, ...]:
        return ENDS[self.settings.action] if self.problem.graph.undirected else ("src",)

    def _next_rows(self, edits: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """About so many of the rows that the first edits change, and the edits that they cover."""
        graph = self.problem.graph
        affordable = _NUMBERS_AT_ONCE * graph.blocks.count // graph.node_count
        changed = np.column_stack([edits[end] for end in self._changed_ends])
        keys, firsts = np.unique(changed, return_index=True)
        rows = np.sort(keys[np.argsort(firsts)[: max(3, min(count, affordable, 256))]])
        return rows, np.isin(changed, rows).all(axis=1)

    def _masses_on(self, rows: np.ndarray, edits: np.ndarray) -> Columns:
        solver, units = self.problem.solver, self.problem.graph.units_at(rows)
        system = self.state.edited.walk.expectation("mass on sources", units)
        # A gain is off by about κ times itself times its column's error, so small gains need less.
        enough = solver.tolerance / 100 / max(self.problem.kappa * abs(edits["gain"]).max(), 1e-4)
        return solver.solve(system, tolerance=max(1e-13, solver.tolerance / 10, enough))[0]

    def _woodbury(self, edits: np.ndarray, rows: np.ndarray, columns: Columns) -> np.ndarray:
        """Solve p′_j = p_j + κ Σ_i p′_i (δ_i · s_j) over each edit's changed rows i and j."""
        ends, kappa = ENDS[self.settings.action], self.problem.kappa
        keys, changed = np.array([edits[end] for end in ends]), len(self._changed_ends)
        which = np.searchsorted(rows, keys[:changed])[:, None]
        nodes, labelled, signs = _at(keys, None, self.nodes, self.labelled, self.signs)
        masses = _at(*np.broadcast_arrays(keys, which), columns, *self.means_of(columns))

        def shifts(at_ends: np.ndarray) -> np.ndarray:
            by_end, loops = dict(zip(ends, at_ends, strict=True)), edits["src"] == edits["old"]
            return row_shifts(edits["weight"], loops, by_end, self.problem.graph.undirected)

        feedback = [
            shifts(updated(nodes, value=mass, row_mean=row_mean, rest_mean=rest_mean))
            for mass, row_mean, rest_mean in zip(*masses, strict=True)
        ]
        system = np.eye(changed) - kappa * np.transpose(feedback, (2, 0, 1))
        after = np.linalg.solve(system, nodes["pagerank"][:changed].T[..., None])[..., 0].T
        labelled_mass = self.state.labelled_mass + kappa * net_shift(after, shifts(labelled))
        gains = kappa * net_shift(after, shifts(nodes)) / labelled_mass
        return updated(edits, gain=gains, score=gains * signs[0] * self.chances(edits))

    def _best_additions(
        self, limits: Limits, sources: np.ndarray, columns: Columns, width: int
    ) -> np.ndarray:
        """With its column at hand, every candidate of a source can be tried."""
        graph, kappa, mass = limits.graph, self.problem.kappa, self.state.labelled_mass
        per_source = self.nodes, self.labelled, self.signs, self.state.edited.new_weights
        nodes, labelled, signs, weights = _at(sources, None, *per_source)
        (means,) = _at(sources, np.arange(len(sources)), self.state.edited.row_means(columns))
        returning, ignored = updated(nodes, row_mean=means), self.settings.acceptance == "ignore"

        def best_here(targets: np.ndarray, masses: np.ndarray, chances: np.ndarray) -> np.ndarray:
            found = []
            for i, weight in enumerate(weights):
                allowed = np.flatnonzero(chances[:, i] >= 0)
                values, labels, keys, order = targets[allowed].T
                feedback = row_shift(returning[i], weight, masses[allowed, i], None)
                after = kappa * nodes["pagerank"][i] / (1 - kappa * feedback)
                gains = after * row_shift(nodes[i], weight, values, None)
                gains /= mass + after * row_shift(labelled[i], weight, labels, None)
                chance = chances[allowed, i]
                scores = gains * signs[i] * (1 if ignored else chance)
                top = first(descending(scores, order.astype(int)), width)
                fields = {"weight": weight, "probability": chance[top], "score": scores[top]}
                found.append(new_edits(np.full(len(top), sources[i]), keys[top], **fields))
            return np.concatenate(found)

        targets = [self.nodes["value"], self.labelled["value"], graph.keys, graph.order]
        found = map_blocks(best_here, np.column_stack(targets), columns, _chances(limits, sources))
        found = to_sources(found)
        found = with_fields(found, **limits.annotations(found))
        return gathered(map_blocks(best_per_source, found, width), width * len(sources))


def too_many() -> InputError:
    return InputError(
        f"Exact gains are solved for at most {MAX_SOURCES:,} sources and {LONGEST_SHORTLIST:,} "
        "edges at once, and this run needs more. Give --sources or a smaller --top-k, or use "
        "first-order gains."
    )


def _chances(limits: Limits, sources: np.ndarray) -> Columns:
    """For each target and source, the chance that the edge is accepted. -1 if it is not allowed."""
    graph, hops = limits.graph, limits.settings.hops
    units = graph.units_at(sources)
    if (listed := limits.listed) is not None:
        listed = listed[np.isin(listed["src"], sources)]
        exists = as_layer(graph, listed).unweighted().forward(units) > 0
        chances = as_layer(graph, with_fields(listed, weight=listed["probability"])).forward(units)
    else:
        exists, chances = (units > 0) | (hops == "any"), np.ones_like(units)
        for _ in range(hops if isinstance(hops, int) else 0):
            exists = widened(graph, exists)
    taken = sum(
        (layer.unweighted().forward(units) for layer in (graph.edges, *limits.banned)), units
    )
    return np.where(exists & (taken == 0) & limits.targets[:, None], chances, -1.0)


def _at(keys: np.ndarray, columns: np.ndarray | None, *arrays: Array) -> list[np.ndarray]:
    """Some nodes' entries on the driver, in the shape of the keys. A matrix needs a column each."""
    blocks = arrays[0].blocks
    rows, homes = np.divmod(keys.ravel(), blocks.count)
    index = (rows,) if columns is None else (rows, columns.ravel())

    def asked_of(own: np.ndarray, block: int) -> np.ndarray:
        return own[tuple(part[homes == block] for part in index)]

    found = gather(*(map_blocks(asked_of, array, blocks.numbers()) for array in arrays))
    order = inverse(np.argsort(homes, kind="stable"))
    return [np.concatenate(parts)[order].reshape(keys.shape) for parts in found]
