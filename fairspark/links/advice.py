"""Which scorer and which selection the settings ask for."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairspark.links.edits import NO_EDITS, scatter
from fairspark.links.limits import Limits
from fairspark.links.scoring.acceptance import with_likely_candidates
from fairspark.links.scoring.broad import Broad, BroadUndirected, OneByOne
from fairspark.links.scoring.exact import MAX_SOURCES, Exact, too_many
from fairspark.links.scoring.first_order import FirstOrder
from fairspark.links.selection.greedy import Choice, choose_in_rounds
from fairspark.links.selection.optimum import choose_optimum, has_optimum
from fairspark.links.state import State
from fairspark.results.sections.links import AcceptanceModel
from fairspark.settings.links import Links

_NEGLIGIBLE_LOSS = 0.001  # of the median member's score


def choose(limits: Limits, start: State, model: AcceptanceModel | None) -> Choice:
    settings = limits.settings
    if model:
        limits = with_likely_candidates(limits, model, scorer_for(settings, start, start))
    if has_optimum(limits):
        return choose_optimum(limits, start)
    every_source = settings.gains == "exact" and settings.score_once and settings.top_k == "all"
    if every_source and int(np.count_nonzero(limits.sources)) > MAX_SOURCES:
        raise too_many()
    choice = choose_in_rounds(limits, start, partial(scorer_for, settings, start))
    if settings.objective == "broad" and _median(choice) < -_NEGLIGIBLE_LOSS:
        return _with_more_links(limits, start, choice)
    return choice


def _with_more_links(limits: Limits, start: State, choice: Choice) -> Choice:
    """Another choice, if the budget allows one under which the median member does not lose.

    A new link takes a little from every node that is not downstream of it. In an undirected graph,
    k links may lift no more than their 2k ends, so only more links can reach more of the group.
    If that fails too, only a user who has given a budget gets the links.
    """
    settings = limits.settings
    while settings.top_k == "auto" and choice.stopped == "budget" and _median(choice) < 0:
        doubled = replace(limits, settings=replace(settings, top_k=2 * choice.count))
        choice = choose_in_rounds(doubled, start, partial(scorer_for, settings, start))
    if choice.stopped == "parity" and _median(choice) < 0 and _adds_pairs(settings, start):
        if settings.top_k == "auto":
            limits = replace(limits, settings=replace(settings, top_k="all"))
        slower = choose_in_rounds(limits, start, lambda state: OneByOne(state, settings, start))
        if slower.stopped == "parity" and _median(slower) >= 0:
            return slower
    if settings.top_k == "auto" and _median(choice) < -_NEGLIGIBLE_LOSS:
        return Choice(scatter(limits.graph, NO_EDITS), start, stopped="harm")
    return choice


def _median(choice: Choice) -> float:
    return choice.state.gainers.median_change or 0


def _adds_pairs(settings: Links, start: State) -> bool:
    return start.problem.graph.undirected and settings.action == "add"


def scorer_for(settings: Links, start: State, state: State) -> FirstOrder:
    if settings.objective == "broad":
        return (BroadUndirected if _adds_pairs(settings, start) else Broad)(state, settings, start)
    signs = None
    if settings.objective == "personalized":  # a source above the overall share should lower it
        signs = np.where(state.values > 1e-9, -1, 1)
    scorer = (Exact if settings.gains == "exact" else FirstOrder)(state, settings, signs)
    if settings.score_once and settings.top_k == "all" and not settings.stops_at_target:
        scorer.least = -np.inf  # the paper fills every source's budget, even with edges that harm
    return scorer
