"""A column of the node table, as one value for each node."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Array, Distributed, all_reduce, compute, map_blocks
from fairspark.errors import InputError
from fairspark.graph.graph import Graph

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Numbers:
    values: Array  # NaN for a node that has none
    count: int  # of the nodes that have one
    lowest: float
    highest: float


def stored_column(graph: Graph, name: str) -> Distributed[pa.ChunkedArray]:
    assert graph.node_table is not None
    return graph.node_table.rows[name]


def by_node(graph: Graph, values: Array, given: Array, missing: float) -> tuple[Array, Array]:
    """Each node's value from its rows where one is `given`, and how many nodes' rows disagree."""
    assert graph.node_table is not None
    both = map_blocks(_by_node, values[given], graph.node_table.places[given], graph.sizes, missing)
    return both[0], all_reduce(both[1])


def refuse_conflicts(conflicts: int, column: str) -> None:
    if conflicts:
        raise InputError(
            f"Conflicting labels: {conflicts:,} node(s) are listed with different values of "
            f"'{column}'. Give each node one value, for example with --node-filter."
        )


def node_numbers(graph: Graph, column: str, setting: str) -> Numbers:
    """The column must hold finite numbers, as such or as text, for at least one node."""
    rows = map_blocks(_as_numbers, stored_column(graph, column))
    values, disagreeing = by_node(graph, rows, ~np.isnan(rows), np.nan)
    known = values[~np.isnan(values)]
    unreadable, conflicts, count, lowest, highest = compute(
        np.isinf(rows).sum(),
        disagreeing,
        (~np.isnan(values)).sum(),
        known.min(initial=np.inf),
        known.max(initial=-np.inf),
    )
    if unreadable:
        raise InputError(
            f"{setting} needs finite numbers in '{column}', and {unreadable:,} row(s) hold "
            "something else. Write them as in 1234.5, or leave them empty."
        )
    if not count:
        raise InputError(f"{setting} names '{column}', which is empty for every node.")
    refuse_conflicts(conflicts, column)
    return Numbers(values, int(count), float(lowest), float(highest))


def _by_node(
    values: np.ndarray, places: np.ndarray, size: int, missing: float
) -> tuple[np.ndarray, int]:
    found = np.full(size, missing, values.dtype)
    found[places] = values
    return found, len(np.unique(places[found[places] != values]))


def _as_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """NaN for an empty row, and infinity for text that is no number."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        text = pc.utf8_trim_whitespace(column)
        otherwise = pc.if_else(pc.equal(text, ""), "nan", "inf").cast(text.type)
        column = pc.if_else(pc.match_substring_regex(text, NUMBER), text, otherwise)
    return column.cast(pa.float64(), safe=False).to_numpy()
