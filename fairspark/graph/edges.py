"""Edges, kept by the block of their source."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from fairspark.engine.array import Array, Distributed, map_blocks, recomputed
from fairspark.engine.lookup import ExchangePlan, group_by_owner, plan_for, pull, push
from fairspark.engine.threads import in_parallel, slices
from fairspark.errors import InputError
from fairspark.graph.numbering import is_first
from fairspark.graph.products import product, transposed_product

Result = TypeVar("Result")

_ENTRIES_IN_A_BAND = 1 << 17
MAX_ENTRIES = 2**31 - 1  # of one matrix, whose offsets have 32 bits
_COLUMNS_IN_A_TILE = 1 << 20  # so that their values fit the processor's cache


class Tiles(NamedTuple):
    """A matrix's entries once more, sorted by ranges of columns and then by row.

    Row by row, a product jumps all over a long vector and mostly waits for memory. In this order it
    stays in one part of the vector at a time, and is over twice as fast.
    """

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray | None = None  # in single precision


@dataclass(frozen=True)
class BlockMatrix:
    """A sparse matrix with a row for each of a block's nodes and a column for each ghost."""

    starts: np.ndarray
    columns: np.ndarray  # rising within a row
    weights: np.ndarray | None  # None if all are 1
    ghosts: int
    tiles: Tiles | None = None

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        columns: np.ndarray,
        weights: np.ndarray | None,
        shape: tuple[int, int],
    ) -> "BlockMatrix":
        """Repeated entries count once, or add up if they have weights."""
        return cls.of_pairs(pairs(rows, columns), weights, shape)

    @classmethod
    def of_pairs(
        cls, codes: np.ndarray, weights: np.ndarray | None, shape: tuple[int, int]
    ) -> "BlockMatrix":
        """From `pairs`, which it may reorder."""
        if len(codes) > MAX_ENTRIES:
            raise InputError(f"A block holds at most {MAX_ENTRIES:,} edges. Raise --blocks.")
        if weights is None:
            codes.sort()
        else:
            order = np.argsort(codes)
            codes, weights = codes[order], weights[order]
        if not (new := is_first(codes)).all():
            codes = codes[new]
            weights = None if weights is None else np.add.reduceat(weights, np.flatnonzero(new))
        rows = codes.view(np.int32)[int(np.little_endian) :: 2]
        firsts = np.flatnonzero(is_first(rows))
        degrees = np.zeros(shape[0] + 1, np.int32)
        degrees[rows[firsts] + 1] = np.diff(firsts, append=len(codes))
        starts = degrees.cumsum(dtype=np.int32)
        return cls(starts, codes.astype(np.int32), weights, shape[1])

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.degrees)

    @cached_property
    def single_precision_weights(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights.astype(np.float32)

    def map_bands(self, step: Callable[["BlockMatrix", slice, slice], Result]) -> list[Result]:
        """`step(band, its rows, its entries)` for a few rows at a time, on all cores.

        A step's temporary arrays then stay small, and in the processor's cache.
        """

        def of_rows(rows: slice) -> Result:
            starts = self.starts[rows.start : rows.stop + 1]
            entries = slice(starts[0], starts[-1])
            weights = None if self.weights is None else self.weights[entries]
            band = BlockMatrix(starts - starts[0], self.columns[entries], weights, self.ghosts)
            return step(band, rows, entries)

        count = 1 + len(self.columns) // _ENTRIES_IN_A_BAND
        return in_parallel(of_rows, slices(len(self.starts) - 1, count))

    def row_sums(self) -> np.ndarray:
        if self.weights is None:
            return self.degrees.astype(float)
        return np.bincount(self.rows, self.weights, len(self.degrees))

    def weighted(self, weights: np.ndarray | None) -> "BlockMatrix":
        return BlockMatrix(self.starts, self.columns, weights, self.ghosts)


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

    def tiled(self) -> "Edges":
        """The same edges, made ready for many products."""
        tiles = map_blocks(_tiles, self.matrix)
        with_tiles = recomputed(lambda own, tiles: replace(own, tiles=tiles), self.matrix, tiles)
        return replace(self, matrix=with_tiles)

    @cached_property
    def out_weights(self) -> Array:
        return map_blocks(BlockMatrix.row_sums, self.matrix)

    @cached_property
    def normalised(self) -> "Edges":
        """With rows that add up to 1, or are empty."""
        both = map_blocks(_normalised, self.matrix)
        matrix = recomputed(BlockMatrix.weighted, self.matrix, both[0])
        return Edges(self.plan, matrix, both[1]).tiled()

    def forward(self, values: Array) -> Array:
        """For each node, the weighted sum of the values of the nodes that link to it."""
        scaled = map_blocks(_scaled, values, self.scale)
        return push(self.plan, map_blocks(transposed_product, self.matrix, scaled))

    def backward(self, values: Array) -> Array:
        """For each node, the weighted sum of the values of the nodes that it links to."""
        sums = map_blocks(product, self.matrix, pull(self.plan, values))
        return map_blocks(_scaled, sums, self.scale)

    def at_targets(self, values: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
        """For each edge, its target's value."""
        return map_blocks(lambda s, v: v[s.columns], self.matrix, pull(self.plan, values))

    def in_degrees(self) -> Distributed[np.ndarray]:
        return push(self.plan, map_blocks(_column_counts, self.matrix)).astype(np.int64)


def pairs(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """An integer for each entry, which sorts by row and then by column."""
    codes = rows.astype(np.int64)
    codes <<= 32
    codes |= columns
    return codes


def _tiles(matrix: BlockMatrix) -> Tiles | None:
    """None if the matrix is so narrow that tiles would gain nothing."""
    count = matrix.ghosts // _COLUMNS_IN_A_TILE + 1
    if count <= 2:
        return None

    def split(band: BlockMatrix, rows: slice, _: slice) -> list[list[np.ndarray]]:
        order, cuts = group_by_owner(band.columns // _COLUMNS_IN_A_TILE, count)
        fields = band.rows + rows.start, band.columns, band.single_precision_weights
        return [np.split(field.take(order), cuts) for field in fields if field is not None]

    def tile_by_tile(bands: tuple[list[np.ndarray], ...]) -> np.ndarray:
        return np.concatenate([band[tile] for tile in range(count) for band in bands])

    return Tiles(*map(tile_by_tile, zip(*matrix.map_bands(split), strict=True)))


def _without(matrix: BlockMatrix, removed: np.ndarray) -> BlockMatrix:
    return matrix.weighted(np.where(removed, 0, 1.0 if matrix.weights is None else matrix.weights))


def _column_counts(matrix: BlockMatrix) -> np.ndarray:
    ones = np.ones(len(matrix.degrees))
    return transposed_product(matrix.weighted(None), ones).astype(np.int32)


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
