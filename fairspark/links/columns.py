"""An exact gain takes one more column for each changed row: every node's mass on that node."""

import numpy as np

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.lookup import inverse
from fairspark.engine.solver import Columns
from fairspark.links.standing import Problem, Standing

_NUMBERS_AT_ONCE = 4_000_000  # nodes times columns
_TOLERANCE = 0.1  # of the solver's: the denominator multiplies a column's error by κ


def columns_at_once(problem: Problem) -> int:
    return int(np.clip(_NUMBERS_AT_ONCE // problem.graph.node_count, 1, 256))


def masses_on(problem: Problem, standing: Standing, keys: np.ndarray) -> Columns:
    system = standing.walk.expectation("mass on sources", problem.graph.units_at(keys))
    tolerance = max(1e-13, problem.solver.tolerance * _TOLERANCE)
    return problem.solver.solve(system, tolerance=tolerance)[0]


def row_means(standing: Standing, columns: Columns) -> Columns:
    return standing.walk.backward(columns) / (1 - standing.walk.jump_probability)


def on_driver(values: Distributed[np.ndarray], keys: np.ndarray) -> np.ndarray:
    """A few nodes' values, on the driver."""
    count = values.blocks.count

    def asked_of(own: np.ndarray, block: int) -> np.ndarray:
        return own[keys[keys % count == block] // count]

    (parts,) = gather(map_blocks(asked_of, values, values.blocks.numbers()))
    return np.concatenate(parts)[inverse(np.argsort(keys % count, kind="stable"))]
