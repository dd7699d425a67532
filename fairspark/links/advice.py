"""Which scorer and which selection the settings ask for."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairspark.links.candidates.nearby import best_nearby
from fairspark.links.candidates.paths import Neighbours
from fairspark.links.limits import Limits
from fairspark.links.scoring.acceptance import Acceptance
from fairspark.links.scoring.broad import Broad, BroadUndirected
from fairspark.links.scoring.exact import MAX_SOURCES, Exact, too_many
from fairspark.links.scoring.first_order import FirstOrder
from fairspark.links.selection.greedy import Choice, choose_in_rounds
from fairspark.links.selection.optimum import choose_optimum, has_optimum
from fairspark.links.state import State
from fairspark.results.sections.links import AcceptanceModel

_TINY = 500  # nodes


def choose(limits: Limits, start: State, model: AcceptanceModel | None) -> Choice:
    problem, settings = start.problem, limits.settings
    if model:
        scorer = Acceptance(model, Neighbours.of(limits.graph), scorer_for(start, start))
        limits = scorer.listed(all_listed_if_tiny(limits))
    if has_optimum(limits):
        return choose_optimum(problem, limits, start)
    every_source = settings.gains == "exact" and settings.score_once and settings.top_k == "all"
    if every_source and int(np.count_nonzero(limits.sources)) > MAX_SOURCES:
        raise too_many()
    return choose_in_rounds(problem, limits, start, partial(scorer_for, start))


def scorer_for(start: State, state: State) -> FirstOrder:
    problem, settings = start.problem, start.problem.settings
    if settings.objective == "broad":
        adds_pairs = problem.graph.undirected and settings.action == "add"
        return BroadUndirected(problem, state) if adds_pairs else Broad(problem, state, start)
    signs = None
    if settings.objective == "personalized":  # a source above the overall share should lower it
        signs = np.where(state.values > 1e-9, -1, 1)
    scorer = (Exact if settings.gains == "exact" else FirstOrder)(problem, state, signs)
    if settings.score_once and settings.top_k == "all" and not settings.stops_at_target:
        scorer.least = -np.inf  # the paper fills every source's budget, even with edges that harm
    return scorer


def all_listed_if_tiny(limits: Limits) -> Limits:
    """A tiny graph can afford to have every candidate scored, where a search might miss one."""
    graph = limits.graph
    if limits.listed is not None or graph.node_count > _TINY:
        return limits
    return replace(limits, listed=best_nearby(limits, graph.full(0), graph.node_count))
