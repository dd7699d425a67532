"""The values that a right implementation gives on the graphs of the fairness papers."""

import numpy as np
import pandas as pd
import pytest

from tests.graphs import published
from tests.harness import run

# Nodes, edges, sinks; red share of nodes and of PageRank; mean organic share of red and of blue
# nodes; red mass of rank_from[red]; the loss of lfpr-n at 0.5.
AUDITS = {
    "books": (92, 748, 0, 0.467391, 0.471385, 0.914632, 0.083737, 0.927437, 3.256946e-03),
    "blogs": (1222, 16714, 194, 0.485270, 0.333748, 0.399505, 0.219807, 0.489579, 2.838996e-03),
    "twitter": (18470, 48365, 12184, 0.614781, 0.575944, 0.604915, 0.511917, 0.664178, 3.621873e-5),
    "dblp_gender": (16501, 133226, 0, 0.257075, 0.249302, 0.309859, 0.226502, 0.413380, 4.25779e-5),
    "deezer": (28281, 185504, 0, 0.443337, 0.427097, 0.455868, 0.399036, 0.537488, None),
}  # fmt: skip
OPTIMA = {
    "books": (0.578695, 0.579477),
    "blogs": (0.416301, 0.477304),
    "twitter": (0.704479, 0.719770),
    "dblp_gender": (0.342449, 0.354773),
}

pytestmark = pytest.mark.parametrize("blocks", [1, 3])


@pytest.fixture
def job(published_graphs, blocks):
    def on(name, job="recommend", **settings):
        graph = published(published_graphs, name)
        return graph.run(job, protected="1", blocks=blocks, tolerance=1e-6, **settings)

    return on


@pytest.mark.parametrize("name", AUDITS)
def test_audit(job, name):
    found, (*counts, loss) = job(name, "audit", phi=0.5, top_k=0), AUDITS[name]
    red, blue = found.groups.loc["1"], found.groups.loc["0"]
    values = [found.summary["input"][key] for key in ("nodes", "edges", "sinks")]
    values += [red["population_share"], red["pagerank_share"], red["mean_protected_share"]]
    values += [blue["mean_protected_share"], red["rank_from"]["1"]]
    assert values == pytest.approx(counts, abs=1e-6)
    assert loss is None or found.summary["utility_loss"] == pytest.approx(loss, rel=1e-5)


def test_ldbc(published_graphs, blocks):
    lines = (published_graphs / "ldbc/pr-dir-input").read_text().splitlines()
    lists = [list(map(int, line.split())) for line in lines]
    edges = pd.DataFrame(
        [(src, dst) for src, *rest in lists for dst in rest], columns=["src", "dst"]
    )
    expected = np.loadtxt(published_graphs / "ldbc/pr-dir-output")[:, 1]
    assert list(run("rank", edges, blocks=blocks).nodes["pagerank"]) == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize(
    ("name", "edge", "gain"), [("books", (68, 82), 0.005586701), ("blogs", (1214, 71), 0.056815605)]
)
def test_best_single_edge(job, name, edge, gain):
    (best,) = job(name, gains="exact", top_k=1, objective="maximize").recommendations.itertuples()
    assert (best.src, best.dst) == edge
    assert best.gain == pytest.approx(gain, abs=2e-8)


@pytest.mark.parametrize(
    ("source", "targets"),
    [(6, [70, 74, 72, 73, 71, 7, 0, 1, 3, 91]), (26, [3, 91, 9, 32, 83, 89, 84, 88, 77, 35])],
)
def test_ordered_targets(job, source, targets):
    settings = {"hops": 4, "per_source": 10, "objective": "maximize", "score_once": True}
    found = job("books", gains="exact", sources=pd.DataFrame({"id": [source]}), **settings)
    assert list(found.recommendations["dst"]) == targets


@pytest.mark.parametrize("name", OPTIMA)
def test_budget_per_source(job, name):
    size = AUDITS[name][0]
    sources = pd.DataFrame({"id": np.random.RandomState(0).permutation(size)[: size // 10]})
    settings = {
        "sources": sources,
        "hops": 4,
        "per_source": 10,
        "top_k": "all",
        "objective": "maximize",
    }
    paper, optimum = OPTIMA[name]
    best = job(name, **settings).summary["recommendations"]
    assert best["share_after"] == pytest.approx(optimum, abs=2e-6)
    once = job(name, gains="exact", score_once=True, **settings).summary["recommendations"]
    assert once["share_after"] == pytest.approx(paper, abs=1e-4)


@pytest.mark.parametrize(("name", "most"), [("blogs", 7), ("twitter", 27), ("dblp_gender", 495)])
def test_parity_takes_few_edges(job, name, most):
    found = job(name, top_k="all", objective="parity").summary
    *_, before, after = found["recommendations"]["rounds"]
    assert before["share"] < found["phi"] <= after["share"]
    assert after["edges"] <= most
