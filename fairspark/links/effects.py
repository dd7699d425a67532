"""The existing edges that help the protected group most, and that harm it most."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import fetch
from fairspark.links.listing import as_table
from fairspark.links.market import Market
from fairspark.links.moves import Moves, together, with_fields
from fairspark.links.queueing import ranked
from fairspark.links.rescoring import rescored_offers
from fairspark.links.standing import Problem, Standing


def edge_effects(problem: Problem, start: Standing) -> Distributed[pa.Table]:
    """Each edge's gain is the exact change in the share if that edge alone were removed."""
    removing = replace(
        problem.settings,
        action="remove",
        objective="maximize",
        per_target=None,
        acceptance="given",  # the model and the baselines would be refused with removals
        baselines=(),
    )
    problem = replace(problem, settings=removing)
    harmful = _best_removals(problem, start)
    # The edges that help the group most are those whose removal helps all the others most.
    others = replace(start, masses=map_blocks(_of_the_others, start.masses), share=1 - start.share)
    helpful = _best_removals(problem, others)
    both = together(harmful, with_fields(helpful, gain=-1 * helpful["gain"]))
    both = ranked(problem, with_fields(both, score=both["gain"]))
    table = as_table(problem.graph, both, 2 * removing.edge_effects, ["weight", "gain"])
    return map_blocks(_with_effects, table)


def _best_removals(problem: Problem, standing: Standing) -> Moves:
    graph, count = problem.graph, problem.settings.edge_effects
    everyone = map_blocks(np.ones, graph.sizes, bool)
    market = Market(problem, None, standing, sources=everyone, targets=everyone, spent=())
    offers = rescored_offers(market, count * (1 + graph.undirected), count)
    offers = offers[map_blocks(np.greater, offers["score"], 0)]
    if graph.undirected:  # each edge is offered by both its ends
        src, dst = fetch(offers["src"], graph.order), fetch(offers["old"], graph.order)
        offers = offers[map_blocks(np.less_equal, src, dst)]
    offers = ranked(problem, offers)
    return offers[map_blocks(np.less, offers["rank"], count)]


def _of_the_others(masses: np.ndarray) -> np.ndarray:
    if masses.shape[1] == 1:
        return 1 - masses
    protected, labelled = masses.T
    return np.column_stack([labelled - protected, labelled])


def _with_effects(table: pa.Table) -> pa.Table:
    effects = pa.array(["helpful", "harmful"]).take((table["gain"].to_numpy() > 0).astype(int))
    return table.select(["rank", "src", "dst", "weight", "gain"]).append_column("effect", effects)
