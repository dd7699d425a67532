"""From the pieces of the input to a checked graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from fairspark.engine.array import Distributed
from fairspark.engine.program import Pieces
from fairspark.errors import BadRowsError, InputError
from fairspark.graph.building import build
from fairspark.graph.graph import Graph
from fairspark.graph.side import SideTable, with_keys
from fairspark.results.sections.input import InputCounts
from fairspark.settings.jobs import GraphSettings


@dataclass(frozen=True)
class Prepared:
    graph: Graph  # as yet without groups
    side_tables: Mapping[str, Distributed[pa.Table]]


def prepare(inputs: Pieces, settings: GraphSettings, layouts: Mapping[str, SideTable]) -> Prepared:
    graph = build(inputs.pop("edges"), inputs.pop("nodes", None), settings.undirected)
    if graph.counts["bad_rows"] and settings.bad_rows == "stop":
        raise BadRowsError(f"{graph.counts['bad_rows']:,} bad row(s).")
    if not graph.counts["edges"]:
        raise InputError("The graph is empty: every edge row is bad or has zero weight.")
    side_tables = {name: with_keys(graph, inputs.pop(name), layouts[name]) for name in list(inputs)}
    return Prepared(graph, side_tables)


def checked_counts(prepared: Prepared, graph: Graph, settings: GraphSettings) -> InputCounts:
    """What was counted in the input. `graph` is the prepared one with its groups."""
    counts = dict(graph.counts)
    if not graph.attributes:
        return counts
    linked = graph.out_degrees + graph.in_degrees > 0
    unlabelled = int((linked & (graph.groups.codes == graph.groups.unlabelled)).sum())
    counts["unlabelled_nodes"] = int(graph.groups.sizes[-1])
    counts["unlabelled_nodes_with_edges"] = unlabelled
    counts["merged_label_rows"] = sum(groups.merged_rows for groups in graph.attributes)
    linked_count = counts["nodes"] - counts["isolated_nodes"]
    if unlabelled > settings.max_unlabelled * linked_count:
        cause = (
            f"They are missing from the node table: is '{settings.id_column}' the right "
            "--id-column, and are the ids spelled alike in both tables?"
            if 2 * counts["nodes_missing_from_table"] > unlabelled
            else f"Their '{graph.groups.attribute}' is empty: is it the right --group-column?"
        )
        raise InputError(
            f"{unlabelled:,} of the {linked_count:,} nodes that have an edge are unlabelled. "
            f"{cause} If that is expected, raise --max-unlabelled."
        )
    return counts
