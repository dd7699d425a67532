"""Every fair method, by name."""

from collections.abc import Sequence
from dataclasses import replace

from fairspark.engine.array import gather_sums
from fairspark.engine.solver import Columns, System
from fairspark.rankings.fairrari import fairrari
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.jumps import optimal_jumps
from fairspark.rankings.projection import project, squared_distance
from fairspark.rankings.residuals import optimal_residuals
from fairspark.walks.local import landing_by, local_walk, to_all_alike, to_neighbours
from fairspark.walks.walk import Walk


def riders(goal: Goal, method: str) -> list[System]:
    """What the method can solve in the same passes as PageRank, if anything."""
    return [_uniform_walk(goal, method).ranking(method)] if method in ("lfpr-n", "lfpr-u") else []


def fair_ranking(
    goal: Goal, method: str, pagerank: Vector, ridden: Sequence[Columns] = ()
) -> FairRanking:
    """`ridden` holds the solutions of the riders. Without them, the method solves its own."""
    if method == "projection":
        scores, bound = project(goal, pagerank)
        found, loss = FairRanking(scores), bound
    else:
        found = FairRanking(ridden[0][:, 0]) if ridden else _solved(goal, method, pagerank)
        losses = squared_distance(found.scores, pagerank)  # first, so that it shares the next job
        bound = project(goal, pagerank)[1]
        loss = float(gather_sums(losses)[0])
    facts = {"method": method, "utility_loss": loss, "lower_bound": bound}
    return replace(found, facts=facts | found.facts)


def _solved(goal: Goal, method: str, pagerank: Vector) -> FairRanking:
    if method == "fairrari":
        return fairrari(goal, pagerank)
    if method == "fspr":
        return optimal_jumps(goal, pagerank)
    walk = _uniform_walk(goal, method)
    if method == "lfpr-o":
        return optimal_residuals(goal, walk, pagerank)
    if method == "lfpr-p":
        walk = landing_by(walk, goal.pools, pagerank)
    return FairRanking(goal.solver.solve(walk.ranking(method))[0][:, 0], walk=walk)


def _uniform_walk(goal: Goal, method: str) -> Walk:
    """The method's locally fair walk, with residuals that land uniformly."""
    rule = to_neighbours if method == "lfpr-n" else to_all_alike
    return local_walk(goal.graph, goal.pools, rule, goal.jump_probability)
