"""All that an audit measures once the solves are done, in one look at the distributed arrays."""

from dataclasses import dataclass, field, replace

from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import findings, group_rows, share_columns
from fairspark.analyses.personalized import Solved, by_label
from fairspark.analyses.previous import EarlierNodes
from fairspark.engine.array import Array, all_reduce
from fairspark.engine.program import Outcome
from fairspark.engine.sorting import Sorting
from fairspark.metrics import personal
from fairspark.metrics.catalogue import GROUP_METRICS, Audited
from fairspark.metrics.change import change_terms, split_change
from fairspark.metrics.contributions import gap_contributions, gap_sources
from fairspark.metrics.cost import cost, cost_sums, members_losing
from fairspark.metrics.inequality import Ordered, overall_gini
from fairspark.metrics.inferred import inferred_ratios
from fairspark.metrics.measuring import GroupColumns, Measurement, joined_columns, measure, together
from fairspark.metrics.mixing import mixing_of
from fairspark.metrics.shares import by_top, counts_in_top, of_labelled, ranks_by, top_sizes
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.rankings.projection import LowerBound
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.walk import Walk


@dataclass(frozen=True)
class Answer:
    """What one question adds to the summary, to `nodes/`, and to `groups/` for each attribute."""

    summary: Summary
    nodes: dict[str, Array] = field(default_factory=dict)
    groups: list[GroupColumns] = field(default_factory=list)  # perhaps for the first alone


def measure_audit(
    context: JobContext[AuditSettings],
    walk: Walk,
    solved: Solved,
    fair: FairRanking,
    before: EarlierNodes | None,
) -> Outcome:
    graph, pagerank = context.graph, solved.pagerank
    by_score = graph.sorted_by(pagerank)
    ranks = by_score.places() + 1
    answers: list[Answer] = measure(
        together(
            _shares(context, pagerank, fair.scores),
            _standing(context, walk, pagerank, by_score, ranks),
            _homophily(context),
            _fair_ranking(context, pagerank, ranks, fair),
            _personalized(context, solved),
            *([_change(context, walk, pagerank, before)] if before else []),
            *([_inferred(context, pagerank)] if context.settings.probability_column else []),
        )
    )
    summary, nodes = Summary(), {"group": graph.groups.labels()}
    by_attribute: list[GroupColumns] = [{} for _ in context.attributes]
    for answer in answers:
        summary, nodes = summary | answer.summary, nodes | answer.nodes
        for columns, more in zip(by_attribute, answer.groups, strict=False):
            columns |= more
    tables = {"nodes": graph.table(nodes)}
    return findings(context, group_rows(by_attribute)) | Outcome(summary, tables)


def _standing(
    context: JobContext[AuditSettings], walk: Walk, pagerank: Array, by_score: Sorting, ranks: Array
) -> Measurement[Answer]:
    """How each group stands, and why."""
    graph, targets, falling = context.graph, context.targets, by_score.arrange(pagerank)
    contributions = gap_contributions(walk, targets, pagerank)
    attributes = [
        Audited(
            graph=graph,
            groups=groups,
            targets=shares,
            pagerank=pagerank,
            ranks=ranks,
            ordered=Ordered(falling, replace(groups, codes=by_score.arrange(groups.codes))),
            gap_contributions=contributions,
            covariates=context.covariates,
        )
        for groups, shares in context.attributes
    ]
    gini, sources, *columns = yield from together(
        overall_gini(attributes[0].ordered),
        gap_sources(walk, targets, pagerank, contributions, sinks=graph.out_degrees == 0),
        *(joined_columns(*(metric(own) for metric in GROUP_METRICS)) for own in attributes),
    )
    nodes = {
        "in_degree": graph.in_degrees,
        "out_degree": graph.out_degrees,
        "pagerank": pagerank,
        "rank": ranks,
        "gap_contribution": contributions,
    }
    return Answer(Summary(gini=gini, gap_sources=sources), nodes, columns)


def _shares(
    context: JobContext[AuditSettings], pagerank: Array, fair: Array
) -> Measurement[Answer]:
    columns = yield from together(
        *(share_columns(own, pagerank, fair) for own in context.attributes)
    )
    return Answer(Summary(), groups=columns)


