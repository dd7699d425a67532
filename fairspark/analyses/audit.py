"""The audit: PageRank, its personalized kinds, a fair ranking, metrics and recommendations."""

from dataclasses import replace

from fairspark.analyses import recommend
from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import furthest_short, worst_first
from fairspark.analyses.measurements import measure_audit
from fairspark.analyses.personalized import Solved, solve_personalized
from fairspark.analyses.previous import EarlierAudit, EarlierNodes
from fairspark.engine.program import Outcome
from fairspark.links.limits import LISTS, read_limits
from fairspark.rankings.methods import batched_systems, fair_ranking
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.walk import Walk, ordinary_walk

SIDE_TABLES = LISTS
TABLES = "nodes", "groups", *recommend.LINK_TABLES


def audit(context: JobContext[AuditSettings], earlier: EarlierAudit | None = None) -> Outcome:
    graph, settings, is_scan = context.graph, context.settings, context.protected is None
    before = EarlierNodes(graph, earlier, context.side_tables.pop("previous")) if earlier else None
    limits = read_limits(graph, settings, context.side_tables)  # a bad list stops before any solve
    with context.stopwatch.stage("solve"):
        walk = ordinary_walk(graph, settings.jump_probability)
        # These solves depend on the targets alone, so in a scan any group may stand as protected.
        solved = _solve(replace(context, protected=context.protected or 0), walk, before)
        if is_scan:
            context = replace(context, protected=furthest_short(context, solved.pagerank))
        fair = fair_ranking(
            context.ranking_problem, settings.method, solved.pagerank, solved.batched
        )

    def measure() -> Outcome:
        with context.stopwatch.stage("measure"):
            return measure_audit(context, walk, solved, fair, before)

    def advise() -> Outcome:
        with context.stopwatch.stage("recommend"):
            masses = solved.mass_to @ context.targets.marks
            return recommend.recommendations_for(context, limits, solved.pagerank, masses)

    measured, advice = graph.blocks.both(measure, advise)
    return (worst_first(measured) if is_scan else measured) | advice


def _solve(context: JobContext[AuditSettings], walk: Walk, before: EarlierNodes | None) -> Solved:
    batched = batched_systems(context.ranking_problem, context.settings.method)
    if before:
        batched = [replace(system, start=before.fair_pagerank()) for system in batched]
    return solve_personalized(context.graph, walk, context.solver, batched, before)
