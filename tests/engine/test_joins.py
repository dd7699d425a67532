"""The runner that joins DataFrames."""

import numpy as np

from fairspark.engine.array import exchange, gather, map_blocks
from fairspark.engine.spark.joins import JoinedBlocks
from fairspark.engine.spark.scratch import Scratch


def test_200_passes_neither_grow_the_plan_nor_pile_up_files(spark, tmp_path, monkeypatch):
    scratch, plans = Scratch(spark, str(tmp_path)), []
    store = scratch.store

    def watched(rows):
        plans.append(rows._jdf.queryExecution().executedPlan().treeString())
        return store(rows)

    monkeypatch.setattr(scratch, "store", watched)
    blocks = JoinedBlocks(scratch, 2)
    matrix, value = map_blocks(np.full, 100_000, blocks.numbers() + 1), blocks.numbers() * 0
    blocks.save()
    for _ in range(20):
        for _ in range(10):
            value = exchange(map_blocks(lambda s, v: [v + s[-1]] * 2, matrix, value))[1]
        blocks.save()
        assert len(list(tmp_path.iterdir())) <= 3
    assert gather(value) == [[400, 400]]
    assert len(plans[-1].splitlines()) == len(plans[3].splitlines())
    # One shuffle for each of the 11 stages, and one in the plan of the cache that 10 of them join.
    assert plans[-1].count("ShuffledHashJoin") == 10
    assert plans[-1].count("Exchange") == 11 + 10
    blocks.release()
    assert spark._jsc.getPersistentRDDs().size() == 0
