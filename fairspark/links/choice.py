"""The moves that have been chosen, and the room that they leave at each node."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import plan_for, push
from fairspark.links.moves import Moves, targets_of, updated
from fairspark.links.standing import Problem, Standing
from fairspark.progress import log


@dataclass
class Choice:
    """The moves chosen so far, and where they lead."""

    moves: Moves
    standing: Standing
    count: int = 0
    rounds: list[dict[str, Any]] = field(default_factory=list)
    stopped: str = "budget"  # a key of ENDINGS

    def advance(self, moves: Moves, standing: Standing, count: int) -> None:
        self.moves, self.standing, self.count = moves, standing, count
        self.rounds.append({"edges": count, "share": standing.share})
        log.info(
            "  round %d: %d edges give a share of %.6f", len(self.rounds), count, standing.share
        )


class Room(NamedTuple):
    """How many more moves each node may be the source of, and the target of."""

    source: Distributed[np.ndarray]
    target: Distributed[np.ndarray]


def room_left(problem: Problem, choice: Choice) -> Room:
    settings, graph = problem.settings, problem.graph
    source = map_blocks(np.full, graph.sizes, settings.per_source)
    target = map_blocks(np.full, graph.sizes, settings.per_target or np.iinfo(np.int64).max)
    if not choice.count:
        return Room(source, target)
    received = times_chosen(problem, map_blocks(targets_of, choice.moves))
    sent = times_chosen(problem, choice.moves["src"])
    return Room(source - (sent + received if graph.undirected else sent), target - received)


def times_chosen(problem: Problem, keys: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
    """How often each node is among the keys."""
    plan, ghosts = plan_for(keys, problem.graph.sizes)
    return push(plan, map_blocks(np.bincount, ghosts))


def head_of(queue: np.ndarray, count: int, first_rank: int, round_number: int = 1) -> np.ndarray:
    """The first moves of a ranked queue, ranked after those that were chosen before."""
    head = queue[queue["rank"] < count]
    return updated(head, rank=head["rank"] + first_rank, round=round_number)
