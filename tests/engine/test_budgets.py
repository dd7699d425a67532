"""What a job may ask of Spark, by counting: each job, stage and byte has its cost."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairspark.graph.ids import owners
from tests.harness import StagedBlocks, run

NODES, BLOCKS = 20_000, 4
RANDOM = np.random.default_rng(0)
EDGES = pd.DataFrame(RANDOM.integers(0, NODES, (10 * NODES, 2)), columns=["src", "dst"])
GROUPS = pd.DataFrame({"id": range(NODES), "group": RANDOM.choice(["a", "b"], NODES)})


@pytest.fixture(autouse=True)
def as_for_a_large_graph(monkeypatch):
    monkeypatch.setattr("fairspark.graph.graph._MIXED_PRECISION_FROM_NODES", 0)


@pytest.mark.parametrize(
    ("job", "settings", "jobs", "stages"),
    [
        ("rank", {}, 7, 28),
        ("rank", {"method": "lfpr-n", "fair_list": 100}, 9, 37),
        ("audit", {}, 16, 84),
        ("recommend", {}, 13, 69),
    ],
)
def test_jobs_and_stages(job, settings, jobs, stages):
    blocks = StagedBlocks(BLOCKS)
    run(job, EDGES, GROUPS, blocks=BLOCKS, staged=blocks, protected="a", phi=0.6, **settings)
    assert blocks.jobs <= jobs and blocks.stages <= stages, (blocks.jobs, blocks.stages)


def test_a_pass_shuffles_little_but_its_messages():
    """A block sends one number for each node of another block that its edges lead to."""
    src, dst = (owners(pa.array(EDGES[end]), BLOCKS) for end in ("src", "dst"))
    ghosts = len(set(zip(src[src != dst], EDGES["dst"][src != dst], strict=True)))
    costs = []
    for tolerance in (1e-2, 1e-7):
        blocks = StagedBlocks(BLOCKS)
        found = run("rank", EDGES, GROUPS, blocks=BLOCKS, staged=blocks, tolerance=tolerance)
        costs.append((found.summary["solves"][0]["passes"], blocks.shuffled_bytes))
    passes, shuffled = np.subtract(costs[1], costs[0])
    assert passes >= 3
    assert 4 * ghosts <= shuffled / passes <= 1.3 * 4 * ghosts


def test_a_huge_graph_keeps_fewer_messages_at_a_time_and_gives_the_same(monkeypatch):
    class Watched(StagedBlocks):
        most_bytes = 0

        def collect(self, job):
            before, mail = self.shuffled_bytes, super().collect(job)
            if not job.stages[0].scans:
                self.most_bytes = max(self.most_bytes, self.shuffled_bytes - before)
            return mail

    usual, short = Watched(BLOCKS), Watched(BLOCKS)
    expected = run("rank", EDGES, GROUPS, blocks=BLOCKS, staged=usual)
    monkeypatch.setattr("fairspark.graph.graph._HUGE_FROM_EDGES", 0)
    found = run("rank", EDGES, GROUPS, blocks=BLOCKS, staged=short)
    pd.testing.assert_frame_equal(found.nodes, expected.nodes, check_exact=True)
    assert short.most_bytes < usual.most_bytes / 2
