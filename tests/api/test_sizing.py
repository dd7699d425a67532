"""The choice of blocks. scripts/memory.py measures that workers stay inside their budget."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairspark import InputError
from fairspark.api.sizing import InputProfile, choose_blocks, quickest_blocks, workload
from fairspark.settings.jobs import AuditSettings, RankSettings


def blocks(edges, megabytes=3000, cores=2, settings=RankSettings, **profile):
    profile = InputProfile(**{"edge_rows": edges, "nodes": edges // 10} | profile)
    return quickest_blocks(workload(profile, settings()), megabytes, cores)


@pytest.mark.parametrize("count", [2, 5, 16])
def test_the_ghosts_of_a_random_graph_are_foreseen(count):
    sources, targets = np.random.default_rng(0).integers(0, 20_000, (2, 150_000))
    ghosts = np.unique(targets[(sources % count == 0) & (targets % count != 0)])
    work = workload(InputProfile(edge_rows=150_000, nodes=20_000), RankSettings())
    assert work.ghosts(count) == pytest.approx(len(ghosts), rel=0.03)


@given(st.integers(10, 10**10), st.integers(2000, 30_000), st.integers(1, 1000))
def test_a_block_can_at_least_hold_its_rows(edges, megabytes, cores):
    """Two 8-byte ids an edge, or two ids of 500 characters."""
    assert 16 * edges / blocks(edges, megabytes, cores) < megabytes << 20
    assert (
        1000 * edges / 100 / blocks(edges // 100, megabytes, cores, id_bytes=500) < megabytes << 20
    )


def test_a_small_graph_has_one_block_on_any_cluster():
    assert blocks(10**6, cores=1000, settings=AuditSettings) == 1


def test_a_large_graph_uses_the_cluster_even_if_it_fits_one_worker():
    assert blocks(3 * 10**8, megabytes=10**6, cores=1) == 1
    assert blocks(3 * 10**8, megabytes=10**6, cores=32) == 32


def test_what_takes_memory_beside_the_edges_takes_blocks():
    plain = blocks(3 * 10**6, 700)
    assert blocks(3 * 10**6, 700, nodes=6 * 10**6) > plain
    assert blocks(3 * 10**6, 700, side_rows=10**7) > plain


def test_the_default_overhead_on_yarn_does_not_shatter_a_small_graph():
    conf = {"master": "yarn", "executor.cores": "4", "executor.memory": "4g"}
    spark = SimpleNamespace(conf={f"spark.{key}": value for key, value in conf.items()})
    assert choose_blocks(InputProfile(edge_rows=1000, nodes=100), AuditSettings(), spark) == 1


def test_a_graph_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match="does not fit workers of 300 MB"):
        blocks(10**11, 300)


def test_no_block_outgrows_its_32_bit_offsets():
    assert blocks(3 * 10**9, megabytes=10**7, cores=1) >= 3
