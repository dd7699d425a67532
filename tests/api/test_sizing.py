from hypothesis import given
from hypothesis import strategies as st

from fairspark.api.profile import fewest_blocks
from fairspark.api.sizing import Footprint

FOOTPRINT = Footprint(edge=80, node=400, ghost=200)


@given(st.integers(1, 10**10), st.integers(4, 100), st.integers(3000, 30_000))
def test_the_fewest_blocks_that_fit_are_chosen(edges, degree, megabytes):
    blocks = fewest_blocks(FOOTPRINT, edges, edges / degree, megabytes)
    room = (megabytes - 200) << 20
    assert FOOTPRINT.peak(edges, edges / degree, blocks) <= room
    assert blocks == 1 or FOOTPRINT.peak(edges, edges / degree, blocks - 1) > room


def test_many_blocks_leave_room_for_a_ghost_for_every_edge():
    blocks = fewest_blocks(FOOTPRINT, 10**10, 10**9, 4096)
    assert 10**10 / blocks * FOOTPRINT.ghost < 4096 << 20


def test_no_block_outgrows_a_matrices_offsets():
    assert fewest_blocks(FOOTPRINT, 3 * 10**9, 1000, 10**7) == 3