def _homophily(context: JobContext[AuditSettings]) -> Measurement[Answer]:
    attributes = [groups for groups, _ in context.attributes]
    found = yield from together(*(mixing_of(context.graph, groups) for groups in attributes))
    by_name = {groups.attribute: own for groups, own in zip(attributes, found, strict=True)}
    summary = Summary(
        assortativity=found[0].assortativity,
        assortativity_by_attribute={name: own.assortativity for name, own in by_name.items()},
        homophily=found[0].homophily,
        homophily_by_attribute={name: own.homophily for name, own in by_name.items()},
    )
    return Answer(summary, groups=[own.columns for own in found])


def _fair_ranking(
    context: JobContext[AuditSettings], pagerank: Array, ranks: Array, fair: FairRanking
) -> Measurement[Answer]:
    """What the fair ranking changes."""
    graph, groups, tops = context.graph, context.graph.groups, top_sizes(context.graph.node_count)
    fair_ranks, bound = ranks_by(graph, fair.scores), LowerBound(ranking_problem(context), pagerank)
    costs, bound_sums, losing, rises, in_top = yield (
        cost_sums(pagerank, fair.scores, ranks, fair_ranks, graph.node_count),
        bound.sums,
        members_losing(context.targets, pagerank, fair.scores),
        groups.totals(ranks - fair_ranks),
        all_reduce(counts_in_top(groups, fair_ranks, tops)),
    )
    section = cost(fair.summary, costs, graph.node_count)
    section = replace(section, lower_bound=bound.value(bound_sums), members_losing=float(losing))
    columns = {
        "mean_rank_rise": rises[:-1] / groups.sizes[:-1],
        "fair_top_share": by_top(tops, of_labelled(in_top)),
    }
    nodes = {"fair_pagerank": fair.scores, "fair_rank": fair_ranks, **fair.node_columns}
    return Answer(
        Summary(utility_loss=section.utility_loss, fair_ranking=section), nodes, [columns]
    )


def _personalized(context: JobContext[AuditSettings], solved: Solved) -> Measurement[Answer]:
    """Whether the graph is fair to each node."""
    targets, groups, gamma = (
        context.targets,
        context.graph.groups,
        context.settings.jump_probability,
    )
    masses = solved.protected_and_labelled(targets)
    organic = personal.organic_shares(targets, masses, gamma, context.solver.tolerance)
    unfairness, spread, flows = yield from together(
        personal.unfairness(targets, organic),
        personal.distribution(targets, organic),
        personal.flows(groups, solved.mass_to, solved.rank_from),
    )
    nodes = {
        "protected_mass": masses[:, 0],
        "protected_share": organic,
        "gap": organic - targets.phi,
        "mass_to": by_label(groups.names, solved.mass_to),
        "rank_from": by_label(groups.names, solved.rank_from),
    }
    return Answer(Summary(personalized=unfairness), nodes, [spread | flows])


def _change(
    context: JobContext[AuditSettings], walk: Walk, pagerank: Array, before: EarlierNodes
) -> Measurement[Answer]:
    targets = context.targets
    earlier = before.before(targets)
    terms = change_terms(context.graph, walk, targets, pagerank, earlier)
    change = yield from split_change(terms, earlier, context.settings.tolerance)
    row = before.audit.row(targets.groups.names[targets.protected])
    change = replace(change, previous_ratio=row.ratio, previous_date=before.audit.run_date)
    nodes = {"pagerank_change": terms.moves, "change_contribution": terms.contributions}
    return Answer(Summary(change=change), nodes)


def _inferred(context: JobContext[AuditSettings], pagerank: Array) -> Measurement[Answer]:
    assert context.covariates.probabilities is not None
    inferred = yield from inferred_ratios(pagerank, context.covariates.probabilities)
    return Answer(Summary(inferred=inferred))


def ranking_problem(context: JobContext[AuditSettings]) -> Problem:
    gamma, tolerance = context.settings.jump_probability, context.settings.tolerance
    return Problem(context.graph, context.targets, context.solver, gamma, tolerance)
