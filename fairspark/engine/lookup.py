"""Reach entries of an array that other blocks own.

An entry's key is its index times the number of blocks, plus its block. Blocks agree once on a
plan, and from then on exchange values only.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairspark.engine.array import Distributed, exchange, map_blocks


@dataclass(frozen=True)
class ExchangePlan:
    """One block's side of the agreement. Its ghosts are the entries that it reaches, by owner."""

    cuts: np.ndarray  # where each owner's ghosts begin, but the first's
    exports: list[np.ndarray]  # for each block, the entries of this one that it reaches
    size: int  # how many entries this block owns


def keys_of(sizes: Distributed[int]) -> Distributed[np.ndarray]:
    blocks = sizes.blocks
    return map_blocks(
        lambda n, b, count: np.arange(n) * count + b, sizes, blocks.numbers(), blocks.count
    )


def at_own(
    values: Distributed[np.ndarray], keys: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """The values at keys that each block owns itself, which takes no exchange."""
    return values[map_blocks(np.floor_divide, keys, keys.blocks.count)]


def group_by_owner(owners: np.ndarray, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that groups items by owner and is otherwise stable, and the cuts between owners."""
    order = np.argsort(owners.astype(np.uint16), kind="stable")  # a radix sort at this width
    return order, np.cumsum(np.bincount(owners, minlength=blocks))[:-1]


def inverse(order: np.ndarray) -> np.ndarray:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def plan_for(
    keys: Distributed[np.ndarray], sizes: Distributed[int]
) -> tuple[Distributed[ExchangePlan], Distributed[np.ndarray]]:
    """A plan to the entries with these keys, and the ghost of each key."""
    requests = map_blocks(_request, keys, keys.blocks.count)
    return map_blocks(ExchangePlan, requests[1], exchange(requests[0]), sizes), requests[2]


def pull(
    plan: Distributed[ExchangePlan], values: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """The value in each ghost."""
    sent = map_blocks(lambda r, v: [_taken(v, entries) for entries in r.exports], plan, values)
    return map_blocks(joined, exchange(sent))


def push(
    plan: Distributed[ExchangePlan], ghosts: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """For each entry, the sum of what all blocks hold in their ghosts for it."""
    sent = map_blocks(lambda r, v: np.split(v, r.cuts), plan, ghosts)
    return map_blocks(_summed, plan, exchange(sent))


def fetch(
    keys: Distributed[np.ndarray], values: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """The values at these keys."""
    plan, ghosts = plan_for(keys, map_blocks(len, values))
    return pull(plan, values)[ghosts]


def deliver(
    owners: Distributed[np.ndarray], rows: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """Send each row to a block."""
    return map_blocks(joined, exchange(map_blocks(_by_owner, owners, rows, owners.blocks.count)))


def placed(
    keys: Distributed[np.ndarray], values: Distributed[np.ndarray]
) -> Distributed[np.ndarray]:
    """The array that has these integers at these keys, which must leave no gap."""
    rows = np.column_stack([keys, values])
    rows = deliver(map_blocks(np.mod, keys, keys.blocks.count), rows)
    return map_blocks(lambda own: own[np.argsort(own[:, 0]), 1], rows)


def joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def cuts_between(parts: list[Any]) -> np.ndarray:
    """Where to split the joined parts to have them again."""
    return np.cumsum([len(part) for part in parts])[:-1]


def _by_owner(owners: np.ndarray, rows: np.ndarray, blocks: int) -> list[np.ndarray]:
    order, cuts = group_by_owner(owners, blocks)
    return np.split(rows[order], cuts)


def _request(keys: np.ndarray, blocks: int) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    distinct, places = np.unique(keys, return_inverse=True)
    order, cuts = group_by_owner(distinct % blocks, blocks)
    entries = (distinct[order] // blocks).astype(np.int32)
    return np.split(entries, cuts), cuts, inverse(order)[places]


def _taken(values: np.ndarray, entries: np.ndarray) -> np.ndarray:
    if len(entries) == len(values):  # exports rise, so these are all the entries in order
        return values
    return values.T.take(entries, axis=-1).T if np.isfortran(values) else values.take(entries, 0)


def _summed(plan: ExchangePlan, inbox: list[np.ndarray]) -> np.ndarray:
    if len(inbox) == 1 and len(inbox[0]) == plan.size:
        return inbox[0]
    width = int(np.prod(inbox[0].shape[1:]))
    columns = np.zeros((width, plan.size), inbox[0].dtype.type)
    for entries, values in zip(plan.exports, inbox, strict=True):
        for column, more in zip(columns, values.reshape(len(entries), width).T, strict=True):
            if len(entries) == plan.size:
                column += more
            else:
                np.add.at(column, entries, more)  # which is quick only in one dimension
    return columns.T.reshape(plan.size, *inbox[0].shape[1:])
