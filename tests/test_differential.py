"""A job's result does not depend on the blocks, the engine or the precision of its passes.

Every job, method, action, objective and side table runs on awkward graphs in one block, and is
compared with the same in several. PageRank and the share after any changes must also match the
dense oracle, so that the two cannot be wrong alike.
"""

from dataclasses import fields
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fairspark
from fairspark.api import jobs
from fairspark.settings.option import choices
from tests.graphs import random_graph
from tests.harness import Run

TABLE = object()  # stands for the graph's side table of the setting's name
LINKS = {"top_k": 6, "phi": 0.6}
LISTS = dict.fromkeys(["sources", "blocked_nodes", "blocked_pairs"], TABLE)
BASELINES = ("random", "adamic-adar", "jaccard", "preferential-attachment")
METHODS = ("lfpr-n", "lfpr-u", "lfpr-p", "lfpr-o", "fspr", "projection", "fairrari")

CASES = {
    "audit": ("audit", LINKS | {"edge_effects": 2}),
    "scan": ("audit", {"protected": None, "top_k": 3}),
    "audit with lists": ("audit", LINKS | LISTS | {"method": "lfpr-p"}),
    "pagerank": ("rank", {"seeds": TABLE}),
    **{method: ("rank", {"method": method, "phi": 0.35}) for method in METHODS},
    "walk": ("rank", {"method": "lfpr-u", "seeds": TABLE, "write_transition": True}),
    "targeted nodes": ("rank", {"method": "lfpr-n", "targeted_nodes": TABLE}),
    "targeted top": ("rank", {"method": "projection", "targeted_top": 30}),
    "floors": ("rank", {"method": "fairrari", "floors": TABLE}),
    "fair list": ("rank", {"fair_list": 12, "seeds": TABLE, "new_only": True}),
    "compare": ("rank", {"compare": ("lfpr-n", "projection"), "compare_phi": (0.3, 0.5)}),
    **{
        f"{action} for {objective}": (
            "recommend",
            LINKS | {"action": action, "objective": objective},
        )
        for action in ("add", "remove", "rewire")
        for objective in ("parity", "maximize", "personalized")
    },
    "broad": ("recommend", LINKS | {"objective": "broad"}),
    "reweight": ("recommend", {"action": "reweight", "max_reweight": 0.5, "phi": 0.6}),
    "lists": ("recommend", LINKS | LISTS | {"hops": "any", "per_target": 2}),
    "candidates": ("recommend", LINKS | LISTS | {"candidates": TABLE, "per_source": 2}),
    "exact": ("recommend", LINKS | {"gains": "exact", "rounds": 2, "acceptance": "ignore"}),
    "score once": ("recommend", LINKS | {"score_once": True, "hops": 3}),
    "model": ("recommend", LINKS | {"acceptance": "model", "baselines": BASELINES}),
    "changes": ("recommend", {"changes": TABLE}),
}

# These say how the result was reached, which may well differ.
INCIDENTAL = {"solves", "seconds", "blocks", "error_bound", "passes"}
INCIDENTAL |= {"engine", "settings", "versions", "files_written"}


@cache
def graph(kind):
    """Sinks, isolated and unlabelled nodes, loops and repeats, and ids that no float can hold."""
    made = random_graph(
        11,
        70,
        groups=3,
        unlabelled=True,
        weighted=kind != "text",
        text_ids=kind == "text",
        density=4,
    )
    if kind == "extreme":
        edges = made.edges
        sources = edges["src"].value_counts().index
        edges.loc[edges["src"] == sources[0], "weight"] *= 1e-310
        edges.loc[edges["src"] == sources[1], "weight"] *= np.exp(-120)
        for source, weight in zip(sources[2:5], (1e16, 1e-310, np.exp(-120)), strict=True):
            edges.loc[(edges["src"] == source).idxmax(), "weight"] = weight
    return made


@cache
def side_tables(kind):
    """`changes` has nulls among its ids. Those of links name a node that the graph lacks."""
    edges, random = graph(kind).edges, np.random.default_rng(0)
    stranger, dtype = ("nobody", "string") if kind == "text" else (2**62 + 1, "Int64")
    known = graph(kind).nodes["id"].unique()

    def ids(count, replace=False):
        return pd.array([*random.choice(known, count, replace), stranger], dtype)

    def pairs(count):
        return pd.DataFrame({"src": ids(count, True), "dst": ids(count, True)[::-1]})

    heaviest = edges.sort_values("weight", ascending=False) if "weight" in edges else edges
    old = heaviest.drop_duplicates("src")[["src", "dst"]].astype(dtype)
    changes = [
        pairs(8).assign(action="add"),
        old[:3].assign(action="remove"),
        old[3:8].rename(columns={"dst": "old_dst"}).assign(action="rewire", dst=ids(4)),
    ]
    return {
        "sources": pd.DataFrame({"id": ids(25)}),
        "blocked_nodes": pd.DataFrame({"id": ids(5)}),
        "blocked_pairs": pairs(200),
        "candidates": pairs(300).assign(probability=random.random(301)),
        "changes": pd.concat(changes, ignore_index=True),
        "seeds": pd.DataFrame({"id": ids(4)[:-1]}),
        "targeted_nodes": pd.DataFrame({"id": ids(20)[:-1]}),
        "floors": pd.DataFrame({"id": ids(4)[:-1], "floor": 0.04}),
    }


def keywords(case, kind):
    given = CASES[case][1].items()
    return {name: side_tables(kind)[name] if value is TABLE else value for name, value in given}


@cache
def in_one_block(case, kind):
    return graph(kind).run(CASES[case][0], **keywords(case, kind))


