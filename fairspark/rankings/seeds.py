"""Personalized rankings: the top nodes of the walk whose jumps all return to one seed node.

    x = γ·e_seed + (1−γ)Pᵀx

Haveliwala, "Topic-Sensitive PageRank", WWW 2002.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Array, Distributed, all_reduce, compute, map_blocks
from fairspark.engine.lookup import at_own, deliver
from fairspark.engine.solver import Solver
from fairspark.engine.sorting import descending
from fairspark.errors import InputError
from fairspark.graph.graph import Graph, table
from fairspark.graph.ids import ids_for
from fairspark.metrics.shares import divided
from fairspark.rankings.fair_list import fair_order, shortlist
from fairspark.results.sections.rankings import SeedLists
from fairspark.settings.rankings import MAX_SEEDS
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk

# A node in a seed's list. Seeds and nodes are named by their keys.
_ENTRY = np.dtype(
    [("seed", int), ("rank", int), ("node", int), ("code", int), ("order", int), ("score", float)]
)
_SCORES_AT_ONCE = 2_000_000  # in one block; the solver holds each about ten times
_MOST_AT_ONCE = 256


@dataclass(frozen=True)
class ListRules:
    length: int
    new_only: bool  # leave out the seed and the nodes that it links to
    shares: np.ndarray  # each group's part of every prefix, or `NO_SHARES`


def seed_keys(graph: Graph, listed: Array) -> np.ndarray:
    """In the order of their ids."""
    keys, order = graph.keys[listed][:MAX_SEEDS], graph.order[listed][:MAX_SEEDS]
    count, keys, order = compute(np.count_nonzero(listed), keys, order)
    if count > MAX_SEEDS:
        raise InputError(
            f"--seeds names {count:,} nodes; the limit is {MAX_SEEDS:,}. Use several runs."
        )
    return keys[np.argsort(order)]


def seed_lists(
    graph: Graph, walk: Walk, solver: Solver, seeds: np.ndarray, rules: ListRules
) -> Array:
    """The entries of all lists, each in the block of its seed."""
    width = np.clip(_SCORES_AT_ONCE * graph.blocks.count // graph.node_count, 1, _MOST_AT_ONCE)
    batches = np.split(seeds, range(width, len(seeds), width))
    found = [_batch(graph, walk, solver, batch, rules) for batch in batches]
    return map_blocks(lambda *parts: np.concatenate(parts), *found)


def seed_table(graph: Graph, entries: Array) -> Distributed[pa.Table]:
    columns = {
        "seed": ids_for(graph.ids, entries["seed"]),
        "rank": entries["rank"],
        "id": ids_for(graph.ids, entries["node"]),
        "group": replace(graph.groups, codes=entries["code"]).labels(),
        "score": entries["score"],
    }
    return table(columns)


def seed_summary(targets: Targets, entries: Array, rules: ListRules) -> SeedLists:
    shown = entries[entries["node"] != entries["seed"]]
    is_labelled = shown["code"] != targets.groups.unlabelled
    is_protected = shown["code"] == targets.protected
    for_protected = at_own(targets.groups.codes, shown["seed"]) == targets.protected
    # Each count is [in the other seeds' lists, in the protected seeds' lists].
    count, distinct, lists, lists_with_protected, labelled, protected = compute(
        all_reduce(map_blocks(len, shown)),
        _count_distinct(deliver(shown["node"] % shown.blocks.count, shown["node"])),
        _count_distinct(shown["seed"]),
        _count_distinct(shown["seed"][is_protected]),
        np.bincount(for_protected[is_labelled], None, 2),
        np.bincount(for_protected[is_protected], None, 2),
    )
    share_for_others, share_for_protected = divided(protected, labelled).tolist()
    return SeedLists(
        entries=count,
        distinct_nodes=distinct,
        new_only=rules.new_only,
        fair=bool(len(rules.shares)),
        protected_share=float(divided(protected.sum(), labelled.sum())),
        share_for_protected=share_for_protected,
        share_for_others=share_for_others,
        lists_without_protected=float(divided(lists - lists_with_protected, lists)),
    )


def _batch(graph: Graph, walk: Walk, solver: Solver, seeds: np.ndarray, rules: ListRules) -> Array:
    units = graph.units_at(seeds)
    (scores,) = solver.solve(walk.ranking("personalized", units))
    if rules.new_only:
        scores = np.where(units + graph.edges.unweighted().forward(units) > 0, 0, scores)
    nodes = np.column_stack([graph.keys, graph.groups.codes, graph.order])
    candidates = map_blocks(_candidates, scores, seeds, nodes, rules)
    return map_blocks(_lists, deliver(candidates["seed"] % graph.blocks.count, candidates), rules)


def _candidates(
    scores: np.ndarray, seeds: np.ndarray, nodes: np.ndarray, rules: ListRules
) -> np.ndarray:
    """A block's shortlist for each seed, without the nodes that have no score."""
    keys, codes, id_order = nodes.T
    parts = []
    for seed, own in zip(seeds, scores.T, strict=True):
        order = descending(own, id_order)
        top = shortlist(order, codes, rules.shares, rules.length)
        top = top[own[top] > 0]
        part = np.zeros(len(top), _ENTRY)
        part["seed"], part["node"], part["code"] = seed, keys[top], codes[top]
        part["order"], part["score"] = order[top], own[top]
        parts.append(part)
    return np.concatenate(parts)


def _lists(candidates: np.ndarray, rules: ListRules) -> np.ndarray:
    candidates = candidates[np.lexsort((candidates["order"], candidates["seed"]))]
    lists = []
    for own in np.split(candidates, np.flatnonzero(np.diff(candidates["seed"])) + 1):
        entries = own[fair_order(own["code"], rules.shares, rules.length)]
        entries["rank"] = np.arange(len(entries)) + 1
        lists.append(entries)
    return np.concatenate(lists)


def _count_distinct(keys: Array) -> Array:
    """Equal keys must be in one block."""
    return all_reduce(map_blocks(lambda own: len(np.unique(own)), keys))
