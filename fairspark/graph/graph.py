"""A prepared graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fairspark.engine.routes import keys_of
from fairspark.engine.sorting import Sorting, descending
from fairspark.engine.spread import Blocks, Spread, each, recomputed
from fairspark.graph.edges import Edges
from fairspark.graph.ids import sort_keys


@dataclass(frozen=True)
class Groups:
    """The groups of one attribute. Unlabelled nodes have the code one past the last name."""

    attribute: str
    names: list[str]
    codes: Spread[np.ndarray]
    sizes: np.ndarray  # by code, so the unlabelled come last

    @property
    def unlabelled(self) -> int:
        return len(self.names)

    def sums(self, values: Spread[np.ndarray] | None = None) -> Spread[np.ndarray]:
        """Each block's sum of a vector by code, or its number of nodes."""
        return each(np.bincount, self.codes, values, len(self.sizes))

    def members(self, codes: list[int], weights: ArrayLike = 1.0) -> Spread[np.ndarray]:
        """A column for each of these codes: its weight on its nodes, and zero elsewhere."""
        rows = np.equal.outer(np.arange(len(self.sizes)), codes) * np.asarray(weights)
        return recomputed(np.take, rows, self.codes, 0)

    def labels(self) -> Spread[pa.Array]:
        return each(pa.Array.take, pa.array([*self.names, None], pa.string()), self.codes)


@dataclass(frozen=True)
class Graph:
    """A block holds its nodes in the order of their ids, and a node's values in that order."""

    ids: Spread[pa.Array]
    sizes: Spread[int]
    edges: Edges
    in_degrees: Spread[np.ndarray]
    attributes: list[Groups]  # the first holds the protected group
    undirected: bool
    mean_weight: float
    counts: dict[str, Any]

    @property
    def blocks(self) -> Blocks:
        return self.ids.blocks

    @property
    def node_count(self) -> int:
        return self.counts["nodes"]

    @property
    def groups(self) -> Groups:
        return self.attributes[0]

    @property
    def keys(self) -> Spread[np.ndarray]:
        return keys_of(self.sizes)

    @property
    def out_degrees(self) -> Spread[np.ndarray]:
        return each(lambda stripe: stripe.degrees.astype(np.int64), self.edges.stripe)

    @cached_property
    def order(self) -> Spread[np.ndarray]:
        """Each node's place among all ids. It breaks ties."""
        keys = each(lambda ids: sort_keys(ids).to_numpy(zero_copy_only=False), self.ids)
        return Sorting(keys, stable=True).places()

    def sorted_by(self, scores: Spread[np.ndarray]) -> Sorting:
        """The nodes from the highest score down."""
        return Sorting(each(descending, scores, self.order))

    def full(self, value: float) -> Spread[np.ndarray]:
        return each(np.full, self.sizes, value)

    def units_at(self, keys: np.ndarray) -> Spread[np.ndarray]:
        """A column for each key, which is 1 at its node."""
        return each(lambda own: np.equal.outer(own, keys).astype(float), self.keys)

    def marks_at(self, keys: Spread[np.ndarray]) -> Spread[np.ndarray]:
        """Whether each node is among its own block's keys. Negative keys name none."""
        return each(np.isin, self.keys, keys)

    def table(self, columns: dict[str, Spread[Any]]) -> Spread[pa.Table]:
        """A row for each node, led by its id."""
        return table({"id": self.ids, **columns})


def table(columns: dict[str, Spread[Any]]) -> Spread[pa.Table]:
    """NaN becomes null."""
    return each(_table, list(columns), *columns.values())


def _table(names: list[str], *columns: Any) -> pa.Table:
    arrays = [pa.array(c, from_pandas=True) if isinstance(c, np.ndarray) else c for c in columns]
    return pa.table(arrays, names=names)
