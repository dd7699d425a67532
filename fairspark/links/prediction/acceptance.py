"""A logistic regression that says how much a pair looks like an edge. It never sees a label."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load when they are first used, which most runs never do

from fairspark.engine.array import map_blocks
from fairspark.errors import InputError
from fairspark.links.moves import Moves, with_fields
from fairspark.links.prediction.examples import FEWEST, examples
from fairspark.links.prediction.neighbourhoods import Neighbourhoods
from fairspark.links.prediction.places import pairs_of
from fairspark.links.prediction.similarity import jaccard, likeness
from fairspark.links.standing import Problem

_TEST_PART = 0.25


class TooFewExamplesError(InputError):
    pass


@dataclass(frozen=True)
class Model:
    auc: float
    coefficients: dict[str, float]  # the intercept's and each feature's
    training_pairs: int
    hops: int | str  # within which its examples lie

    def applied(self, hoods: Neighbourhoods, moves: Moves) -> Moves:
        """The moves with their probabilities."""
        rows = likeness(hoods, pairs_of(hoods.graph, moves))
        chances = map_blocks(_probabilities, self.coefficients, rows, hoods.graph.undirected)
        return with_fields(moves, probability=chances)


def train(problem: Problem) -> Model:
    graph, settings = problem.graph, problem.settings
    found = examples(graph, settings.hops in (1, 2), settings.seed)
    if len(found.edges) < FEWEST:
        raise TooFewExamplesError(
            f"The graph is too small or too dense for --acceptance model: it gives "
            f"{len(found.edges)} held-out edge(s) with a non-edge to compare, and {FEWEST} are "
            "needed. Give --candidates with a probability column, or leave out --acceptance."
        )
    pairs = np.column_stack([found.edges, found.non_edges])
    test, training = np.split(pairs, [int(_TEST_PART * len(pairs))])
    labels = np.tile([1, 0], len(training))
    coefficients = fitted(features(training.ravel(), graph.undirected), labels)
    scores = (_log_odds(coefficients, features(rows, graph.undirected)) for rows in test.T)
    return Model(area_under_curve(*scores), coefficients, training.size, found.hops)


def features(rows: np.ndarray, undirected: bool) -> dict[str, np.ndarray]:
    """From rows of likeness. Those of an undirected pair are the same from both ends."""
    source, target = np.log1p(rows["source_degree"]), np.log1p(rows["target_degree"])
    shared = {
        "log_common_neighbours": np.log1p(rows["common"]),
        "log_adamic_adar": np.log1p(rows["adamic_adar"]),
        "jaccard": jaccard(rows),
    }
    if undirected:
        return shared | {
            "log_lower_degree": np.minimum(source, target),
            "log_higher_degree": np.maximum(source, target),
        }
    return shared | {
        "log_source_degree": source,
        "log_target_degree": target,
        "log_target_in_degree": np.log1p(rows["target_in_degree"]),
        "reverse_edge": rows["reverse_edge"].astype(float),
    }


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
    # scipy.stats has this, but takes a second to import.
    beaten = [np.searchsorted(np.sort(negative), positive, side) for side in ("left", "right")]
    return float(np.mean(beaten) / len(negative))


def _probabilities(
    coefficients: dict[str, float], rows: np.ndarray, undirected: bool
) -> np.ndarray:
    return scipy.special.expit(_log_odds(coefficients, features(rows, undirected)))


def _log_odds(coefficients: dict[str, float], columns: dict[str, np.ndarray]) -> np.ndarray:
    return np.sum([coefficients[n] * c for n, c in columns.items()], 0) + coefficients["intercept"]
