"""The fairness of one generated graph, by the code that audits any other."""

from dataclasses import replace
from typing import Any

from fairspark.engine.array import Distributed, gather_sums
from fairspark.engine.local import LocalBlocks
from fairspark.engine.solver import Solver
from fairspark.graph.attributes import groups_of
from fairspark.graph.building import build
from fairspark.graph.labels import Labels
from fairspark.graph.partitioning import partition_edges, partition_nodes
from fairspark.metrics import personal, shares
from fairspark.settings.solving import Solving
from fairspark.synthetic.attachment import LABELS, RED, Network
from fairspark.walks.targets import Targets, target_shares
from fairspark.walks.walk import ordinary_walk

_LABELS = [Labels.from_counts("group", dict.fromkeys(LABELS, 1))]


def measure(network: Network, jump_probability: float) -> dict[str, Any]:
    blocks = LocalBlocks(1)
    edges = Distributed(blocks, [partition_edges(False, network.edges(), 1)])
    graph = build(edges, Distributed(blocks, [partition_nodes(network.nodes(), 1)]), False)
    graph = replace(graph, attributes=[groups_of(graph, _LABELS[0])])
    targets = Targets(graph.groups, target_shares(graph.groups, {}), RED)
    walk = ordinary_walk(graph, jump_probability)
    (masses,) = Solver(Solving.tolerance, Solving.max_passes).solve(
        walk.expectation("mass_to", targets.protected_and_labelled())
    )
    organic = personal.organic_shares(targets, masses, jump_probability, Solving.tolerance)
    by_colour, spread, distance, between = gather_sums(
        graph.groups.sums(masses[:, 0]),
        personal.distribution(targets, organic),
        personal.distance(targets, organic),
        shares.edges_between(graph, graph.groups),
    )
    share = by_colour.sum() / graph.node_count  # PageRank is the mean of the personalized ones
    columns = personal.distribution_columns(spread)
    means, histograms = columns["mean_protected_share"], columns["protected_share_histogram"]
    return {
        "population_share": targets.phi,
        "pagerank_share": share,
        "ratio": share / targets.phi,
        "degree_share": between[RED].sum() / between.sum(),
        "measured_homophily": shares.homophily(between, graph.groups.sizes),
        **personal.unfairness(distance, spread),
        **{f"{label}_mean_share": mean for label, mean in zip(LABELS, means, strict=True)},
        **{f"{label}_histogram": own for label, own in zip(LABELS, histograms, strict=True)},
    }
