"""`lfpr-o`: the locally fair walk whose residuals land where they lose the least."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.rankings.dual import Programme
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.optimiser import optimise
from fairspark.walks.local import landing_by, landing_shares
from fairspark.walks.walk import Walk


def optimal_residuals(goal: Goal, walk: Walk, pagerank: Vector) -> FairRanking:
    """The slack is the residual mass that lands on a node. Any way to land it is fair."""
    pools = goal.pools
    outside = pools.spread_by(landing_shares(walk) * (1 - pools.inside))
    programme = Programme(
        "lfpr-o",
        replace(walk, landing=outside),
        realise=partial(landing_by, walk, pools),
        base=goal.jump_probability * walk.jump[:, 0],
        lowest_price=map_blocks(np.where, pools.inside, 0, -np.inf) if pools.is_targeted else 0.0,
    )
    found = optimise(goal, programme, pagerank)
    assert found.walk is not None
    return replace(found, node_columns={"residual_share": landing_shares(found.walk)})
