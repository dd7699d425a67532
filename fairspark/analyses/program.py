"""The course of a job on the blocks: prepare the graph, analyse it, and judge the result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fairspark.analyses.context import JobContext, job_context
from fairspark.analyses.preparation import checked_counts, prepare
from fairspark.engine.program import Outcome, Pieces
from fairspark.graph.side import SideTable
from fairspark.progress import Stopwatch, log
from fairspark.results.complements import Census
from fairspark.results.gate import check_limits, judge
from fairspark.results.history import StoredRun
from fairspark.results.summary import Summary
from fairspark.settings.jobs import GraphSettings

Analysis = Callable[[JobContext[Any]], Outcome]

_THREE_DIGITS = 5e-4  # as a relative error
_TIGHTENING = 1e-3  # of the tolerance, each time that the verdict is open
_FINEST_TOLERANCE = 1e-13  # rounding in double precision allows no less


def program(
    analysis: Analysis,
    settings: GraphSettings,
    layouts: Mapping[str, SideTable],
    inputs: Pieces,
    baseline: StoredRun | None = None,
) -> Outcome:
    """`baseline` is the earlier run that `--max-change` compares with."""
    stopwatch = Stopwatch()
    with stopwatch.stage("prepare"):
        prepared = prepare(inputs, settings, layouts)
        context = job_context(prepared, settings, stopwatch)
        counts = checked_counts(prepared, context.graph, settings)
    graph, census = context.graph, _census(context)
    log.info("  %s nodes, %s edges", f"{graph.node_count:,}", f"{graph.edge_count:,}")
    check_limits(settings, census, graph.node_count)
    if settings.validate_only:
        outcome = Outcome(Summary(protected=census.protected, group_sizes=dict(census.sizes)))
    else:
        outcome = _decided(analysis, context, census, baseline)
    record = Summary(
        input=counts,
        solves=context.solver.solves,
        seconds=stopwatch.seconds,
        blocks=graph.blocks.count,
    )
    return outcome | Outcome(record)


def _census(context: JobContext[Any]) -> Census:
    sizes, targets = {}, {}
    for groups, shares in context.attributes:
        sizes[groups.attribute] = dict(zip(groups.names, groups.sizes.tolist(), strict=False))
        targets[groups.attribute] = dict(zip(groups.names, shares.tolist(), strict=False))
    protected = None if context.protected is None else context.graph.groups.names[context.protected]
    return Census(sizes, targets, protected)


def _decided(
    analysis: Analysis, context: JobContext[Any], census: Census, baseline: StoredRun | None
) -> Outcome:
    """Analyse the graph, and again more exactly while a ratio is too near a limit to tell."""
    tolerance = min(context.solver.tolerance, _tolerance_for_three_digits(context, census))
    while True:
        solver = replace(context.solver, tolerance=tolerance, solves=[])
        # An analysis takes the side tables out of its context as it uses them.
        outcome = analysis(replace(context, solver=solver, side_tables=dict(context.side_tables)))
        context.solver.solves += solver.solves
        summary = outcome.summary | Summary(solves=solver.solves)
        judgement = judge(context.settings, summary, census, baseline)
        if judgement.decided or tolerance <= _FINEST_TOLERANCE:
            return outcome | Outcome(judgement.summary)
        tolerance = max(tolerance * _TIGHTENING, _FINEST_TOLERANCE)
        log.info("A ratio is too near a limit to tell. Solving again, to %.0e.", tolerance)


def _tolerance_for_three_digits(context: JobContext[Any], census: Census) -> float:
    """Of the ratio of every group that is shown, and of the protected one.

    The jumps alone give m of n nodes a PageRank of γ·m/n, so the error must be small beside that.
    """
    settings, node_count = context.settings, context.graph.node_count
    sizes = [size for own in census.sizes.values() for size in own.values()]
    wanted = [size for size in sizes if size >= settings.min_group_size]
    if context.protected is not None:
        wanted.append(sizes[context.protected])
    if not wanted:
        return settings.tolerance
    least_share = settings.jump_probability * min(wanted) / node_count
    return max(_THREE_DIGITS * least_share, _FINEST_TOLERANCE)
