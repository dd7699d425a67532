"""Several methods and target shares, measured side by side on one graph."""

from collections.abc import Sequence
from dataclasses import replace

from fairspark.engine.array import Array
from fairspark.metrics.measuring import measure, together
from fairspark.metrics.personal import unfairness_of
from fairspark.metrics.shares import by_top, counts_in_top, of_labelled, ranks_by, top_sizes
from fairspark.rankings.cost import cost, moves
from fairspark.rankings.methods import fair_ranking
from fairspark.rankings.problem import FairRanking, InfeasibleError, Problem
from fairspark.results.sections.findings import Personalized
from fairspark.results.sections.rankings import Comparison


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
    targets, solver, count = problem.targets, problem.solver, problem.graph.node_count
    is_fair, found = method != "pagerank", FairRanking(pagerank, problem.ordinary_walk())
    try:
        found = fair_ranking(problem, method, pagerank) if is_fair else found
    except InfeasibleError as error:
        return Comparison(method=method, phi=targets.phi, refused=str(error))
    new_ranks, tops = ranks_by(problem.graph, found.scores), top_sizes(count)
    costs, moved, in_top = measure(
        together(
            cost(problem, pagerank, found) if is_fair else None,
            moves(problem.graph, pagerank, found.scores, ranks, new_ranks),
            counts_in_top(targets.groups, new_ranks, tops),
        )
    )
    loss, bound = (costs.utility_loss, costs.lower_bound) if is_fair else (0.0, None)
    # A bound within PageRank's own error says that PageRank is fair already, and has no ratio.
    ratio = loss / bound if loss and bound and bound > solver.tolerance**2 / count else None
    unfairness = Personalized()
    if walk := found.walk:
        (masses,) = solver.solve(walk.expectation("mass_to", targets.protected_and_labelled()))
        unfairness = unfairness_of(targets, masses, walk.jump_probability, solver.tolerance)
    return Comparison(
        method=method,
        phi=targets.phi,
        utility_loss=loss,
        lower_bound=bound,
        loss_over_bound=ratio,
        total_variation=moved.total_variation,
        top_overlap=moved.top_overlap,
        top_share=by_top(tops, of_labelled(in_top))[targets.protected],
        **vars(unfairness),
    )
