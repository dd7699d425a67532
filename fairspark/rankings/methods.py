"""Run a fair method by its name in the table `FAIR_METHODS`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from fairspark.engine.array import Array
from fairspark.engine.solver import Columns, System
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.settings.rankings import FAIR_METHODS


def batched_systems(problem: Problem, method: str) -> list[System]:
    """What the method can solve in the same passes as PageRank, if anything."""
    return [_function(method)(problem).ranking(method)] if FAIR_METHODS[method].batched else []


def fair_ranking(
    problem: Problem, method: str, pagerank: Array, batched: Sequence[Columns] = ()
) -> FairRanking:
    """`batched` holds the solutions of `batched_systems`. The ranking then comes without a walk."""
    if batched:
        found = FairRanking(batched[0][:, 0])
    elif FAIR_METHODS[method].batched:
        walk = _function(method)(problem)
        found = FairRanking(problem.solver.solve(walk.ranking(method))[0][:, 0], walk)
    else:
        found = _function(method)(problem, pagerank)
    return replace(found, summary=replace(found.summary, method=method))


def _function(method: str) -> Callable[..., Any]:
    return resolve_name(f"{__package__}.{FAIR_METHODS[method].function}")
