"""What changed since an earlier audit, on snapshots with planted changes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairspark
from fairspark import InputError
from fairspark.engine.solver import Solver
from tests.analyses.test_audit import close
from tests.analyses.test_findings import followers
from tests.graphs import Example, random_graph

PARTS = "links", "membership", "labels"


def audit(graph, **settings):
    usual = {"protected": "a", "top_k": 0, "tolerance": 1e-10, "max_unlabelled": 1}
    usual["weight_column"] = "weight" if "weight" in graph.edges else None
    return fairspark.audit(graph.edges, graph.nodes, engine="local", **usual | settings)


def parts_by_definition(old, new):
    """With both transition matrices written out, over the nodes of both graphs."""
    ids = sorted({*old.ids, *new.ids})

    def spread(dense, values):
        return pd.Series(values, dense.ids).reindex(ids, fill_value=0).to_numpy()

    def matrix(dense):
        table = pd.DataFrame(dense.transition(), dense.ids, dense.ids)
        return table.reindex(index=ids, columns=ids, fill_value=0).to_numpy()

    share, joined = old.share("a"), ~np.isin(ids, old.ids)
    f, new_f = (spread(own, own.members("a") - share * own.labelled) for own in (old, new))
    f = np.where(joined, new_f, f)
    q = 0.15 * np.linalg.solve(np.eye(len(ids)) - 0.85 * matrix(old), f)
    p = spread(new, new.pagerank())
    rows = p * ((matrix(new) - matrix(old)) @ q) * 0.85 / 0.15
    sinks = np.all([spread(own, 1 * ~own.weights.any(axis=1)) for own in (old, new)], axis=0)
    jumps = (spread(new, 1 / new.n) - spread(old, 1 / old.n)) * q
    terms = {"links": rows * ~sinks, "membership": jumps + rows * sinks, "labels": p * (new_f - f)}
    return pd.DataFrame(terms, ids) / (new.pagerank() @ new.labelled)


@pytest.mark.parametrize(("seed", "blocks"), [(0, 1), (1, 3), (2, 2), (3, 7)])
def test_the_parts_are_the_definitions(tmp_path, seed, blocks):
    whole = random_graph(seed, 40, 2 + seed, seed > 0, weighted=seed == 1, text_ids=seed == 2)
    people, snapshots = whole.nodes.drop_duplicates("id"), []
    for draw in (0, 1):
        gone = people["id"].sample(4, random_state=draw)
        edges = whole.edges.sample(frac=0.8, random_state=draw)
        edges = edges[~edges["src"].isin(gone) & ~edges["dst"].isin(gone)]
        nodes = people[~people["id"].isin(gone)].copy()
        nodes.loc[nodes.sample(3, random_state=draw).index, "group"] = ["a", "b", None]
        snapshots.append(Example(edges, nodes))
    old, new = (graph.dense for graph in snapshots)
    audit(snapshots[0], output=tmp_path / "old", blocks=2)
    with audit(snapshots[1], previous=tmp_path / "old", blocks=blocks) as found:
        change, nodes = found.summary["change"], found.to_pandas("nodes").set_index("id")
    terms = parts_by_definition(old, new)
    close([change[part] for part in PARTS], terms[list(PARTS)].sum())
    close([change["total"], sum(change[part] for part in PARTS)], new.share("a") - old.share("a"))
    close(nodes.loc[new.ids, "change_contribution"], terms.loc[new.ids].sum(axis=1))
    close(nodes.loc[new.ids, "pagerank"], new.pagerank())
    before = pd.Series(old.pagerank(), old.ids).reindex(new.ids, fill_value=0)
    close(nodes.loc[new.ids, "pagerank_change"], new.pagerank() - before)
    assert change["joined"] == len({*new.ids} - {*old.ids})
    assert change["left"] == len({*old.ids} - {*new.ids})


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """Two communities that seldom link to each other, and the folder of their audit."""
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(2000), "group": rng.choice(["a", "b"], 2000)})
    edges, group = followers(0, rng.lognormal(0, 1, 2000)), nodes["group"].to_numpy()
    edges = edges[(group[edges["src"]] == group[edges["dst"]]) | (rng.random(len(edges)) < 0.2)]
    graph, folder = Example(edges.drop_duplicates(), nodes), tmp_path_factory.mktemp("old") / "run"
    audit(graph, output=folder, tolerance=1e-6)
    return graph, folder


@pytest.mark.parametrize("cause", [*PARTS, None])
def test_the_planted_cause_comes_first(earlier, cause):
    graph, folder = earlier
    edges, nodes = (
        graph.edges.sample(frac=0.998 if cause else 1, random_state=0),
        graph.nodes.copy(),
    )
    members, others = (nodes.loc[nodes["group"] == own, "id"].to_numpy() for own in "ab")
    if cause == "links":
        edges = pd.concat([edges, pd.DataFrame({"src": members[:300], "dst": others[0]})])
    if cause == "membership":
        newcomers = pd.DataFrame({"id": range(2000, 2200), "group": "b"})
        nodes = pd.concat([nodes, newcomers])
    if cause == "labels":
        nodes.loc[members[:50], "group"] = "b"
    with audit(Example(edges, nodes), previous=folder, blocks=2, tolerance=1e-6) as found:
        change, rows = found.summary["change"], found.to_pandas("nodes").set_index("id")
    assert change.get("cause") == cause
    close(sum(change[part] for part in PARTS), change["total"], 1e-6)
    assert change["relabelled"] == (50 if cause == "labels" else 0)
    if cause == "links":
        assert rows["pagerank_change"].idxmax() == others[0]
        assert set(rows["change_contribution"].nsmallest(20).index) <= set(members[:300])
        assert change["top_mover"] < 0


def test_the_earlier_scores_save_passes(earlier):
    graph, folder = earlier
    later = Example(graph.edges.sample(frac=0.99, random_state=1), graph.nodes)
    passes = []
    for previous in (None, folder):
        with audit(later, previous=previous, tolerance=1e-6) as found:
            passes.append([solve["passes"] for solve in found.summary["solves"]])
    assert max(passes[1]) < max(passes[0])
    assert sum(passes[1]) < sum(passes[0])


@pytest.mark.parametrize("archive", ["format_1.tar.xz", "format_1_8d80268.tar.xz"])
def test_results_of_earlier_releases_serve(tmp_path, archive):
    shutil.unpack_archive(Path(__file__).parents[1] / archive, tmp_path)
    stored = json.loads((tmp_path / "result/summary.json").read_text())
    nodes = pd.read_parquet(tmp_path / "result/nodes", columns=["id", "group"])
    graph = Example(pd.DataFrame({"src": nodes["id"], "dst": nodes["id"] // 2}), nodes)
    with audit(graph, protected="red", previous=tmp_path / "result") as found:
        change = found.summary["change"]
    close(
        [change["total"], change["links"]],
        graph.dense.share("red") - stored["pagerank_share"],
        1e-5,
    )


def test_a_result_that_cannot_be_compared_stops_before_any_solve(earlier, tmp_path, monkeypatch):
    graph, folder = earlier
    fairspark.rank(graph.edges, graph.nodes, engine="local", output=tmp_path / "ranked")
    shutil.copytree(folder, tmp_path / "cut")
    for part in (tmp_path / "cut/nodes").glob("*.parquet"):
        pd.read_parquet(part, columns=["id", "group", "pagerank"]).to_parquet(part)
    renamed = Example(graph.edges, graph.nodes.assign(team=graph.nodes["group"]))
    monkeypatch.delattr(Solver, "solve")
    for settings, cause in [
        ({"previous": folder, "jump_probability": 0.2}, "--jump-probability 0.15|jump_probability"),
        (
            {"previous": folder, "undirected": True},
            "had no .*undirected.*this one has .*undirected",
        ),
        ({"previous": folder, "weight_column": "src"}, "had no .*weight.column"),
        ({"previous": folder, "group_column": "team"}, "took its groups from 'group'"),
        ({"previous": tmp_path / "ranked"}, "result of an audit"),
        ({"previous": tmp_path / "cut"}, "fair_pagerank|mass_to"),
        ({"previous": tmp_path / "nothing"}, "nothing"),
    ]:
        with pytest.raises(InputError, match=cause):
            audit(renamed, **settings)


def test_spark_finds_what_one_process_does(spark, earlier, tmp_path):
    graph, folder = earlier
    nodes = graph.nodes.assign(x=np.random.default_rng(2).random(2000))
    graph.edges.sample(frac=0.9, random_state=2).to_parquet(tmp_path / "edges.parquet", index=False)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    tables = tmp_path / "edges.parquet", tmp_path / "nodes.csv"
    asked = dict.fromkeys(["controls", "score_column", "probability_column"], "x")
    asked |= {"previous": folder, "top_k": 0, "tolerance": 1e-3}
    figures = []
    for engine in ({"engine": "local"}, {"engine": "spark", "spark": spark, "blocks": 2}):
        with fairspark.audit(*tables, **asked | engine) as found:
            summary, row = found.summary, found.to_pandas("groups").iloc[0]
        figures.append([summary["change"][part] for part in PARTS])
        figures[-1] += [summary["inferred"]["regression_ratio"], row["adjusted_chance"]["low"]]
        figures[-1] += list(row[["chance_low", "adjusted_ratio", "score_ratio", "median_ratio"]])
    close(*figures, 1e-6)
