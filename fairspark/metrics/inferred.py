"""The ratio of a group whose members are known only by their probabilities.

Cutting the probabilities at a half mixes the groups, and so pulls the ratio towards 1. With π the
probabilities, r their mean, and p the PageRank of these n nodes scaled to add up to 1:

    weighted ratio   = π·p / r
    regression ratio = 1 + n·(1 − r)·Cov(p, π) / Var(π)

See Chen and others, "Fairness under unawareness" (2019), and Elzayn and others, "Measuring and
mitigating racial disparities in tax audits" (2023).
"""

import numpy as np

from fairspark.engine.array import Array
from fairspark.metrics.chance import TIE, Chances, with_q_values
from fairspark.metrics.inequality import Z_95, two_sided
from fairspark.metrics.measuring import Measurement
from fairspark.results.sections.findings import Inferred
from fairspark.results.sections.groups import Chance


def inferred_ratios(pagerank: Array, probabilities: Array) -> Measurement[Inferred]:
    known = ~np.isnan(probabilities)
    p, pi = pagerank[known], probabilities[known]
    n, mass, members, p_p, p_pi, pi_pi = yield (
        known.sum(),
        p.sum(),
        pi.sum(),
        p @ p,
        p @ pi,
        pi @ pi,
    )
    r = members / n
    variance = pi_pi / n - r**2
    excess = p_pi / mass - r  # this is n·Cov(p, π)
    # Its standard deviation when the probabilities are shuffled among the nodes.
    deviation = max(np.sqrt(max(p_p / mass**2 - 1 / n, 0) * variance * n / (n - 1)), TIE * r)

    def chance(slope: float) -> Chance:
        reach = np.array([Z_95 * deviation * slope])
        chances = Chances(1 - reach, 1 + reach, two_sided(np.array([excess / deviation])))
        return with_q_values(chances.over(1.0))[0]

    return Inferred(
        population_share=float(r),
        weighted_ratio=float(1 + excess / r),
        regression_ratio=float(1 + excess * (1 - r) / variance),
        weighted_chance=chance(1 / r),
        regression_chance=chance((1 - r) / variance),
    )
