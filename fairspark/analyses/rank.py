"""One ranking of the nodes, and what else the user asks of it."""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import findings, group_rows, share_columns
from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.engine.program import Outcome
from fairspark.graph.side import SideTable
from fairspark.metrics.cost import members_losing, squared_distance
from fairspark.metrics.measuring import Measurement, measure, together
from fairspark.metrics.shares import of_labelled, ranks_by
from fairspark.rankings.comparison import compare
from fairspark.rankings.fair_list import NO_SHARES, fair_list
from fairspark.rankings.methods import batched_systems, fair_ranking
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.rankings.projection import LowerBound
from fairspark.rankings.seeds import ListRules, seed_keys, seed_lists, seed_summary, seed_table
from fairspark.rankings.subsets import listed_nodes, read_floors, targeted_groups
from fairspark.rankings.transition import transition_columns, transition_tables
from fairspark.results.conversion import to_table
from fairspark.results.sections.rankings import Targeted
from fairspark.results.summary import Summary
from fairspark.settings.jobs import RankSettings
from fairspark.walks.walk import ordinary_walk

SIDE_TABLES = {
    "targeted_nodes": SideTable(("id",)),
    "floors": SideTable(("id",), numbers=("floor",)),
    "seeds": SideTable(("id",)),
}
TABLES = "nodes", "groups", "fair_list", "personalized", "comparison", "transition", "residuals"

Context = JobContext[RankSettings]


class Solved(NamedTuple):
    pagerank: Array
    problem: Problem | None = None  # if the run asks for anything fair
    fair: FairRanking | None = None  # if its method is a fair one


def rank(context: Context) -> Outcome:
    graph, settings = context.graph, context.settings
    seeds = None
    if settings.seeds:  # first, so that a bad table is refused before any solve
        seeds = seed_keys(graph, listed_nodes(graph, context.side_tables["seeds"], "--seeds"))
    with context.stopwatch.stage("solve"):
        solved = _solve_fair(context) if settings.is_fair else _solve_plain(context)
    with context.stopwatch.stage("measure"):
        outcome = _measured(context, solved) | _node_tables(context, solved)
    if seeds is not None:
        with context.stopwatch.stage("personalize"):
            outcome |= _personalized(context, solved.fair, seeds)
    if solved.problem and settings.compare:
        with context.stopwatch.stage("compare"):
            rows = compare(solved.problem, solved.pagerank, settings.compare, settings.compare_phi)
            outcome |= Outcome(Summary(comparison=rows), {"comparison": to_table(rows)})
    return outcome


def _solve_plain(context: Context) -> Solved:
    walk = ordinary_walk(context.graph, context.settings.jump_probability)
    return Solved(context.solver.solve(walk.ranking("pagerank"))[0][:, 0])


def _solve_fair(context: Context) -> Solved:
    graph, settings, given = context.graph, context.settings, context.side_tables
    floors = read_floors(graph, given["floors"]) if settings.floors else None
    inside = None
    if settings.targeted_nodes:
        inside = listed_nodes(graph, given["targeted_nodes"], "--targeted-nodes")
    method, gamma = settings.method, settings.jump_probability
    problem = Problem(
        graph, context.targets, context.solver, gamma, settings.tolerance, floors=floors
    )
    # A targeted walk is built after PageRank, and a batched walk is not kept for further use.
    needs_own_solve = settings.is_targeted or settings.seeds or settings.write_transition
    solution, *batched = context.solver.solve(
        problem.ordinary_walk().ranking("pagerank"),
        *([] if method == "pagerank" or needs_own_solve else batched_systems(problem, method)),
    )
    pagerank = solution[:, 0]
    if settings.targeted_top:
        inside = ranks_by(graph, pagerank) <= min(settings.targeted_top, graph.node_count)
    if inside is not None:
        problem = replace(problem, targeted=targeted_groups(graph, inside, pagerank))
    if method == "pagerank":
        return Solved(pagerank, problem)
    return Solved(pagerank, problem, fair_ranking(problem, method, pagerank, batched))


