"""Edges, kept by the block of their source."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairspark.engine.array import Array, Distributed, map_blocks, recomputed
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

    def row_sums(self) -> np.ndarray:
        if self.weights is None:
            return self.degrees.astype(float)
        return np.bincount(self.rows, self.weights, len(self.degrees))

    def weighted(self, weights: np.ndarray | None) -> "BlockMatrix":
        return replace(self, weights=weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "csr"}


@dataclass(frozen=True)
class Edges:
    """The matrices, and the plan from their ghosts to the nodes that these stand for."""

    plan: Distributed[ExchangePlan]
    matrix: Distributed[BlockMatrix]
    scale: Array | None = None  # a factor for each row, which saves storing one for each edge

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

    def without(self, removed: Array) -> "Edges":
        """With no weight on the edges that `removed` marks, in the order of `matrix.columns`."""
        return replace(self, matrix=map_blocks(_without, self.matrix, removed))

    def scaled(self, factors: Array) -> "Edges":
        """With each row multiplied by a factor."""
        return replace(self, scale=map_blocks(_scaled, factors, self.scale))

    @cached_property
    def out_weights(self) -> Array:
        return map_blocks(BlockMatrix.row_sums, self.matrix)

    @cached_property
    def normalised(self) -> "Edges":
        """With rows that add up to 1, or are empty."""
        both = map_blocks(_normalised, self.matrix)
        return Edges(self.plan, recomputed(BlockMatrix.weighted, self.matrix, both[0]), both[1])

    def forward(self, values: Array) -> Array:
        """For each node, the weighted sum of the values of the nodes that link to it."""
        scaled = map_blocks(_scaled, values, self.scale)
        return push(self.plan, map_blocks(lambda s, v: _product(s.csr.T, v), self.matrix, scaled))

    def backward(self, values: Array) -> Array:
        """For each node, the weighted sum of the values of the nodes that it links to."""
        sums = map_blocks(lambda s, v: _product(s.csr, v), self.matrix, pull(self.plan, values))
        return map_blocks(_scaled, sums, self.scale)

    def at_targets(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """For each edge, its target's value."""
        return map_blocks(lambda s, v: v[s.columns], self.matrix, pull(self.plan, values))

    def in_degrees(self) -> Distributed[np.ndarray]:
        return push(
            self.plan, map_blocks(lambda s: np.bincount(s.columns, None, s.ghosts), self.matrix)
        )


def _without(matrix: BlockMatrix, removed: np.ndarray) -> BlockMatrix:
    return matrix.weighted(np.where(removed, 0, 1.0 if matrix.weights is None else matrix.weights))


def _normalised(matrix: BlockMatrix) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The new weights, or without weights the rows' factors.

    Weights are divided here, in double precision: the reciprocal of a tiny sum would overflow.
    """
    sums = matrix.row_sums()
    sums[sums == 0] = 1
    if matrix.weights is None:
        return None, 1 / sums
    return matrix.weights / sums.repeat(matrix.degrees), None


def _scaled(values: np.ndarray, scale: np.ndarray | None) -> np.ndarray:
    if scale is None:
        return values
    precision = np.float32 if values.dtype == np.float32 else float
    return np.multiply(values.T, scale, dtype=precision).T


def _product(matrix: sparse.sparray, values: np.ndarray) -> np.ndarray:
    """In single precision if the values are. SciPy takes two or three columns faster one by one."""
    precision = np.float32 if values.dtype == np.float32 else float
    if values.ndim == 1 or values.shape[1] not in (2, 3):
        return (matrix @ values).astype(precision, copy=False)
    return np.stack([matrix @ column for column in values.T], axis=1, dtype=precision)
