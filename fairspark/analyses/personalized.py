"""Group-restricted personalized PageRank, in both senses."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, all_reduce, map_blocks
from fairspark.engine.solver import Columns, Solver, System
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk

GROUPS_AT_ONCE = 4  # more columns share a pass's overhead, but the solver holds each ten times


@dataclass(frozen=True)
class Personalized:
    """Both have a column for each code that has nodes, so the unlabelled may come last."""

    pagerank: Columns
    rank_from: Columns  # PageRank whose jumps land on one group only
    mass_to: Columns  # the part of each node's personalized PageRank that lands on a group

    def protected_and_labelled(self, targets: Targets) -> Columns:
        protected, groups = targets.protected, targets.groups
        if not groups.sizes[-1]:
            return self.mass_to[:, [protected]]
        return map_blocks(
            lambda m: np.column_stack([m[:, protected], m[:, :-1].sum(axis=1)]), self.mass_to
        )


def solve_personalized(
    walk: Walk, targets: Targets, solver: Solver, riders: list[System]
) -> tuple[Personalized, list[Columns]]:
    """The riders are other systems, which share the first passes. Their solutions come second."""
    groups = targets.groups
    codes = np.flatnonzero(groups.sizes).tolist()
    rank_from, mass_to, ridden = [], [], []
    for first in range(0, len(codes), GROUPS_AT_ONCE):
        batch = codes[first : first + GROUPS_AT_ONCE]
        forward = walk.ranking("rank_from", groups.members(batch, 1 / groups.sizes[batch]))
        # With two kinds of node, one mass is what the other leaves.
        backward = walk.expectation(
            "mass_to", groups.members(batch[:1] if len(codes) == 2 else batch)
        )
        ranks, masses, *others = solver.solve(forward, backward, *(riders if first == 0 else []))
        rank_from.append(ranks)
        mass_to.append(masses)
        ridden += others
    if len(codes) == 2:
        mass_to.append(1 - mass_to[0])
    ranks = np.column_stack(rank_from)
    pagerank = ranks @ (groups.sizes[codes] / groups.sizes.sum())[:, None]
    masses = np.column_stack(mass_to).clip(0, 1)
    return Personalized(pagerank, _nonnegative(ranks), masses), ridden


def _nonnegative(distributions: Columns) -> Columns:
    """Extrapolation may leave a zero slightly negative. Clipping and rescaling adds no error."""
    clipped = map_blocks(np.maximum, distributions, 0)
    return clipped / all_reduce(map_blocks(np.sum, clipped, 0))


def by_label(names: list[str], columns: Columns) -> Distributed[pa.Array]:
    """A map from each group's label to its column."""
    return map_blocks(_map, names, columns)


def _map(names: list[str], columns: np.ndarray) -> pa.Array:
    rows, width = len(columns), len(names)
    labels = pa.array(names).take(np.tile(np.arange(width, dtype=np.int32), rows))
    return pa.MapArray.from_arrays(
        np.arange(rows + 1, dtype=np.int32) * width, labels, columns[:, :width].ravel()
    )
