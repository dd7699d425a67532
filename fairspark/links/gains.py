"""What a move does to the share, to first order, and how much it can do at most."""

import numpy as np
from numpy.typing import ArrayLike

from fairspark.engine.array import Distributed, all_gather, map_blocks
from fairspark.engine.lookup import at_own, fetch
from fairspark.graph.edges import BlockMatrix
from fairspark.links.moves import Moves, updated, with_fields
from fairspark.links.standing import Problem, Standing

NOISE = 1e-12  # values that differ by less are equal


def row_shift(
    row: np.ndarray, weight: np.ndarray | float, new: np.ndarray | None, old: np.ndarray | None
) -> np.ndarray:
    """The change in a row's mean value, if it gains an edge to a new value and loses one to an old.

    `row` holds the facts of the row's node. A row that loses its last edge becomes uniform.
    """
    mean, edges = row["row_mean"], (new is not None) - (old is not None)
    pull = (0 if new is None else new - mean) - (0 if old is None else old - mean)
    left = row["degree"] + edges > 0
    shift = weight * pull / np.where(left, row["weight"] * (row["degree"] > 0) + edges * weight, 1)
    shift = np.where(left, shift, row["overall_mean"] - mean)
    return np.where(abs(shift) > NOISE, shift, 0)


def touched_rows(
    moves: np.ndarray,
    src: np.ndarray,
    new: np.ndarray | None,
    old: np.ndarray | None,
    undirected: bool,
) -> dict[str, np.ndarray]:
    """For each row that the moves change, its PageRank and its shift, from the ends' facts."""
    weight, value = moves["weight"], src["value"]
    shift = row_shift(src, weight, *(None if end is None else end["value"] for end in (new, old)))
    rows = [(src, shift)]
    if undirected and new is not None:
        rows.append((new, row_shift(new, weight, value, None)))
    if undirected and old is not None:
        rows.append((old, row_shift(old, weight, None, value) * (moves["old"] != moves["src"])))
    return {
        "pageranks": np.array([node["pagerank"] for node, _ in rows]),
        "shifts": np.array([shift for _, shift in rows]),
    }


def net_shift(pageranks: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The sum of the touched rows' shifts, by their PageRank. Rows that cancel give exactly 0."""
    net = (pageranks * shifts).sum(axis=0)
    return np.where(abs(net) > NOISE * pageranks.min(axis=0), net, 0)


def with_gains(problem: Problem, standing: Standing, moves: Moves) -> Moves:
    """Fill in each move's first-order gain and its score, and the weight of an added edge."""
    facts, graph, settings = standing.facts, problem.graph, problem.settings
    src = at_own(facts, moves["src"])
    new = None if settings.action == "remove" else fetch(moves["new"], facts)
    old = None if settings.action == "add" else fetch(moves["old"], facts)
    if settings.action == "add":
        moves = with_fields(moves, weight=map_blocks(new_weight, src, graph.mean_weight))
    rows = map_blocks(touched_rows, moves, src, new, old, graph.undirected)
    gains = map_blocks(net_shift, rows["pageranks"], rows["shifts"])
    gains = gains * (standing.kappa / standing.labelled_mass)
    signs = map_blocks(direction, src, settings.objective)
    return map_blocks(scored, moves, gains, signs, settings.acceptance)


def scored(moves: np.ndarray, gains: np.ndarray, signs: np.ndarray, acceptance: str) -> np.ndarray:
    return updated(
        moves, gain=gains, score=scores_of(gains, signs, moves["probability"], acceptance)
    )


def scores_of(
    gains: np.ndarray, signs: ArrayLike, chances: np.ndarray, acceptance: str
) -> np.ndarray:
    return gains * signs * (1 if acceptance == "ignore" else chances)


def direction(facts: np.ndarray, objective: str) -> np.ndarray:
    """-1 for the sources that should lower the share: those above it, if each is to be fair."""
    return np.where((objective == "personalized") & (facts["value"] > 1e-9), -1, 1)


def new_weight(facts: np.ndarray, mean_weight: float) -> np.ndarray:
    """A new edge weighs as much as its source's average edge, or a sink's as the graph's."""
    return np.where(
        facts["degree"] > 0, facts["weight"] / np.maximum(facts["degree"], 1), mean_weight
    )


def score_bounds(problem: Problem, standing: Standing) -> Distributed[np.ndarray]:
    """For each source, the most that the change of its own row can score to first order."""
    facts = standing.facts
    ranges = all_gather(
        map_blocks(lambda f: [f["value"].min(initial=1), f["value"].max(initial=-1)], facts)
    )
    adds = problem.settings.action == "add"
    heaviest = None if adds else map_blocks(_heaviest, problem.graph.edges.matrix)
    bounds = map_blocks(_bounds, facts, ranges, heaviest, problem.settings.objective)
    return bounds * (standing.kappa / standing.labelled_mass)


def _heaviest(matrix: BlockMatrix) -> np.ndarray:
    heaviest = np.zeros(len(matrix.degrees))
    np.maximum.at(heaviest, matrix.rows, 1.0 if matrix.weights is None else matrix.weights)
    return heaviest


def _bounds(
    facts: np.ndarray, ranges: list[list[float]], heaviest: np.ndarray | None, objective: str
) -> np.ndarray:
    lowest, highest = min(low for low, _ in ranges), max(high for _, high in ranges)
    if heaviest is None:
        raises, mean = direction(facts, objective) > 0, facts["row_mean"]
        room = np.where(raises, highest - mean, mean - lowest)
        return facts["pagerank"] * room / (facts["degree"] + 1)
    moved = np.divide(heaviest, facts["weight"], np.zeros(len(facts)), where=facts["degree"] > 0)
    return facts["pagerank"] * (highest - lowest) * np.minimum(moved, 1)
