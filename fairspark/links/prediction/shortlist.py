"""The candidates that get a probability from the acceptance model."""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.links.gains import with_gains
from fairspark.links.market import Market, distinct_moves
from fairspark.links.moves import Moves, additions_between, together
from fairspark.links.offers import offers_of
from fairspark.links.prediction.acceptance import Model, train
from fairspark.links.prediction.candidates import foremost, open_market
from fairspark.links.prediction.neighbourhoods import Neighbourhoods
from fairspark.links.prediction.search import most_similar
from fairspark.links.prediction.similarity import adamic_adar
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing

_FIRST_SOURCES = 5000  # beyond eight for each edge wanted
_ALTERNATIVES = 500_000  # of one kind, for all sources together


def modelled_rules(problem: Problem, rules: Rules, start: Standing) -> tuple[Rules, Model]:
    """The rules with the user's candidates, or a shortlist, and the model's probabilities."""
    model, hoods = train(problem), Neighbourhoods(problem.graph)
    market = open_market(problem, rules, start)
    candidates = model.applied(
        hoods, _shortlist(hoods, market) if market.candidates is None else market.candidates
    )
    return replace(rules, candidates=candidates, has_probabilities=True), model


def _shortlist(hoods: Neighbourhoods, market: Market) -> Moves:
    """For each source that could matter, the targets that gain most and those that are likely."""
    problem, graph, settings = market.problem, market.problem.graph, market.problem.settings
    sources, quota = market.sources, settings.per_source
    if settings.top_k != "all":
        quota = min(quota, max(1, settings.top_k))
        sources = foremost(graph, sources, market.bounds, 8 * settings.top_k + _FIRST_SOURCES)
    count = max(1, gather_sums(map_blocks(np.count_nonzero, sources))[0])
    width = quota + min(_ALTERNATIVES // count, 256 if settings.per_target else 32)
    found = [offers_of(market, sources, width)]
    if settings.hops != 1:
        similar = most_similar(hoods, market, sources, adamic_adar, 2 * width)
        similar = with_gains(problem, market.standing, similar)
        found.append(similar[map_blocks(np.greater, similar["score"], 0)])
        if not graph.undirected:
            followers = replace(problem, settings=replace(settings, hops=1))
            found.append(offers_of(replace(market, problem=followers), sources, width))
    pairs = map_blocks(distinct_moves, together(*found))
    return map_blocks(additions_between, pairs["src"], pairs["new"])
