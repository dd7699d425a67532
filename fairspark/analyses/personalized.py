"""PageRank, with its two personalized kinds for each group.

With Q = γ·(I − (1−γ)·P)⁻¹, whose row i is node i's personalized PageRank, `mass_to[g]` is Q·1_g and
`rank_from[g]` is the mean of g's rows. Each is one solve, so Q itself is never formed.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fairspark.analyses.previous import EarlierNodes
from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.engine.solver import Columns, Solver, System
from fairspark.graph.graph import Graph
from fairspark.walks.walk import Walk

GROUPS_AT_ONCE = 4  # more columns share a pass's overhead, but the solver holds each ten times
_NUMBERS_AT_ONCE = 1 << 18  # in a block, up to which it takes more groups at once than that


@dataclass(frozen=True)
class Solved:
    """`rank_from` and `mass_to` have a column for each group, and for the unlabelled if any."""

    pagerank: Array
    rank_from: Columns  # PageRank whose jumps land on one group only
    mass_to: Columns  # the part of each node's personalized PageRank that lands on a group
    batched: list[Columns]  # the solutions of the other systems, which shared the passes


def solve_personalized(
    graph: Graph, walk: Walk, solver: Solver, batched: list[System], earlier: EarlierNodes | None
) -> Solved:
    """PageRank takes no solve of its own: it is the mean of `rank_from`, weighted by size."""
    groups, at_once = graph.groups, _groups_at_once(graph)
    codes = np.flatnonzero(groups.sizes).tolist()
    has_two = len(codes) == 2  # then one group's mass is what the other leaves
    near = (earlier.rank_from(), earlier.mass_to()) if earlier else None
    rank_from: list[Columns] = []
    mass_to: list[Columns] = []
    solutions: list[Columns] = []
    for first in range(0, len(codes), at_once):
        batch = codes[first : first + at_once]
        ends = batch[:1] if has_two else batch
        jumps = groups.members(batch, 1 / groups.sizes[batch])
        ranks, masses, *others = solver.solve(
            walk.ranking("rank_from", jumps, near[0][:, batch] if near else None),
            walk.expectation("mass_to", groups.members(ends), near[1][:, ends] if near else None),
            *(batched if first == 0 else []),
        )
        rank_from.append(ranks)
        mass_to += [masses, 1 - masses] if has_two else [masses]
        solutions += others
    ranks = np.column_stack(rank_from)
    pagerank = ranks @ (groups.sizes[codes] / groups.sizes.sum())
    # Extrapolation may leave a zero slightly negative. Clipping and rescaling adds no error.
    ranks = np.maximum(ranks, 0)
    return Solved(
        pagerank, ranks / ranks.sum(axis=0), np.column_stack(mass_to).clip(0, 1), solutions
    )


def by_label(names: list[str], columns: Columns) -> Distributed[pa.Array]:
    """A map from each group's label to its column."""
    return map_blocks(_map, names, columns)


def _groups_at_once(graph: Graph) -> int:
    """Between blocks a pass costs a stage however little it moves, so small blocks take more."""
    if graph.blocks.count == 1:
        return GROUPS_AT_ONCE
    nodes_and_ghosts = (graph.node_count + graph.edge_count) // graph.blocks.count + 1  # at most
    return max(GROUPS_AT_ONCE, _NUMBERS_AT_ONCE // min(graph.node_count, nodes_and_ghosts))


def _map(names: list[str], columns: np.ndarray) -> pa.Array:
    rows, width = len(columns), len(names)
    labels = pa.array(names).take(np.tile(np.arange(width, dtype=np.int32), rows))
    return pa.MapArray.from_arrays(
        np.arange(rows + 1, dtype=np.int32) * width, labels, columns[:, :width].ravel()
    )
