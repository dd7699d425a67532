"""Several methods and target shares, measured side by side on one graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engine.array import gather_sums
from fairspark.metrics import cost, personal, shares
from fairspark.metrics.shares import Row
from fairspark.rankings.goal import FairRanking, Goal, InfeasibleError, Vector
from fairspark.rankings.methods import fair_ranking
from fairspark.walks.walk import Walk, ordinary_walk

_BY_SIZE = pa.map_(pa.int64(), pa.float64())
_SCHEMA = pa.schema(
    {
        "method": pa.string(),
        "phi": pa.float64(),
        "utility_loss": pa.float64(),
        "lower_bound": pa.float64(),
        "loss_over_bound": pa.float64(),
        "total_variation": pa.float64(),
        "top_overlap": _BY_SIZE,
        "top_share": _BY_SIZE,
        "wasserstein": pa.float64(),
        "mean_absolute_gap": pa.float64(),
        "refused": pa.string(),
    }
)


def compare(
    goal: Goal, pagerank: Vector, methods: Sequence[str], phis: Sequence[float]
) -> list[Row]:
    ranks = shares.ranks_by(goal.graph, pagerank)
    return [
        dict.fromkeys(_SCHEMA.names)
        | {"method": method, "phi": phi}
        | _measured(_aimed_at(goal, phi), method, pagerank, ranks)
        for phi in dict.fromkeys(phis or [goal.targets.phi])
        for method in dict.fromkeys(methods)
    ]


def comparison_table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, _SCHEMA)


def _aimed_at(goal: Goal, phi: float) -> Goal:
    """The other groups split the rest in proportion to their own targets."""
    targets = goal.targets
    aims = targets.shares * (1 - phi) / (1 - targets.phi)
    aims[targets.protected] = phi
    return replace(goal, targets=replace(targets, shares=aims))


def _measured(goal: Goal, method: str, pagerank: Vector, ranks: Vector) -> Row:
    graph, targets = goal.graph, goal.targets
    try:
        found = (
            FairRanking(pagerank, walk=ordinary_walk(graph, goal.jump_probability))
            if method == "pagerank"
            else fair_ranking(goal, method, pagerank)
        )
    except InfeasibleError as error:
        return {"refused": str(error)}
    fair_ranks, tops = shares.ranks_by(graph, found.scores), shares.top_sizes(graph.node_count)
    sums, in_top = gather_sums(
        cost.cost_sums(pagerank, found.scores, ranks, fair_ranks, graph.node_count),
        shares.counts_in_top(targets.groups, fair_ranks, tops),
    )
    costs, bound = cost.cost(sums, graph.node_count), found.facts.get("lower_bound")
    top_shares = map(_number, shares.of_labelled(in_top)[:, targets.protected])
    # A bound within PageRank's own error says that PageRank is fair already.
    has_ratio = bound is not None and bound > goal.solver.tolerance**2 / graph.node_count
    return {
        **{name: costs[name] for name in ("utility_loss", "total_variation", "top_overlap")},
        "lower_bound": bound,
        "loss_over_bound": costs["utility_loss"] / bound if has_ratio else None,
        "top_share": dict(zip(tops, top_shares, strict=True)),
        **({} if found.walk is None else _personalized_unfairness(goal, found.walk)),
    }


def _personalized_unfairness(goal: Goal, walk: Walk) -> Row:
    targets, solver = goal.targets, goal.solver
    (masses,) = solver.solve(walk.expectation("mass_to", targets.protected_and_labelled()))
    found = personal.unfairness_of(targets, masses, goal.jump_probability, solver.tolerance)
    return {name: _number(value) for name, value in found.items()}


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)
