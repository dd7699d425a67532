"""Recommend changes to the graph, or report what the user's own would do."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import group_findings
from fairspark.engine.array import Array, Distributed, gather_sums, map_blocks
from fairspark.engine.program import Outcome
from fairspark.links.changes import read_changes
from fairspark.links.choice import Choice
from fairspark.links.effects import edge_effects
from fairspark.links.endings import ENDINGS, falls_short
from fairspark.links.expected import expected_share
from fairspark.links.listing import as_table
from fairspark.links.optimum import choose_optimum, has_optimum
from fairspark.links.prediction.baselines import baselines
from fairspark.links.prediction.shortlist import modelled_rules
from fairspark.links.rounds import choose_in_rounds
from fairspark.links.rules import Rules, read_rules
from fairspark.links.standing import Problem, Standing
from fairspark.metrics import personal
from fairspark.results.summary import Summary
from fairspark.settings.jobs import RecommendSettings
from fairspark.walks.walk import ordinary_walk


def recommend(context: JobContext[RecommendSettings]) -> Outcome:
    problem, changes = link_problem(context), context.side_tables.pop("changes", None)
    rules = read_rules(context.graph, context.side_tables)
    with context.stopwatch.stage("solve"):
        start = problem.solve()
    with context.stopwatch.stage("recommend"):
        if changes is not None:
            return _what_if(context, start, changes)
        advice = recommendations(problem, rules, start)
    return group_findings(context, start.pagerank[:, 0]) | advice


def recommendations_for(context: JobContext[Any], pagerank: Array, masses: Array) -> Outcome:
    """The audit's recommendations, from the vector of PageRank that it has solved.

    `masses` has the columns of `Targets.protected_and_labelled`, under each node's own walk.
    """
    problem = link_problem(context)
    walk = ordinary_walk(context.graph, context.settings.jump_probability)
    rules = read_rules(context.graph, context.side_tables)
    return recommendations(problem, rules, problem.standing(walk, pagerank[:, None], masses))


def link_problem(context: JobContext[Any]) -> Problem:
    return Problem(
        context.graph,
        context.targets,
        context.settings,
        context.solver,
        context.settings.jump_probability,
    )


def recommendations(problem: Problem, rules: Rules, start: Standing) -> Outcome:
    settings = problem.settings
    given_rules, model = rules, None
    if settings.acceptance == "model":
        rules, model = modelled_rules(problem, rules, start)
    choose = choose_optimum if has_optimum(problem, rules) else choose_in_rounds
    choice = choose(problem, rules, start)
    facts = {
        "count": choice.count,
        "share_before": start.share,
        "share_after": choice.standing.share,
        "stopped": choice.stopped,
        "message": _message(problem, choice),
        "rounds": choice.rounds,
        **({"side_tables": rules.counts} if rules.counts else {}),
    }
    numbers = ["gain", "round", "weight"]
    if rules.has_probabilities:
        numbers.append("probability")
    if rules.has_probabilities and choice.count and settings.action == "add":
        facts["expected_share"] = expected_share(problem, start, choice.moves)
        (accepted,) = gather_sums(map_blocks(np.sum, choice.moves["probability"]))
        facts["mean_acceptance"] = accepted / choice.count
    if model:
        facts["acceptance_model"] = asdict(model)
    if settings.baselines:
        facts["baselines"] = baselines(problem, given_rules, start, choice, model)
    if settings.objective == "personalized":
        after = problem.solve(choice.moves, choice.standing)
        facts |= _before_and_after(problem, start, after)
    tables = {"recommendations": as_table(problem.graph, choice.moves, choice.count, numbers)}
    if settings.edge_effects:
        tables["edge_effects"] = edge_effects(problem, start)
    return Outcome(Summary(recommendations=facts), tables)


def _what_if(
    context: JobContext[Any],
    start: Standing,
    changes: Distributed[pa.Table],
) -> Outcome:
    problem = link_problem(context)
    moves, counts = read_changes(context.graph, start, changes)
    after = problem.solve(moves, start)
    what_if = {"changes": counts, **_before_and_after(problem, start, after)}
    found = group_findings(context, start.pagerank[:, 0], after=after.pagerank[:, 0])
    return found | Outcome(Summary(what_if=what_if))


def _message(problem: Problem, choice: Choice) -> str:
    message = ENDINGS[choice.stopped]
    if falls_short(problem.settings.objective, choice.stopped):
        gap = problem.targets.phi - choice.standing.share
        message += f" The share is still {gap:.6f} below its target."
    return message


def _before_and_after(problem: Problem, before: Standing, after: Standing) -> dict[str, float]:
    targets = problem.targets
    found: dict[str, float] = {}
    for when, standing in (("before", before), ("after", after)):
        figures = {"share": standing.share, "ratio": standing.share / targets.phi}
        figures |= vars(
            personal.unfairness_of(
                targets, standing.masses, problem.jump_probability, problem.solver.tolerance
            )
        )
        found |= {f"{name}_{when}": figure for name, figure in figures.items()}
    return found
