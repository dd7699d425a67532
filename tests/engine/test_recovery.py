"""The executors' cache is only a cache: losing it costs time, never the result."""

import pandas as pd
import pyarrow as pa
import pytest

from fairspark import FairsparkError, InputError
from fairspark.engine.array import exchange, gather, map_blocks
from fairspark.engine.spark import lazy
from fairspark.engine.spark.cache import CacheMiss, MemoryCache
from fairspark.engine.spark.checksum import MODULUS, checksum
from fairspark.engine.spark.stages import MESSAGES, Stage
from tests.graphs import random_graph
from tests.harness import StagedBlocks

GRAPH = random_graph(5, 30, 3, unlabelled=True, weighted=True, text_ids=True)
SETTINGS = {"phi": 0.6, "top_k": 2, "tolerance": 1e-6, "blocks": 3}


class Forgetful(StagedBlocks):
    """One block's executor is lost once so many stages have run."""

    def __init__(self, *losses):
        super().__init__(3)
        self.losses = list(losses)

    def cache(self, block):
        if self.losses and self.stages >= self.losses[0] and block == 1:
            self.caches.pop((self.generation, block), None)
            self.losses.pop(0)
        return super().cache(block)


class Forbidden(MemoryCache):
    def put(self, name, buffers):
        raise CacheMiss


@pytest.fixture(scope="module")
def undisturbed():
    return GRAPH.run("audit", staged=True, **SETTINGS)


def assert_same(found, expected):
    for name in ("nodes", "recommendations"):
        pd.testing.assert_frame_equal(found.tables[name], expected.tables[name], check_exact=True)


@pytest.mark.parametrize("losses", [(2,), (15,), (9, 50)])
@pytest.mark.parametrize("checkpoints", [False, True])
def test_a_lost_cache(undisturbed, losses, checkpoints, monkeypatch):
    if checkpoints:
        monkeypatch.setattr(lazy, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
        monkeypatch.setattr(lazy, "_WORK_PER_CHECKPOINT", -1)
    blocks = Forgetful(*losses)
    assert_same(GRAPH.run("audit", staged=blocks, **SETTINGS), undisturbed)
    assert blocks.generation >= 1


def test_an_input_that_has_changed_by_the_second_reading_gives_no_result():
    class Changing(Forgetful):
        def discard_cache(self):
            self.scans[0][0][:] = [(mark + 1, piece) for mark, piece in self.scans[0][0]]

    with pytest.raises(FairsparkError, match="has changed meanwhile"):
        GRAPH.run("rank", staged=Changing(9), blocks=3)


def test_a_job_leaves_on_the_disks_only_what_the_program_still_has():
    blocks = StagedBlocks(2)
    value = blocks.numbers()
    for _ in range(4):
        received = exchange(map_blocks(lambda own: [own, own], value))
        value = value + map_blocks(sum, received)
    del received
    assert gather(value) == [[40, 41]]
    assert [list(cache._values) for cache in blocks.caches.values()] == [[value.content.name]] * 2


def test_a_checksum_depends_on_the_rows_alone():
    rows = pa.table({"a": [1, None, -3, 4], "b": ["x", "yz", None, ""], "c": [0.5, 1, 2, 3]})
    in_parts = checksum(rows[3:]) + checksum(rows.take([2, 0])) + checksum(rows[1:2])
    assert in_parts % MODULUS == checksum(rows)
    for place, other in enumerate([[1, None, -3, 5], ["x", "yy", None, ""], [0.5, 1, 2, 4]]):
        assert checksum(rows.set_column(place, "other", [other])) != checksum(rows)


def test_a_platform_that_forbids_local_files(undisturbed):
    blocks = StagedBlocks(3)
    blocks.cache = lambda _: Forbidden()
    assert_same(GRAPH.run("audit", staged=blocks, **SETTINGS), undisturbed)
    assert 1 <= blocks.generation <= 4


def test_the_cache_does_not_grow_with_the_passes():
    blocks, held = StagedBlocks(2), []
    value = blocks.numbers()
    for _ in range(10):
        for _ in range(3):
            value = exchange(map_blocks(lambda own: [own + 1] * 2, value))[1]
        blocks.save()
        held.append(len(blocks.cache(0)._values))
    assert gather(value) == [[31, 31]]
    assert held[-1] == held[2]


def test_an_error_in_a_step_reaches_the_driver_as_it_is():
    def refuse(block):
        if block == 2:
            raise InputError("Block 2 says no.")
        return [block] * 3

    with pytest.raises(InputError, match="Block 2 says no"):
        gather(exchange(map_blocks(refuse, StagedBlocks(3).numbers())))


def test_a_task_that_misses_a_message_fails():
    with pytest.raises(RuntimeError, match="did not bring all"):
        list(Stage(2, inboxes={6: 2}).run(0, {MESSAGES: {}}, MemoryCache()))
