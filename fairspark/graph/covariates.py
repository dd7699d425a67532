"""What the node table tells of the nodes beside their groups."""

from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Array, compute
from fairspark.errors import InputError
from fairspark.graph.columns import Numbers, node_numbers
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.intersection import Strata

LIKELY = "likely"


@dataclass(frozen=True)
class Covariates:
    strata: Strata | None = None
    scores: Array | None = None  # the platform's own, as parts of the highest
    probabilities: Array | None = None  # of being protected, or NaN


def read_scores(graph: Graph, column: str) -> Array:
    """Every node of a group needs one: a zero in its place would count against the group."""
    scores = node_numbers(graph, column, "--score-column")
    if scores.lowest < 0 or scores.highest == 0:
        raise InputError(
            f"The scores in '{column}' run from {scores.lowest:g} to {scores.highest:g}. To have "
            "shares, none of --score-column may be negative, and some must be above 0."
        )
    lacking = [
        (np.isnan(scores.values) & (groups.codes != groups.unlabelled)).sum()
        for groups in graph.attributes
    ]
    if scores.count < graph.node_count and (most := max(compute(*lacking))):
        raise InputError(
            f"The score '{column}' is missing for {most:,} labelled node(s). Fill it in, with 0 "
            "if that is what they have, or leave those nodes out with --node-filter."
        )
    return np.nan_to_num(scores.values) / scores.highest


def read_probabilities(graph: Graph, column: str) -> Numbers:
    found = node_numbers(graph, column, "--probability-column")
    if not 0 <= found.lowest < found.highest <= 1:
        raise InputError(
            f"The values in '{column}' run from {found.lowest:g} to {found.highest:g}. "
            "--probability-column needs probabilities between 0 and 1 that are not all the same."
        )
    return found


def likely_groups(column: str, probabilities: Numbers) -> Groups:
    """The best guess at each node's group, for a table that has nothing but probabilities.

    If all lie on one side of a half, it cuts midway between the lowest and the highest instead.
    """
    values, lowest, highest = probabilities.values, probabilities.lowest, probabilities.highest
    cut = 0.5 if lowest < 0.5 <= highest else (lowest + highest) / 2
    codes = np.where(np.isnan(values), 2, values < cut).astype(np.int16)
    (sizes,) = compute(np.bincount(codes, None, 3))
    return Groups(column, [LIKELY, "unlikely"], codes, sizes)
