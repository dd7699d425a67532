"""What a job asks of its tables, and what it says when they turn out to be damaged."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from posixpath import dirname
from typing import TYPE_CHECKING

from fairspark.analyses.screening import DamageError, StatedSize, table_name
from fairspark.errors import InputError
from fairspark.graph.side import SideTable
from fairspark.io.files import files_at
from fairspark.io.reading.parsing import LINE
from fairspark.io.reading.request import Request, Wanted
from fairspark.io.reading.table import Table
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.parsing import flag

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LONGEST_EXAMPLE = 200


def requests_of(
    settings: GraphSettings, given: Collection[str], side_tables: Mapping[str, SideTable]
) -> dict[str, Request]:
    """One for each table that is given."""
    # Only the default group column may be absent, and only where no group is asked about.
    needs_labels = settings.needs_protected or settings.group_column != GraphSettings.group_column
    labels = [
        Wanted(name, name, "label", needs_labels or setting != "group_column", flag(setting))
        for name, setting in settings.node_columns.items()
    ]
    if "edges" not in given:
        raise InputError("There is no edge table. Name it with --edges.")
    if "nodes" not in given and (settings.drop_unlisted or any(own.required for own in labels)):
        raise InputError("There is no node table, which holds the groups. Name it with --nodes.")
    if "id" in settings.node_columns:
        raise InputError("Only the ids' column may be called 'id'. Rename the other one.")
    columns = {
        "edges": [
            Wanted("src", settings.src_column, "id", flag="--src-column"),
            Wanted("dst", settings.dst_column, "id", flag="--dst-column"),
        ],
        "nodes": [Wanted("id", settings.id_column, "id", flag="--id-column"), *labels],
    }
    if weight := settings.weight_column:
        columns["edges"].append(Wanted("weight", weight, "number", flag="--weight-column"))
    for name, layout in side_tables.items():
        columns[name] = [
            *(Wanted(own, own, "id") for own in layout.ids),
            *(Wanted(own, own, "number", required=False) for own in layout.numbers),
            *(Wanted(own, own, "word", required=False) for own in layout.words),
            *(Wanted(own, own, "id", required=False) for own in layout.optional_ids),
            *(Wanted(own, own, "stored") for own in layout.stored),
        ]
    return {name: _request(name, own, settings) for name, own in columns.items() if name in given}


def _request(name: str, columns: Sequence[Wanted], settings: GraphSettings) -> Request:
    condition, pairs = {
        "edges": (settings.edge_filter, settings.edge_options),
        "nodes": (settings.node_filter, settings.node_options),
    }.get(name, (None, ()))
    if not all("=" in pair for pair in pairs):
        raise InputError("Reader options are written KEY=VALUE, such as header=false.")
    options = {key.strip().lower(): value for key, value in (pair.split("=", 1) for pair in pairs)}
    encoding = options.get("encoding", settings.encoding)
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"'{encoding}' is no encoding. Try utf-8, utf-16 or cp1252.") from None
    encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    return Request(table_name(name), tuple(columns), settings, encoding, condition, options)


def stated_size(edges: Table) -> StatedSize:
    if not edges.layout:
        return StatedSize()
    in_comment = re.search(r"(?m)^# Nodes: \d+ Edges: (\d+)", "\n".join(edges.head[:10]))
    first, *_ = edges.layout.rows(edges.head[:100]) or [[]]
    is_settled = edges.layout.header or edges.request.says("header", "false")
    may_be_size = not is_settled and len(first) > 1 and all(map(str.isdecimal, first))
    return StatedSize(
        announced_rows=int(in_comment[1]) if in_comment else 0,
        first_row=(int(first[0]), int(first[-1])) if may_be_size else None,
    )


def ignored_weight_column(edges: Table) -> str | None:
    weights = (name for name in edges.found if name.casefold() in ("weight", "weights"))
    return None if edges.request.settings.weight_column else next(weights, None)


def with_example(error: DamageError, tables: Mapping[str, Table], shows_ids: bool) -> InputError:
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
    return InputError(f"{message} For example, {shown}" if shown else message)


def refuse_changed_files(tables: Iterable[Table], spark: SparkSession | None) -> None:
    """A file that was cut short meanwhile gave only some of its rows."""
    for table in tables:
        folders = {dirname(file.path) for file in table.listing.files}
        sizes = {now.path: now.size for own in folders for now in files_at(spark, own).entries(own)}
        if changed := [
            file.path for file in table.listing.files if sizes.get(file.path) != file.size
        ]:
            raise table.request.error(f"'{changed[0]}' changed while it was read. Run again.")
