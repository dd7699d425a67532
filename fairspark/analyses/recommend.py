"""Recommend changes to the graph, or report what the user's own would do."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import group_findings
from fairspark.engine.array import Array, compute
from fairspark.engine.program import Outcome
from fairspark.links import evaluate
from fairspark.links.advice import choose
from fairspark.links.changes import CHANGES, read_changes
from fairspark.links.edits import as_table
from fairspark.links.limits import LISTS, Limits, read_limits
from fairspark.links.scoring.acceptance import TooFewExamplesError, train
from fairspark.links.selection.greedy import Choice
from fairspark.links.selection.reweighting import reweight
from fairspark.links.state import Problem, State
from fairspark.metrics.personal import unfairness_of
from fairspark.results.sections.links import ENDINGS, Effect, Recommendations, WhatIf, falls_short
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings, RecommendSettings

AnyEffect = TypeVar("AnyEffect", bound=Effect)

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
    context: JobContext[AuditSettings], limits: Limits, pagerank: Array, masses: Array
) -> Outcome:
    """The audit's recommendations, from the vector of PageRank that it has solved.

    `masses` has the columns of `Targets.protected_and_labelled`, under each node's own walk.
    """
    return _recommendations(State.original(link_problem(context), (pagerank, masses)), limits)


def link_problem(context: JobContext[AuditSettings] | JobContext[RecommendSettings]) -> Problem:
    jump_probability = context.settings.jump_probability
    return Problem(context.graph, context.targets, context.solver, jump_probability)


def _recommendations(start: State, limits: Limits) -> Outcome:
    graph, settings = limits.graph, limits.settings
    model = train(graph, settings) if settings.acceptance == "model" else None
    choice = choose(limits, start, model)
    found = Recommendations(
        **vars(_effect(start, choice.state)),
        count=choice.count,
        stopped=choice.stopped,
        message=_message(settings.objective, choice),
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
        after = start.after(choice.edits, settings.action, near=choice.state)
        spreads = compute(*(abs(state.values).sum() / graph.node_count for state in (start, after)))
        found = replace(
            _with_personalized(found, start, after),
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
        tables["edge_effects"], exact = evaluate.edge_effects(start, settings.edge_effects)
        found = replace(found, edge_effects_exact=exact)
    return Outcome(Summary(recommendations=found), tables)


def _what_if(context: JobContext[RecommendSettings], problem: Problem) -> Outcome:
    with context.stopwatch.stage("solve"):
        start = State.original(problem)
    with context.stopwatch.stage("recommend"):
        edits, counts = read_changes(start.edited, context.side_tables["changes"])
        after = start.after(edits, "rewire")
        effect = _with_personalized(_effect(start, after), start, after)
        found = WhatIf(**vars(effect), changes=counts)
    groups = group_findings(context, start.pagerank, after=after.pagerank)
    return groups | Outcome(Summary(what_if=found))


def _reweight(context: JobContext[RecommendSettings]) -> Outcome:
    with context.stopwatch.stage("recommend"):
        found = reweight(context.graph, context.targets, context.solver, context.settings)
    weights = Outcome(Summary(reweighting=found.summary), {"weights": found.weights})
    return group_findings(context, found.before) | weights


def _effect(before: State, after: State) -> Effect:
    targets = before.problem.targets
    return Effect(
        **vars(after.gainers),
        share_before=before.share,
        share_after=after.share,
        ratio_before=before.share / targets.phi,
        ratio_after=after.share / targets.phi,
    )


def _with_personalized(effect: AnyEffect, before: State, after: State) -> AnyEffect:
    problem = before.problem
    old, new = (
        unfairness_of(problem.targets, masses, problem.jump_probability, problem.solver.tolerance)
        for masses in (before.masses, after.masses)
    )
    return replace(
        effect,
        wasserstein_before=old.wasserstein,
        wasserstein_after=new.wasserstein,
        mean_absolute_gap_before=old.mean_absolute_gap,
        mean_absolute_gap_after=new.mean_absolute_gap,
    )


def _message(objective: str, choice: Choice) -> str:
    message = ENDINGS[choice.stopped]
    if falls_short(objective, choice.stopped):
        gap = choice.state.problem.targets.phi - choice.state.share
        message += f" The share is still {gap:.6f} below its target."
    return message
