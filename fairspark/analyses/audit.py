"""The audit: PageRank, its personalized kinds, a fair ranking, metrics and recommendations."""

from typing import Any

import numpy as np

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import Columns, findings, shares_by_attribute
from fairspark.analyses.personalized import Personalized, by_label, solve_personalized
from fairspark.analyses.recommend import link_problem, recommendations
from fairspark.engine.array import gather_sums
from fairspark.engine.program import Outcome
from fairspark.links.rules import read_rules
from fairspark.metrics import cost, personal, shares
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.methods import fair_ranking, riders
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.targets import Targets
from fairspark.walks.walk import ordinary_walk


def audit(context: JobContext[AuditSettings]) -> Outcome:
    graph, settings, targets = context.graph, context.settings, context.targets
    rules = read_rules(graph, context.side_tables)
    with context.stopwatch.stage("solve"):
        walk = ordinary_walk(graph, settings.jump_probability)
        goal = Goal(graph, targets, context.solver, settings.jump_probability)
        solved, ridden = solve_personalized(
            walk, targets, context.solver, riders(goal, settings.method)
        )
        fair = fair_ranking(goal, settings.method, solved.pagerank[:, 0], ridden)
    with context.stopwatch.stage("measure"):
        measured = _measure(context, solved, fair)
    del goal, fair, ridden  # so that their stored values can be deleted
    with context.stopwatch.stage("recommend"):
        problem = link_problem(context)
        start = problem.standing(walk, solved.pagerank, solved.protected_and_labelled(targets))
        advice = recommendations(problem, rules, start)
    return measured | advice


def _measure(
    context: JobContext[AuditSettings], solved: Personalized, fair: FairRanking
) -> Outcome:
    graph, targets, groups = context.graph, context.targets, context.graph.groups
    pagerank, masses = solved.pagerank[:, 0], solved.protected_and_labelled(targets)
    gamma, tolerance = context.settings.jump_probability, context.settings.tolerance
    organic = personal.organic_shares(targets, masses, gamma, tolerance)
    nodes = {
        "group": groups.labels(),
        "in_degree": graph.in_degrees,
        "out_degree": graph.out_degrees,
        "pagerank": pagerank,
        "fair_pagerank": fair.scores,
        "rank": shares.ranks_by(graph, pagerank),
        "fair_rank": shares.ranks_by(graph, fair.scores),
        "protected_mass": masses[:, 0],
        "protected_share": organic,
        "gap": organic - targets.phi,
    }
    by_attribute = shares_by_attribute(context, pagerank, fair.scores)
    homophily = _measure_structure(context, nodes["rank"], by_attribute)
    personalized = _measure_personalized(targets, solved, organic, by_attribute[0])
    changes = _measure_changes(context, nodes, by_attribute[0])
    facts, tables = findings(context, by_attribute)
    facts |= {
        "utility_loss": changes["utility_loss"],
        "fair_ranking": fair.facts | changes,
        "homophily": homophily[groups.attribute],
        "homophily_by_attribute": homophily,
        "personalized": personalized,
    }
    maps = {"mass_to": solved.mass_to, "rank_from": solved.rank_from}
    nodes |= {name: by_label(groups.names, columns) for name, columns in maps.items()}
    return Outcome(Summary(**facts), {"nodes": graph.table(nodes | fair.node_columns), **tables})


# Each of these adds its columns to those of the groups, and returns its figures for the summary.


def _measure_structure(
    context: JobContext[AuditSettings], ranks: Vector, by_attribute: list[Columns]
) -> dict[str, float]:
    tops, homophily = shares.top_sizes(context.graph.node_count), {}
    for columns, (groups, aims) in zip(by_attribute, context.attributes, strict=True):
        between, top = gather_sums(
            shares.edges_between(context.graph, groups), shares.counts_in_top(groups, ranks, tops)
        )
        columns |= shares.edge_columns(groups, aims, between)
        columns |= shares.top_columns(tops, top, aims)
        homophily[groups.attribute] = shares.homophily(between, groups.sizes)
    return homophily


def _measure_personalized(
    targets: Targets, solved: Personalized, organic: Vector, columns: Columns
) -> dict[str, float]:
    groups = targets.groups
    distribution, distance, mass_to, rank_from = gather_sums(
        personal.distribution(targets, organic),
        personal.distance(targets, organic),
        personal.sums_by_group(groups, solved.mass_to),
        personal.sums_by_group(groups, solved.rank_from),
    )
    columns |= personal.distribution_columns(distribution)
    columns["mass_to"] = _as_maps(groups.names, mass_to[:-1] / groups.sizes[:-1, None])
    columns["rank_from"] = _as_maps(groups.names, rank_from.T[: len(groups.names)])
    return personal.unfairness(distance, distribution)


def _measure_changes(
    context: JobContext[AuditSettings], nodes: dict[str, Any], columns: Columns
) -> dict[str, Any]:
    groups, count = context.graph.groups, context.graph.node_count
    ranks, fair_ranks, tops = nodes["rank"], nodes["fair_rank"], shares.top_sizes(count)
    costs, rises, top = gather_sums(
        cost.cost_sums(nodes["pagerank"], nodes["fair_pagerank"], ranks, fair_ranks, count),
        groups.sums(ranks - fair_ranks),
        shares.counts_in_top(groups, fair_ranks, tops),
    )
    columns["mean_rank_rise"] = rises[:-1] / groups.sizes[:-1]
    columns["fair_top_share"] = shares.top_columns(tops, top, context.targets.shares)["top_share"]
    return cost.cost(costs, count)


def _as_maps(names: list[str], rows: np.ndarray) -> list[dict[str, Any]]:
    return [dict(zip(names, row, strict=False)) for row in rows.tolist()]
