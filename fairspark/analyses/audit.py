"""The audit: PageRank, its personalized kinds, a fair ranking, metrics and recommendations."""

from typing import Any

import numpy as np

from fairspark.analyses.case import Case
from fairspark.analyses.findings import Columns, findings, shares_by_attribute
from fairspark.analyses.personalized import Personalized, by_label, solve_personalized
from fairspark.analyses.recommend import link_problem, recommendations
from fairspark.engine.spread import gather_sums
from fairspark.engine.tasks import Outcome
from fairspark.links.rules import read_rules
from fairspark.metrics import cost, personal, shares
from fairspark.rankings.goal import FairRanking, Goal, Vector
from fairspark.rankings.methods import fair_ranking, riders
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.targets import Targets
from fairspark.walks.walk import ordinary_walk


def audit(case: Case[AuditSettings]) -> Outcome:
    graph, settings, targets = case.graph, case.settings, case.targets
    rules = read_rules(graph, case.side_tables)
    with case.stopwatch.stage("solve"):
        walk = ordinary_walk(graph, settings.jump_probability)
        goal = Goal(graph, targets, case.solver, settings.jump_probability)
        solved, ridden = solve_personalized(
            walk, targets, case.solver, riders(goal, settings.method)
        )
        fair = fair_ranking(goal, settings.method, solved.pagerank[:, 0], ridden)
    with case.stopwatch.stage("measure"):
        measured = _measure(case, solved, fair)
    del goal, fair, ridden  # so that their stored values can be deleted
    with case.stopwatch.stage("recommend"):
        problem = link_problem(case)
        start = problem.standing(walk, solved.pagerank, solved.protected_and_labelled(targets))
        advice = recommendations(problem, rules, start)
    return Outcome(measured.facts | advice.facts, measured.tables | advice.tables)


def _measure(case: Case[AuditSettings], solved: Personalized, fair: FairRanking) -> Outcome:
    graph, targets, groups = case.graph, case.targets, case.graph.groups
    pagerank, masses = solved.pagerank[:, 0], solved.protected_and_labelled(targets)
    gamma, tolerance = case.settings.jump_probability, case.settings.tolerance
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
    by_attribute = shares_by_attribute(case, pagerank, fair.scores)
    homophily = _measure_structure(case, nodes["rank"], by_attribute)
    personalized = _measure_personalized(targets, solved, organic, by_attribute[0])
    changes = _measure_changes(case, nodes, by_attribute[0])
    facts, tables = findings(case, by_attribute)
    facts |= {
        "utility_loss": changes["utility_loss"],
        "fair_ranking": fair.facts | changes,
        "homophily": homophily[groups.attribute],
        "homophily_by_attribute": homophily,
        "personalized": personalized,
    }
    maps = {"mass_to": solved.mass_to, "rank_from": solved.rank_from}
    nodes |= {name: by_label(groups.names, columns) for name, columns in maps.items()}
    return Outcome(facts, {"nodes": graph.table(nodes | fair.node_columns), **tables})


# Each of these adds its columns to those of the groups, and returns its figures for the summary.


def _measure_structure(
    case: Case[AuditSettings], ranks: Vector, by_attribute: list[Columns]
) -> dict[str, float]:
    tops, homophily = shares.top_sizes(case.graph.node_count), {}
    for columns, (groups, aims) in zip(by_attribute, case.attributes, strict=True):
        between, top = gather_sums(
            shares.edges_between(case.graph, groups), shares.counts_in_top(groups, ranks, tops)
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
    case: Case[AuditSettings], nodes: dict[str, Any], columns: Columns
) -> dict[str, Any]:
    groups, count = case.graph.groups, case.graph.node_count
    ranks, fair_ranks, tops = nodes["rank"], nodes["fair_rank"], shares.top_sizes(count)
    costs, rises, top = gather_sums(
        cost.cost_sums(nodes["pagerank"], nodes["fair_pagerank"], ranks, fair_ranks, count),
        groups.sums(ranks - fair_ranks),
        shares.counts_in_top(groups, fair_ranks, tops),
    )
    columns["mean_rank_rise"] = rises[:-1] / groups.sizes[:-1]
    columns["fair_top_share"] = shares.top_columns(tops, top, case.targets.shares)["top_share"]
    return cost.cost(costs, count)


def _as_maps(names: list[str], rows: np.ndarray) -> list[dict[str, Any]]:
    return [dict(zip(names, row, strict=False)) for row in rows.tolist()]
