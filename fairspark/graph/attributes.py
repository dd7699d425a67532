"""The node table's columns, as each node's groups."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Distributed, gather_sums, map_blocks
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.labels import MAX_GROUPS, Labels


def count_labels(rows: Distributed[pa.Table], columns: list[str]) -> list[Labels]:
    counted = gather_sums(*(map_blocks(_spellings, rows[name]) for name in columns))
    return list(map(Labels.from_counts, columns, counted))


def groups_of(graph: Graph, labels: Labels) -> Groups:
    assert graph.node_table is not None
    rows, places = graph.node_table
    coded = map_blocks(_codes, labels, rows[labels.column], places, graph.sizes)
    sizes, conflicts = gather_sums(
        map_blocks(np.bincount, coded[0], None, len(labels.names) + 1), coded[1]
    )
    if conflicts:
        raise InputError(
            f"Conflicting labels: {conflicts:,} node(s) are listed with different values of "
            f"'{labels.column}'. Give each node one label, for example with --node-filter."
        )
    return Groups(labels.column, labels.names, coded[0], sizes, labels.merged_rows)


def _spellings(column: pa.ChunkedArray) -> Counter[str]:
    counted = pc.value_counts(column)[: 100 * MAX_GROUPS]
    return Counter(dict(zip(*(part.to_pylist() for part in counted.flatten()), strict=True)))


def _codes(
    labels: Labels, column: pa.ChunkedArray, places: np.ndarray, size: int
) -> tuple[np.ndarray, int]:
    given = labels.encode(column)
    labelled, given = places[given >= 0], given[given >= 0]
    codes = np.full(size, len(labels.names), np.int16)
    codes[labelled] = given
    return codes, len(np.unique(labelled[codes[labelled] != given]))
