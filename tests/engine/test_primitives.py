"""The operations across blocks, against NumPy on the whole array."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairspark.engine.array import all_reduce, exchange, gather, map_blocks, recomputed
from fairspark.engine.lookup import fetch, plan_for, push
from fairspark.engine.sorting import Sorting, descending, smallest
from tests.graphs import random_graph
from tests.harness import StagedBlocks

counts = st.integers(1, 6)


def in_blocks(blocks, values):
    return map_blocks(lambda block, count: values[block::count], blocks.numbers(), blocks.count)


def whole(spread):
    (parts,) = gather(spread)
    values = np.zeros(sum(map(len, parts)), parts[0].dtype)
    for block, part in enumerate(parts):
        values[block :: len(parts)] = part
    return values


@given(st.lists(st.floats(-9, 9, width=32), max_size=300), counts)
def test_sorting(values, count):
    values, blocks = np.array(values), StagedBlocks(count)
    order = np.argsort(-values, kind="stable")
    sorting = Sorting(in_blocks(blocks, descending(values, np.arange(len(values)))))
    assert list(whole(sorting.places())[order]) == list(range(len(values)))
    assert list(np.concatenate(gather(sorting.arrange(in_blocks(blocks, values)))[0])) == list(
        values[order]
    )


@given(st.lists(st.integers(0, 19), max_size=50), counts)
def test_routes(keys, count):
    keys, values, blocks = np.array(keys, int), np.arange(20) ** 2, StagedBlocks(count)
    assert list(whole(fetch(in_blocks(blocks, keys), in_blocks(blocks, values)))) == list(
        values[keys]
    )
    plan, ghosts = plan_for(in_blocks(blocks, keys), map_blocks(len, in_blocks(blocks, values)))
    assert list(whole(push(plan, map_blocks(np.bincount, ghosts)))) == list(
        np.bincount(keys, None, 20)
    )


def test_independent_exchanges_share_a_stage():
    blocks = StagedBlocks(3)
    numbers = blocks.numbers()
    sums, lists = all_reduce(numbers), exchange(map_blocks(lambda n: [n, 10 * n, 100 * n], numbers))
    assert gather(sums, lists) == [[3, 3, 3], [[0, 1, 2], [0, 10, 20], [0, 100, 200]]]
    assert blocks.stages == 2


def test_more_blocks_than_nodes():
    graph = random_graph(0)
    found = graph.run("rank", blocks=64).nodes["pagerank"]
    assert list(found) == pytest.approx(graph.dense.pagerank(), abs=1e-10)


def test_a_recomputed_value_is_never_stored():
    blocks = StagedBlocks(3)
    sizes = all_reduce(blocks.numbers()) * 10_000
    large = recomputed(lambda size, _: np.arange(size), sizes, blocks.numbers())
    first = all_reduce(map_blocks(np.sum, large))
    second = all_reduce(map_blocks(lambda values, offset: values[-1] + offset, large, first))
    expected = 3 * sum(range(30_000))
    assert gather(first, second) == [[expected] * 3, [3 * (29_999 + expected)] * 3]
    assert large.content.name not in blocks.cache(0)._values
    assert [len(part) for part in gather(large)[0]] == [30_000] * 3


@pytest.mark.parametrize("crowded", [False, True])
def test_many_of_the_smallest_come_without_as_many_from_each_block(crowded):
    keys, blocks = np.random.default_rng(0).permutation(240_000), StagedBlocks(6)
    if crowded:
        keys[::6] -= len(keys)
    rising = np.sort(keys)
    assert list(smallest(in_blocks(blocks, keys), in_blocks(blocks, keys), 20_000)) == list(
        rising[:20_000]
    )
