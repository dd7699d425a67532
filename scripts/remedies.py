"""Print the table of docs/remedies.md: what each remedy does to one directed graph.

The graph is a folder of https://github.com/ksemer/fairPRrec, such as the political blogs.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import fairspark

TOP = 100
LINKS: dict[str, dict[str, Any]] = {
    "Links, by default": {},
    "Links, `--top-k all`": {"top_k": "all"},
    "Links, `--objective parity`": {"objective": "parity"},
}
WEIGHTS = {"Weights, `--max-reweight 0.5`": 0.5, "Weights, by default": None}
HEADER = f"""\
| Remedy | What it changes | Share | Members who gain | Median member | Members in the top {TOP} |
|---|---|--:|--:|--:|--:|"""


class Remedies:
    def __init__(self, folder: Path, protected: str) -> None:
        layout: dict[str, Any] = {"sep": r"\s+", "skiprows": 1}
        self.edges = pd.read_csv(folder / "out_graph.txt", names=["src", "dst"], **layout)
        self.nodes = pd.read_csv(folder / "out_community.txt", names=["id", "group"], **layout)
        self.protected = protected
        self.members = self.nodes["id"][self.nodes["group"].astype(str) == protected]
        self.pagerank = self._scores(self.edges)

    def rows(self) -> Iterator[str]:
        yield self._row("None", "", self.pagerank)
        for name, asked in LINKS.items():
            with self._run(fairspark.recommend, self.edges, **asked) as result:
                links = result.to_pandas("recommendations")[["src", "dst"]]
            scores = self._scores(pd.concat([self.edges, links]))
            yield self._row(name, f"{len(links):,} new links", scores)
        for name, bound in WEIGHTS.items():
            asked = {"action": "reweight", "max_reweight": bound}
            with self._run(fairspark.recommend, self.edges, **asked) as result:
                weights, used = result.to_pandas("weights"), result.summary["reweighting"]["bound"]
            scores = self._scores(weights, weight_column="probability")
            yield self._row(name, f"weights, by up to {used:.0%}", scores)
        for method in ("lfpr-n", "lfpr-p", "lfpr-o", "fspr", "projection"):
            scores = self._scores(self.edges, "fair_pagerank", method=method)
            yield self._row(f"`--method {method}`", "the scores", scores)
        with self._run(fairspark.rank, self.edges, fair_list=TOP) as result:
            top = result.to_pandas("fair_list")["id"]
        yield self._row(f"`--fair-list {TOP}`", "the list", self.pagerank, top)

    def _run(self, job: Any, edges: pd.DataFrame, **settings: Any) -> fairspark.Result:
        return job(edges, self.nodes, protected=self.protected, **settings)

    def _scores(self, edges: pd.DataFrame, column: str = "pagerank", **settings: Any) -> pd.Series:
        with self._run(fairspark.rank, edges, **settings) as result:
            return result.to_pandas("nodes").set_index("id")[column]

    def _row(self, name: str, what: str, scores: pd.Series, top: pd.Series | None = None) -> str:
        top = scores.nlargest(TOP).index if top is None else top
        changes = (scores / self.pagerank - 1)[self.members]
        gains = [f"{(changes > 0).mean():.0%}", f"{changes.median():+.0%}".replace("-", "−")]
        cells = [name, what, f"{scores[self.members].sum():.1%}"]
        cells += gains if changes.any() else ["", ""]
        return f"| {' | '.join(cells)} | {top.isin(self.members).sum()} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds out_graph.txt and out_community.txt.")
    parser.add_argument("--protected", default="1")
    given = parser.parse_args()
    print(HEADER, *Remedies(given.folder, given.protected).rows(), sep="\n")


if __name__ == "__main__":
    main()
