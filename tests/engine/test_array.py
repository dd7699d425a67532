"""NumPy's operators and functions on the distributed array, against NumPy on the whole."""

import multiprocessing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fairspark.engine.array import Distributed, compute, gather, map_blocks
from fairspark.engine.local import LocalBlocks
from fairspark.engine.threads import in_parallel
from fairspark.graph.edges import BlockMatrix, Edges
from fairspark.graph.numbering import number_in_order
from fairspark.graph.products import product, transposed_product
from tests.harness import StagedBlocks

FORMULAS = [
    lambda x: np.maximum(x - x.sum(axis=0) / 7, 0) ** 2,
    lambda x: np.where((x > 0.3) & ~(x >= 0.9), -x, 1 / x) / x.max(initial=0),
    lambda x: x.T @ x,
    lambda x: x @ (x.T @ x[:, 0]),
    lambda x: np.column_stack([x.sum(axis=1), abs(x[:, 1]).clip(0.2, 0.5)]),
    lambda x: np.bincount((3 * x[:, 0]).astype(int), x[:, 1], 3),
    lambda x: np.count_nonzero(x < 0.5) + (x > 2).any(),
    lambda x: x[:, 0].cumsum(),
]


def in_blocks(values, blocks):
    return map_blocks(lambda b, n: np.array_split(values, n)[b], blocks.numbers(), blocks.count)


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("blocks", [1, 3, 40])
def test_a_formula_gives_what_it_does_on_the_whole_array(formula, blocks):
    values = np.random.default_rng(blocks).random((25, 2))
    assert_allclose(compute(formula(in_blocks(values, StagedBlocks(blocks))))[0], formula(values))


def test_what_would_be_silently_wrong_is_refused():
    values = in_blocks(np.arange(4), StagedBlocks(2))
    for misuse in (bool, np.cumsum, np.sort, np.add.reduce):
        with pytest.raises(TypeError):
            misuse(values)


def test_the_driver_gets_few_partial_sums_from_many_blocks(monkeypatch):
    blocks, gathered = StagedBlocks(64), []
    monkeypatch.setattr(
        "fairspark.engine.array.gather", lambda *v: gathered.extend(gather(*v)) or gathered
    )
    assert int(in_blocks(np.arange(100), blocks).sum()) == 4950
    assert sum(part is not None for part in gathered[0]) == 16


def test_threads_work_in_a_forked_process():
    assert in_parallel(abs, [-1, -2]) == [1, 2]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(in_parallel, (abs, [-3, -4])).get(20) == [3, 4]


@given(
    st.lists(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 9)), min_size=1),
    st.integers(0, 2),
)
def test_integers_are_numbered_in_order(lists, likely):
    parts = [np.array(values, np.int64) for values in lists]
    distinct, places = number_in_order(parts, likely)
    assert list(distinct) == sorted({value for values in lists for value in values})
    assert [list(distinct[own]) for own in places] == lists


@pytest.mark.parametrize("shape", [(), (1,), (3,), (12,)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tile", [2, 100])
@pytest.mark.parametrize(("precision", "error"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_products_on_threads(shape, weighted, tile, precision, error, monkeypatch):
    monkeypatch.setattr("fairspark.graph.edges._COLUMNS_IN_A_TILE", tile)
    monkeypatch.setattr("fairspark.graph.edges._ENTRIES_IN_A_BAND", 5)
    monkeypatch.setattr("fairspark.graph.products.threads_for", lambda _: 3)
    rng = np.random.default_rng(0)
    dense = (rng.random((9, 7)) < 0.4) * (rng.random((9, 7)) if weighted else 1)
    rows, columns = np.nonzero(dense)
    matrix = BlockMatrix.of(rows, columns, dense[rows, columns] if weighted else None, dense.shape)
    (matrix,) = Edges(None, Distributed(LocalBlocks(1), [matrix])).tiled().matrix.content
    assert (matrix.tiles is not None) == (tile == 2)
    left, right = (rng.random((length, *shape)).astype(precision) for length in dense.shape)
    assert_allclose(product(matrix, right), dense @ right, error)
    assert_allclose(transposed_product(matrix, left), dense.T @ left, error)
    assert_array_equal(matrix.rows, rows)
