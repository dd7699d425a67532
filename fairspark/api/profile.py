"""A quick look at the size of the input, for the choice of the engine and of the blocks."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from fairspark.api.sizing import InputProfile, choose_blocks, fits_locally
from fairspark.graph.labels import MAX_GROUPS
from fairspark.io.reading.table import Table, seem_to_have_integer_ids
from fairspark.settings.jobs import GraphSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_BINS = 4  # a column with more values than groups may have is cut into quartiles


def profile_of(tables: Mapping[str, Table]) -> InputProfile:
    """From footers, sizes and first rows. Without a node table, every id may be a new node."""
    with ThreadPoolExecutor() as pool:
        counts = pool.map(lambda table: table.row_count(), tables.values())
        rows = dict(zip(tables, counts, strict=True))
    edges, edge_rows = tables["edges"], rows.pop("edges")
    ids = [] if seem_to_have_integer_ids(tables) else edges.first_ids
    return InputProfile(
        edge_rows=edge_rows,
        nodes=rows.pop("nodes", 2 * edge_rows),
        id_bytes=fmean([len(id.encode()) for id in ids] or [0]),
        side_rows=sum(rows.values()),
    )


def refined(profile: InputProfile, tables: Mapping[str, Table]) -> InputProfile:
    """With the figures that take a scan: the nodes without a node table, else the groups."""
    if "nodes" not in tables:
        return replace(profile, nodes=tables["edges"].distinct(tables["edges"].id_columns))
    labels = [name for column, name in tables["nodes"].names.items() if column.kind == "label"]
    groups = tables["nodes"].distinct(labels[:1]) if labels else 0
    return replace(profile, groups=groups if groups <= 1.1 * MAX_GROUPS else _BINS)


def block_count(tables: Mapping[str, Table], settings: GraphSettings, spark: SparkSession) -> int:
    if settings.blocks:
        return settings.blocks
    profile = profile_of(tables)
    if choose_blocks(replace(profile, groups=MAX_GROUPS), settings, spark) == 1:
        return 1
    return choose_blocks(refined(profile, tables), settings, spark)


def fits(tables: Mapping[str, Table], settings: GraphSettings) -> bool:
    """Whether the job fits this machine's memory."""
    profile = profile_of(tables)
    if fits_locally(replace(profile, groups=MAX_GROUPS), settings):
        return True
    # The scan that refines the profile must fit too.
    may_fit = fits_locally(replace(profile, nodes=0), settings)
    return may_fit and fits_locally(refined(profile, tables), settings)
