"""One ranking of the nodes, and what else the user asks of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import findings, share_columns
from fairspark.engine.array import Array
from fairspark.engine.program import Outcome
from fairspark.graph.groups import Groups
from fairspark.graph.side import SideTable
from fairspark.metrics.measuring import Measurement, measure, together
from fairspark.metrics.shares import of_labelled, ranks_by
from fairspark.rankings.comparison import compare
from fairspark.rankings.cost import cost
from fairspark.rankings.fair_list import NO_SHARES, fair_list
from fairspark.rankings.methods import batched_systems, fair_ranking
from fairspark.rankings.problem import FairRanking, Problem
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
    graph, settings, seeds = context.graph, context.settings, None
    if not graph.attributes:  # then every node is unlabelled
        nobody = Groups("", [], graph.full(0), np.array([graph.node_count]))
        context = replace(context, graph=replace(graph, attributes=[nobody]))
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
    problem, method, inside = context.ranking_problem, settings.method, None
    if settings.floors:
        problem = replace(problem, floors=read_floors(graph, given["floors"]))
    if settings.targeted_nodes:
        inside = listed_nodes(graph, given["targeted_nodes"], "--targeted-nodes")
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
    (pagerank, problem, fair), settings = solved, context.settings
    scores = fair.scores if fair else None
    costs = targeted = listing = None
    if problem and fair:
        costs = cost(problem, pagerank, fair)
        targeted = _targeted(problem, pagerank, fair) if settings.is_targeted else None
    if problem and settings.fair_list:
        listing = fair_list(problem, pagerank, fair, settings.fair_list)
    shares = together(*(share_columns(own, pagerank, scores) for own in context.attributes))
    columns, section, inside, listed = measure(together(shares, costs, targeted, listing))
    loss = section.utility_loss if section else None
    outcome = Outcome(Summary(utility_loss=loss, fair_ranking=section, targeted=inside))
    if listed:
        outcome |= Outcome(Summary(fair_list=listed[0]), {"fair_list": listed[1]})
    return findings(context, columns) | outcome


def _targeted(problem: Problem, pagerank: Array, fair: FairRanking) -> Measurement[Targeted]:
    pools = problem.pools
    sums = yield pools.totals(pagerank), pools.totals(fair.scores)
    inside = slice(len(pools.shares))
    before, after = of_labelled(np.array(sums)[:, inside])[:, problem.targets.protected]
    nodes = int(pools.sizes[inside].sum())
    return Targeted(nodes=nodes, pagerank_share=before, fair_pagerank_share=after)


def _node_tables(context: Context, solved: Solved) -> Outcome:
    graph, settings, (pagerank, problem, fair) = context.graph, context.settings, solved
    columns, tables = {"group": graph.groups.labels(), "pagerank": pagerank}, {}
    if problem and fair:
        columns |= {"fair_pagerank": fair.scores, **fair.node_columns}
        if settings.is_targeted:
            columns["targeted"] = problem.pools.inside
        if settings.write_transition:
            assert fair.walk is not None
            columns |= transition_columns(problem.pools, fair.walk)
            tables = transition_tables(graph, fair.walk)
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
