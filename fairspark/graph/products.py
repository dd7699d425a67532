"""A block's matrix times some columns, on all cores. It is where a solve spends its time.

A product is in single precision if the columns are. It keeps each column together in memory.
"""

from functools import partial, reduce
from itertools import pairwise
from itertools import product as combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from fairspark.engine.threads import in_parallel, slices, threads_for

if TYPE_CHECKING:
    from fairspark.graph.edges import BlockMatrix

_MOST_ONE_BY_ONE = 8  # SciPy takes a few columns faster one by one than together

# SciPy needs a weight for every entry. Matrices that have none share these, by precision.
_ones: dict[Any, np.ndarray] = {}


class _Part(NamedTuple):
    matrix: Any  # SciPy's, of some of the entries
    reads: slice  # of the vector


def product(matrix: "BlockMatrix", values: np.ndarray) -> np.ndarray:
    return _multiplied(matrix, values, transposed=False)


def transposed_product(matrix: "BlockMatrix", values: np.ndarray) -> np.ndarray:
    return _multiplied(matrix, values, transposed=True)


def release_memory() -> None:
    """For a process that goes on after its job."""
    _ones.clear()


def _multiplied(matrix: "BlockMatrix", values: np.ndarray, transposed: bool) -> np.ndarray:
    """Each thread takes an equal part of the entries, and the parts' results are put together."""
    precision = np.float32 if values.dtype == np.float32 else np.float64
    is_narrow = values.ndim == 2 and 0 < values.shape[1] <= _MOST_ONE_BY_ONE
    columns = list(values.T) if is_narrow else [values]
    threads = threads_for(len(matrix.columns))
    is_precise_enough = matrix.weights is None or precision == np.float32
    by_tiles = matrix.tiles and is_precise_enough and columns[0].ndim == 1
    parts = (_tile_parts if by_tiles else _bands)(matrix, precision, threads, transposed)

    def multiply(column: np.ndarray, part: _Part) -> np.ndarray:
        return part.matrix @ np.ascontiguousarray(column[part.reads], precision)

    found = in_parallel(multiply, *zip(*combinations(columns, parts), strict=True))
    overlap = by_tiles or transposed or threads == 1
    join = partial(reduce, np.add) if overlap else np.concatenate
    results = [join(found[first : first + threads]) for first in range(0, len(found), threads)]
    if not is_narrow:
        return results[0]
    return results[0][:, None] if len(results) == 1 else np.stack(results).T


# SciPy's constructors would check or copy the arrays, so these two set them afterwards.


def _bands(matrix: "BlockMatrix", precision: Any, count: int, transposed: bool) -> list[_Part]:
    entries, weights = len(matrix.columns), matrix.weights
    if weights is None:
        weights = _shared_ones(entries, precision)
    elif precision == np.float32:
        weights = matrix.single_precision_weights
    cuts = np.searchsorted(matrix.starts, np.arange(count, dtype=np.int32) * (entries // count))
    parts = []
    for first, past in pairwise([*cuts, len(matrix.starts) - 1]):
        if transposed:
            band = sparse.csc_array((matrix.ghosts, past - first), dtype=precision)
        else:
            band = sparse.csr_array((past - first, matrix.ghosts), dtype=precision)
        band.data, band.indices = np.asarray(weights, precision), matrix.columns
        band.indptr = matrix.starts[first : past + 1]
        parts.append(_Part(band, slice(first, past) if transposed else slice(None)))
    return parts


def _tile_parts(matrix: "BlockMatrix", precision: Any, count: int, transposed: bool) -> list[_Part]:
    assert matrix.tiles
    (rows, columns, weights), shape = matrix.tiles, (len(matrix.starts) - 1, matrix.ghosts)
    if transposed:
        rows, columns, shape = columns, rows, shape[::-1]
    if weights is None:
        weights = _shared_ones(len(rows), precision)
    parts = []
    for some in slices(len(rows), count):
        part = sparse.coo_array(shape, dtype=precision)
        part.data, part.row, part.col = weights[some], rows[some], columns[some]
        parts.append(_Part(part, slice(None)))
    return parts


def _shared_ones(count: int, precision: Any) -> np.ndarray:
    ones = _ones.get(precision, ())  # read once, since another thread may replace it
    if len(ones) <= count:
        ones = _ones[precision] = np.ones(count + 1, precision)
    return ones