def _measured(context: Context, solved: Solved) -> Outcome:
    pagerank, problem, fair = solved
    wanted = [_groups(context, pagerank, fair)] if context.attributes else []
    if problem and fair:
        wanted.append(_cost(problem, pagerank, fair))
        if context.settings.is_targeted:
            wanted.append(_targeted_shares(problem, pagerank, fair))
    if length := context.settings.fair_list:
        wanted.append(_fair_list(context, pagerank, fair.scores if fair else pagerank, length))
    return reduce(operator.or_, measure(together(*wanted)), Outcome(Summary()))


def _groups(context: Context, pagerank: Array, fair: FairRanking | None) -> Measurement[Outcome]:
    scores = fair.scores if fair else None
    columns = yield from together(*(share_columns(a, pagerank, scores) for a in context.attributes))
    return findings(context, group_rows(columns))


def _cost(problem: Problem, pagerank: Array, fair: FairRanking) -> Measurement[Outcome]:
    bound = LowerBound(problem, pagerank)
    losers = members_losing(problem.targets, pagerank, fair.scores)
    loss, bound_sums, losing = yield squared_distance(fair.scores, pagerank), bound.sums, losers
    least = fair.summary.lower_bound or bound.value(bound_sums)
    section = replace(
        fair.summary, utility_loss=float(loss), lower_bound=least, members_losing=float(losing)
    )
    return Outcome(Summary(utility_loss=float(loss), fair_ranking=section))


def _targeted_shares(problem: Problem, pagerank: Array, fair: FairRanking) -> Measurement[Outcome]:
    pools = problem.pools
    sums = yield pools.sums(pagerank), pools.sums(fair.scores)
    inside = slice(len(pools.shares))
    before, after = of_labelled(np.array(sums)[:, inside])[:, problem.targets.protected]
    nodes = int(pools.sizes[inside].sum())
    section = Targeted(nodes=nodes, pagerank_share=before, fair_pagerank_share=after)
    return Outcome(Summary(targeted=section))


def _fair_list(
    context: Context, pagerank: Array, scores: Array, length: int
) -> Measurement[Outcome]:
    section, table = yield from fair_list(context.graph, context.targets, pagerank, scores, length)
    section = replace(section, method=context.settings.method)
    return Outcome(Summary(fair_list=section), {"fair_list": table})


def _node_tables(context: Context, solved: Solved) -> Outcome:
    graph, settings, (pagerank, problem, fair) = context.graph, context.settings, solved
    labels = (
        graph.groups.labels()
        if graph.attributes
        else map_blocks(pa.nulls, graph.sizes, pa.string())
    )
    columns: dict[str, Distributed[Any]] = {"group": labels, "pagerank": pagerank}
    tables = {}
    if problem and fair:
        columns |= {"fair_pagerank": fair.scores, **fair.node_columns}
        if settings.is_targeted:
            columns["targeted"] = problem.pools.inside
        if settings.write_transition:
            assert fair.walk is not None
            columns |= transition_columns(problem, fair.walk)
            tables = transition_tables(problem, fair.walk)
    return Outcome(Summary(), {"nodes": graph.table(columns), **tables})


def _personalized(context: Context, fair: FairRanking | None, seeds: np.ndarray) -> Outcome:
    graph, settings = context.graph, context.settings
    walk = fair.walk if fair else ordinary_walk(graph, settings.jump_probability)
    assert walk is not None
    shares = context.targets.shares if settings.fair_list else NO_SHARES
    rules = ListRules(settings.seed_results, settings.new_only, shares)
    entries = seed_lists(graph, walk, context.solver, seeds, rules)
    shown = None if context.protected is None else seed_summary(context.targets, entries, rules)
    tables = {"personalized": seed_table(graph, entries)}
    return Outcome(Summary(seeds=len(seeds), seed_lists=shown), tables)
