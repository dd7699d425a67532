"""Draw targets for sources at random, without listing the candidates."""

import numpy as np

from fairspark.engine.array import map_blocks
from fairspark.engine.lookup import fetch
from fairspark.links.prediction.neighbourhoods import Neighbourhoods, Neighbours
from fairspark.links.prediction.places import Array, Errand, chance, paired, source_of, target_of


def random_pairs(
    hoods: Neighbourhoods, sources: Array, tickets: Array, hops: int | str, seed: int, purpose: str
) -> Array:
    """A pair for each source, decided by its ticket. It may be an edge, or a node with itself."""
    if not isinstance(hops, int):
        ends = map_blocks(
            _below, map_blocks(chance, tickets, seed, purpose), hoods.graph.node_count
        )
        return map_blocks(paired, sources, ends)
    ends = sources
    for left in range(hops, 0, -2):
        draws = map_blocks(chance, tickets, seed, f"{purpose} {left}")
        if left == 1:
            ends = hoods.at(ends, map_blocks(_below, draws, fetch(ends, hoods.degrees)))
        else:
            ends = _two_steps(hoods, ends, draws)
    return map_blocks(paired, sources, ends)


def _two_steps(hoods: Neighbourhoods, nodes: Array, draws: Array) -> Array:
    """The end of a path of one or two steps, of which each is as likely as any other."""
    errand = Errand(nodes, nodes, draws)
    nodes, draws = errand.questions
    steps = map_blocks(Neighbours.around, hoods.own, map_blocks(np.unique, nodes))
    paths = map_blocks(
        _paths, nodes, draws, steps, fetch(map_blocks(target_of, steps), hoods.degrees)
    )
    ends = hoods.at(paths["middle"], paths["offset"])
    # The path that leads back stands for its first step.
    return errand.back(
        map_blocks(np.where, map_blocks(np.equal, ends, nodes), paths["middle"], ends)
    )


def _paths(
    nodes: np.ndarray, draws: np.ndarray, steps: np.ndarray, onward: np.ndarray
) -> dict[str, np.ndarray]:
    """Each path's middle node, and which of its neighbours comes next."""
    before = np.r_[0, np.cumsum(onward)]
    first, last = (before[np.searchsorted(source_of(steps), n)] for n in (nodes, nodes + 1))
    path = first + _below(draws, last - first)
    step = np.searchsorted(before, path, "right") - 1
    middle = np.where(last > first, np.append(target_of(steps), 0)[step], nodes)
    return {"middle": middle, "offset": path - before[step]}


def _below(draws: np.ndarray, bounds: np.ndarray | int) -> np.ndarray:
    return (draws * bounds).astype(np.int64)
