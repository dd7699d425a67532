"""Ways to list candidates and sources that do not depend on any gain."""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.graph.graph import Graph
from fairspark.links.market import Market
from fairspark.links.moves import Moves
from fairspark.links.nearby import Mask, best_nearby
from fairspark.links.prediction.places import Array
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing

_TINY = 500  # nodes


def open_market(problem: Problem, rules: Rules, start: Standing) -> Market:
    """All that the rules allow. Its candidates are listed if they are the user's, or few."""
    graph, market = problem.graph, Market.of(problem, rules, start)
    if rules.candidates is not None or graph.node_count > _TINY:
        return market
    everything = preferred(market, rules.sources, graph.full(0), graph.node_count)
    return replace(market, candidates=everything)


def preferred(market: Market, sources: Mask, preference: Array, width: int) -> Moves:
    """Each source's `width` candidates within the hops that are most preferred."""
    graph, hops = market.problem.graph, market.problem.settings.hops
    banned = (graph.edges, *market.spent)
    return best_nearby(graph, sources, market.targets, preference, width, hops, banned)


def foremost(graph: Graph, nodes: Mask, priority: Array, count: int) -> Mask:
    """So many of the nodes, by falling priority."""
    places = graph.sorted_by(map_blocks(np.where, nodes, priority, -np.inf)).places()
    return nodes * map_blocks(np.less, places, count)
