"""The acceptance model: a logistic regression that says how much a pair looks like an edge.

It learns from hidden edges, each beside a non-edge of the same source. Both are drawn from the same
candidates and described on the graph without the hidden edges, so nothing tells them apart but
what makes an edge likely. It never sees a label.
"""

from dataclasses import replace

import numpy as np
import scipy  # its parts load when they are first used, which most runs never do

from fairspark.engine.array import Array, compute, map_blocks
from fairspark.engine.lookup import fetch
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.links.arrays import hashed, leading, pair_codes
from fairspark.links.candidates.neighbours import Neighbours, tickets_from
from fairspark.links.edits import Edits, new_edits, places_of, reverses, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.scorer import Scorer, foremost
from fairspark.links.scoring.similarity import widely
from fairspark.results.sections.links import AcceptanceModel
from fairspark.settings.links import Links

_FEWEST_EXAMPLES = 20
_HIDDEN_PART, _MOST_HIDDEN = 0.1, 50_000
_TEST_PART = 0.25
_DRAWS = 8  # tries at a non-edge for each hidden edge
_FIRST_SOURCES = 5000  # that get a shortlist, beyond eight for each edge wanted


class TooFewExamplesError(InputError):
    pass


def with_likely_candidates(limits: Limits, model: AcceptanceModel, scorer: Scorer) -> Limits:
    """With a list of candidates that have the model's probabilities, to serve every round."""
    settings, neighbours, listed = limits.settings, Neighbours.of(limits.graph), limits.listed
    if listed is None:
        count = min(8 * settings.budget + _FIRST_SOURCES, limits.graph.node_count)
        promising = limits.only(
            foremost(limits.graph, limits.sources, scorer.promise(), int(count))
        )
        listed = widely(scorer.search, neighbours, promising, settings.per_source)
    listed = with_probabilities(model, neighbours, listed)
    return replace(limits, listed=listed, has_probabilities=True)


def with_probabilities(model: AcceptanceModel, neighbours: Neighbours, edits: Edits) -> Edits:
    assert model.coefficients is not None
    odds = _log_odds(model.coefficients, features(neighbours, edits))
    return with_fields(edits, probability=np.exp(-np.logaddexp(0, -odds)))


def features(neighbours: Neighbours, edits: Edits) -> dict[str, Array]:
    """Those of an undirected pair are the same from both ends."""
    overlap = neighbours.overlaps(edits)
    source, target = np.log1p(overlap.degree), np.log1p(overlap.other_degree)
    shared = {
        "log_common_neighbours": np.log1p(overlap.common),
        "log_adamic_adar": np.log1p(overlap.adamic_adar),
        "jaccard": overlap.jaccard,
    }
    if neighbours.graph.undirected:
        lower, higher = np.minimum(source, target), np.maximum(source, target)
        return shared | {"log_lower_degree": lower, "log_higher_degree": higher}
    back = reverses(edits)
    back = reverses(
        back[places_of(neighbours.graph, neighbours.edges, back["src"], back["new"]) >= 0]
    )
    codes = [map_blocks(pair_codes, pairs["src"], pairs["new"]) for pairs in (edits, back)]
    return shared | {
        "log_source_degree": source,
        "log_target_degree": target,
        "log_target_in_degree": np.log1p(fetch(edits["new"], neighbours.edges.in_degrees())),
        "reverse_edge": map_blocks(np.isin, *codes).astype(float),
    }


def train(graph: Graph, settings: Links) -> AcceptanceModel:
    """On pairs within two hops, if those are asked for and there are enough. Otherwise on any."""
    neighbours, hidden, tickets = _hide(graph, settings.seed)
    for hops in (2, "any") if settings.hops in (1, 2) else ("any",):
        names, examples = _examples(neighbours, hidden, tickets, hops, settings.seed)
        if len(examples) >= _FEWEST_EXAMPLES:
            break
    else:
        raise TooFewExamplesError(
            f"The graph is too small or too dense for --acceptance model: it gives "
            f"{len(examples)} held-out edge(s) with a non-edge to compare, and {_FEWEST_EXAMPLES} "
            "are needed. Give --candidates with a probability column, or leave out --acceptance."
        )
    test, training = np.split(examples, [int(_TEST_PART * len(examples))])
    columns = dict(zip(names, training.reshape(-1, len(names)).T, strict=True))
    coefficients = fitted(columns, np.tile([1, 0], len(training)))
    positive, negative = _log_odds(coefficients, dict(zip(names, test.T, strict=True)))
    return AcceptanceModel(
        auc=area_under_curve(positive, negative),
        coefficients=coefficients,
        training_pairs=2 * len(training),
        hops=hops,
    )


