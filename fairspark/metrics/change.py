"""Why the protected group's share has moved since an earlier audit.

Take the earlier share σ, f = 1_R − σ·1_L, the uniform jump u, and q = Qf. With primes for the new
graph and κ = (1−γ)/γ, over the nodes of both graphs and exactly,

    share′ − σ = [ p′·(f′ − f)  +  (u′ − u)·q  +  κ·Σ p′_i·((P′q)_i − (Pq)_i) ] / p′(L′)
                     labels        membership           links

The earlier graph is not needed. Its `mass_to` gives q, and q = γf + (1−γ)·Pq gives Pq. A node that
joined has f = f′ and q = γf. A sink links to whoever is there, so its term counts as membership.
"""

from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Array, map_blocks
from fairspark.graph.graph import Graph
from fairspark.metrics.measuring import Measurement
from fairspark.results.sections.findings import Change
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """The earlier graph. Each array has an entry for each node of today's, and 0 if it joined."""

    share: float  # σ
    node_count: int
    stayed: Array
    was_sink: Array
    pagerank: Array
    excess: Array  # f
    expected_excess: Array  # q
    left_excess: Array  # the sum of q over the nodes that left


@dataclass(frozen=True, kw_only=True)
class ChangeTerms:
    """Each node's terms of the formula."""

    share: Array  # the new one
    labels: Array
    membership: Array
    links: Array
    left: Array  # the membership term of all nodes that left
    residual: Array  # u·q over p′(L′), which is 0 but for the earlier solve's error
    moves: Array  # of each node's own PageRank
    own_effects: Array  # what those do to the share
    stayed: Array

    @property
    def contributions(self) -> Array:
        return self.labels + self.membership + self.links


def change_terms(
    graph: Graph, walk: Walk, targets: Targets, pagerank: Array, earlier: Earlier
) -> ChangeTerms:
    gamma, stayed = walk.jump_probability, earlier.stayed
    masses = targets.groups.totals(pagerank)
    labelled_mass = masses[:-1].sum()
    new_f = targets.excess(earlier.share)
    f = np.where(stayed, earlier.excess, new_f)
    q = np.where(stayed, earlier.expected_excess, gamma * f)
    # `backward` gives (1−γ)·P′q, and q − γf is (1−γ)·Pq.
    rows = pagerank * (walk.backward(q[:, None])[:, 0] - (q - gamma * f)) / gamma / labelled_mass
    still_sink = earlier.was_sink & (graph.out_degrees == 0)
    jumps = (1 / graph.node_count - stayed / earlier.node_count) * q / labelled_mass
    moves = pagerank - earlier.pagerank
    return ChangeTerms(
        share=masses[targets.protected] / labelled_mass,
        labels=pagerank * (new_f - f) / labelled_mass,
        membership=jumps + rows * still_sink,
        links=rows * ~still_sink,
        left=-earlier.left_excess / earlier.node_count / labelled_mass,
        residual=(q[stayed].sum() + earlier.left_excess) / earlier.node_count / labelled_mass,
        moves=moves,
        own_effects=moves * new_f / labelled_mass,
        stayed=stayed,
    )


def split_change(terms: ChangeTerms, earlier: Earlier, tolerance: float) -> Measurement[Change]:
    """The parts of the change. A change within the tolerance has no cause."""
    share, labels, membership, links, left, residual, stayed, joined, relabelled, movers = yield (
        terms.share,
        terms.labels.sum(),
        terms.membership.sum(),
        terms.links.sum(),
        terms.left,
        terms.residual,
        terms.stayed.sum(),
        (~terms.stayed).sum(),
        np.count_nonzero(terms.labels),
        map_blocks(_top_mover, terms.moves, terms.own_effects),
    )
    # The earlier error also stands in the links' terms, with the other sign, so it cancels there.
    parts = {"links": links + residual, "membership": membership + left, "labels": labels}
    cause = max(parts, key=lambda name: abs(parts[name]))
    return Change(
        links=float(parts["links"]),
        membership=float(parts["membership"]),
        labels=float(labels),
        total=float(share - earlier.share),
        cause=cause if abs(parts[cause]) > tolerance else None,
        top_mover=float(movers[movers[:, 0].argmax(), 1]),
        previous_share=earlier.share,
        joined=int(joined),
        left=earlier.node_count - int(stayed),
        relabelled=int(relabelled),
    )


def _top_mover(moves: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The size and the effect of the block's largest move, as one row. An empty block has none."""
    largest = abs(moves) == abs(moves).max(initial=0)
    return np.column_stack([abs(moves[largest]), effects[largest]])[:1]
