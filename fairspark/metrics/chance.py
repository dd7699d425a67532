"""What a group's sum of scores would be if the labels were handed out at random.

This is a permutation test (Pitman 1937) that shuffles nothing. The scores do not depend on the
labels, so a random group is a sample of the scores without replacement, and a histogram of about
fifty bins is enough to draw such samples, however large the graph is. A normal range would be wrong
for a small group, because a few nodes hold much of the PageRank.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairspark.results.sections.groups import SIGNIFICANCE, Chance

TAILS = SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2
SMALLEST_P_VALUE = 1e-12
TIE = 1e-6  # scores that agree this closely differ only by the solver's error

_BINS_PER_DOUBLING, _LOWEST_POWER, _HIGHEST_POWER = 4, -40, 32
BINS = _BINS_PER_DOUBLING * (_HIGHEST_POWER - _LOWEST_POWER)
_OFFSET = 0.37  # keeps the bins' edges off round numbers, where rounding would split equal scores

_DRAWS_IN_ALL, _FEWEST_DRAWS, _MOST_DRAWS = 40_000, 1000, 5000
_FEW_DRAWS = 5  # with fewer beyond the observed sum, the draws cannot tell how rare it is
_ENOUGH_MEMBERS = 100  # below so many of a group's members, the sum of the rest is close to normal
_SAMPLER_LIMIT = 10**9  # of NumPy's hypergeometric sampler


class Histogram(NamedTuple):
    """The scores, by bin along the last axis. With strata, there is a row for each."""

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.counts, 1)

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.squares / np.maximum(self.counts, 1) - self.means**2, 0)


class Chances(NamedTuple):
    """For each group: the range of what chance gives, and the p-value of what was found."""

    low: np.ndarray
    high: np.ndarray
    p_values: np.ndarray

    def over(self, denominators: np.ndarray | float) -> list[Chance]:
        """The same for a ratio with these denominators. A ratio over 0 has none."""
        scale = np.broadcast_to(np.where(denominators > 0, denominators, np.nan), self.low.shape)
        p_values = np.where(np.isnan(scale), np.nan, self.p_values.clip(SMALLEST_P_VALUE, 1))
        rows = np.column_stack([self.low / scale, self.high / scale, p_values]).tolist()
        return [Chance(low=low, high=high, p_value=p_value) for low, high, p_value in rows]


def bins_of(scores: np.ndarray) -> np.ndarray:
    powers = np.log2(np.maximum(scores, 2.0**_LOWEST_POWER)) - _LOWEST_POWER
    return np.minimum((powers * _BINS_PER_DOUBLING + _OFFSET).astype(np.intp), BINS - 1)


def chances_of_sums(histogram: Histogram, members: np.ndarray, observed: np.ndarray) -> Chances:
    """`members[g, s]` is the number of group g's nodes in stratum s, and labels stay in theirs."""
    stratum_sizes, total = members.sum(axis=0), histogram.sums.sum()
    # A group holds what the others leave, so a large one is drawn by way of them.
    is_large = 2 * members.sum(axis=1) > members.sum()
    drawn = np.where(is_large[:, None], stratum_sizes - members, members)
    distinct = {tuple(sizes) for sizes in drawn.tolist()}
    budget = _DRAWS_IN_ALL // max(1, np.count_nonzero(list(distinct)))
    count = int(np.clip(budget, _FEWEST_DRAWS, _MOST_DRAWS))
    draws = {sizes: _random_sums(histogram, sizes, count) for sizes in distinct}

    found = []
    for group, value in enumerate(observed):
        sums = draws[tuple(drawn[group].tolist())]
        sums = total - sums if is_large[group] else sums
        margin = TIE * value
        beyond = min(np.sum(sums <= value + margin), np.sum(sums >= value - margin))
        tail = (beyond + 1) / (count + 1)
        if beyond < _FEW_DRAWS:
            tail = min(tail, _tail_bound(histogram, members[group], value))
        found.append([*np.quantile(sums, TAILS).clip(0, total), 2 * tail])
    return Chances(*np.transpose(found))


def chances_of_counts(sizes: np.ndarray, places: int, observed: np.ndarray) -> Chances:
    """How many of so many places, such as the top 100, each group would get: hypergeometric."""
    found, total = [], sizes.sum()
    for size, value in zip(sizes.astype(float), observed, strict=True):
        mean = places * size / total
        reach = 12 * np.sqrt(mean) + 30  # further out, nothing adds to the smallest p-value
        fewest = max(0, places + size - total, np.floor(mean - reach))
        counts = np.arange(fewest, min(places, size, mean + reach) + 0.5)
        k = counts[:-1]
        steps = (size - k) * (places - k) / ((k + 1) * (total - size - places + k + 1))
        logs = np.append(0, np.log(steps).cumsum())
        odds = np.exp(logs - logs.max())
        odds /= odds.sum()
        tail = min(odds[counts <= value].sum(), odds[counts >= value].sum())
        found.append([*counts[np.searchsorted(odds.cumsum(), TAILS)], 2 * tail])
    return Chances(*np.transpose(found))


