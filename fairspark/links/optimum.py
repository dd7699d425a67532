"""The best possible additions under a budget for each source, by policy iteration."""

import numpy as np
import pandas as pd

from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.errors import ConvergenceError
from fairspark.links.choice import Choice
from fairspark.links.gains import NOISE, new_weight
from fairspark.links.market import Market, additions
from fairspark.links.moves import Moves, leading, no_moves, updated, with_fields
from fairspark.links.offers import best_per_source
from fairspark.links.queueing import ranked
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing

_MOST_ROUNDS = 100


def has_optimum(problem: Problem, rules: Rules) -> bool:
    """Whether each source's choice is free of the others', and changes its own row only."""
    settings = problem.settings
    return (
        (settings.top_k, settings.objective, settings.action) == ("all", "maximize", "add")
        and not (problem.graph.undirected or settings.score_once or settings.per_target)
        and (settings.acceptance == "ignore" or not rules.has_probabilities)
    )


def choose_optimum(problem: Problem, rules: Rules, start: Standing) -> Choice:
    """Give each source the edges that are best under the last choice, until none can improve."""
    graph = problem.graph
    choice = Choice(no_moves(graph), start, stopped="optimum")
    for _ in range(_MOST_ROUNDS):
        standing = choice.standing
        original = start.facts_of(standing.value)
        moves = _best_responses(problem, rules, standing, original)
        gaps = map_blocks(
            _largest_improvement, moves, original, standing.facts, rules.sources, graph.blocks.count
        )
        counts, gaps_found = gather(map_blocks(len, moves), gaps)
        most_to_gain = standing.kappa * max(gaps_found) / standing.labelled_mass
        if most_to_gain <= problem.solver.tolerance / 2:
            break
        choice.advance(moves, problem.solve_masses(moves, standing), sum(counts))
    else:
        raise ConvergenceError(f"The per-source optimum did not settle in {_MOST_ROUNDS} rounds.")
    # With the first PageRank and the last values, the edges' gains add up to the whole gain.
    moves = _with_steps(problem, choice.moves, standing, original)
    pageranks = at_own(original["pagerank"], moves["src"])
    gains = moves["score"] * pageranks * (start.kappa / start.labelled_mass)
    moves = with_fields(moves, gain=gains, score=gains, round=len(choice.rounds))
    choice.moves = ranked(problem, moves)
    return choice


def _best_responses(
    problem: Problem, rules: Rules, standing: Standing, original: Distributed[np.ndarray]
) -> Moves:
    """For each source, its best candidates for as long as they raise the mean value of its row."""
    market = Market.of(problem, rules, standing)
    moves = additions(market, rules.sources, problem.settings.per_source)
    moves = _with_steps(problem, moves, standing, original)
    return moves[map_blocks(np.greater, moves["score"], NOISE)]


def _with_steps(
    problem: Problem, moves: Moves, standing: Standing, original: Distributed[np.ndarray]
) -> Moves:
    """Each source's best moves in order, each scored by what it adds to the row's mean value."""
    moves = with_fields(moves, score=fetch(moves["new"], standing.value))
    moves = best_per_source(problem, moves, problem.settings.per_source)
    sources = at_own(original, moves["src"])
    return map_blocks(_steps, moves, sources, problem.graph.mean_weight)


def _steps(moves: np.ndarray, sources: np.ndarray, mean_weight: float) -> np.ndarray:
    by_source = pd.Series(moves["score"] - sources["row_mean"]).groupby(moves["src"])
    degrees = sources["degree"] + by_source.cumcount().to_numpy() + 1
    rises = by_source.cumsum().to_numpy() / degrees
    steps = rises - np.where(leading(moves["src"], 1), 0, np.roll(rises, 1))
    return updated(moves, score=steps, weight=new_weight(sources, mean_weight))


def _largest_improvement(
    moves: np.ndarray, original: np.ndarray, current: np.ndarray, sources: np.ndarray, blocks: int
) -> float:
    """No choice at all can beat the current share by more than κ times this."""
    best = original["row_mean"] + np.bincount(moves["src"] // blocks, moves["score"], len(original))
    return float((best - current["row_mean"])[sources].max(initial=0))
