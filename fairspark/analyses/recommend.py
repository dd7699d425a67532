"""Recommend changes to the graph, or report what the user's own would do."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import group_findings
from fairspark.engine.array import Array, compute
from fairspark.engine.program import Outcome
from fairspark.links import evaluate
from fairspark.links.advice import choose
from fairspark.links.changes import CHANGES, read_changes
from fairspark.links.edits import as_table
from fairspark.links.gainers import who_gains
from fairspark.links.limits import LISTS, Limits, read_limits
from fairspark.links.scoring.acceptance import TooFewExamplesError, train
from fairspark.links.selection.greedy import Choice
from fairspark.links.selection.reweighting import reweight
from fairspark.links.state import EditedGraph, Problem, State
from fairspark.metrics.personal import unfairness_of
from fairspark.results.sections.links import ENDINGS, Effect, Recommendations, WhatIf, falls_short
from fairspark.results.summary import Summary
from fairspark.settings.jobs import RecommendSettings

SIDE_TABLES = LISTS | {"changes": CHANGES}
LINK_TABLES = "recommendations", "edge_effects"
TABLES = "groups", "weights", *LINK_TABLES


def recommend(context: JobContext[RecommendSettings]) -> Outcome:
    if context.settings.action == "reweight":
        return _reweight(context)
    problem = link_problem(context)
    if "changes" in context.side_tables:
        return _what_if(context, problem)
    limits = read_limits(context.graph, context.settings, context.side_tables)
    with context.stopwatch.stage("solve"):
        start = State.original(problem)
    with context.stopwatch.stage("recommend"):
        advice = _recommendations(start, limits)
    return group_findings(context, start.pagerank) | advice


def recommendations_for(
    context: JobContext[Any], limits: Limits, pagerank: Array, masses: Array
) -> Outcome:
    """The audit's recommendations, from the vector of PageRank that it has solved.

    `masses` has the columns of `Targets.protected_and_labelled`, under each node's own walk.
    """
    return _recommendations(State.original(link_problem(context), (pagerank, masses)), limits)


def link_problem(context: JobContext[Any]) -> Problem:
    settings = context.settings
    return Problem(
        context.graph, context.targets, settings, context.solver, settings.jump_probability
    )


def _recommendations(start: State, limits: Limits) -> Outcome:
    graph, settings = limits.graph, limits.settings
    model = train(graph, settings) if settings.acceptance == "model" else None
    choice = choose(limits, start, model)
    found = Recommendations(
        **vars(_effect(start, choice.state, bool(choice.count))),
        count=choice.count,
        stopped=choice.stopped,
        message=_message(start.problem, choice),
        rounds=choice.rounds,
        search_exact=choice.search_exact,
        side_tables=limits.row_counts,
        acceptance_model=model,
    )
    has_probabilities = limits.has_probabilities or model is not None
    if has_probabilities and choice.count and settings.action == "add":
        expected = evaluate.expected_share(start, choice.edits)
        mean = float(choice.edits["probability"].sum()) / choice.count
        found = replace(found, expected_share=expected, mean_acceptance=mean)
    if settings.objective == "personalized":
        after = choice.state.masses_after(choice.state.edited)
        spreads = compute(*(abs(state.values).sum() / graph.node_count for state in (start, after)))
        found = replace(
            found,
            **_personalized(start, after),
            personalized_spread_before=float(spreads[0]),
            personalized_spread_after=float(spreads[1]),
        )
    if settings.baselines:
        with suppress(TooFewExamplesError):
            model = model if has_probabilities else train(graph, settings)
        found = replace(found, baselines=evaluate.baselines(limits, start, choice, model))
    numbers = ["gain", "round", "weight"] + ["probability"] * has_probabilities
    tables = {"recommendations": as_table(graph, choice.edits, choice.count, numbers)}
    if settings.edge_effects:
        tables["edge_effects"], exact = evaluate.edge_effects(start)
        found = replace(found, edge_effects_exact=exact)
    return Outcome(Summary(recommendations=found), tables)


def _what_if(context: JobContext[RecommendSettings], problem: Problem) -> Outcome:
    with context.stopwatch.stage("solve"):
        start = State.original(problem)
    with context.stopwatch.stage("recommend"):
        edits, counts = read_changes(start.edited, context.side_tables["changes"])
        after = start.after(EditedGraph.by(problem, edits, "rewire"))
        found = WhatIf(**vars(_effect(start, after)) | _personalized(start, after), changes=counts)
    groups = group_findings(context, start.pagerank, after=after.pagerank)
    return groups | Outcome(Summary(what_if=found))


def _reweight(context: JobContext[RecommendSettings]) -> Outcome:
    with context.stopwatch.stage("recommend"):
        found = reweight(context.graph, context.targets, context.solver, context.settings)
    weights = Outcome(Summary(reweighting=found.summary), {"weights": found.weights})
    return group_findings(context, found.before) | weights


def _effect(before: State, after: State, changed: bool = True) -> Effect:
    targets, tolerance = before.problem.targets, before.problem.solver.tolerance
    return Effect(
        **vars(who_gains(targets, before.pagerank, after.pagerank, tolerance)) if changed else {},
        share_before=before.share,
        share_after=after.share,
        ratio_before=before.share / targets.phi,
        ratio_after=after.share / targets.phi,
    )


def _personalized(before: State, after: State) -> dict[str, Any]:
    problem, found = before.problem, {}
    for when, state in (("before", before), ("after", after)):
        figures = unfairness_of(
            problem.targets, state.masses, problem.jump_probability, problem.solver.tolerance
        )
        found[f"wasserstein_{when}"] = figures.wasserstein
        found[f"mean_absolute_gap_{when}"] = figures.mean_absolute_gap
    return found


def _message(problem: Problem, choice: Choice) -> str:
    message, objective = ENDINGS[choice.stopped], problem.settings.objective
    if objective == "broad" and choice.stopped == "candidates":
        message = "No further candidate that was considered would help the group broadly."
    if falls_short(objective, choice.stopped):
        gap = problem.targets.phi - choice.state.share
        message += f" The share is still {gap:.6f} below its target."
    return message
