"""What ordinary recommenders would do to the share, with the same candidates and limits."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.links.choice import Choice
from fairspark.links.gains import with_gains
from fairspark.links.moves import Moves
from fairspark.links.prediction.acceptance import Model, TooFewExamplesError, train
from fairspark.links.prediction.candidates import open_market
from fairspark.links.prediction.greedy import choose_greedily
from fairspark.links.prediction.neighbourhoods import Neighbourhoods
from fairspark.links.prediction.recommenders import recommender
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing

_MOST_COUNTS = 8
_EVEN_STEPS = 4


def baselines(
    problem: Problem, rules: Rules, start: Standing, main: Choice, model: Model | None
) -> dict[str, list[dict[str, Any]]]:
    """The share and the mean acceptance of each baseline, at the main method's counts of edges.

    The rules are the user's. The model's shortlist would lend the baselines the method's aim.
    """
    settings, graph = problem.settings, problem.graph
    budget = main.count if main.rounds else settings.top_k
    budget = graph.node_count * settings.per_source if budget == "all" else budget
    if not budget:
        return {name: [] for name in settings.baselines}
    # The optimum's rounds replace each other.
    marks = [] if main.stopped == "optimum" else [step["edges"] for step in main.rounds]
    if model is None and not rules.has_probabilities:
        with suppress(TooFewExamplesError):
            model = train(problem)
    has_probabilities = rules.has_probabilities or model is not None
    hoods, market = Neighbourhoods(graph), open_market(problem, rules, start)
    found: dict[str, list[dict[str, Any]]] = {}
    for name in settings.baselines:
        choice = choose_greedily(market, recommender(name, hoods, settings.seed), budget)
        moves = with_gains(problem, start, choice.moves)  # for their weights
        moves = model.applied(hoods, moves) if model else moves
        counts = _counts(marks, choice.count)
        found[name] = _course(problem, start, moves, counts, has_probabilities)
    return found


def _counts(marks: list[int], most: int) -> list[int]:
    """The last mark and some others, or even steps up to `most` if there is none."""
    counts = marks or [math.ceil(most * (step + 1) / _EVEN_STEPS) for step in range(_EVEN_STEPS)]
    picks = np.linspace(len(counts) - 1, 0, _MOST_COUNTS).round().astype(int)
    return sorted({min(counts[pick], most) for pick in picks} - {0})


def _course(
    problem: Problem, standing: Standing, moves: Moves, counts: list[int], has_probabilities: bool
) -> list[dict[str, Any]]:
    (sums,) = gather_sums(map_blocks(_accepted, moves, counts))
    course = []
    for count, accepted in zip(counts, sums.tolist(), strict=True):
        standing = problem.solve(
            moves[map_blocks(np.less, moves["rank"], count)], standing, final=True
        )
        mean = accepted / count if has_probabilities else None
        course.append({"edges": count, "share": standing.share, "mean_acceptance": mean})
    return course


def _accepted(moves: np.ndarray, counts: list[int]) -> np.ndarray:
    return np.array([moves["probability"][moves["rank"] < count].sum() for count in counts])
