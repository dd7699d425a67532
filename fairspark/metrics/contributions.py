"""Whose links make the gap.

With f = 1_R − φ·1_L, PageRank's equation p = γ/n + (1−γ)·Pᵀp gives, exactly,

    share − φ = [γ·mean(f) + (1−γ)·Σ p_i·(Pf)_i] / p(L)

Term i of the sum is node i's *gap contribution*: what it passes on to the protected group, less the
part φ of what it passes on to labelled nodes.
"""

import numpy as np

from fairspark.engine.array import Array
from fairspark.metrics.measuring import Measurement
from fairspark.results.sections.findings import GapSources
from fairspark.walks.targets import Targets
from fairspark.walks.walk import Walk


def gap_contributions(walk: Walk, targets: Targets, pagerank: Array) -> Array:
    passed_on = walk.backward(targets.excess(targets.phi)[:, None])[:, 0]
    return pagerank * passed_on / targets.groups.totals(pagerank)[:-1].sum()


def gap_sources(
    walk: Walk, targets: Targets, pagerank: Array, contributions: Array, sinks: Array
) -> Measurement[GapSources]:
    groups, protected, labelled = targets.groups, targets.protected, targets.groups.sizes[:-1].sum()
    masses, by_code, of_sinks = yield (
        groups.totals(pagerank),
        groups.totals(contributions * ~sinks),
        contributions[sinks].sum(),
    )
    mean_excess = (groups.sizes[protected] - targets.phi * labelled) / groups.sizes.sum()
    return GapSources(
        protected=float(by_code[protected]),
        others=float(np.delete(by_code[:-1], protected).sum()),
        unlabelled=float(by_code[-1]),
        sinks=float(of_sinks),
        jumps=float(walk.jump_probability * mean_excess / masses[:-1].sum()),
    )
