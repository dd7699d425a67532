"""Spend a total budget in rounds. Gains do not add up, so the graph is solved between them."""

import math

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.links.choice import Choice, head_of, room_left
from fairspark.links.exact import exact_additions
from fairspark.links.market import Market
from fairspark.links.moves import Moves, leading, no_moves, together
from fairspark.links.offers import first_order_offers
from fairspark.links.queueing import admitted, ranked_with_reach
from fairspark.links.rescoring import rescored_offers
from fairspark.links.rules import Rules
from fairspark.links.standing import Problem, Standing

# A round is as long as its scores can be trusted: it moves the share by at most so much...
_LARGEST_STEP = 0.02
_PART_OF_GAP = 0.6  # ...and towards parity by at most this part of the way.
_MOST_SETBACKS = 20  # single edges that turned out to harm, which only undirected ones can


def choose_in_rounds(problem: Problem, rules: Rules, start: Standing) -> Choice:
    settings, graph = problem.settings, problem.graph
    budget = math.inf if settings.top_k == "all" else settings.top_k
    choice, harmful, setbacks = Choice(no_moves(graph), start), no_moves(graph), 0
    queue = None
    while choice.count < budget and not _at_parity(problem, choice):
        size, step = _limits(problem, choice, budget - choice.count)
        if queue is None or not settings.score_once:
            tried = together(choice.moves, harmful) if choice.count or setbacks else None
            queue = _offers(problem, rules, choice, tried, budget if settings.score_once else size)
        queue, reach = ranked_with_reach(problem, queue)
        waiting, within = gather_sums(
            map_blocks(len, queue),
            map_blocks(np.count_nonzero, map_blocks(np.less_equal, reach, step)),
        )
        if not waiting:
            choice.stopped = "candidates"
            break
        before = choice.standing.share
        taken = _take(problem, choice, queue, int(min(size, max(1, within))), budget)
        if not taken:
            harmful = together(harmful, queue[map_blocks(np.equal, queue["rank"], 0)])
            setbacks += 1
        queue = queue[map_blocks(np.greater_equal, queue["rank"], max(1, taken))]
        stalled = taken and abs(choice.standing.share - before) < problem.solver.tolerance / 100
        exhausted = stalled and choice.count < budget and not settings.score_once
        if exhausted or setbacks > _MOST_SETBACKS:
            choice.stopped = "gains"
            break
    if _at_parity(problem, choice):
        choice.stopped = "parity" if choice.count else "already"
    return choice


def _at_parity(problem: Problem, choice: Choice) -> bool:
    # Numerical error must not put a group that starts at its target below it.
    slack = 0 if choice.count else problem.solver.tolerance
    reached = choice.standing.share >= problem.targets.phi - slack
    return reached and problem.settings.objective == "parity"


def _limits(problem: Problem, choice: Choice, budget: float) -> tuple[float, float]:
    """The most edges of the next round, and the most that their gains may add up to."""
    settings = problem.settings
    # A source places one edge a round, so early rounds leave room for the next ones of the best.
    turns = 1 if settings.score_once else min(settings.per_source, 8)
    size = float(np.ceil(budget / max(1, max(turns, settings.rounds) - len(choice.rounds))))
    unlimited = settings.score_once or settings.objective == "personalized"
    step = math.inf if unlimited else _LARGEST_STEP
    if settings.objective == "parity":
        gap = (problem.targets.phi - choice.standing.share) / max(1, turns - len(choice.rounds))
        step = min(step, max(_PART_OF_GAP * gap, problem.solver.tolerance / 10))
    return size, step


def _offers(
    problem: Problem, rules: Rules, choice: Choice, tried: Moves | None, wanted: float
) -> Moves:
    """The moves that may be taken together, if the budget allows."""
    settings, room = problem.settings, room_left(problem, choice)
    market = Market.of(problem, rules, choice.standing)
    if tried is not None:
        market = market.remaining(room, tried)
    quota = settings.per_source if settings.score_once else 1
    offers = _offers_by_gains(market, wanted, quota)
    # The authors' protocol fills every source's budget, even with edges that do not help.
    if not (settings.score_once and settings.top_k == "all" and settings.objective != "parity"):
        offers = offers[map_blocks(np.greater, offers["score"], 0)]
    if market.competes or (settings.action == "rewire" and quota > 1):
        return admitted(
            problem, offers, room._replace(source=map_blocks(np.minimum, room.source, quota))
        )
    return map_blocks(lambda own: own[leading(own["src"], quota)], offers)


def _offers_by_gains(market: Market, wanted: float, quota: int) -> Moves:
    problem = market.problem
    if problem.settings.gains == "first-order":
        return first_order_offers(market, wanted, quota)
    if problem.settings.action == "add" and not problem.graph.undirected:
        return exact_additions(market, wanted, quota)
    return rescored_offers(market, wanted, quota)


def _take(problem: Problem, choice: Choice, queue: Moves, count: int, budget: float) -> int:
    """Take the head of the queue, or less of it if it passes parity early or lowers the share."""
    settings, tolerance = problem.settings, problem.solver.tolerance
    to_parity = settings.objective == "parity"
    must_rise = to_parity or (settings.objective == "maximize" and not settings.score_once)
    while count:
        head = map_blocks(head_of, queue, count, choice.count, len(choice.rounds) + 1)
        moves = together(choice.moves, head)
        final = settings.score_once or choice.count + count >= budget
        after = problem.solve(moves, choice.standing, final)
        early = to_parity and count > 1 and after.share > problem.targets.phi + tolerance / 10
        fell = must_rise and after.share < choice.standing.share - tolerance
        if not early and not fell:
            choice.advance(moves, after, choice.count + count)
            break
        count //= 2
    return count
