"""The program that grows one graph in a task."""

from fairspark.engine.array import Distributed
from fairspark.engine.local import LocalBlocks
from fairspark.engine.program import Outcome, Pieces
from fairspark.results.summary import Summary
from fairspark.settings.synthetic import GenerateSettings
from fairspark.synthetic.attachment import Model


def generated(settings: GenerateSettings, _inputs: Pieces) -> Outcome:
    red, blue = settings.homophily[0], settings.homophily[-1]
    model = Model(settings.node_count, settings.edges_per_node, settings.sizes[0], red, blue)
    network, blocks = model.grow(settings.seed), LocalBlocks(1)
    return Outcome(
        Summary(generated=network.summary()),
        {
            "edges": Distributed(blocks, [network.edges()]),
            "nodes": Distributed(blocks, [network.nodes()]),
        },
    )