def through_the_api(case, kind, nodes=None, **settings):
    """Unlike the harness, this also reads, checks and publishes."""
    made, job = graph(kind), getattr(fairspark, CASES[case][0])
    nodes = made.nodes if nodes is None else nodes
    settings |= {"protected": "a", "weight_column": "weight" if "weight" in made.edges else None}
    with job(made.edges, nodes, **keywords(case, kind), **settings) as result:
        return Run(result.summary, {name: result.to_pandas(name) for name in result.table_names})


@pytest.fixture
def single_precision(monkeypatch):
    """Otherwise only large graphs use it."""
    monkeypatch.setattr("fairspark.graph.graph._MIXED_PRECISION_FROM_NODES", 0)


def changed_weights(dense, edits):
    """The oracle's matrix after these edits, but for those of unknown nodes."""
    weights = dense.weights.copy()
    for edit in edits.astype(object).itertuples():
        source, target = dense.index.get(edit.src), dense.index.get(edit.dst)
        if None not in (source, target):
            if edit.action == "rewire":
                weights[source, dense.index[edit.old_dst]] = 0
            weights[source, target] = 0 if edit.action == "remove" else edit.weight
    return weights


def figures(value, path=""):
    """The leaves of nested dictionaries and lists, by their path."""
    if not isinstance(value, dict | list | tuple | np.ndarray):
        return {} if pd.isna(value) else {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    inner = (figures(item, f"{path}/{key}") for key, item in items if key not in INCIDENTAL)
    return {name: leaf for leaves in inner for name, leaf in leaves.items()}


def assert_same(found, expected, tolerance):
    assert found.tables.keys() == expected.tables.keys()
    pairs = [({key: found.summary[key] for key in expected.summary}, expected.summary)]
    for name, table in expected.tables.items():
        assert len(table), f"{name} is empty, so this case shows nothing"
        keys = [
            c
            for c in ("seed", "id", "src", "dst", "attribute", "group", "method", "phi")
            if c in table
        ]
        pairs.append(
            [
                {name: run.tables[name].sort_values(keys).to_dict("list")}
                for run in (found, expected)
            ]
        )
    for one, other in (map(figures, pair) for pair in pairs):
        # Only floats may be near: an id that is off by one is another node.
        near = {
            k: pytest.approx(v, rel=tolerance, abs=tolerance)
            for k, v in other.items()
            if isinstance(v, float)
        }
        assert one == other | near


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("kind", "cut"),
    [("extreme", {"blocks": 3, "partitions": 2}), ("text", {"blocks": 2, "staged": True})],
    ids=["extreme", "text"],
)
def test_several_blocks_give_what_one_gives(case, kind, cut):
    found = graph(kind).run(CASES[case][0], **keywords(case, kind), **cut)
    assert_same(found, in_one_block(case, kind), 1e-6)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", ["extreme", "text"])
def test_one_block_gives_what_the_oracle_gives(case, kind):
    found, dense = in_one_block(case, kind), graph(kind).dense
    protected = found.summary["protected"]
    assert found.summary["pagerank_share"] == pytest.approx(dense.share(protected), abs=1e-9)
    if "nodes" in found.tables:
        assert found.nodes["pagerank"].to_numpy() == pytest.approx(dense.pagerank(), abs=1e-9)
    if "recommendations" in found.tables:
        after = dense.share(protected, changed_weights(dense, found.recommendations))
        assert found.summary["recommendations"]["share_after"] == pytest.approx(after, abs=1e-9)


@pytest.mark.parametrize("case", ["audit", "lfpr-u", "changes"])
def test_single_precision_gives_what_double_gives(case, single_precision):
    found = graph("extreme").run(CASES[case][0], **keywords(case, "extreme"), blocks=2)
    assert_same(found, in_one_block(case, "extreme"), 1e-6)


@pytest.mark.parametrize("kind", ["extreme", "text"])
def test_an_audit_with_every_question_is_the_same_in_several_blocks(kind, tmp_path):
    made, random = graph(kind), np.random.default_rng(1)
    before = {"protected": "a", "engine": "local", "top_k": 0, "output": tmp_path / "before"}
    before["weight_column"] = "weight" if "weight" in made.edges else None
    fairspark.audit(made.edges[20:], made.nodes[5:], **before)
    nodes = made.nodes.drop_duplicates("id")
    nodes = nodes.assign(**{name: random.random(len(nodes)) for name in ("age", "score", "chance")})
    questions = {
        "previous": before["output"],
        "group_column": ("group", "age"),
        "bins": {"age": 2, "score": 3},
        "intersect": True,
        "controls": "score",
        "score_column": "score",
        "probability_column": "chance",
        "tolerance": 1e-11,
    }
    one, several = (
        through_the_api("audit with lists", kind, nodes, engine="local", blocks=blocks, **questions)
        for blocks in (1, 3)
    )
    assert {"change", "inferred"} <= one.summary.keys()
    assert_same(several, one, 1e-6)


@pytest.mark.parametrize(("case", "kind"), [("changes", "extreme"), ("walk", "text")])
def test_spark_gives_what_the_local_engine_gives(spark, case, kind, single_precision):
    local = through_the_api(case, kind, engine="local")
    assert_same(through_the_api(case, kind, spark=spark, blocks=2), local, 1e-5)


def test_the_cases_cover_every_choice_and_side_table():
    for job in map(jobs.graph_job, ("rank", "recommend")):
        own = [given for name, given in CASES.values() if name == job.name]
        assert set(job.side_tables) <= {name for given in own for name in given}
        for field in fields(job.settings):
            if field.name in ("method", "action", "objective", "gains", "acceptance"):
                assert {given.get(field.name, field.default) for given in own} == {*choices(field)}
