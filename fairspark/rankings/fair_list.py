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

from fairspark.engine.array import Array, Distributed, gather, map_blocks
from fairspark.engine.lookup import inverse
from fairspark.engine.program import Outcome
from fairspark.engine.sorting import descending, first
from fairspark.graph.graph import Graph
from fairspark.graph.ids import sort_keys
from fairspark.metrics.shares import of_labelled, top_sizes
from fairspark.results.sections.rankings import FairList
from fairspark.results.summary import Summary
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


class Shortlists:
    """What the blocks send for the fair list. Nothing is fetched until `outcome` asks for it."""

    def __init__(
        self, graph: Graph, targets: Targets, pagerank: Array, scores: Array, length: int
    ) -> None:
        self.targets, self.length = targets, length
        nodes = graph.ids, targets.groups.codes, pagerank

        def sent(scores: Array, shares: np.ndarray) -> Distributed[pa.Table]:
            return map_blocks(_shortlisted, *nodes, scores, shares, length)

        self.candidates = sent(scores, targets.shares)
        self.plain = self.candidates if scores is pagerank else sent(pagerank, NO_SHARES)

    def outcome(self, method: str) -> Outcome:
        candidates, plain = map(_best_first, gather(self.candidates, self.plain))
        order = fair_order(candidates["code"].to_numpy(), self.targets.shares, self.length)
        fair, plain = candidates.take(order), plain[: len(order)]
        discounts = 1 / np.log2(np.arange(len(order)) + 2)
        gain, ideal = (own["pagerank"].to_numpy() @ discounts for own in (fair, plain))
        summary = FairList(
            method=method,
            length=len(order),
            top_share_before=self._top_shares(plain),
            top_share=self._top_shares(fair),
            overlap=pc.mean(pc.is_in(fair["id"], plain["id"])).as_py(),
            ndcg=float(gain / ideal),
            fair_length=self._fair_length(fair),
        )
        table = {
            "position": np.arange(len(order)) + 1,
            "id": fair["id"],
            "group": pa.array([*self.targets.groups.names, None]).take(fair["code"]),
            "score": fair["score"],
        }
        return Outcome(Summary(fair_list=summary), {"fair_list": pa.table(table)})

    def _counts(self, listed: pa.Table) -> np.ndarray:
        """How many nodes of each group, and then unlabelled ones, each prefix holds."""
        codes = np.arange(len(self.targets.groups.sizes))
        return np.equal.outer(listed["code"].to_numpy(), codes).cumsum(axis=0)

    def _top_shares(self, listed: pa.Table) -> dict[int, float | None]:
        shares = of_labelled(self._counts(listed))[:, self.targets.protected]
        return {k: float(shares[k - 1]) for k in (*top_sizes(len(listed)), len(listed))}

    def _fair_length(self, listed: pa.Table) -> int:
        counts = self._counts(listed)[:, :-1]
        is_fair = (counts >= _due(counts.sum(axis=1), self.targets.shares)).all(axis=1)
        return int(np.logical_and.accumulate(is_fair).sum())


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
    ids: pa.Array,
    codes: np.ndarray,
    pagerank: np.ndarray,
    scores: np.ndarray,
    shares: np.ndarray,
    length: int,
) -> pa.Table:
    own = shortlist(descending(scores, np.arange(len(scores))), codes, shares, length)
    columns = {"code": codes[own], "pagerank": pagerank[own], "score": scores[own]}
    return pa.table({"id": ids.take(own), **columns})


def _best_first(parts: list[pa.Table]) -> pa.Table:
    """Ties go to the lower id, as they do within a block."""
    nodes = pa.concat_tables(parts)
    by_id = pc.sort_indices(sort_keys(nodes["id"].combine_chunks())).to_numpy().astype(np.int64)
    return nodes.take(np.argsort(descending(nodes["score"].to_numpy(), inverse(by_id))))