def fitted(columns: dict[str, np.ndarray], labels: np.ndarray) -> dict[str, float]:
    """A unit ridge on the standardised features keeps the fit finite on separable labels."""
    raw = np.column_stack(list(columns.values()))
    means, scales = raw.mean(axis=0), np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), 1)
    design = np.column_stack([np.ones(len(raw)), (raw - means) / scales])
    ridge = np.r_[0, np.ones(len(columns))]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights
        value = (np.logaddexp(0, odds) - labels * odds).sum() + ridge @ weights**2 / 2
        return value, design.T @ (scipy.special.expit(odds) - labels) + ridge * weights

    best = scipy.optimize.minimize(loss, np.zeros(len(ridge)), jac=True).x
    slopes = best[1:] / scales
    intercept = float(best[0] - slopes @ means)
    return {"intercept": intercept, **dict(zip(columns, slopes.tolist(), strict=True))}


def area_under_curve(positive: np.ndarray, negative: np.ndarray) -> float:
    """How often a positive outscores a negative. A tie counts half."""
    beaten = [np.searchsorted(np.sort(negative), positive, side) for side in ("left", "right")]
    return float(np.mean(beaten) / len(negative))


def _log_odds(coefficients: dict[str, float], columns: dict[str, np.ndarray]) -> np.ndarray:
    return coefficients["intercept"] + sum(coefficients[n] * c for n, c in columns.items())


def _hide(graph: Graph, seed: int) -> tuple[Neighbours, Edits, Array]:
    """The graph without some edges, those edges, and a random integer for each."""
    matrix = graph.edges.matrix
    rows = map_blocks(lambda own: own.rows, matrix)
    ends = graph.order[rows], graph.edges.at_targets(graph.order)
    # Both directions of an undirected edge are hidden together, and one of them is the example.
    lots = (np.minimum(*ends), np.maximum(*ends)) if graph.undirected else ends
    part = min(_HIDDEN_PART, _MOST_HIDDEN * (1 + graph.undirected) / graph.edge_count)
    hidden = map_blocks(hashed, map_blocks(pair_codes, *lots), seed, "hide") < part
    src, dst = ends[0][hidden], ends[1][hidden]
    there, back = (
        map_blocks(hashed, map_blocks(pair_codes, *way), seed, "way")
        for way in ((src, dst), (dst, src))
    )
    shown = there < back if graph.undirected else src != dst
    targets = graph.edges.at_targets(graph.keys)[hidden]
    edits = map_blocks(new_edits, graph.keys[rows[hidden]], targets)[shown]
    return Neighbours.of(graph, ~hidden), edits, (there[shown] * 2**53).astype(np.int64)


def _examples(
    neighbours: Neighbours, hidden: Edits, tickets: Array, hops: int | str, seed: int
) -> tuple[list[str], np.ndarray]:
    """The features' names, and in random order their values for an edge and for its non-edge."""
    graph, sources = neighbours.graph, map_blocks(np.repeat, hidden["src"], _DRAWS)
    draws = tickets_from(tickets, _DRAWS)
    drawn = map_blocks(new_edits, sources, neighbours.random_targets(sources, draws, hops, seed))
    edges, others = features(neighbours, hidden), features(neighbours, drawn)
    usable = (places_of(graph, graph.edges, sources, drawn["new"]) < 0) & (sources != drawn["new"])
    if hops != "any":
        # A candidate is drawn once for each path to it. Thin that out, so that all are as likely.
        usable = usable & (map_blocks(hashed, draws, seed, "thin") * _paths(others) < 1)
        usable = usable & map_blocks(np.repeat, _paths(edges) > 0, _DRAWS)
    chosen = map_blocks(np.flatnonzero, usable)
    chosen = chosen[map_blocks(leading, chosen // _DRAWS, 1)]
    lots, positive, negative = compute(
        map_blocks(hashed, tickets[chosen // _DRAWS], seed, "shuffle"),
        np.column_stack(list(edges.values()))[chosen // _DRAWS],
        np.column_stack(list(others.values()))[chosen],
    )
    return list(edges), np.stack([positive, negative], axis=1)[np.argsort(lots)]


def _paths(described: dict[str, Array]) -> Array:
    """How many paths of up to two steps join each pair that is not an edge."""
    return np.expm1(described["log_common_neighbours"]) + described.get("reverse_edge", 0)
