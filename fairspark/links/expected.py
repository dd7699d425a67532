"""The share to expect if each recommended edge is accepted only with its probability."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.links.moves import Moves, as_edges, with_fields
from fairspark.links.standing import Problem, Standing
from fairspark.walks.walk import column, out_links


def expected_share(problem: Problem, start: Standing, moves: Moves) -> float:
    """The share under the walk in which each row is its average over what may be accepted."""
    graph, walk = problem.graph, start.walk
    # A matrix of its own for each factor: both have the same entries in the same order.
    chances = as_edges(graph, with_fields(moves, weight=moves["probability"]))
    rows = map_blocks(
        _average_rows, chances.matrix, as_edges(graph, moves).matrix, out_links(walk.layers)[1]
    )
    averaged = replace(
        walk,
        layers=(graph.edges, Edges(chances.plan, rows["added"])),
        scale=rows["scale"],
        residual=walk.residual * rows["stays"],
    )
    return problem.solve_walk(averaged, start, final=True).share


def _average_rows(
    chances: BlockMatrix, added: BlockMatrix, out_weight: np.ndarray
) -> dict[str, Any]:
    """The new edges' weights, each row's scale, and the part of each row that stays as it was."""
    assert chances.weights is not None and added.weights is not None
    rows, expected = added.rows, chances.weights * added.weights
    others = np.bincount(rows, expected, len(out_weight))[rows] - expected
    parts = expected / (out_weight[rows] + added.weights + others)
    stays = np.maximum(1 - np.bincount(rows, parts, len(out_weight)), 0)
    scale = np.divide(stays, out_weight, np.ones(len(stays)), where=out_weight > 0)
    added = added.weighted(parts / scale[rows])
    return {"added": added, "scale": column(scale), "stays": column(stays)}