def with_q_values(chances: list[Chance]) -> list[Chance]:
    """Correct for how many groups were looked at (Benjamini and Hochberg 1995).

    With the m p-values in rising order, q_i is the least of p_j·m/j over all j ≥ i.
    """
    p_values = np.array([chance.p_value for chance in chances], float)
    order = np.argsort(p_values)  # NaN comes last
    scaled = p_values[order] * np.isfinite(p_values).sum() / np.arange(1, len(order) + 1)
    q_values = np.fmin.accumulate(scaled[::-1])[::-1][np.argsort(order)]
    return [replace(own, q_value=q) for own, q in zip(chances, q_values.tolist(), strict=True)]


def _random_sums(histogram: Histogram, members: tuple[int, ...], count: int) -> np.ndarray:
    """Sums of random groups: so many members from each bin, and a normal term within the bins."""
    random = np.random.default_rng(0)
    noise = random.standard_normal(count)
    means, variances = np.zeros(count), np.zeros(count)
    for stratum in np.flatnonzero(members):
        bins = _coarsened(np.array([part[stratum] for part in histogram]), members[stratum])
        left, pool = np.full(count, members[stratum]), int(bins.counts.sum())
        for size, mean, variance in zip(bins.counts, bins.means, bins.variances, strict=True):
            taken = _hypergeometric(random, int(size), pool, left)
            means += taken * mean
            variances += taken * (size - taken) / max(1, size - 1) * variance
            left, pool = left - taken, pool - int(size)
    return means + np.sqrt(variances) * noise


def _coarsened(moments: np.ndarray, members: int) -> Histogram:
    """The occupied bins from the highest down, with the lowest ones of a large group as one."""
    moments = moments[:, moments[0] > 0][:, ::-1]
    members_above = (moments[0].cumsum() - moments[0]) * members / moments[0].sum()
    starts = np.flatnonzero(members_above < _ENOUGH_MEMBERS)
    return Histogram(*np.add.reduceat(moments, starts, axis=1))


def _hypergeometric(
    random: np.random.Generator, size: int, pool: int, members: np.ndarray
) -> np.ndarray:
    """How many of the members fall in a bin of this size, out of a pool of nodes."""
    if size == pool:
        return members
    if pool < _SAMPLER_LIMIT:
        return random.hypergeometric(size, pool - size, members)
    return random.binomial(np.minimum(size, members), np.maximum(size, members) / pool)


def _tail_bound(histogram: Histogram, members: np.ndarray, observed: float) -> float:
    """Chernoff's bound on a sum S as far out as s: the least E[exp(t·(S − s))] over t.

    Let each node join on its own with log-odds θ + t·x, with θ such that m members are expected.
    Then log E[exp(t·S)] = F(t) − F(0), with F(t) = Σ log(1 + exp(θ + t·x)) − θ·m + log P(m join).
    """
    sizes = histogram.counts.sum(axis=1)
    averages = histogram.sums.sum(axis=1) / np.maximum(sizes, 1)
    excess = observed - members @ averages
    mixed, occupied = (members > 0) & (members < sizes), histogram.counts.any(axis=0)
    bins = Histogram(*(part[mixed][:, occupied] for part in histogram))
    members, sizes = members[mixed], sizes[mixed]
    scores, weights = _widest(bins, np.sign(excess))
    scores = scores - averages[mixed, None]
    variance = (members * (sizes - members) / sizes**2) @ (weights * scores**2).sum(axis=1)
    if not variance:
        return 1.0
    slopes = np.append(0, np.geomspace(0.3, 1e4, 48)) * np.sign(excess) / np.sqrt(variance)
    tilts = slopes[:, None, None] * scores

    low, high = -tilts.max(axis=2) - 25, -tilts.min(axis=2) + 25
    for _ in range(40):  # bisection for θ
        theta = (low + high) / 2
        joins = (1 + np.tanh((theta[..., None] + tilts) / 2)) / 2
        too_many = (weights * joins).sum(axis=2) > members
        low, high = np.where(too_many, low, theta), np.where(too_many, theta, high)
    exactly_m = -np.log1p(2 * np.pi * (weights * joins * (1 - joins)).sum(axis=2)) / 2
    partition = (weights * np.logaddexp(0, theta[..., None] + tilts)).sum(axis=2)
    logs = (partition - theta * members + exactly_m).sum(axis=1)
    return float(np.exp((logs - logs[0] - slopes * excess).min()))


def _widest(bins: Histogram, side: float) -> tuple[np.ndarray, np.ndarray]:
    """Two scores for each bin, and how many nodes have each.

    They keep the bin's mean and variance, and reach as far to one side as it allows. Of all that
    the bin might hold, that gives the heaviest tail (Bennett 1962).
    """
    reach = side * (2 ** (1 / _BINS_PER_DOUBLING) - 1) * np.maximum(bins.means, 2.0**_LOWEST_POWER)
    far = bins.counts * bins.variances / (bins.variances + reach**2)
    scores = np.hstack([bins.means + reach, bins.means - bins.variances / reach])
    return scores, np.hstack([far, bins.counts - far])
