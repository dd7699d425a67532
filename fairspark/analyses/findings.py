"""The rows of `groups/` and the headline of the summary, which every job reports."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairspark.analyses.context import JobContext
from fairspark.engine.array import Array
from fairspark.engine.program import Outcome
from fairspark.graph.groups import Groups
from fairspark.metrics.chance import with_q_values
from fairspark.metrics.measuring import GroupColumns, Measurement, joined_columns, measure, together
from fairspark.metrics.shares import of_labelled, shares_of
from fairspark.results.conversion import to_table
from fairspark.results.sections.groups import Chance, GroupMetrics, worst_first_key
from fairspark.results.summary import Summary
from fairspark.walks.targets import Attribute

_PAGERANK_SOLVES = "pagerank", "rank_from"


def group_findings(
    context: JobContext[Any], pagerank: Array, *, after: Array | None = None
) -> Outcome:
    """`after` is PageRank after the user's changes."""
    columns = together(*(share_columns(own, pagerank, after=after) for own in context.attributes))
    return findings(context, measure(columns))


def share_columns(
    attribute: Attribute, pagerank: Array, fair: Array | None = None, after: Array | None = None
) -> Measurement[GroupColumns]:
    return joined_columns(
        _pagerank_columns(attribute, pagerank),
        None if fair is None else _fair_columns(attribute.groups, fair),
        None if after is None else _columns_after(attribute, after),
    )


def findings(context: JobContext[Any], by_attribute: list[GroupColumns]) -> Outcome:
    """The headline and a row for each group, in the order of the attributes and their codes."""
    if not by_attribute:
        return Outcome(Summary())
    figures = [
        dict(zip(columns, values, strict=True))
        for columns in by_attribute
        for values in zip(*map(_as_list, columns.values()), strict=True)
    ]
    _add_q_values(figures)
    rows = [_typed_row(**own) for own in figures]
    top = Summary() if context.protected is None else _headline(context, rows[context.protected])
    return Outcome(replace(top, groups=rows), {"groups": to_table(rows)})


def furthest_short(context: JobContext[Any], pagerank: Array) -> int:
    """The code of the first column's worst-off group, among those that a report may name."""
    rows = group_findings(context, pagerank).summary.groups or []
    first, least = rows[: len(context.graph.groups.names)], context.settings.min_group_size
    return first.index(min(first, key=lambda row: (row.nodes < least, worst_first_key(row))))


def worst_first(found: Outcome) -> Outcome:
    """The findings as a scan reports them."""
    rows = sorted(found.summary.groups or [], key=worst_first_key)
    return found | Outcome(Summary(scanned=True, groups=rows), {"groups": to_table(rows)})


def _headline(context: JobContext[Any], row: GroupMetrics) -> Summary:
    labelled_mass = 1 - (row.highest_share - row.lowest_share)
    bounds = [s.error_bound or 0 for s in context.solver.solves if s.name in _PAGERANK_SOLVES]
    return Summary(
        protected=row.group,
        phi=row.target_share,
        population_share=row.population_share,
        pagerank_share=row.pagerank_share,
        ratio=row.ratio,
        share_range=[row.lowest_share, row.highest_share],
        error_bound=max(bounds, default=context.solver.tolerance) / labelled_mass,
    )


def _pagerank_columns(attribute: Attribute, pagerank: Array) -> Measurement[GroupColumns]:
    groups, targets = attribute
    found = yield from shares_of(groups, pagerank)
    return _identity(groups) | {
        "nodes": groups.sizes[:-1],
        "population_share": of_labelled(groups.sizes),
        "target_share": targets,
        "pagerank_share": found.shares,
        "ratio": found.ratios(targets),
        "difference": found.shares - targets,
        "lowest_share": found.sums[:-1] / found.sums.sum(),
        "highest_share": (found.sums[:-1] + found.sums[-1]) / found.sums.sum(),
        "chance": found.chance(targets),
    }


def _identity(groups: Groups) -> GroupColumns:
    count = len(groups.names)
    columns: GroupColumns = {"attribute": [groups.attribute] * count, "group": groups.names}
    if groups.binned:
        columns["bin"] = range(count)
    if groups.combination:
        columns["columns"] = [groups.combination.columns] * count
        columns["labels"] = groups.combination.labels
    return columns


def _fair_columns(groups: Groups, fair: Array) -> Measurement[GroupColumns]:
    (sums,) = yield (groups.totals(fair),)
    return {"fair_pagerank_share": of_labelled(sums)}


def _columns_after(attribute: Attribute, after: Array) -> Measurement[GroupColumns]:
    found = yield from shares_of(attribute.groups, after)
    return {
        "pagerank_share_after": found.shares,
        "ratio_after": found.ratios(attribute.targets),
        "chance_after": found.chance(attribute.targets),
    }


def _as_list(values: Any) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _add_q_values(rows: list[dict[Any, Any]]) -> None:
    """Correct the p-values for the number of groups: each kind of ratio, and of top, on its own."""
    for key, value in rows[0].items():
        if isinstance(value, Chance):
            for row, chance in zip(rows, with_q_values([row[key] for row in rows]), strict=True):
                row[key] = chance
        elif isinstance(value, dict):
            _add_q_values([row[key] for row in rows if key in row])


def _typed_row(chance: Chance, **figures: Any) -> GroupMetrics:
    return GroupMetrics(
        chance_low=chance.low,
        chance_high=chance.high,
        p_value=chance.p_value,
        q_value=chance.q_value,
        **figures,
    )
