"""Check a result against power iteration in SciPy. It shares no code with fairspark.

The graph is directed and unweighted, its node table lists and labels every node, and the jump
probability is 0.15. The edges are read a batch at a time, so 100M of them take about 4 GB.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.dataset as ds
from scipy import sparse

FOLLOW = 0.85
PRECISION = 1e-10  # a bound on the L1 error of the solutions here


class Verifier:
    def __init__(self, graph: Path) -> None:
        nodes = _dataset(graph / "nodes").to_table().to_pandas()
        self.ids, self.groups = pd.Index(nodes["id"]), nodes["group"].astype("category")
        self.uniform = np.full(len(nodes), 1 / len(nodes))
        batches = _dataset(graph / "edges").to_batches(columns=["src", "dst"])
        self.links = self._matrix(np.hstack([self._ends(batch.to_pandas()) for batch in batches]))
        self.links.data[:] = 1  # a repeated edge counts once
        self.pagerank = _fixed_point(self._walk(self.links), self.uniform)

    def errors(self, result: Path) -> dict[str, float]:
        """How far off each thing is that a fairspark job has written, of those checked here."""
        summary, errors = json.loads((result / "summary.json").read_text()), {}
        members = (self.groups.astype(str) == summary.get("protected")).to_numpy()
        if (result / "nodes").exists():
            nodes = pd.read_parquet(result / "nodes").set_index("id").reindex(self.ids)
            errors["pagerank"] = abs(nodes["pagerank"].to_numpy() - self.pagerank).sum()
            if "fair_pagerank" in nodes:
                fair, phi = nodes["fair_pagerank"].to_numpy(), summary["phi"]
                errors["fair share"] = abs(fair[members].sum() - phi)
                if summary["settings"]["method"] == "lfpr-n":
                    errors["lfpr-n"] = abs(fair - self._locally_fair(members, phi)).sum()
        if "pagerank_share" in summary:
            errors["share"] = abs(summary["pagerank_share"] - self.pagerank[members].sum())
        for section, table, changed in (
            ("recommendations", "recommendations", self._edited),
            ("reweighting", "weights", self._reweighted),
        ):
            if share := summary.get(section, {}).get("share_after"):
                walk = self._walk(
                    changed(pd.read_parquet(result / table, dtype_backend="numpy_nullable"))
                )
                errors["share after"] = abs(
                    share - _fixed_point(walk, self.pagerank)[members].sum()
                )
        return errors

    def peer_error(self, scores: pd.Series) -> float:
        """Scaled to the same sum, since peers that read only edges know of no isolated node."""
        found = scores.reindex(self.ids, fill_value=0).to_numpy()
        is_linked = self.links.sum(axis=0) + self.links.sum(axis=1) > 0
        exact = self.pagerank * (is_linked | (found > 0))
        return abs(found / found.sum() - exact / exact.sum()).sum()

    def steps_within(self, tolerance: float) -> int:
        """The fewest that do for a peer that restores the sinks' mass by scaling at the end."""
        shares, scores, steps = _inverse(self.links.sum(axis=1)), self.uniform, 0
        while abs(scores / scores.sum() - self.pagerank).sum() > tolerance:
            scores = (1 - FOLLOW) * self.uniform + FOLLOW * (scores * shares) @ self.links
            steps += 1
        return steps

    def _walk(self, weights: sparse.csr_array) -> Callable[[np.ndarray], np.ndarray]:
        shares = FOLLOW * _inverse(weights.sum(axis=1))

        def step(scores: np.ndarray) -> np.ndarray:
            followed = (scores * shares) @ weights
            return followed + (1 - followed.sum()) * self.uniform  # jumps, and the sinks' mass

        return step

    def _locally_fair(self, members: np.ndarray, phi: float) -> np.ndarray:
        """Each node gives each group its share: to its neighbours in it, or else to all of it."""
        names = self.groups.cat.categories
        masks = [(self.groups == name).to_numpy() for name in names]
        owed = [phi if members[m].any() else (1 - phi) * m.sum() / (~members).sum() for m in masks]
        shares = [FOLLOW * _inverse(self.links @ mask) for mask in masks]

        def step(scores: np.ndarray) -> np.ndarray:
            after = np.zeros_like(scores)
            for mask, mass, share in zip(masks, owed, shares, strict=True):
                followed = ((scores * share) @ self.links)[mask]
                after[mask] = mass * (followed + (1 - followed.sum()) / mask.sum())
            return after

        return _fixed_point(step, self.pagerank)

    def _edited(self, edits: pd.DataFrame) -> sparse.csr_array:
        moved = edits[edits["action"] == "rewire"]
        added = edits[edits["action"] != "remove"]
        removed = edits[edits["action"] == "remove"]
        gone = [self._ends(removed), self._ends(moved, "old_dst")]
        return self.links + self._matrix(self._ends(added)) - self._matrix(np.hstack(gone))

    def _reweighted(self, rows: pd.DataFrame) -> sparse.csr_array:
        ends, before = self._ends(rows), _inverse(self.links.sum(axis=1))
        change = rows["probability"].to_numpy(float) / before[ends[0]] - 1
        return self.links + self._matrix(ends, change)

    def _ends(self, edges: pd.DataFrame, target: str = "dst") -> np.ndarray:
        columns: list[Any] = [edges[end] if len(edges) else [] for end in ("src", target)]
        return np.array([self.ids.get_indexer(column) for column in columns], np.int32)

    def _matrix(self, ends: np.ndarray, values: np.ndarray | float = 1.0) -> sparse.csr_array:
        entries = np.broadcast_to(values, ends.shape[1]), tuple(ends)
        return sparse.csr_array(entries, shape=(len(self.ids),) * 2)


def _dataset(folder: Path) -> ds.Dataset:
    return ds.dataset(folder, format="csv" if any(folder.glob("*.csv")) else "parquet")


def _inverse(degrees: np.ndarray) -> np.ndarray:
    return np.divide(1, degrees, out=np.zeros(len(degrees)), where=degrees > 0)


def _fixed_point(step: Callable[[np.ndarray], np.ndarray], scores: np.ndarray) -> np.ndarray:
    while True:
        before, scores = scores, step(scores)
        if abs(scores - before).sum() * FOLLOW / (1 - FOLLOW) <= PRECISION:
            return scores
