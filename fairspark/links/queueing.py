"""Put the offers in the order in which they would be taken, within the limits on each node."""

from collections import Counter
from typing import Any

import numpy as np

from fairspark.engine.array import Distributed, exchange, map_blocks
from fairspark.engine.lookup import at_own, cuts_between, fetch, joined
from fairspark.engine.sorting import Sorting, descending
from fairspark.links.choice import Room
from fairspark.links.moves import Moves, targets_of, with_fields
from fairspark.links.standing import Problem

_CONTESTED = 500_000  # the best offers, which one task takes in turn if limits make them compete


def ranked(problem: Problem, moves: Moves) -> Moves:
    return ranked_with_reach(problem, moves)[0]


def ranked_with_reach(problem: Problem, moves: Moves) -> tuple[Moves, Distributed[np.ndarray]]:
    """The moves with their ranks, and for each the sum of the gains up to and including it."""
    counted = map_blocks(lambda own: np.column_stack([np.ones(len(own)), own["gain"]]), moves)
    before = _ordered(problem, moves).sums_before(counted)
    moves_before, gains_before = before[:, 0], before[:, 1]
    return with_fields(moves, rank=moves_before), gains_before + moves["gain"]


def admitted(problem: Problem, offers: Moves, room: Room) -> Moves:
    """The offers that are left when each, from the best down, uses up room at both its ends."""
    places = _ordered(problem, offers).places()
    contested = map_blocks(np.less, places, _CONTESTED)
    offers, places = offers[contested], places[contested]
    targets = map_blocks(targets_of, offers)
    rooms = (
        fetch(offers["src"], room.source),
        fetch(targets, room.source),
        fetch(targets, room.target),
    )
    rows = np.column_stack([places, offers["src"], targets, offers["old"], *rooms])
    inbox = exchange(map_blocks(_to_first_block, rows, offers.blocks.count))
    verdicts = exchange(map_blocks(_take_in_turn, inbox, problem.graph.undirected))
    return offers[verdicts[0]]  # those of the first block


def _ordered(problem: Problem, moves: Moves) -> Sorting:
    """By falling score, then by the source's id, then as the source has them."""
    sources = at_own(problem.graph.order, moves["src"])
    return Sorting(map_blocks(descending, moves["score"], sources), stable=True)


def _to_first_block(rows: np.ndarray, blocks: int) -> list[np.ndarray]:
    return [rows] + [rows[:0]] * (blocks - 1)


def _take_in_turn(inbox: list[np.ndarray], undirected: bool) -> list[np.ndarray]:
    rows = joined(inbox)
    taken = np.zeros(len(rows), bool)
    sent: Counter[int] = Counter()
    received: Counter[int] = Counter()
    pairs: set[Any] = set()
    pair = frozenset if undirected else tuple
    order = np.argsort(rows[:, 0])
    for row, (_, src, dst, old, src_room, dst_room, target_room) in zip(
        order, rows[order].tolist(), strict=True
    ):
        if (
            sent[src] >= src_room
            or received[dst] >= target_room
            or (undirected and sent[dst] >= dst_room)
        ):
            continue
        touched = {pair((src, end)) for end in (dst, old) if end >= 0}
        if touched & pairs:
            continue
        pairs |= touched
        sent.update({src, dst} if undirected else {src})
        received[dst] += 1
        taken[row] = True
    return np.split(taken, cuts_between(inbox))
