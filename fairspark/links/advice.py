"""Which scorer and which selection the settings ask for."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairspark.links.limits import Limits
from fairspark.links.scoring.acceptance import with_likely_candidates
from fairspark.links.scoring.broad import Broad, BroadUndirected
from fairspark.links.scoring.exact import MAX_SOURCES, Exact, too_many
from fairspark.links.scoring.first_order import FirstOrder
from fairspark.links.selection.greedy import Choice, choose_in_rounds
from fairspark.links.selection.optimum import choose_optimum, has_optimum
from fairspark.links.state import State
from fairspark.results.sections.links import AcceptanceModel
from fairspark.settings.links import Links

_NEGLIGIBLE_LOSS = 0.001  # of the median member's score


def choose(limits: Limits, start: State, model: AcceptanceModel | None) -> Choice:
    """By default, the budget is doubled for as long as it is too small to help most members.

    A new link takes a little from every node that is not downstream of it. In an undirected graph,
    k links may lift no more than their 2k ends, so only more links can reach more of the group.
    """
    choice, allowed_loss = _within_budget(limits, start, model), _NEGLIGIBLE_LOSS
    may_grow = limits.settings.top_k == "auto" and limits.settings.objective == "broad"
    while may_grow and choice.stopped == "budget":
        if (choice.state.gainers.median_change or 0) >= -allowed_loss:
            break
        limits = replace(limits, settings=replace(limits.settings, top_k=2 * choice.count))
        choice, allowed_loss = _within_budget(limits, start, model), 0
    return choice


def _within_budget(limits: Limits, start: State, model: AcceptanceModel | None) -> Choice:
    settings = limits.settings
    if model:
        limits = with_likely_candidates(limits, model, scorer_for(settings, start, start))
    if has_optimum(limits):
        return choose_optimum(limits, start)
    every_source = settings.gains == "exact" and settings.score_once and settings.top_k == "all"
    if every_source and int(np.count_nonzero(limits.sources)) > MAX_SOURCES:
        raise too_many()
    return choose_in_rounds(limits, start, partial(scorer_for, settings, start))


def scorer_for(settings: Links, start: State, state: State) -> FirstOrder:
    if settings.objective == "broad":
        adds_pairs = start.problem.graph.undirected and settings.action == "add"
        return (BroadUndirected if adds_pairs else Broad)(state, settings, start)
    signs = None
    if settings.objective == "personalized":  # a source above the overall share should lower it
        signs = np.where(state.values > 1e-9, -1, 1)
    scorer = (Exact if settings.gains == "exact" else FirstOrder)(state, settings, signs)
    if settings.score_once and settings.top_k == "all" and not settings.stops_at_target:
        scorer.least = -np.inf  # the paper fills every source's budget, even with edges that harm
    return scorer
