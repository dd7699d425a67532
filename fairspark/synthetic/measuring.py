"""The fairness of one generated graph, by the code that audits any other."""

from dataclasses import replace
from typing import Any

from fairspark.engine.array import Distributed
from fairspark.engine.local import LocalBlocks
from fairspark.engine.solver import Solver
from fairspark.graph.attributes import labelled_by, spellings_by_column
from fairspark.graph.building import build
from fairspark.graph.partitioning import partition_edges, partition_rows
from fairspark.metrics import measuring, personal
from fairspark.metrics.mixing import mixing_of
from fairspark.results.sections.synthetic import StudyPoint
from fairspark.settings.solving import Solving
from fairspark.synthetic.attachment import BLUE, RED, Network
from fairspark.walks.targets import Targets, target_shares
from fairspark.walks.walk import ordinary_walk


def measure(network: Network, jump_probability: float) -> StudyPoint:
    """The graph's figures, as a point of the study that has no place yet."""
    blocks = LocalBlocks(1)
    edges: Distributed[Any] = Distributed(blocks, [partition_edges(False, network.edges(), 1)])
    graph = build(edges, Distributed(blocks, [partition_rows(network.nodes(), 1)]), False)
    spellings = spellings_by_column(graph, ["group"])["group"]
    graph = replace(graph, attributes=[labelled_by(graph, "group", spellings)])
    targets = Targets(graph.groups, target_shares(graph.groups, {}), RED)
    walk = ordinary_walk(graph, jump_probability)
    (masses,) = Solver(Solving.tolerance, Solving.max_passes).solve(
        walk.expectation("mass_to", targets.protected_and_labelled())
    )
    organic = personal.organic_shares(targets, masses, jump_probability, Solving.tolerance)
    columns, unfairness, mixing = measuring.measure(
        measuring.together(
            personal.distribution(targets, organic),
            personal.unfairness(targets, organic),
            mixing_of(graph, graph.groups),
        )
    )
    share = float(masses.sum()) / graph.node_count  # PageRank is the mean of the personalized ones
    means, histograms = columns["mean_protected_share"], columns["protected_share_histogram"]
    return StudyPoint(
        population_share=targets.phi,
        pagerank_share=share,
        ratio=share / targets.phi,
        degree_share=mixing.made[RED] / mixing.made.sum(),
        measured_homophily=mixing.homophily,
        wasserstein=unfairness.wasserstein,
        mean_absolute_gap=unfairness.mean_absolute_gap,
        red_mean_share=means[RED],
        blue_mean_share=means[BLUE],
        red_histogram=histograms[RED],
        blue_histogram=histograms[BLUE],
    )
