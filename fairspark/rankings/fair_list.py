"""The best list in which every prefix of length k holds at least ⌊k·φ_g⌋ nodes of each group g.

A group's j-th best node is then due by position ⌈j / φ_g⌉. The list takes all nodes that are due
and the best of the rest, and is filled from its end, each time with the lowest score that may stand
that late. No other such list has a higher sum of scores, under any falling weights of positions.

The constraint is that of Geyik, Ambler and Kenthapadi, "Fairness-Aware Ranking in Search and
Recommendation Systems with Application to LinkedIn Talent Search", KDD 2019.
"""

import heapq

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Array, all_reduce, map_blocks
from fairspark.engine.lookup import inverse
from fairspark.engine.sorting import descending, first
from fairspark.graph.ids import sort_keys
from fairspark.metrics.measuring import Measurement
from fairspark.metrics.shares import of_labelled, top_sizes
from fairspark.rankings.problem import FairRanking, Problem
from fairspark.results.sections.rankings import FairList
from fairspark.walks.targets import Targets

NO_SHARES = np.zeros(0)  # as targets, these leave a list as it is

_ROUNDING = 1e-9  # so that 10 × 0.3 is 3


def shortlist(keys: np.ndarray, codes: np.ndarray, shares: np.ndarray, length: int) -> np.ndarray:
    """Where the nodes are that a fair list may need: the best of all, and the due of each group.

    The best nodes have the smallest keys.
    """
    chosen = [first(keys, length)]
    for code, due in enumerate(_due(length, shares)):
        members = np.flatnonzero(codes == code)
        chosen.append(members[first(keys[members], due)])
    return np.unique(np.concatenate(chosen))


def fair_order(codes: np.ndarray, shares: np.ndarray, length: int) -> np.ndarray:
    """From some nodes' groups in order of falling score: which node stands at each position.

    Shares are of the labelled nodes, so unlabelled ones keep their positions.
    """
    order = np.arange(min(length, len(codes)))
    labelled = np.flatnonzero(codes < len(shares))
    positions = labelled[labelled < length]
    order[positions] = labelled[_scheduled(_deadlines(codes[labelled], shares), len(positions))]
    return order


def fair_list(
    problem: Problem, pagerank: Array, fair: FairRanking | None, length: int
) -> Measurement[tuple[FairList, pa.Table]]:
    """The list by the fair scores or else by PageRank, and how it differs from PageRank's top."""
    targets, scores = problem.targets, fair.scores if fair else pagerank
    nodes = problem.graph.table({"code": targets.groups.codes, "pagerank": pagerank})
    shortlists = yield (
        all_reduce(map_blocks(_shortlisted, nodes, scores, targets.shares, length)),
        all_reduce(map_blocks(_shortlisted, nodes, pagerank, NO_SHARES, length)),
    )
    best, plain = map(_best_first, shortlists)
    best = best.take(fair_order(best["code"].to_numpy(), targets.shares, length))
    table = {
        "position": np.arange(len(best)) + 1,
        "id": best["id"],
        "group": pa.array([*targets.groups.names, None]).take(best["code"]),
        "score": best["score"],
    }
    method = fair.summary.method if fair else "pagerank"
    return _compared(method, targets, best, plain[: len(best)]), pa.table(table)


def _compared(method: str | None, targets: Targets, fair: pa.Table, plain: pa.Table) -> FairList:
    discounts = 1 / np.log2(np.arange(len(fair)) + 2)
    gain, ideal = (own["pagerank"].to_numpy() @ discounts for own in (fair, plain))
    # How many nodes of each group, and then unlabelled ones, each prefix holds.
    codes = np.arange(len(targets.groups.sizes))
    after, before = (
        np.equal.outer(own["code"].to_numpy(), codes).cumsum(axis=0) for own in (fair, plain)
    )
    is_fair = (after[:, :-1] >= _due(after[:, :-1].sum(axis=1), targets.shares)).all(axis=1)
    return FairList(
        method=method,
        length=len(fair),
        top_share_before=_top_shares(before, targets.protected),
        top_share=_top_shares(after, targets.protected),
        overlap=pc.mean(pc.is_in(fair["id"], plain["id"])).as_py(),
        ndcg=float(gain / ideal),
        fair_length=int(np.logical_and.accumulate(is_fair).sum()),
    )


def _top_shares(counts: np.ndarray, protected: int) -> dict[int, float | None]:
    shares = of_labelled(counts)[:, protected]
    return {k: float(shares[k - 1]) for k in (*top_sizes(len(counts)), len(counts))}


def _due(length: int | np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (np.multiply.outer(length, shares) + _ROUNDING).astype(int)


def _deadlines(codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The last position at which each node may stand."""
    by_group = np.argsort(codes, kind="stable")
    better_in_group = inverse(by_group) - np.searchsorted(codes[by_group], codes)
    return np.ceil((better_in_group + 1 - _ROUNDING) / shares[codes])


def _scheduled(deadlines: np.ndarray, length: int) -> np.ndarray:
    chosen = np.argsort(deadlines > length, kind="stable")[:length]
    waiting = sorted(zip(deadlines[chosen].tolist(), chosen.tolist(), strict=True))
    order, allowed = np.zeros(length, int), list[int]()
    for position in range(length, 0, -1):
        while waiting and waiting[-1][0] >= position:
            heapq.heappush(allowed, -waiting.pop()[1])  # negated, so that the worst comes out first
        order[position - 1] = -heapq.heappop(allowed)
    return order


def _shortlisted(
    nodes: pa.Table, scores: np.ndarray, shares: np.ndarray, length: int
) -> list[pa.Table]:
    """As a list of one, so that the blocks' shortlists add up to a list of all."""
    keys = descending(scores, np.arange(len(scores)))
    own = shortlist(keys, nodes["code"].to_numpy(), shares, length)
    return [nodes.take(own).append_column("score", pa.array(scores[own]))]


def _best_first(parts: list[pa.Table]) -> pa.Table:
    """Ties go to the lower id, as they do within a block."""
    nodes = pa.concat_tables(parts)
    by_id = pc.sort_indices(sort_keys(nodes["id"].combine_chunks())).to_numpy().astype(np.int64)
    return nodes.take(np.argsort(descending(nodes["score"].to_numpy(), inverse(by_id))))
