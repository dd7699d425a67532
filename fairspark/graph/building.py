"""Turn the dealt rows into a graph: number the nodes, merge the edges, and count everything."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.engine.routes import Route, cuts_between, group_by_owner
from fairspark.engine.spread import Spread, each, exchange, gather
from fairspark.errors import InputError
from fairspark.graph.dealing import EdgeRows, NodeRows
from fairspark.graph.edges import Edges, Stripe
from fairspark.graph.graph import Graph, Groups
from fairspark.graph.ids import encode_in_order
from fairspark.graph.labels import Labels

MAX_NODES = 2**31 - 1

_COUNTED = (
    *("edge_rows", "node_rows", "bad_rows", "nodes", "edges", "repeated_edges", "zero_weight_rows"),
    *("self_loops", "sinks", "isolated_nodes", "repeated_node_rows", "nodes_missing_from_table"),
    "unlabelled_nodes_with_edges",
)


class _Slots(NamedTuple):
    """A block's edges, between the slots of the ids that they name."""

    named: list[pa.Array]  # by owner, and in order
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


def build(inputs: dict[str, Spread[list[Any]]], labels: list[Labels], undirected: bool) -> Graph:
    """Takes "edges" and, if they are there, "nodes" out of the inputs."""
    ids, edges, in_degrees, codes, tallies = _prepare(inputs, labels)
    sizes = each(len, ids)
    by_group = [
        each(np.bincount, c, None, len(n.names) + 1) for c, n in zip(codes, labels, strict=True)
    ]
    parts, *group_sizes = gather(tallies, *by_group)
    tally = sum(parts, Counter[Any]())
    if tally["nodes"] > MAX_NODES:
        raise InputError(f"The graph has {tally['nodes']:,} nodes; the limit is {MAX_NODES:,}.")
    if not np.isfinite(tally["weight"]):
        raise InputError("The weights are too large to add up. Scale them down.")
    for index, column in enumerate(labels):
        if conflicts := tally["conflicts", index]:
            raise InputError(
                f"Conflicting labels: {conflicts:,} node(s) are listed with different values of "
                f"'{column.column}'. Give each node one label, for example with --node-filter."
            )
    pairs = (tally["edges"] + tally["self_loops"]) // 2 if undirected else tally["edges"]
    tally["repeated_edges"] = tally["edge_rows"] - tally["zero_weight_rows"] - pairs
    counts = {name: int(tally[name]) for name in _COUNTED}
    attributes = [
        Groups(column.column, column.names, own, np.sum(found, axis=0))
        for column, own, found in zip(labels, codes, group_sizes, strict=True)
    ]
    if labels:
        counts["unlabelled_nodes"] = int(attributes[0].sizes[-1])
        counts["merged_label_rows"] = sum(column.merged_rows for column in labels)
    mean_weight = tally["weight"] / max(1, tally["edges"])
    return Graph(ids, sizes, edges, in_degrees, attributes, undirected, mean_weight, counts)


def _prepare(inputs: dict[str, Spread[list[Any]]], labels: list[Labels]) -> tuple[Any, ...]:
    """Apart from `build`, so that the intermediate values are gone before anything is stored."""
    edge_rows = inputs.pop("edges")
    blocks = edge_rows.blocks
    row_counts = each(_row_counts, edge_rows)
    slots = each(_to_slots, edge_rows, blocks.count)
    del edge_rows
    groups = [len(column.names) for column in labels]
    named = each(lambda own: own.named, slots)
    nodes = each(
        _number, exchange(named), each(cuts_between, named), inputs.pop("nodes", None), groups
    )
    edges = Edges(nodes["route"], each(_stripe, slots, nodes["route"], blocks.numbers()))
    del slots
    in_degrees = edges.in_degrees()
    codes = [nodes["codes"][index] for index in range(len(labels))]
    loops = each(_self_loops, edges.stripe, edges.route, blocks.numbers())
    tallies = each(_tally, edges.stripe, in_degrees, codes[0] if codes else None, groups)
    return nodes["ids"], edges, in_degrees, codes, row_counts + nodes["counts"] + loops + tallies


def _row_counts(pieces: list[EdgeRows] | list[NodeRows]) -> Counter[Any]:
    return sum((piece.counts for piece in pieces), Counter())


