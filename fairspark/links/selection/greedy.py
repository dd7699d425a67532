"""Take the best edits in rounds. Gains do not add up, so the graph is solved between rounds."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairspark.links.arrays import together
from fairspark.links.edits import NO_EDITS, NOBODY, Edits, scatter, targets_of, updated
from fairspark.links.limits import Limits
from fairspark.links.scoring.scorer import LONGEST_SHORTLIST, Scorer, best_first
from fairspark.links.state import State
from fairspark.progress import log
from fairspark.results.sections.links import Round
from fairspark.settings.links import Links

# A round is as long as its scores can be trusted: it moves the share by at most so much...
_LARGEST_STEP = 0.02
_PART_OF_GAP = 0.6  # ...and towards the target by at most this part of the way.
_MOST_SETBACKS = 20  # single edits that turned out to harm, which only undirected ones can


@dataclass
class Choice:
    """The edits chosen so far, and where they lead."""

    edits: Edits
    state: State
    count: int = 0
    rounds: list[Round] = field(default_factory=list)
    stopped: str = "budget"  # a key of ENDINGS
    search_exact: bool | None = None

    def advance(self, edits: Edits, state: State, count: int) -> None:
        self.edits, self.state, self.count = edits, state, count
        self.rounds.append(Round(edges=count, share=state.share))
        log.info("  round %d: %d edges give a share of %.6f", len(self.rounds), count, state.share)


class Pace(NamedTuple):
    size: float  # the most edits
    step: float = math.inf  # the most that their gains may add up to, unless there is only one
    quota: int = 1  # the most edits of one source


def choose_in_rounds(limits: Limits, start: State, scorer_for: Callable[[State], Scorer]) -> Choice:
    settings, graph, budget = limits.settings, limits.graph, limits.settings.budget
    choice, queue, setbacks = Choice(scatter(graph, NO_EDITS), start), NO_EDITS, 0
    while choice.count < budget and not _at_target(settings, choice):
        pace = _pace(settings, choice, budget - choice.count)
        if not (settings.score_once and len(queue)):
            left = limits.after(choice.edits) if choice.count else limits
            scorer = scorer_for(start if settings.score_once else choice.state)
            everything = Pace(budget - choice.count, quota=settings.per_source)
            queue = best_edits(scorer, left, everything if settings.score_once else pace)
            choice.search_exact = scorer.search_exact
        if not len(queue):
            choice.stopped = "candidates"
            break
        before, within = choice.state.share, np.count_nonzero(queue["gain"].cumsum() <= pace.step)
        taken = _take(settings, start, choice, queue[: int(min(pace.size, max(1, within)))])
        if not taken:
            limits, setbacks = limits.banning(scatter(graph, queue[:1])), setbacks + 1
        queue = queue[max(1, taken) :]
        stalled = taken and abs(choice.state.share - before) < start.problem.solver.tolerance / 100
        exhausted = stalled and choice.count < budget and not settings.score_once
        if exhausted or setbacks > _MOST_SETBACKS:
            choice.stopped = "gains"
            break
    if _at_target(settings, choice):
        choice.stopped = "parity" if choice.count else "already"
    return choice


def best_edits(scorer: Scorer, limits: Limits, pace: Pace) -> np.ndarray:
    """The edits that would be taken from the best down, on the driver."""
    wanted, pool, queue = int(min(pace.size, LONGEST_SHORTLIST)), NO_EDITS, NO_EDITS
    for edits, ceiling in scorer.shortlists(limits, wanted, pace.quota):
        pool = best_first(pool, edits[edits["score"] > scorer.least])[:LONGEST_SHORTLIST]
        queue, cutoff = _in_turn(pool, pace, limits.graph.undirected)
        if ceiling <= max(cutoff, scorer.least):
            break
    return scorer.finished(queue)


def _in_turn(pool: np.ndarray, pace: Pace, undirected: bool) -> tuple[np.ndarray, float]:
    """Take each edit whose ends still have capacity. Also give the score that filled the round."""
    sent, received, lifted = Counter[int](), Counter[int](), defaultdict[int, float](float)
    pairs: set[Iterable[int]] = set()
    taken: list[int] = []
    pair, total = frozenset if undirected else tuple, 0.0
    fields = "src", "old", "gain", "lift", "src_capacity", "dst_capacity", "target_capacity"
    rows = zip(targets_of(pool), *(pool[name] for name in fields), strict=True)
    for i, (dst, src, old, gain, lift, src_room, dst_room, target_room) in enumerate(rows):
        if (
            sent[src] >= min(src_room, pace.quota)
            or (undirected and sent[dst] >= min(dst_room, pace.quota))
            or received[dst] >= target_room
            or lifted[dst] + lift > 1
        ):
            continue
        touched = {pair((src, end)) for end in (dst, old) if end != NOBODY}
        if not touched.isdisjoint(pairs):
            continue
        total += gain
        if total <= pace.step or not taken:
            taken.append(i)
        if total > pace.step or len(taken) >= pace.size:
            return pool[taken], pool["score"][i]
        pairs |= touched
        sent.update({src, dst} if undirected else {src})
        received[dst] += 1
        lifted[dst] += lift
    return pool[taken], pool["score"][-1] if len(pool) == LONGEST_SHORTLIST else -np.inf


def _at_target(settings: Links, choice: Choice) -> bool:
    problem = choice.state.problem
    # Numerical error must not put a group that starts at its target below it.
    slack = 0 if choice.count else problem.solver.tolerance
    return settings.stops_at_target and choice.state.share >= problem.targets.phi - slack


def _pace(settings: Links, choice: Choice, budget: float) -> Pace:
    problem = choice.state.problem
    # A source places one edge a round, so early rounds leave room for the next ones of the best.
    turns = 1 if settings.score_once else min(settings.per_source, 8)
    size = float(np.ceil(budget / max(1, max(turns, settings.rounds) - len(choice.rounds))))
    unlimited = settings.score_once or settings.objective == "personalized"
    step = math.inf if unlimited else _LARGEST_STEP
    if settings.stops_at_target:
        gap = (problem.targets.phi - choice.state.share) / max(1, turns - len(choice.rounds))
        step = min(step, max(_PART_OF_GAP * gap, problem.solver.tolerance / 10))
    return Pace(size, step)


def _take(settings: Links, start: State, choice: Choice, head: np.ndarray) -> int:
    """Take these edits, or fewer if they pass the target early or lower the share."""
    problem, tolerance, count = start.problem, start.problem.solver.tolerance, len(head)
    to_target = settings.stops_at_target
    must_rise = to_target or (settings.objective == "maximize" and not settings.score_once)
    head = updated(head, rank=choice.count + np.arange(count), round=len(choice.rounds) + 1)
    while count:
        edits = together(choice.edits, scatter(problem.graph, head[:count]))
        goes_on = not settings.score_once and choice.count + count < settings.budget
        after = start.after(edits, settings.action, goes_on, choice.state)
        early = to_target and count > 1 and after.share > problem.targets.phi + tolerance / 10
        fell = must_rise and after.share < choice.state.share - tolerance
        if not early and not fell:
            choice.advance(edits, after, choice.count + count)
            break
        count //= 2
    return count
