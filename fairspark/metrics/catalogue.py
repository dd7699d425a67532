"""The metrics that an audit takes of every group of every attribute.

To add one, declare its field in `results/sections/groups.py`, and write a function here:

    @group_metric
    def sinks(audited: Audited) -> Measurement[GroupColumns]:
        groups = audited.groups
        (counts,) = yield (groups.totals(audited.graph.out_degrees == 0),)
        return {"sink_share": counts[:-1] / groups.sizes[:-1]}  # the unlabelled come last

`yield` fetches small distributed values, in one Spark job for all metrics: see `measuring.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Array
from fairspark.graph.covariates import Covariates
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.metrics import inequality
from fairspark.metrics.chance import chances_of_counts
from fairspark.metrics.measuring import GroupColumns, Measurement
from fairspark.metrics.shares import (
    by_top,
    counts_in_top,
    divided,
    of_labelled,
    shares_of,
    top_sizes,
)


@dataclass(frozen=True, kw_only=True)
class Audited:
    """What a metric may use."""

    graph: Graph
    groups: Groups
    targets: np.ndarray  # the share that each group is owed
    pagerank: Array
    ranks: Array  # from 1
    ordered: inequality.Ordered
    gap_contributions: Array
    covariates: Covariates


GroupMetric = Callable[[Audited], Measurement[GroupColumns]]
GROUP_METRICS: list[GroupMetric] = []


def group_metric(metric: GroupMetric) -> GroupMetric:
    GROUP_METRICS.append(metric)
    return metric


@group_metric
def without_stars(audited: Audited) -> Measurement[GroupColumns]:
    return inequality.trimmed(audited.ordered)


@group_metric
def typical_member(audited: Audited) -> Measurement[GroupColumns]:
    return inequality.medians_and_ginis(audited.ordered)


@group_metric
def top(audited: Audited) -> Measurement[GroupColumns]:
    groups, targets, sizes = audited.groups, audited.targets, top_sizes(audited.graph.node_count)
    counts = yield from counts_in_top(groups, audited.ranks, sizes)
    shares = of_labelled(counts)
    chances = [
        chances_of_counts(groups.sizes[:-1], own.sum(), own).over(targets * own.sum())
        for own in counts[:, :-1]
    ]
    return {
        "top_share": by_top(sizes, shares),
        "top_ratio": by_top(sizes, divided(shares, targets)),
        "top_difference": by_top(sizes, shares - targets),
        "top_chance": by_top(sizes, np.reshape(chances, shares.shape)),
    }


@group_metric
def in_degree(audited: Audited) -> Measurement[GroupColumns]:
    found = yield from shares_of(audited.groups, audited.graph.in_degrees)
    return {
        "in_degree_share": found.shares,
        "in_degree_ratio": found.ratios(audited.targets),
        "in_degree_difference": found.shares - audited.targets,
        "in_degree_chance": found.chance(audited.targets),
        "mean_in_degree": found.sums[:-1] / audited.groups.sizes[:-1],
    }


@group_metric
def out_degree(audited: Audited) -> Measurement[GroupColumns]:
    (links,) = yield (audited.groups.totals(audited.graph.out_degrees),)
    return {"mean_out_degree": links[:-1] / audited.groups.sizes[:-1]}


@group_metric
def gap_contribution(audited: Audited) -> Measurement[GroupColumns]:
    """Sinks are counted apart, since they chose nobody."""
    chosen = audited.gap_contributions * (audited.graph.out_degrees > 0)
    (sums,) = yield (audited.groups.totals(chosen),)
    return {"gap_contribution": sums[:-1]}


@group_metric
def adjusted(audited: Audited) -> Measurement[GroupColumns]:
    """The share over what nodes with the same controls get. This is indirect standardisation."""
    if audited.covariates.strata is None:
        return {}
    found = yield from shares_of(audited.groups, audited.pagerank, audited.covariates.strata)
    alone = found.members == found.members.sum(axis=0)
    return {
        "expected_share": found.expected,
        "adjusted_ratio": found.ratios(found.expected),
        "adjusted_chance": found.chance(found.expected),
        "unmatched_share": (found.members * alone).sum(axis=1) / found.members.sum(axis=1),
    }


@group_metric
def own_score(audited: Audited) -> Measurement[GroupColumns]:
    if audited.covariates.scores is None:
        return {}
    found = yield from shares_of(audited.groups, audited.covariates.scores)
    return {
        "score_share": found.shares,
        "score_ratio": found.ratios(audited.targets),
        "score_chance": found.chance(audited.targets),
    }
