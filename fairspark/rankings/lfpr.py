"""Locally fair PageRank: the scores of a walk in which every node hands each group g its φ_g.

Below, W_g is a node's out-weight into g. What a node does not hand to g along its edges is its
residual for g. Jumps are fair too: they put φ_g / |g| on each node of g.

Tsioutsiouliklis, Pitoura, Tsaparas, Kleftakis and Mamoulis, "Fairness-Aware PageRank", WWW 2021.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fairspark.engine.array import Array
from fairspark.rankings.dual import Programme
from fairspark.rankings.optimiser import optimise
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.walks.local import (
    landing_by,
    landing_shares,
    local_walk,
    to_all_alike,
    to_neighbours,
)
from fairspark.walks.walk import Walk


def neighbourhood_walk(problem: Problem) -> Walk:
    """`lfpr-n`: an edge of weight w into g gets φ_g · w / W_g. With none, all of g shares φ_g."""
    return local_walk(problem.graph, problem.pools, to_neighbours, problem.jump_probability)


def uniform_walk(problem: Problem) -> Walk:
    """`lfpr-u`: an edge gets ρ·w, with ρ = min φ_g / W_g. All of g shares φ_g − ρ·W_g evenly."""
    return local_walk(problem.graph, problem.pools, to_all_alike, problem.jump_probability)


def proportional_residuals(problem: Problem, pagerank: Array) -> FairRanking:
    """`lfpr-p`: as `lfpr-u`, but the nodes of g share a residual in proportion to PageRank."""
    walk = landing_by(uniform_walk(problem), problem.pools, pagerank)
    (scores,) = problem.solver.solve(walk.ranking("lfpr-p"))
    return FairRanking(scores[:, 0], walk)


def optimal_residuals(problem: Problem, pagerank: Array) -> FairRanking:
    """`lfpr-o`: as `lfpr-u`, but residuals land where they lose the least.

        minimise ‖x − p‖²  over fair x,  subject to  x − (1−γ)Pᵀx − γv ≥ 0

    P holds the edges' probabilities and v the fair jump, so the left side is the residual mass that
    lands on each node. Outside a targeted set nothing changes: there it is part of P, and the left
    side must be 0.
    """
    walk, pools = uniform_walk(problem), problem.pools
    programme = Programme(
        "lfpr-o",
        replace(walk, landing=pools.columns(landing_shares(walk) * ~pools.inside)),
        fair_walk=partial(landing_by, walk, pools),
        constant=problem.jump_probability * walk.jump[:, 0],
        least_multiplier=np.where(pools.inside, 0, -np.inf) if pools.is_targeted else 0.0,
    )
    found = optimise(problem, programme, pagerank)
    assert found.walk is not None
    return replace(found, node_columns={"residual_share": landing_shares(found.walk)})
