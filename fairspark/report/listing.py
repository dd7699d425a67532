"""What the report lists of the input and of the settings."""

from typing import Any

from fairspark.report.privacy import NOT_SHOWN, Summary

_COUNTS = {
    "nodes": "Nodes",
    "edges": "Directed links",
    "edge_rows": "Edge rows read",
    "node_rows": "Node rows read",
    "bad_rows": "Bad rows, dropped",
    "zero_weight_rows": "Rows of zero weight, dropped",
    "repeated_edges": "Repeated links, merged",
    "repeated_node_rows": "Repeated node rows, merged",
    "merged_label_rows": "Labels merged with another spelling",
    "self_loops": "Links from a node to itself, kept",
    "sinks": "Nodes that link to nobody",
    "isolated_nodes": "Nodes with no link at all",
    "unlabelled_nodes": "Nodes with no label",
    "unlabelled_nodes_with_edges": "Nodes with links but no label",
    "nodes_missing_from_table": "Nodes missing from the node table",
}
# Any other text may name a node, as a filter does, or a path like egos/1234.csv.
_SAFE_TEXT = {
    "protected", "targets", "method", "compare", "compare_phi", "objective", "action", "gains",
    "acceptance", "baselines", "top_k", "hops", "encoding", "bad_rows", "graph_name", "run_date",
    "sizes", "homophily",
}  # fmt: skip


def counts(summary: Summary) -> dict[str, int]:
    found = summary["input"]
    named = {name: found[key] for key, name in _COUNTS.items() if key in found}
    reasons = {f"Bad rows: {why}": n for why, n in found.get("bad_row_reasons", {}).items()}
    return named | reasons


def settings(summary: Summary) -> dict[str, str]:
    """By flag, without those that are not set."""
    return {
        name.replace("_", "-"): _shown(name, value)
        for name, value in summary["settings"].items()
        if value is not None and value is not False and value != []
    }


def _shown(name: str, value: Any) -> str:
    if value is True:
        return "yes"
    if isinstance(value, int | float) or name in _SAFE_TEXT or name.endswith("_column"):
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return NOT_SHOWN
