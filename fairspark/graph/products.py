"""A block's matrix times some columns, on all cores. It is where a solve spends its time.

A product is in single precision if the columns are. It keeps each column together in memory.
"""

from functools import partial, reduce
from itertools import pairwise
from itertools import product as combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from fairspark.engine.threads import in_parallel, threads_for

if TYPE_CHECKING:
    from fairspark.graph.edges import BlockMatrix

_MOST_ONE_BY_ONE = 8  # SciPy takes a few columns faster one by one than together

# SciPy needs a weight for every entry. Matrices that have none share these, by precision.
_ones: dict[Any, np.ndarray] = {}


def product(matrix: "BlockMatrix", values: np.ndarray) -> np.ndarray:
    return _multiplied(matrix, values, transposed=False)


def transposed_product(matrix: "BlockMatrix", values: np.ndarray) -> np.ndarray:
    return _multiplied(matrix, values, transposed=True)


def release_memory() -> None:
    """For a process that goes on after its job."""
    _ones.clear()


def _multiplied(matrix: "BlockMatrix", values: np.ndarray, transposed: bool) -> np.ndarray:
    """Each thread takes a band of the rows, with about as many entries as any other's."""
    precision = np.float32 if values.dtype == np.float32 else np.float64
    weights, entries = _weights(matrix, precision), len(matrix.columns)
    is_narrow = values.ndim == 2 and 0 < values.shape[1] <= _MOST_ONE_BY_ONE
    columns = list(values.T) if is_narrow else [values]
    threads = threads_for(entries)
    cuts = np.searchsorted(matrix.starts, np.arange(threads, dtype=np.int32) * (entries // threads))
    bands = [slice(*ends) for ends in pairwise([*cuts, len(matrix.starts) - 1])]

    def multiply(column: np.ndarray, band: slice) -> np.ndarray:
        factor = np.ascontiguousarray(column[band] if transposed else column, precision)
        return _band(matrix, weights, band, transposed) @ factor

    parts = in_parallel(multiply, *zip(*combinations(columns, bands), strict=True))
    join = partial(reduce, np.add) if transposed or threads == 1 else np.concatenate
    results = [join(parts[first : first + threads]) for first in range(0, len(parts), threads)]
    if not is_narrow:
        return results[0]
    return results[0][:, None] if len(results) == 1 else np.stack(results).T


def _band(matrix: "BlockMatrix", weights: np.ndarray, rows: slice, transposed: bool) -> Any:
    """Some rows, without a copy. SciPy's constructor would make one, so they are set afterwards."""
    shape, dtype = (rows.stop - rows.start, matrix.ghosts), weights.dtype
    band = (
        sparse.csc_array(shape[::-1], dtype=dtype)
        if transposed
        else sparse.csr_array(shape, dtype=dtype)
    )
    band.data, band.indices = weights, matrix.columns
    band.indptr = matrix.starts[rows.start : rows.stop + 1]
    return band


def _weights(matrix: "BlockMatrix", precision: Any) -> np.ndarray:
    if matrix.weights is not None:
        single = precision == np.float32
        return matrix.single_precision_weights if single else np.asarray(matrix.weights, float)
    ones = _ones.get(precision, ())  # read once, since another thread may replace it
    if len(ones) <= len(matrix.columns):
        ones = _ones[precision] = np.ones(len(matrix.columns) + 1, precision)
    return ones
