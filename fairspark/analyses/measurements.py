"""All that an audit measures once the solves are done, in one look at the distributed arrays."""

from dataclasses import replace

from fairspark.analyses.change import explain_change
from fairspark.analyses.context import JobContext
from fairspark.analyses.findings import findings, share_columns
from fairspark.analyses.personalized import Solved, by_label
from fairspark.analyses.previous import EarlierNodes
from fairspark.engine.array import Array
from fairspark.engine.program import Outcome
from fairspark.graph.groups import Groups
from fairspark.metrics import personal
from fairspark.metrics.catalogue import GROUP_METRICS, Audited
from fairspark.metrics.contributions import gap_contributions, gap_sources
from fairspark.metrics.inequality import Ordered, overall_gini
from fairspark.metrics.inferred import inferred_ratios
from fairspark.metrics.measuring import GroupColumns, Measurement, joined_columns, measure, together
from fairspark.metrics.mixing import mixing_of
from fairspark.metrics.shares import by_top, counts_in_top, of_labelled, ranks_by, top_sizes
from fairspark.rankings.cost import cost, moves
from fairspark.rankings.problem import FairRanking
from fairspark.results.summary import Summary
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.walk import Walk


def measure_audit(
    context: JobContext[AuditSettings],
    walk: Walk,
    solved: Solved,
    fair: FairRanking,
    earlier: EarlierNodes | None,
) -> Outcome:
    graph, targets, pagerank = context.graph, context.targets, solved.pagerank
    audited = _audited(context, walk, pagerank)
    first, fair_ranks = audited[0], ranks_by(graph, fair.scores)
    masses, probabilities = solved.mass_to @ targets.marks, context.covariates.probabilities
    organic = personal.organic_shares(
        targets, masses, walk.jump_probability, context.solver.tolerance
    )
    of_first_attribute = joined_columns(
        _fair_top(first.groups, fair_ranks),
        _rank_rises(first.groups, first.ranks, fair_ranks),
        personal.distribution(targets, organic),
        personal.flows(first.groups, solved.mass_to, solved.rank_from),
    )
    personalized, groups, gini, sources, costs, moved, inferred, changed = measure(
        together(
            personal.unfairness(targets, organic),
            _groups(context, audited, fair.scores, of_first_attribute),
            overall_gini(first.ordered),
            gap_sources(walk, targets, pagerank, first.gap_contributions, graph.out_degrees == 0),
            cost(context.ranking_problem, pagerank, fair),
            moves(graph, pagerank, fair.scores, first.ranks, fair_ranks),
            None if probabilities is None else inferred_ratios(pagerank, probabilities),
            explain_change(context, walk, pagerank, earlier) if earlier else None,
        )
    )
    change, change_columns = changed or (None, {})
    summary = Summary(
        gini=gini,
        gap_sources=sources,
        personalized=personalized,
        utility_loss=costs.utility_loss,
        fair_ranking=replace(costs, **moved._asdict()),
        inferred=inferred,
        change=change,
    )
    nodes = {
        "group": graph.groups.labels(),
        "in_degree": graph.in_degrees,
        "out_degree": graph.out_degrees,
        "pagerank": pagerank,
        "rank": first.ranks,
        "gap_contribution": first.gap_contributions,
        "fair_pagerank": fair.scores,
        "fair_rank": fair_ranks,
        **fair.node_columns,
        "protected_mass": masses[:, 0],
        "protected_share": organic,
        "gap": organic - targets.phi,
        "mass_to": by_label(graph.groups.names, solved.mass_to),
        "rank_from": by_label(graph.groups.names, solved.rank_from),
        **change_columns,
    }
    return groups | Outcome(summary, {"nodes": graph.table(nodes)})


def _audited(context: JobContext[AuditSettings], walk: Walk, pagerank: Array) -> list[Audited]:
    """For each attribute. They share one sort of the nodes."""
    by_score = context.graph.sorted_by(pagerank)
    ranks, falling = by_score.places() + 1, by_score.arrange(pagerank)
    contributions = gap_contributions(walk, context.targets, pagerank)
    return [
        Audited(
            graph=context.graph,
            groups=groups,
            targets=targets,
            pagerank=pagerank,
            ranks=ranks,
            ordered=Ordered(falling, replace(groups, codes=by_score.arrange(groups.codes))),
            gap_contributions=contributions,
            covariates=context.covariates,
        )
        for groups, targets in context.attributes
    ]


def _groups(
    context: JobContext[AuditSettings],
    audited: list[Audited],
    fair: Array,
    of_first_attribute: Measurement[GroupColumns],
) -> Measurement[Outcome]:
    """The table of groups, and the homophily of each attribute."""
    by_attribute = [
        joined_columns(
            share_columns(attribute, own.pagerank, fair),
            *(metric(own) for metric in GROUP_METRICS),
            of_first_attribute if own is audited[0] else None,
        )
        for attribute, own in zip(context.attributes, audited, strict=True)
    ]
    columns, mixings = yield from together(
        together(*by_attribute), together(*(mixing_of(own.graph, own.groups) for own in audited))
    )
    by_name = {own.groups.attribute: mixing for own, mixing in zip(audited, mixings, strict=True)}
    homophily = Summary(
        assortativity=mixings[0].assortativity,
        assortativity_by_attribute={name: own.assortativity for name, own in by_name.items()},
        homophily=mixings[0].homophily,
        homophily_by_attribute={name: own.homophily for name, own in by_name.items()},
    )
    columns = [own | mixing.columns for own, mixing in zip(columns, mixings, strict=True)]
    return findings(context, columns) | Outcome(homophily)


def _fair_top(groups: Groups, fair_ranks: Array) -> Measurement[GroupColumns]:
    tops = top_sizes(groups.sizes.sum())
    counts = yield from counts_in_top(groups, fair_ranks, tops)
    return {"fair_top_share": by_top(tops, of_labelled(counts))}


def _rank_rises(groups: Groups, ranks: Array, fair_ranks: Array) -> Measurement[GroupColumns]:
    (rises,) = yield (groups.totals(ranks - fair_ranks),)
    return {"mean_rank_rise": rises[:-1] / groups.sizes[:-1]}
