"""From the pieces of the input to a checked graph."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from fairspark.analyses.screening import (
    SCREENING,
    DamageError,
    Screening,
    StatedSize,
    judge_rows,
    table_name,
)
from fairspark.engine.array import Distributed, compute, gather, map_blocks
from fairspark.engine.program import Pieces
from fairspark.errors import InputError
from fairspark.graph.building import build
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable, with_keys
from fairspark.graph.spellings import look_alikes, same_text, similar_text
from fairspark.io.reading.checking import Tally
from fairspark.results.sections.input import InputCounts
from fairspark.settings.jobs import GraphSettings


@dataclass(frozen=True)
class Prepared:
    graph: Graph  # as yet without groups
    side_tables: Mapping[str, Distributed[pa.Table]]
    counts: InputCounts


def prepare(inputs: Pieces, settings: GraphSettings, layouts: Mapping[str, SideTable]) -> Prepared:
    screening = inputs.pop(SCREENING, None)  # rows that were not read from a table have none
    graph = build(inputs.pop("edges"), inputs.pop("nodes", None), settings.undirected)
    side_tables, unknown = {}, {}
    for name in list(inputs):
        side_tables[name], unknown[name] = with_keys(graph, inputs.pop(name), layouts[name])
    parts = [Screening()] if screening is None else [own for (own,) in gather(screening)[0]]
    tallies = {
        name: sum((own.tallies[name] for own in parts), Tally()) for name in parts[0].tallies
    }
    judge_rows(tallies, settings)
    counts = _counts(graph, tallies, settings)
    _refuse_empty(counts, tallies, settings)
    _refuse_other_size(parts[0].stated, counts, settings)
    if parts[0].has_text_ids and not settings.exact_ids:
        unknown.pop("previous", None)  # the nodes of an earlier run may have left since
        _refuse_look_alikes(graph, counts, unknown)
    return Prepared(graph, side_tables, counts)


def checked_counts(prepared: Prepared, graph: Graph, settings: GraphSettings) -> InputCounts:
    """What was counted in the input. `graph` is the prepared one with its groups."""
    if not graph.attributes:
        return prepared.counts
    counts = replace(
        prepared.counts,
        unlabelled_nodes=int(graph.groups.sizes[-1]),
        unlabelled_nodes_with_edges=0,
        merged_label_rows=sum(groups.merged_rows for groups in graph.attributes),
    )
    if not counts.unlabelled_nodes:
        return counts
    # Each end is judged on its own, since damage to one column leaves the other's nodes labelled.
    is_source, is_target = graph.out_degrees > 0, graph.in_degrees > 0
    ends = {
        "have an edge": is_source | is_target,
        "an edge leaves": is_source,
        "an edge reaches": is_target,
    }
    is_unlabelled = graph.groups.codes == graph.groups.unlabelled
    kinds = is_unlabelled, ~graph.listed
    sums = compute(*(part.sum() for at in ends.values() for part in (at, *(at & k for k in kinds))))
    by_end = zip(ends, sums[0::3], sums[1::3], sums[2::3], strict=True)
    for which, total, unlabelled, unlisted in by_end:
        if unlabelled > settings.max_unlabelled * total:
            cause = (
                f"They are missing from the node table: is '{settings.id_column}' the right "
                "--id-column, and are the ids spelled alike in both tables?"
                if 2 * unlisted > unlabelled
                else f"Their '{graph.groups.attribute}' is empty: is it the right --group-column?"
            )
            raise InputError(
                f"{unlabelled:,} of the {total:,} nodes that {which} are unlabelled. "
                f"{cause} If that is expected, raise --max-unlabelled."
            )
    return replace(counts, unlabelled_nodes_with_edges=int(sums[1]))


def _counts(graph: Graph, tallies: Mapping[str, Tally], settings: GraphSettings) -> InputCounts:
    counts = graph.counts
    edges, nodes = (tallies.get(name, Tally()) for name in ("edges", "nodes"))
    reasons = {
        f"{table_name(name)}: {reason}": count
        for name, tally in tallies.items()
        for reason, count in sorted(tally.bad.items())
    }
    unlisted = edges.rows - sum(edges.bad.values()) - (counts.edge_rows or 0)
    return replace(
        counts,
        bad_rows=sum(reasons.values()),
        bad_row_reasons=reasons or None,
        null_word_labels=nodes.null_labels,
        unlisted_edge_rows=unlisted if settings.drop_unlisted else None,
    )


def _refuse_empty(
    counts: InputCounts, tallies: Mapping[str, Tally], settings: GraphSettings
) -> None:
    if "edges" in tallies and not tallies["edges"].rows:
        passing = " that pass --edge-filter" if settings.edge_filter else ""
        raise InputError(f"The graph is empty: the edge table has no rows{passing}.")
    if not counts.edges:
        raise InputError("The graph is empty: every edge row was dropped or has zero weight.")
    if "nodes" in tallies and not tallies["nodes"].rows:
        passing = " that pass --node-filter" if settings.node_filter else ""
        raise InputError(f"The node table has no rows{passing}.")
    for name, missing in tallies.get("nodes", Tally()).missing.items():
        if missing == tallies["nodes"].rows:
            raise InputError(f"No row of the node table has a value of '{name}'. Is that its name?")


def _refuse_other_size(stated: StatedSize, counts: InputCounts, settings: GraphSettings) -> None:
    assert counts.nodes and counts.edge_rows
    is_whole = not (settings.edge_filter or settings.drop_unlisted or settings.largest_component)
    if is_whole and counts.edge_rows + (counts.bad_rows or 0) < stated.announced_rows:
        raise InputError(
            f"Cannot read the edges: its comment announces {stated.announced_rows:,} edges, and it "
            f"has {counts.edge_rows:,}. Fetch it again or, if it is a part, delete that comment."
        )
    if not stated.first_row:
        return
    (nodes, rows), linked = stated.first_row, counts.nodes - (counts.isolated_nodes or 0)
    # Read as an edge, a line of sizes adds a row and up to two nodes.
    if counts.edge_rows - 1 in (rows, 2 * rows) and linked - 2 <= nodes <= 2 * counts.nodes:
        raise InputError(
            "Cannot read the edges: its first line may give the numbers of nodes and edges. If so, "
            "start it with #. If it is an edge, give --edge-options header=false."
        )


def _refuse_look_alikes(
    graph: Graph, counts: InputCounts, unknown: Mapping[str, Distributed[pa.Array]]
) -> None:
    found = {
        f"ids of {table_name(name)} that the graph lacks": look_alikes(ids, graph.ids, similar_text)
        for name, ids in unknown.items()
    }
    if graph.node_table is None:
        found["ids of the edges"] = look_alikes(graph.ids, graph.ids, same_text)
    elif counts.nodes_missing_from_table:
        missing, listed = (
            map_blocks(pc.filter, graph.ids, at) for at in (~graph.listed, graph.listed)
        )
        found["ids of the edges"] = look_alikes(missing, missing, same_text)
        found["ids that the node table lacks"] = look_alikes(missing, listed, similar_text)
    for which, parts in zip(found, gather(*found.values()) if found else (), strict=True):
        if pairs := [pair for _, pair in parts if pair]:
            raise DamageError(
                f"Some {which} ({sum(count for count, _ in parts):,}) match another id but for a "
                "decimal point, case, accents, spaces or leading zeros. Spell them alike or, if "
                "they are different nodes, give --exact-ids.",
                "",
                json.dumps(dict(zip(("id", "other id"), pairs[0], strict=True))),
            )
