"""The blocks on Spark."""

import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fairspark.engine.array import exchange, gather, map_blocks
from fairspark.engine.spark.joins import JoinedBlocks
from fairspark.engine.spark.scratch import Scratch


def caches(spark):
    def look(_):
        folder = Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0])
        return list(folder.glob("fairspark-cache-*"))

    return spark.sparkContext.parallelize([0], 1).flatMap(look).collect()


def passes(matrix, value, count):
    for _ in range(count):
        value = exchange(map_blocks(lambda m, v: [v + m[-1]] * 2, matrix, value))[1]
    return value


@pytest.fixture
def blocks(spark, tmp_path):
    runner = JoinedBlocks(Scratch(spark, str(tmp_path)), 2)
    yield runner
    runner.release()
    assert not caches(spark)
    assert spark._jsc.getPersistentRDDs().size() == 0


def test_a_pass_is_one_shuffle_and_one_join_that_can_spill(blocks, spark, tmp_path, monkeypatch):
    plans, by_block = [], blocks._by_block

    def watched(rows):
        plans.append(rows._jdf.queryExecution().executedPlan().treeString())
        return by_block(rows)

    monkeypatch.setattr(blocks, "_by_block", watched)
    matrix, value = map_blocks(np.full, 100_000, blocks.numbers() + 1), blocks.numbers() * 0
    for _ in range(3):
        value = passes(matrix, value, 4)
        blocks.save()
    assert gather(value) == [[24, 24]]
    assert plans[2].count("SortMergeJoin") == 4
    # The other shuffles stand in the plan of the cached homes, once for each stage.
    assert plans[2].count("Exchange") == 4 + 5
    assert not any(tmp_path.iterdir())
    assert [path.stat().st_mode & 0o777 for path in caches(spark)] == [0o700]


def test_a_wiped_cache_costs_only_time(blocks, spark):
    matrix = map_blocks(np.full, 100_000, blocks.numbers() + 1)
    value = passes(matrix, blocks.numbers() * 0, 1)
    blocks.save()
    shutil.rmtree(*caches(spark))
    value = passes(matrix, value, 1)
    assert gather(value) == [[4, 4]]
    tables = map_blocks(lambda v: {"t": pa.table({"v": [v]})}, passes(matrix, value, 1))
    blocks.save()
    shutil.rmtree(*caches(spark))
    written = {}

    def write(name, rows):
        written[name] = [row.v for row in rows.collect()]

    blocks.write(tables, {"t": pa.schema({"v": pa.int64()})}, write, parts=1)
    assert (written, blocks.generation) == ({"t": [6, 6]}, 2)
