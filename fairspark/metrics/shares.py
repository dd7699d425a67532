"""Each group's share of the nodes, of the edges, of the scores and of the top ranks."""

from typing import Any

import numpy as np

from fairspark.engine.array import Distributed, map_blocks
from fairspark.engine.lookup import pull
from fairspark.graph.edges import BlockMatrix
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups

Row = dict[str, Any]


def top_sizes(node_count: int) -> list[int]:
    """10, 100, 1,000 and so on, as far as the graph goes."""
    return [10**power for power in range(1, len(str(node_count)))]


def ranks_by(graph: Graph, scores: Distributed[np.ndarray]) -> Distributed[np.ndarray]:
    """From 1 for the highest score. Ties go to the lower id."""
    return graph.sorted_by(scores).places() + 1


def counts_in_top(
    groups: Groups, ranks: Distributed[np.ndarray], sizes: list[int]
) -> Distributed[np.ndarray]:
    """A row for each size of the top, and a column for each code."""
    width = len(groups.sizes)

    def count(codes: np.ndarray, own: np.ndarray) -> np.ndarray:
        rows = [np.bincount(codes[own <= size], None, width) for size in sizes]
        return np.array(rows).reshape(-1, width)

    return map_blocks(count, groups.codes, ranks)


def edges_between(graph: Graph, groups: Groups) -> Distributed[np.ndarray]:
    """How many edges lead from each code to each code."""
    ghost_codes = pull(graph.edges.plan, groups.codes)
    return map_blocks(
        _edges_between, graph.edges.matrix, groups.codes, ghost_codes, len(groups.sizes)
    )


def of_labelled(by_code: np.ndarray) -> np.ndarray:
    """Shares of what falls on labelled nodes, along the last axis. NaN where nothing does."""
    labelled = by_code[..., :-1]
    return divided(labelled, labelled.sum(axis=-1, keepdims=True))


def divided(top: Any, bottom: Any) -> Any:
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, np.full(top.shape, np.nan), where=bottom != 0)[()]


def homophily(between: np.ndarray, sizes: np.ndarray) -> float:
    """The share of edges that cross groups, over random mixing's. Lower is more homophilic."""
    labelled = between[:-1, :-1]
    crossing = 1 - divided(np.trace(labelled), labelled.sum())
    return float(divided(crossing, 1 - (of_labelled(sizes) ** 2).sum()))


def share_columns(
    groups: Groups, targets: np.ndarray, pagerank_by_code: np.ndarray
) -> dict[str, Any]:
    """The columns of `groups/` that every job has."""
    shares, whole = of_labelled(pagerank_by_code), pagerank_by_code.sum()
    return {
        "attribute": [groups.attribute] * len(groups.names),
        "group": groups.names,
        "nodes": groups.sizes[:-1],
        "population_share": of_labelled(groups.sizes),
        "target_share": targets,
        "pagerank_share": shares,
        "ratio": divided(shares, targets),
        "difference": shares - targets,
        # If none, or all, of the unlabelled nodes belong to the group.
        "lowest_share": pagerank_by_code[:-1] / whole,
        "highest_share": (pagerank_by_code[:-1] + pagerank_by_code[-1]) / whole,
    }


def edge_columns(groups: Groups, targets: np.ndarray, between: np.ndarray) -> dict[str, Any]:
    shares, sizes = of_labelled(between.sum(axis=0)), groups.sizes[:-1]
    within = of_labelled(between[:-1]).diagonal()
    return {
        **_against_target("in_degree", shares, targets),
        "mean_in_degree": divided(between.sum(axis=0)[:-1], sizes),
        "mean_out_degree": divided(between.sum(axis=1)[:-1], sizes),
        "within_group_edges": within,
        "homophily": divided(1 - within, 1 - of_labelled(groups.sizes)),
    }


def top_columns(sizes: list[int], counts: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    """Maps from the size of the top to a group's share of the labelled nodes in it."""
    return {
        column: [dict(zip(sizes, row.tolist(), strict=True)) for row in values.T]
        for column, values in _against_target("top", of_labelled(counts), targets).items()
    }


def _against_target(name: str, shares: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"{name}_share": shares,
        f"{name}_ratio": divided(shares, targets),
        f"{name}_difference": shares - targets,
    }


def _edges_between(
    matrix: BlockMatrix, codes: np.ndarray, ghost_codes: np.ndarray, width: int
) -> np.ndarray:
    cells = (codes.astype(np.int32) * width).repeat(matrix.degrees) + ghost_codes[matrix.columns]
    return np.bincount(cells, None, width * width).reshape(width, width)
