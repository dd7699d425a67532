"""Several methods and target shares, measured side by side on one graph."""

from collections.abc import Sequence
from dataclasses import replace

from fairspark.engine.array import Array, all_reduce, compute
from fairspark.metrics.cost import cost, cost_sums
from fairspark.metrics.personal import unfairness_of
from fairspark.metrics.shares import counts_in_top, of_labelled, ranks_by, top_sizes
from fairspark.rankings.methods import fair_ranking
from fairspark.rankings.problem import FairRanking, InfeasibleError, Problem
from fairspark.rankings.projection import LowerBound
from fairspark.results.sections.rankings import Comparison
from fairspark.walks.walk import Walk


def compare(
    problem: Problem, pagerank: Array, methods: Sequence[str], phis: Sequence[float]
) -> list[Comparison]:
    ranks = ranks_by(problem.graph, pagerank)
    return [
        _compared(_aimed_at(problem, phi), method, pagerank, ranks)
        for phi in dict.fromkeys(phis or [problem.targets.phi])
        for method in dict.fromkeys(methods)
    ]


def _aimed_at(problem: Problem, phi: float) -> Problem:
    """The other groups split the rest in proportion to their own targets."""
    targets = problem.targets
    shares = targets.shares * (1 - phi) / (1 - targets.phi)
    shares[targets.protected] = phi
    return replace(problem, targets=replace(targets, shares=shares))


def _compared(problem: Problem, method: str, pagerank: Array, ranks: Array) -> Comparison:
    graph, targets = problem.graph, problem.targets
    try:
        found = (
            FairRanking(pagerank, problem.ordinary_walk())
            if method == "pagerank"
            else fair_ranking(problem, method, pagerank)
        )
    except InfeasibleError as error:
        return Comparison(method=method, phi=targets.phi, refused=str(error))
    new_ranks, tops = ranks_by(graph, found.scores), top_sizes(graph.node_count)
    bound = LowerBound(problem, pagerank)
    sums, bound_sums, in_top = compute(
        cost_sums(pagerank, found.scores, ranks, new_ranks, graph.node_count),
        bound.sums,
        all_reduce(counts_in_top(targets.groups, new_ranks, tops)),
    )
    costs = cost(found.summary, sums, graph.node_count)
    row = Comparison(
        method=method,
        phi=targets.phi,
        utility_loss=costs.utility_loss,
        total_variation=costs.total_variation,
        top_overlap=costs.top_overlap,
        top_share=dict(zip(tops, of_labelled(in_top)[:, targets.protected].tolist(), strict=True)),
    )
    if method != "pagerank":
        row = _with_bound(row, problem, bound.value(bound_sums))
    return row if found.walk is None else _with_unfairness(row, problem, found.walk)


def _with_bound(row: Comparison, problem: Problem, bound: float) -> Comparison:
    """A bound within PageRank's own error says that PageRank is fair already, and has no ratio."""
    if row.utility_loss and bound > problem.solver.tolerance**2 / problem.graph.node_count:
        row = replace(row, loss_over_bound=row.utility_loss / bound)
    return replace(row, lower_bound=bound)


def _with_unfairness(row: Comparison, problem: Problem, walk: Walk) -> Comparison:
    targets, solver = problem.targets, problem.solver
    (masses,) = solver.solve(walk.expectation("mass_to", targets.protected_and_labelled()))
    found = unfairness_of(targets, masses, problem.jump_probability, solver.tolerance)
    return replace(row, wasserstein=found.wasserstein, mean_absolute_gap=found.mean_absolute_gap)
