"""What was counted in the input."""

from dataclasses import dataclass

from fairspark.results.declaration import PUBLIC, metric


@dataclass(frozen=True, kw_only=True)
class InputCounts:
    edge_rows: int | None = metric("The usable rows of the edge table.", PUBLIC)
    node_rows: int | None = metric("The usable rows of the node table.", PUBLIC)
    nodes: int | None = metric("The nodes that either table names.", PUBLIC)
    edges: int | None = metric("The distinct directed edges.", PUBLIC)
    self_loops: int | None = metric("The edges from a node to itself.", PUBLIC)
    sinks: int | None = metric("The nodes without an outgoing edge.", PUBLIC)
    isolated_nodes: int | None = metric("The nodes without any edge.", PUBLIC)

    bad_rows: int | None = metric("The rows that were dropped, and kept in `rejected/`.", PUBLIC)
    bad_row_reasons: dict[str, int] | None = metric("Those rows by table and reason.", PUBLIC)
    zero_weight_rows: int | None = metric("The edge rows left out for a weight of zero.", PUBLIC)
    unlisted_edge_rows: int | None = metric("The edge rows that `--drop-unlisted` dropped.", PUBLIC)
    nodes_outside_component: int | None = metric(
        "The nodes with an edge that `--largest-component` left out.", PUBLIC
    )
    ignored_weight_column: str | None = metric(
        "A column called weight that `--weight-column` did not name, so it was not used.", PUBLIC
    )

    repeated_edges: int | None = metric("The edge rows merged with an earlier one.", PUBLIC)
    repeated_node_rows: int | None = metric("The node rows merged with an earlier one.", PUBLIC)
    merged_label_rows: int | None = metric(
        "The labels merged with a commoner spelling, such as `f` with `F`.", PUBLIC
    )

    nodes_missing_from_table: int | None = metric(
        "The nodes that an edge names and the node table lacks.", PUBLIC
    )
    null_word_labels: int | None = metric(
        "The node table's values taken as missing, since they are words such as `NULL`.", PUBLIC
    )
    unlabelled_nodes: int | None = metric("The nodes without a label in the first column.", PUBLIC)
    unlabelled_nodes_with_edges: int | None = metric("Those of them that have an edge.", PUBLIC)
