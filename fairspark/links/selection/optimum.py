"""The best possible additions under a budget for each source.

Choosing each source's edges is a Markov decision process, so policy iteration finds the optimum:
solve for the values q under the current choice; let each source take its best candidates for as
long as they raise the mean of q over its row; repeat. See Ünüvar, Antonelli and Bojchevski,
"Optimal Link Recommendations under Local Budgets for PageRank Fairness" (2026).
"""

from dataclasses import replace

import numpy as np

from fairspark.engine.array import compute, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.engine.sorting import Sorting, descending
from fairspark.errors import ConvergenceError
from fairspark.links.arrays import leading
from fairspark.links.edits import NO_EDITS, Edits, scatter, source_sums, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.first_order import NOISE, FirstOrder
from fairspark.links.scoring.scorer import best_per_source
from fairspark.links.selection.greedy import Choice
from fairspark.links.state import State

_MOST_ROUNDS = 100


def has_optimum(limits: Limits) -> bool:
    """Whether each source's choice is free of the others', and changes its own row only."""
    settings = limits.settings
    return (
        (settings.top_k, settings.objective, settings.action) == ("all", "maximize", "add")
        and not (limits.graph.undirected or settings.score_once or settings.per_target)
        and (settings.acceptance == "ignore" or not limits.has_probabilities)
    )


def choose_optimum(limits: Limits, start: State) -> Choice:
    problem, graph, settings = start.problem, limits.graph, limits.settings
    choice = Choice(scatter(graph, NO_EDITS), start, stopped="optimum")
    for _ in range(_MOST_ROUNDS):
        # The new values on the original rows, of which each source chooses its edges afresh.
        scorer = FirstOrder(replace(choice.state, edited=start.edited), settings)
        edits = _with_steps(scorer, scorer.best(limits, settings.per_source))
        edits = edits[edits["score"] > NOISE]
        best = scorer.nodes["row_mean"] + source_sums(graph, edits, edits["score"])
        current = choice.state.edited.row_means(choice.state.values[:, None])[:, 0]
        count, gap = compute(
            np.count_nonzero(edits["score"]), (best - current)[limits.sources].max(initial=0)
        )
        if scorer.scale * gap <= problem.solver.tolerance / 2:  # no choice can gain more than this
            break
        choice.advance(edits, start.after(edits, "add", near=choice.state), int(count))
    else:
        raise ConvergenceError(f"The per-source optimum did not settle in {_MOST_ROUNDS} rounds.")
    # With the first PageRank and the last values, the edges' gains add up to the whole gain.
    edits = map_blocks(best_per_source, scorer.scored(choice.edits), settings.per_source)
    edits = _with_steps(scorer, edits)
    gains = (
        edits["score"] * at_own(start.pagerank, edits["src"]) * problem.kappa / start.labelled_mass
    )
    ranks = Sorting(map_blocks(descending, gains, edits["src_order"]), stable=True).places()
    choice.edits = with_fields(edits, gain=gains, rank=ranks, round=len(choice.rounds))
    return choice


def _with_steps(scorer: FirstOrder, edits: Edits) -> Edits:
    """Score each source's edits, which come best first, by what each adds to its row's mean."""
    src = at_own(scorer.nodes, edits["src"])
    excess = fetch(edits["new"], scorer.nodes["value"]) - src["row_mean"]
    degrees = at_own(scorer.state.edited.out_links[0], edits["src"])
    return with_fields(edits, score=map_blocks(_steps, edits["src"], excess, degrees))


def _steps(sources: np.ndarray, excess: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    places = np.arange(len(sources))
    before = places - np.maximum.accumulate(places * leading(sources, 1))
    # Running sums within each source, by doubling: one cumsum over all would lose small values.
    sums, reach = excess.copy(), 1
    while reach <= before.max(initial=0):
        sums[reach:] += np.where(before[reach:] >= reach, sums[:-reach], 0)
        reach *= 2
    rises = sums / (degrees + before + 1)
    return rises - np.where(before > 0, np.roll(rises, 1), 0)
