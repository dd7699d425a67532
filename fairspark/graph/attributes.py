"""The node table's columns, as each node's groups."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fairspark.engine.array import all_reduce, compute, map_blocks
from fairspark.errors import InputError
from fairspark.graph.columns import by_node, refuse_conflicts, stored_column
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.labels import (
    MAX_GROUPS,
    MAX_LABEL_LENGTH,
    count_spellings,
    encoded,
    has_too_many,
    merged,
)


def spellings_by_column(graph: Graph, columns: Sequence[str]) -> dict[str, Counter[str]]:
    """The rows of each spelling, for those of the columns that the node table has."""
    if graph.node_table is None:
        return {}
    (counted,) = compute(all_reduce(map_blocks(_counted, graph.node_table.rows, columns), _added))
    return counted


def labelled_by(graph: Graph, column: str, spellings: Counter[str]) -> Groups:
    """A group for each label of the column."""
    if has_too_many(spellings):
        raise InputError(
            f"The column '{column}' has more than {MAX_GROUPS} values, too many for groups. Is it "
            "an id? Name the right column, or cut a column of numbers with --bins."
        )
    if max(map(len, spellings), default=0) > MAX_LABEL_LENGTH:
        raise InputError(
            f"The column '{column}' has a label of more than {MAX_LABEL_LENGTH} characters. Is it "
            "free text? Name a column of short labels."
        )
    labels = merged(spellings)
    names, labelled_rows = [name.strip() for name in labels], sum(labels.values())
    rows = map_blocks(encoded, stored_column(graph, column), names)
    codes, disagreeing = by_node(graph, rows, rows >= 0, len(names))
    sizes = np.array([*labels.values(), graph.node_count - labelled_rows])
    if graph.counts.repeated_node_rows:  # then a group has fewer nodes than rows
        sizes, conflicts = compute(np.bincount(codes, None, len(sizes)), disagreeing)
        refuse_conflicts(conflicts, column)
    respelled_rows = labelled_rows - sum(spellings[name] for name in labels)
    return Groups(column, names, codes, sizes, merged_rows=respelled_rows)


def _counted(rows: pa.Table, columns: Sequence[str]) -> dict[str, Counter[str]]:
    return {name: count_spellings(rows[name]) for name in columns if name in rows.column_names}


def _added(
    left: dict[str, Counter[str]], right: dict[str, Counter[str]]
) -> dict[str, Counter[str]]:
    return {name: left[name] + right[name] for name in left}
