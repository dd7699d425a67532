"""Candidates among the edges that exist: to remove them, or to move them to another target."""

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.engine.lookup import fetch, pull
from fairspark.engine.sorting import descending
from fairspark.graph.edges import BlockMatrix
from fairspark.graph.graph import Graph
from fairspark.links.arrays import leading, ranges
from fairspark.links.edits import Edits, new_edits, updated
from fairspark.links.limits import Limits


def removals(limits: Limits) -> Edits:
    edges, keys = limits.graph.edges, limits.graph.keys
    found = map_blocks(_removals, edges.matrix, limits.sources, keys, pull(edges.plan, keys))
    return limits.allowed(found, "old")


def rewirings(graph: Graph, additions: Edits, removals: Edits, harm: Array) -> Edits:
    """Pair each source's additions with the edges that it could do best to move there.

    `harm` says how bad the target of each of the removals is.
    """
    worst_first = map_blocks(descending, harm, fetch(removals["old"], graph.order))
    return map_blocks(_paired, additions, removals, worst_first)


def _removals(
    matrix: BlockMatrix, sources: np.ndarray, keys: np.ndarray, ghost_keys: np.ndarray
) -> np.ndarray:
    degrees = matrix.degrees[sources]
    places = ranges(matrix.starts[:-1][sources], degrees)
    old = ghost_keys[matrix.columns[places]]
    weights = 1 if matrix.weights is None else matrix.weights[places]
    return new_edits(keys[sources].repeat(degrees), old=old, weight=weights)


def _paired(new: np.ndarray, old: np.ndarray, worst_first: np.ndarray) -> np.ndarray:
    """An edge is worth moving only if every edge of its source to a worse target is lighter."""
    old = old[np.lexsort((worst_first, old["src"]))]
    weight_ranks = np.unique(old["weight"], return_inverse=True)[1]
    heaviest_so_far = np.maximum.accumulate(np.cumsum(leading(old["src"], 1)) << 32 | weight_ranks)
    old = old[leading(heaviest_so_far, 1)]
    starts, stops = (np.searchsorted(old["src"], new["src"], side) for side in ("left", "right"))
    moved = old[ranges(starts, stops - starts)]
    return updated(new.repeat(stops - starts), old=moved["old"], weight=moved["weight"])
