"""The course of a job on the blocks: prepare the graph, find its groups, and analyse it."""

from collections.abc import Callable, Mapping
from typing import Any

from fairspark.analyses.context import JobContext, job_context
from fairspark.analyses.preparation import checked_counts, prepare
from fairspark.engine.program import Outcome, Pieces
from fairspark.graph.side import SideTable
from fairspark.progress import Stopwatch, log
from fairspark.results.summary import Summary
from fairspark.settings.jobs import GraphSettings

Analysis = Callable[[JobContext[Any]], Outcome]


def program(
    analysis: Analysis, settings: GraphSettings, layouts: Mapping[str, SideTable], inputs: Pieces
) -> Outcome:
    stopwatch = Stopwatch()
    with stopwatch.stage("prepare"):
        prepared = prepare(inputs, settings, layouts)
        context = job_context(prepared, settings, stopwatch)
        counts = checked_counts(prepared, context.graph, settings)
    graph = context.graph
    log.info("  %s nodes, %s edges", f"{graph.node_count:,}", f"{graph.counts['edges']:,}")
    outcome = _counted(context) if settings.validate_only else analysis(context)
    record = Summary(
        input=counts,
        solves=context.solver.solves,
        seconds=stopwatch.seconds,
        blocks=graph.blocks.count,
    )
    return outcome | Outcome(record)


def _counted(context: JobContext[Any]) -> Outcome:
    sizes = {
        groups.attribute: dict(zip(groups.names, groups.sizes.tolist(), strict=False))
        for groups, _ in context.attributes
    }
    return Outcome(Summary(group_sizes=sizes))
