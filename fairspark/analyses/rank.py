"""One ranking of the nodes, and what else the user asks of it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import findings, shares_by_attribute
from fairspark.engine.array import Distributed, gather_sums, map_blocks
from fairspark.engine.program import Outcome
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable
from fairspark.metrics.shares import of_labelled
from fairspark.rankings.chosen import listed_nodes, read_floors, targeted_groups, top_nodes
from fairspark.rankings.comparison import compare, comparison_table
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.methods import fair_ranking, riders
from fairspark.rankings.seeds import personalized_tops, seed_keys
from fairspark.rankings.transition import transition_columns, transition_tables
from fairspark.results.summary import Summary
from fairspark.settings.jobs import RankSettings
from fairspark.walks.walk import ordinary_walk

SIDE_TABLES = {
    "targeted_nodes": SideTable(("id",)),
    "floors": SideTable(("id",), numbers=("floor",)),
    "seeds": SideTable(("id",)),
}


def rank(context: JobContext[RankSettings]) -> Outcome:
    graph, settings = context.graph, context.settings
    seeds = _seeds(context)
    with context.stopwatch.stage("solve"):
        pagerank, goal, fair = _solve(context)
    with context.stopwatch.stage("measure"):
        by_attribute = shares_by_attribute(context, pagerank, fair.scores if fair else None)
        facts, tables = findings(context, by_attribute)
        columns: dict[str, Any] = {"group": _labels(graph), "pagerank": pagerank}
        if goal and fair:
            columns |= {"fair_pagerank": fair.scores, **fair.node_columns}
            facts |= {"utility_loss": fair.facts["utility_loss"], "fair_ranking": fair.facts}
            if settings.targeted_top or settings.targeted_nodes:
                columns["targeted"] = goal.pools.inside
                facts["targeted"] = _targeted_shares(goal, pagerank, fair.scores)
            if settings.write_transition and fair.walk:
                columns |= transition_columns(goal, fair.walk)
                tables |= transition_tables(goal, fair.walk)
    if seeds is not None:
        with context.stopwatch.stage("personalize"):
            walk = (fair and fair.walk) or ordinary_walk(graph, settings.jump_probability)
            tables["personalized"] = personalized_tops(
                graph, columns["group"], walk, context.solver, seeds, settings.seed_results
            )
            facts["seeds"] = len(seeds)
    if goal and settings.compare:
        with context.stopwatch.stage("compare"):
            facts["comparison"] = compare(goal, pagerank, settings.compare, settings.compare_phi)
            tables["comparison"] = comparison_table(facts["comparison"])
    return Outcome(Summary(**facts), {"nodes": graph.table(columns), **tables})


def _solve(context: JobContext[RankSettings]) -> tuple[Vector, Goal | None, FairRanking | None]:
    graph, settings, given = context.graph, context.settings, context.side_tables
    system = ordinary_walk(graph, settings.jump_probability).ranking("pagerank")
    if not settings.is_fair:
        return context.solver.solve(system)[0][:, 0], None, None
    floors = read_floors(graph, given.pop("floors")) if settings.floors else None
    goal = Goal(graph, context.targets, context.solver, settings.jump_probability, floors=floors)
    inside = None
    if settings.targeted_nodes:
        inside = listed_nodes(graph, given.pop("targeted_nodes"), "--targeted-nodes")
    # A targeted walk is built after PageRank, and a ridden one is not kept for further use.
    alone = (
        inside is not None or settings.targeted_top or settings.seeds or settings.write_transition
    )
    solved, *ridden = context.solver.solve(
        system, *([] if alone else riders(goal, settings.method))
    )
    pagerank = solved[:, 0]
    del system, solved
    if settings.targeted_top:
        inside = top_nodes(graph, pagerank, settings.targeted_top)
    if inside is not None:
        goal = replace(goal, targeted=targeted_groups(graph, inside, pagerank))
    if settings.method == "pagerank":
        return pagerank, goal, None
    return pagerank, goal, fair_ranking(goal, settings.method, pagerank, ridden)


def _labels(graph: Graph) -> Distributed[pa.Array]:
    return (
        graph.groups.labels()
        if graph.attributes
        else map_blocks(pa.nulls, graph.sizes, pa.string())
    )


def _seeds(context: JobContext[RankSettings]) -> np.ndarray | None:
    if not context.settings.seeds:
        return None
    return seed_keys(
        context.graph, listed_nodes(context.graph, context.side_tables.pop("seeds"), "--seeds")
    )


def _targeted_shares(goal: Goal, pagerank: Vector, fair: Vector) -> dict[str, Any]:
    """The protected group's share of the mass on the targeted set's labelled nodes."""
    pools = goal.pools
    sums = np.array(gather_sums(pools.sums(pagerank), pools.sums(fair)))[:, : len(pools.shares)]
    before, after = of_labelled(sums)[:, goal.targets.protected].tolist()
    nodes = int(pools.sizes[: len(pools.shares)].sum())
    return {"nodes": nodes, "pagerank_share": before, "fair_pagerank_share": after}
