"""Where the graph comes from, and where the result goes."""

from dataclasses import dataclass
from typing import Literal

from fairspark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class Input:
    edges: str | None = option(None, "The edge table: a file, folder, glob or catalog table.")
    nodes: str | None = option(None, "The node table, which holds the groups.")
    src_column: str = option("src", "The column of an edge's source.")
    dst_column: str = option("dst", "The column of an edge's target.")
    weight_column: str | None = option(None, "The column of an edge's weight, if it has one.")
    id_column: str = option("id", "The column of a node's id.")
    group_column: tuple[str, ...] = option(
        ("group",), "The column of a node's group. Further columns are measured as well."
    )
    undirected: bool = option(False, "Each row stands for both directions.")
    edge_filter: str | None = option(None, "A SQL condition that picks the edge rows.")
    node_filter: str | None = option(None, "A SQL condition that picks the node rows.")
    edge_options: tuple[str, ...] = option(
        (), "Reader options for the edges, as KEY=VALUE. format=NAME names the format."
    )
    node_options: tuple[str, ...] = option((), "The same for the nodes.")
    encoding: str = option("utf-8", "The encoding of text files.")
    bad_rows: Literal["stop", "drop"] = option(
        "stop", "Stop at bad rows, or drop them and keep them in rejected/."
    )
    max_bad_rows: float = option(
        0.05, "The largest share of a table's rows that --bad-rows drop may drop.", ge=0, le=1
    )
    null_words: tuple[str, ...] = option(
        (), "The words that stand for a missing value. By default NULL, N/A, nan and the like."
    )
    exact_ids: bool = option(
        False, "Take ids such as 17.0 and 17, or Ann and ann, as different nodes without asking."
    )
    drop_unlisted: bool = option(False, "Drop the edges of nodes that the node table lacks.")
    largest_component: bool = option(
        False, "Keep only the largest connected component. Needs the GraphFrames jar."
    )


@dataclass(frozen=True, kw_only=True)
class Output:
    output: str | None = option(None, "The run's folder, on any file system that Spark reaches.")
    overwrite: bool = option(False, "Replace a finished run.")
