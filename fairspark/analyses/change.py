"""Why the protected group's share has moved since an earlier audit.

Take the earlier share σ, f = 1_R − σ·1_L, the uniform jump u, and q = Qf. With primes for the new
graph and κ = (1−γ)/γ, over the nodes of both graphs and exactly,

    share′ − σ = [ p′·(f′ − f)  +  (u′ − u)·q  +  κ·Σ p′_i·((P′q)_i − (Pq)_i) ] / p′(L′)
                     labels        membership           links

The earlier graph is not needed. Its `mass_to` gives q, and q = γf + (1−γ)·Pq gives Pq. A node that
joined has f = f′ and q = γf. A sink links to whoever is there, so its term counts as membership.
"""

import numpy as np

from fairspark.analyses.context import JobContext
from fairspark.analyses.previous import EarlierNodes
from fairspark.engine.array import Array, map_blocks
from fairspark.metrics.measuring import Measurement
from fairspark.results.sections.findings import Change
from fairspark.settings.jobs import AuditSettings
from fairspark.walks.walk import Walk


def explain_change(
    context: JobContext[AuditSettings], walk: Walk, pagerank: Array, earlier: EarlierNodes
) -> Measurement[tuple[Change, dict[str, Array]]]:
    """The parts of the change, and the columns that it adds to `nodes/`."""
    graph, targets, gamma = context.graph, context.targets, walk.jump_probability
    audit, stayed, label = earlier.audit, earlier.stayed, targets.groups.names[targets.protected]
    row = audit.row(label)
    old_f, old_q = earlier.excess(label, row.pagerank_share)
    new_f = targets.excess(row.pagerank_share)
    f = np.where(stayed, earlier.at_nodes(old_f), new_f)
    q = np.where(stayed, earlier.at_nodes(old_q), gamma * f)

    # Each node's terms, before they are divided by p′(L′).
    labels = pagerank * (new_f - f)
    jumps = (1 / graph.node_count - stayed / audit.node_count) * q
    # `backward` gives (1−γ)·P′q, and q − γf is (1−γ)·Pq.
    steps = pagerank * (walk.backward(q[:, None])[:, 0] - (q - gamma * f)) / gamma
    still_sink = earlier.at_nodes(earlier.column("out_degree") == 0) & (graph.out_degrees == 0)
    moves = pagerank - earlier.at_nodes(earlier.column("pagerank"))

    masses, of_labels, membership, links, of_left, error, kept, relabelled, movers = yield (
        targets.groups.totals(pagerank),
        labels.sum(),
        (jumps + steps * still_sink).sum(),
        steps[~still_sink].sum(),
        old_q[earlier.left].sum(),
        old_q.sum(),
        stayed.sum(),
        np.count_nonzero(labels),
        map_blocks(_top_mover, moves, moves * new_f),
    )
    labelled = float(masses[:-1].sum())
    # u·q is 0 but for the earlier solve's error. That also stands in the links' terms, with the
    # other sign, so adding it there cancels it.
    parts = {
        "links": float(links + error / audit.node_count) / labelled,
        "membership": float(membership - of_left / audit.node_count) / labelled,
        "labels": float(of_labels) / labelled,
    }
    cause = max(parts, key=lambda name: abs(parts[name]))
    change = Change(
        **parts,
        total=float(masses[targets.protected]) / labelled - row.pagerank_share,
        cause=cause if abs(parts[cause]) > context.settings.tolerance else None,
        top_mover=float(movers[movers[:, 0].argmax(), 1]) / labelled,
        previous_share=row.pagerank_share,
        previous_ratio=row.ratio,
        previous_date=audit.run_date,
        joined=graph.node_count - int(kept),
        left=audit.node_count - int(kept),
        relabelled=int(relabelled),
    )
    contributions = (labels + jumps + steps) / labelled
    return change, {"pagerank_change": moves, "change_contribution": contributions}


def _top_mover(moves: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The size and the effect of the block's largest move, as one row. An empty block has none."""
    largest = abs(moves) == abs(moves).max(initial=0)
    return np.column_stack([abs(moves[largest]), effects[largest]])[:1]