def _to_slots(pieces: list[EdgeRows], blocks: int) -> _Slots:
    named, slots = _named_by_owner(pieces, blocks)
    sources = np.concatenate([s.take(p.sources) for s, p in zip(slots, pieces, strict=True)])
    targets = np.concatenate([s.take(p.targets) for s, p in zip(slots, pieces, strict=True)])
    weights = None
    if pieces[0].weights is not None:
        weights = np.concatenate([piece.weights for piece in pieces])
        sources, targets, weights = (column[weights > 0] for column in (sources, targets, weights))
    return _Slots(named, sources, targets, weights)


def _named_by_owner(pieces: list[EdgeRows], blocks: int) -> tuple[list[pa.Array], list[np.ndarray]]:
    """The distinct ids of each owner, and each piece's ids as places among all of those.

    One owner at a time, since Arrow's hash table takes up to 240 bytes for each id.
    """
    parts = [piece.ids for piece in pieces]
    if blocks == 1:  # which needs no copy
        distinct, by_piece = encode_in_order(parts)
        return [distinct], by_piece
    ids, homes = pa.concat_arrays(parts), np.concatenate([piece.owners for piece in pieces])
    named: list[pa.Array] = []
    slots, start = np.empty(len(ids), np.int32), 0
    for theirs in np.split(*group_by_owner(homes, blocks)):
        distinct, (places,) = encode_in_order([ids.take(theirs)])
        slots[theirs] = start + places
        named.append(distinct)
        start += len(distinct)
    return named, np.split(slots, cuts_between(parts))


def _number(
    named: list[pa.Array], cuts: np.ndarray, listed: list[NodeRows] | None, groups: list[int]
) -> dict[str, Any]:
    """A block's nodes are those of its ids that any edge or the node table names."""
    pieces = listed or []
    ids, places = encode_in_order([*named, *(piece.ids for piece in pieces)])
    exports, rows = places[: len(named)], np.concatenate([np.zeros(0, int), *places[len(named) :]])
    counts = _row_counts(pieces)
    counts["nodes"] = len(ids)
    if listed is not None:
        in_table = int(np.count_nonzero(np.bincount(rows)))
        counts["repeated_node_rows"] = len(rows) - in_table
        counts["nodes_missing_from_table"] = len(ids) - in_table
    codes = []
    for column, unlabelled in enumerate(groups):
        given = np.concatenate([np.zeros(0, np.int16), *(piece.codes[column] for piece in pieces)])
        labelled, given = rows[given >= 0], given[given >= 0]
        own = np.full(len(ids), unlabelled, np.int16)
        own[labelled] = given
        counts["conflicts", column] = len(np.unique(labelled[own[labelled] != given]))
        codes.append(own)
    route = Route(cuts, exports, len(ids))
    return {"ids": ids, "route": route, "codes": codes, "counts": counts}


def _own_slots(route: Route, block: int) -> tuple[int, np.ndarray]:
    """Where the slots of a block's own nodes begin, and which nodes they stand for."""
    return int(np.r_[0, route.cuts][block]), route.exports[block]


def _stripe(slots: _Slots, route: Route, block: int) -> Stripe:
    start, nodes = _own_slots(route, block)
    shape = route.size, sum(map(len, slots.named))
    return Stripe.of(nodes.take(slots.sources - start), slots.targets, slots.weights, shape)


def _self_loops(stripe: Stripe, route: Route, block: int) -> Counter[str]:
    start, nodes = _own_slots(route, block)
    own_slot = np.full(route.size, -1, np.int32)
    own_slot[nodes] = start + np.arange(len(nodes))
    return Counter(self_loops=int((own_slot.repeat(stripe.degrees) == stripe.columns).sum()))


def _tally(
    stripe: Stripe, in_degrees: np.ndarray, codes: np.ndarray | None, groups: list[int]
) -> Counter[str]:
    linked = stripe.degrees + in_degrees > 0
    with np.errstate(over="ignore"):
        weight = len(stripe.columns) if stripe.weights is None else stripe.weights.sum()
    counts = Counter[Any](edges=len(stripe.columns))
    counts.update(weight=weight, sinks=(stripe.degrees == 0).sum(), isolated_nodes=(~linked).sum())
    if codes is not None:
        counts["unlabelled_nodes_with_edges"] = int((codes[linked] == groups[0]).sum())
    return counts
