"""Edges, kept by the block of their source."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import ExchangePlan, plan_for, pull, push


@dataclass(frozen=True)
class BlockMatrix:
    """A sparse matrix with a row for each of a block's nodes and a column for each ghost."""

    starts: np.ndarray
    columns: np.ndarray  # rising within a row
    weights: np.ndarray | None  # None if all are 1
    ghosts: int

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        columns: np.ndarray,
        weights: np.ndarray | None,
        shape: tuple[int, int],
    ) -> "BlockMatrix":
        """Repeated entries count once, or add up if they have weights."""
        codes = rows.astype(np.int64)
        codes <<= 32
        codes |= columns
        if weights is None:
            codes.sort()
        else:
            order = np.argsort(codes)
            codes, weights = codes[order], weights[order]
        new = np.ones(len(codes), bool)
        np.not_equal(codes[1:], codes[:-1], out=new[1:])
        if not new.all():
            codes = codes[new]
            weights = None if weights is None else np.add.reduceat(weights, np.flatnonzero(new))
        starts = np.searchsorted(codes, np.arange(shape[0] + 1) << 32)
        return cls(starts.astype(np.int32), codes.astype(np.int32), weights, shape[1])

    @cached_property
    def csr(self) -> sparse.csr_array:
        weights = np.ones(len(self.columns)) if self.weights is None else self.weights
        shape = len(self.starts) - 1, self.ghosts
        return sparse.csr_array((weights, self.columns, self.starts), shape=shape)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.degrees)

    def weighted(self, weights: np.ndarray | None) -> "BlockMatrix":
        return replace(self, weights=weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "csr"}


@dataclass(frozen=True)
class Edges:
    """The matrices, and the plan from their ghosts to the nodes that these stand for."""

    plan: Distributed[ExchangePlan]
    matrix: Distributed[BlockMatrix]

    @classmethod
    def between(
        cls,
        sizes: Distributed[int],
        sources: Distributed[np.ndarray],
        target_keys: Distributed[np.ndarray],
        weights: Distributed[np.ndarray] | None = None,
    ) -> "Edges":
        plan, ghosts = plan_for(target_keys, sizes)
        shapes = map_blocks(
            lambda size, columns: (size, columns.max(initial=-1) + 1), sizes, ghosts
        )
        return cls(plan, map_blocks(BlockMatrix.of, sources, ghosts, weights, shapes))

    def unweighted(self) -> "Edges":
        return Edges(self.plan, map_blocks(BlockMatrix.weighted, self.matrix, None))

    def forward(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """For each node, the weighted sum of the values of the nodes that link to it."""
        return push(self.plan, map_blocks(lambda s, v: _product(s.csr.T, v), self.matrix, values))

    def backward(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """For each node, the weighted sum of the values of the nodes that it links to."""
        return map_blocks(lambda s, v: _product(s.csr, v), self.matrix, pull(self.plan, values))

    def at_targets(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """For each edge, its target's value."""
        return map_blocks(lambda s, v: v[s.columns], self.matrix, pull(self.plan, values))

    def in_degrees(self) -> Distributed[np.ndarray]:
        return push(
            self.plan, map_blocks(lambda s: np.bincount(s.columns, None, s.ghosts), self.matrix)
        )


def _product(matrix: sparse.sparray, values: np.ndarray) -> np.ndarray:
    """In single precision if the values are. SciPy takes two or three columns faster one by one."""
    precision = np.float32 if values.dtype == np.float32 else float
    if values.ndim == 1 or values.shape[1] not in (2, 3):
        return (matrix @ values).astype(precision, copy=False)
    return np.stack([matrix @ column for column in values.T], axis=1, dtype=precision)
