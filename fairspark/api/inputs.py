"""What a job asks of its tables, and what it says when they turn out to be damaged."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from posixpath import dirname
from typing import TYPE_CHECKING, Any

from fairspark.analyses.screening import table_name
from fairspark.errors import BadRowsError, InputError
from fairspark.graph.side import SideTable
from fairspark.io.files import files_at
from fairspark.io.reading.inputs import edge_request, node_request, table_request
from fairspark.io.reading.parsing import LINE
from fairspark.io.reading.request import Request, Wanted
from fairspark.io.reading.table import Table
from fairspark.io.reading.tally import DamageError
from fairspark.results.sections.input import InputCounts
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.parsing import flag

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LONGEST_EXAMPLE = 200


def requests_of(
    settings: GraphSettings, sources: Mapping[str, Any], side_tables: Mapping[str, SideTable]
) -> dict[str, Request]:
    """One for each table that is given."""
    # Only the default group column may be absent, and only where no group is asked about.
    needs_labels = settings.needs_protected or settings.group_column != GraphSettings.group_column
    labels = [
        Wanted(name, name, "label", needs_labels or setting != "group_column", flag(setting))
        for name, setting in settings.node_columns.items()
    ]
    if "edges" not in sources:
        raise InputError("There is no edge table. Name it with --edges.")
    if "nodes" not in sources and (settings.drop_unlisted or any(own.required for own in labels)):
        raise InputError("There is no node table, which holds the groups. Name it with --nodes.")
    requests = {"edges": edge_request(settings), "nodes": node_request(settings, labels)}
    for name, layout in side_tables.items():
        columns = [
            *(Wanted(own, own, "id") for own in layout.ids),
            *(Wanted(own, own, "number", required=False) for own in layout.numbers),
            *(Wanted(own, own, "word", required=False) for own in layout.words),
            *(Wanted(own, own, "id", required=False) for own in layout.optional_ids),
            *(Wanted(own, own, "stored") for own in layout.stored),
        ]
        requests[name] = table_request(table_name(name), columns, settings)
    return {name: request for name, request in requests.items() if name in sources}


def with_example(error: DamageError, tables: Mapping[str, Table], shows_ids: bool) -> BadRowsError:
    """A cluster's log gets the place of the example, but never its ids."""
    message, name, example = error.args
    values, place = json.loads(example), ""
    if name and (found := tables[name].locate(values)):
        file, number = found
        unit = "line" if tables[name].parser else "row"
        place = ", ".join(filter(None, (file, f"{unit} {number}" if number else "")))
    row = values.get(LINE, example).strip()[:_LONGEST_EXAMPLE]
    row = row if row.isprintable() else repr(row)
    shown = ": ".join(filter(None, (place, row if shows_ids else "")))
    return BadRowsError(f"{message} For example, {shown}" if shown else message)


def completed(counts: InputCounts, edges: Table, settings: GraphSettings) -> InputCounts:
    """With what only the edge table's columns and first line show."""
    if edges.layout and not edges.layout.header and not edges.request.says("header", "false"):
        _refuse_size_line(counts, edges)
    is_whole = not (settings.edge_filter or settings.drop_unlisted or settings.largest_component)
    if edges.layout and is_whole:
        _refuse_cut_download(counts, edges)
    weights = [name for name in edges.found if name.casefold() in ("weight", "weights")]
    is_ignored = weights and not settings.weight_column
    return replace(counts, ignored_weight_column=weights[0] if is_ignored else None)


def refuse_changed_files(table: Table, spark: SparkSession | None) -> None:
    """A file that was cut short meanwhile gave only some of its rows."""
    listed = table.listing.files if table.listing else {}
    folders = {dirname(file.path) for file in listed}
    sizes = {now.path: now.size for own in folders for now in files_at(spark, own).entries(own)}
    if changed := [file.path for file in listed if sizes.get(file.path) != file.size]:
        raise table.request.error(f"'{changed[0]}' changed while it was read. Run again.")


def _refuse_cut_download(counts: InputCounts, edges: Table) -> None:
    """SNAP's files give their number of rows in a comment."""
    stated = re.search(r"(?m)^# Nodes: \d+ Edges: (\d+)", "\n".join(edges.head[:10]))
    if stated and (counts.edge_rows or 0) + (counts.bad_rows or 0) < int(stated[1]):
        raise edges.request.error(
            f"its comment announces {int(stated[1]):,} edges, and it has {counts.edge_rows:,}. "
            "Fetch it again or, if it is meant to be a part, delete that comment."
        )


def _refuse_size_line(counts: InputCounts, edges: Table) -> None:
    """Some files start with the numbers of nodes and of edges, which read like an edge."""
    assert edges.layout and counts.nodes and counts.edge_rows
    first = edges.layout.rows(edges.head[:100])[:1]
    if not first or not all(field.isdecimal() for field in first[0]) or len(first[0]) < 2:
        return
    nodes, *_, rows = map(int, first[0])
    linked = counts.nodes - (counts.isolated_nodes or 0)
    # Read as an edge, the line itself adds a row and up to two nodes.
    if counts.edge_rows - 1 in (rows, 2 * rows) and linked - 2 <= nodes <= 2 * counts.nodes:
        raise edges.request.error(
            "its first line may give the numbers of nodes and edges. If so, start it with #. "
            f"If it is an edge, {edges.request.how_to_set('header=false')}."
        )
