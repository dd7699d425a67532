"""The groups that an attribute divides the nodes into."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fairspark.engine.array import Array, Distributed, map_blocks, recomputed


class Combination(NamedTuple):
    """What an intersection is made of."""

    columns: list[str]
    labels: list[list[str]]  # for each group, its label in each column


@dataclass(frozen=True)
class Groups:
    """The groups of one attribute. Unlabelled nodes have the code one past the last name."""

    attribute: str
    names: list[str]
    codes: Array
    sizes: np.ndarray  # by code, so the unlabelled come last
    merged_rows: int = 0  # of the node table, whose label was another spelling of a name
    binned: bool = False  # whether the groups are rising ranges of numbers
    combination: Combination | None = None

    @property
    def unlabelled(self) -> int:
        return len(self.names)

    def totals(self, values: Array | None = None) -> Array:
        """The sum of a vector by code, or the number of nodes."""
        return np.bincount(self.codes, values, len(self.sizes))

    def at_nodes(self, by_code: np.ndarray | Array) -> Array:
        """For each node, the entry or the row of its code."""
        return recomputed(np.take, by_code, self.codes, 0)

    def members(self, codes: ArrayLike, weights: ArrayLike = 1.0) -> Array:
        """A column for each of these codes: its weight on its nodes, and zero elsewhere."""
        return self.at_nodes(
            np.equal.outer(np.arange(len(self.sizes)), codes) * np.asarray(weights)
        )

    def labels(self) -> Distributed[pa.Array]:
        return map_blocks(pa.Array.take, pa.array([*self.names, None], pa.string()), self.codes)
