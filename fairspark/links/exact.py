"""Exact gains of directed additions: every candidate of every source that could matter."""

from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from fairspark.engine.array import gather, gather_sums, map_blocks
from fairspark.engine.solver import Columns
from fairspark.engine.sorting import descending, first, smallest
from fairspark.errors import InputError
from fairspark.links.columns import columns_at_once, masses_on, on_driver, row_means
from fairspark.links.gains import direction, new_weight, row_shift, scores_of
from fairspark.links.market import Market
from fairspark.links.moves import MOVE, Moves, as_edges, new_moves, spread_out, updated, with_fields
from fairspark.links.nearby import widened
from fairspark.links.offers import best_per_source
from fairspark.progress import log

MAX_SOURCES = 50_000


def exact_additions(market: Market, wanted: float, quota: int) -> Moves:
    """Solve for the sources in order of their upper bound, until none can reach the best found."""
    problem, standing, graph = market.problem, market.standing, market.problem.graph
    if wanted > MAX_SOURCES and gather_sums(map_blocks(np.sum, market.sources))[0] > MAX_SOURCES:
        raise _too_many()
    constants = standing.kappa, standing.labelled_mass
    bounds = map_blocks(
        _upper_bounds, market.bounds, standing.facts, standing.labelled_facts, *constants
    )
    rows = np.column_stack([graph.keys, bounds])
    keys, highest = smallest(map_blocks(descending, bounds, graph.order), rows, MAX_SOURCES + 1).T
    queue = keys[highest > -np.inf].astype(np.int64)
    width = quota + (int(min(wanted, 64)) if market.competes else 0)
    found, scores, done = [np.zeros(0, MOVE)], np.zeros(0), 0
    while done < len(queue):
        if len(scores) >= wanted and highest[done] < np.sort(scores)[-int(wanted)]:
            break
        if done >= MAX_SOURCES:
            raise _too_many()
        batch = queue[done : done + min(columns_at_once(problem), 16 + done)]
        done += len(batch)
        log.info("  exact gains of %d sources", done)
        best = _best_targets(market, batch, width)
        found += best
        scores = np.concatenate([scores, *(moves["score"][:quota] for moves in best)])
    return best_per_source(problem, spread_out(graph, np.concatenate(found)), width)


def _too_many() -> InputError:
    return InputError(
        f"--gains exact solves for at most {MAX_SOURCES:,} sources, and this run needs more. "
        "Give --sources or a smaller --top-k, or use first-order gains."
    )


def _upper_bounds(
    bounds: np.ndarray,
    facts: np.ndarray,
    labelled: np.ndarray | None,
    kappa: float,
    labelled_mass: float,
) -> np.ndarray:
    """An addition multiplies its source's PageRank by at most 1 / (1 − t(1−γ)²)."""
    moved = 1 / (facts["degree"] + 1)
    growth = 1 / (1 - moved * (kappa / (1 + kappa)) ** 2)
    if labelled is not None:  # the labelled mass, which the gain is divided by, may shrink
        lost = kappa * facts["pagerank"] * growth * moved * labelled["row_mean"]
        growth = growth / np.maximum(1 - lost / labelled_mass, 1e-9)
    return np.where(bounds > 0, bounds * growth, bounds)


def _chances(market: Market, batch: np.ndarray) -> Columns:
    """For each target and source, the chance that the edge is accepted. -1 if it is not allowed."""
    graph, hops = market.problem.graph, market.problem.settings.hops
    units = graph.units_at(batch)
    if (listed := market.candidates) is not None:
        # One more than the chance, so that a pair which is not listed comes out as -1.
        raised = with_fields(listed, weight=1 + listed["probability"])
        chances = as_edges(graph, raised).forward(units) - 1
    else:
        reach = units + (hops == "any")
        for _ in range(hops if isinstance(hops, int) else 0):
            reach = widened(graph, reach)
        chances = map_blocks(lambda r: np.where(r, 1.0, -1.0), reach)
    taken = units
    for layer in (graph.edges, *market.spent):
        taken = taken + layer.unweighted().forward(units)
    return map_blocks(
        lambda c, t, allowed: np.where((t == 0) & allowed[:, None], c, -1),
        chances,
        taken,
        market.targets,
    )


class _Source(NamedTuple):
    key: int
    weight: float  # of its new edge
    sign: int
    facts: np.ndarray
    returning: np.ndarray  # its facts, with the mass on itself as the value
    labelled: np.ndarray | None  # and with the mass on labelled nodes


class _Targets(NamedTuple):
    keys: np.ndarray
    order: np.ndarray
    values: np.ndarray
    labelled: np.ndarray


def _best_targets(market: Market, batch: np.ndarray, width: int) -> list[np.ndarray]:
    """Score every node as a target of each source, and keep the best. One array for each source."""
    problem, standing, graph = market.problem, market.standing, market.problem.graph
    columns, facts = masses_on(problem, standing, batch), on_driver(standing.facts, batch)
    returning = updated(facts, row_mean=on_driver(row_means(standing, columns), batch).diagonal())
    labelled = (
        on_driver(standing.labelled_facts, batch)
        if standing.labelled_facts is not None
        else repeat(None)
    )
    weights = new_weight(facts, graph.mean_weight)
    signs = direction(facts, problem.settings.objective)
    sources = list(map(_Source, batch, weights, signs, facts, returning, labelled))
    score = partial(
        _best_of, standing.kappa, standing.labelled_mass, problem.settings.acceptance, width
    )

    def best_here(targets: _Targets, masses: np.ndarray, chances: np.ndarray) -> list[Any]:
        return list(map(score, repeat(targets), sources, masses.T, chances.T))

    targets = map_blocks(_Targets, graph.keys, graph.order, standing.value, standing.masses[:, -1])
    (parts,) = gather(map_blocks(best_here, targets, columns, _chances(market, batch)))
    best = []
    for by_block in zip(*parts, strict=True):
        codes, moves = map(np.concatenate, zip(*by_block, strict=True))
        best.append(moves[first(codes, width)])
    return best


def _best_of(
    kappa: float,
    labelled_mass: Any,
    acceptance: str,
    width: int,
    targets: _Targets,
    source: _Source,
    masses: np.ndarray,
    chances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A source's best moves to one block's nodes, with the codes that order them."""
    allowed = np.flatnonzero(chances >= 0)

    def shift(row: np.ndarray, values: np.ndarray) -> np.ndarray:
        return kappa * row_shift(row, source.weight, values[allowed], None)

    pagerank_after = source.facts["pagerank"] / (1 - shift(source.returning, masses))
    if source.labelled is not None:
        labelled_mass += pagerank_after * shift(source.labelled, targets.labelled)
    gains = pagerank_after * shift(source.facts, targets.values) / labelled_mass
    scores = scores_of(gains, source.sign, chances[allowed], acceptance)
    codes = descending(scores, targets.order[allowed])
    top = first(codes, width)
    moves = new_moves(
        np.full(len(top), source.key),
        new=targets.keys[allowed[top]],
        weight=source.weight,
        probability=chances[allowed[top]],
        gain=gains[top],
        score=scores[top],
    )
    return codes[top], moves
