"""Exact gains of removals, rewirings and undirected edges, for a shortlist of moves."""

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.engine.lookup import fetch
from fairspark.engine.sorting import descending, smallest
from fairspark.links.columns import columns_at_once, masses_on, on_driver, row_means
from fairspark.links.gains import direction, net_shift, scored, touched_rows
from fairspark.links.market import Market
from fairspark.links.moves import NOBODY, Moves, leading, spread_out, updated
from fairspark.links.offers import best_per_source, first_order_offers
from fairspark.links.standing import Problem, Standing

_ALTERNATIVES = 32  # of each source
_LONGEST_SHORTLIST = 20_000
_NUMBERS_IN_ALL = 200_000_000  # nodes times columns, past which a shortlist is not lengthened


def rescored_offers(market: Market, wanted: float, quota: int) -> Moves:
    """Rescore the best moves by first-order gain, and more of them while others could compete."""
    problem, graph = market.problem, market.problem.graph
    length = int(min(4 * wanted + 64, _LONGEST_SHORTLIST))
    while True:
        offers = first_order_offers(market, length, quota + _ALTERNATIVES)
        codes = map_blocks(descending, offers["score"], fetch(offers["src"], graph.order))
        shortlist = smallest(codes, offers, length)
        if not len(shortlist):
            return offers
        exact = _with_exact_gains(problem, market.standing, shortlist)
        exact = exact[np.lexsort((-exact["score"], exact["src"]))]
        best = np.sort(exact["score"][leading(exact["src"], quota)])[::-1]
        to_beat = max(0, best[int(wanted) - 1]) if len(best) >= wanted else 0
        # A move multiplies the PageRank of its source, and so its gain, by at most 1/γ.
        best_unseen = shortlist["score"][-1] / problem.jump_probability
        settled = len(shortlist) < length or best_unseen <= to_beat
        length *= 4
        if settled or length > min(_LONGEST_SHORTLIST, _NUMBERS_IN_ALL / graph.node_count):
            width = quota + _ALTERNATIVES * market.competes
            return best_per_source(problem, spread_out(graph, exact), width)


def _with_exact_gains(problem: Problem, standing: Standing, moves: np.ndarray) -> np.ndarray:
    """A few moves of one action, on the driver, by Woodbury's formula for the rows they change."""
    ends = [end for end in ("src", "new", "old") if (moves[end] != NOBODY).any()]
    undirected = problem.graph.undirected
    changed = ends if undirected else ends[:1]
    nodes = np.unique([moves[end] for end in ends])
    places = {end: np.searchsorted(nodes, moves[end]) for end in ends}

    def shifts(facts: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        at = {end: facts[places[end][which]] for end in ends}
        rows = touched_rows(moves[which], at["src"], at.get("new"), at.get("old"), undirected)
        return rows["shifts"]

    facts = on_driver(standing.facts, nodes)
    feedback = np.zeros((len(moves), len(changed), len(changed)))
    rows, step = np.unique([moves[end] for end in changed]), columns_at_once(problem)
    for batch in np.split(rows, range(step, len(rows), step)):
        columns = masses_on(problem, standing, batch)
        overall = gather_sums(map_blocks(np.sum, columns, 0))[0] / problem.graph.node_count
        values, means = on_driver(columns, nodes), on_driver(row_means(standing, columns), nodes)
        for index, key in enumerate(batch):
            column = updated(
                facts, value=values[:, index], row_mean=means[:, index], overall_mean=overall[index]
            )
            for j, end in enumerate(changed):
                feedback[moves[end] == key, :, j] = shifts(column, moves[end] == key).T
    system = np.eye(len(changed)) - standing.kappa * feedback
    before = np.stack([facts["pagerank"][places[end]] for end in changed], 1)
    after = np.linalg.solve(system.transpose(0, 2, 1), before[..., None])[..., 0].T
    labelled: np.ndarray | float = standing.labelled_mass
    if standing.labelled_facts is not None:
        labelled_facts = on_driver(standing.labelled_facts, nodes)
        labelled = labelled + standing.kappa * net_shift(after, shifts(labelled_facts))
    gains = standing.kappa * net_shift(after, shifts(facts)) / labelled
    signs = direction(facts[places["src"]], problem.settings.objective)
    return scored(moves, gains, signs, problem.settings.acceptance)
