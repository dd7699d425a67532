"""A prepared graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Blocks, Distributed, map_blocks
from fairspark.engine.lookup import keys_of
from fairspark.engine.sorting import Sorting, descending
from fairspark.graph.edges import Edges
from fairspark.graph.groups import Groups
from fairspark.graph.ids import sort_keys
from fairspark.results.sections.input import InputCounts

_MIXED_PRECISION_FROM_NODES = 200_000
_HUGE_FROM_EDGES = 250_000_000


class NodeTable(NamedTuple):
    """The user's rows, in the blocks of their nodes. A node may have several rows, or none."""

    rows: Distributed[pa.Table]  # without the ids
    places: Distributed[np.ndarray]  # of each row's node, in its block


@dataclass(frozen=True)
class Graph:
    """A block holds its nodes in the order of their ids, and a node's values in that order."""

    ids: Distributed[pa.Array]
    sizes: Distributed[int]
    edges: Edges
    in_degrees: Distributed[np.ndarray]
    attributes: list[Groups]  # the first holds the protected group
    undirected: bool
    mean_weight: float
    node_count: int
    edge_count: int
    counts: InputCounts  # these and more, for the summary
    node_table: NodeTable | None
    listed: Distributed[np.ndarray]  # whether the node table has the node; all do, if there is none

    @property
    def blocks(self) -> Blocks:
        return self.ids.blocks

    @property
    def mixed_precision(self) -> bool:
        """Whether single precision pays: by shorter messages, or in the processor's cache."""
        return self.node_count >= _MIXED_PRECISION_FROM_NODES

    @property
    def is_huge(self) -> bool:
        """Whether the executors' disks matter more than the overhead of a Spark job."""
        return self.edge_count >= _HUGE_FROM_EDGES

    @property
    def groups(self) -> Groups:
        return self.attributes[0]

    @property
    def keys(self) -> Distributed[np.ndarray]:
        return keys_of(self.sizes)

    @property
    def out_degrees(self) -> Distributed[np.ndarray]:
        return map_blocks(lambda matrix: matrix.degrees.astype(np.int64), self.edges.matrix)

    @cached_property
    def order(self) -> Distributed[np.ndarray]:
        """Each node's place among all ids. It breaks ties."""
        if self.blocks.count == 1:
            return self.keys
        keys = map_blocks(lambda ids: sort_keys(ids).to_numpy(zero_copy_only=False), self.ids)
        return Sorting(keys, stable=True).places()

    def sorted_by(self, scores: Distributed[np.ndarray]) -> Sorting:
        """The nodes from the highest score down."""
        return Sorting(map_blocks(descending, scores, self.order))

    def full(self, value: float) -> Distributed[np.ndarray]:
        return map_blocks(np.full, self.sizes, value)

    def units_at(self, keys: np.ndarray) -> Distributed[np.ndarray]:
        """A column for each key, which is 1 at its node."""
        return map_blocks(lambda own: np.equal.outer(own, keys).astype(float), self.keys)

    def marks_at(self, keys: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """Whether each node is among its own block's keys. Negative keys name none."""
        return map_blocks(np.isin, self.keys, keys)

    def table(self, columns: dict[str, Distributed[Any]]) -> Distributed[pa.Table]:
        """A row for each node, led by its id."""
        return table({"id": self.ids, **columns})


def table(columns: dict[str, Distributed[Any]]) -> Distributed[pa.Table]:
    """NaN becomes null."""
    return map_blocks(_table, list(columns), *columns.values())


def _table(names: list[str], *columns: Any) -> pa.Table:
    arrays = [pa.array(c, from_pandas=True) if isinstance(c, np.ndarray) else c for c in columns]
    return pa.table(arrays, names=names)
