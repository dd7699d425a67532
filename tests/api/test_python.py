"""The Python functions and their result, on the local engine."""

import pydoc
from dataclasses import fields
from inspect import signature

import pandas as pd
import pytest

import fairspark
from fairspark.api.jobs import graph_job
from fairspark.api.keywords import in_keywords
from fairspark.report.finding import finding
from fairspark.settings.catalog import JOBS
from tests.graphs import random_graph

GRAPH = random_graph(0, 30)


@pytest.mark.parametrize("job", ["audit", "rank", "recommend", "generate", "study"])
def test_the_signature_and_help_have_every_setting(job):
    function = getattr(fairspark, job)
    defaults = {name: each.default for name, each in signature(function).parameters.items()}
    assert defaults == {field.name: field.default for field in fields(JOBS[job])} | {"spark": None}
    shown = pydoc.render_doc(function)
    assert "overwrite: Replace a finished run." in shown
    assert "--" not in shown


@pytest.mark.parametrize(
    ("for_the_command", "for_python"),
    [
        ("--top-k is 0.", "`top_k` is 0."),
        ("Use --bad-rows drop, or --top-k 0.", 'Use `bad_rows="drop"`, or `top_k=0`.'),
        ("Add --overwrite to replace it.", "Add `overwrite=True` to replace it."),
        ("Give --edge-options header=false.", 'Give `edge_options="header=false"`.'),
        ("--seeds --new-only", "`seeds` `new_only=True`"),
        ("Add --packages X for out/a--output.", "Add --packages X for out/a--output."),
    ],
)
def test_flags_become_keywords(for_the_command, for_python):
    assert in_keywords(for_the_command) == for_python


def test_errors_name_keywords(tmp_path):
    with pytest.raises(fairspark.InputError, match=r"`max_change` .* needs `history`"):
        fairspark.rank("edges", max_change=0.1)
    made = fairspark.generate(node_count=20, engine="local", output=tmp_path / "made")
    made.write(tmp_path / "copy")
    with pytest.raises(fairspark.InputError, match="Add `overwrite=True`"):
        made.write(tmp_path / "copy")


def test_every_table_is_an_attribute():
    written = {name for job in ("audit", "rank", "recommend") for name in graph_job(job).tables}
    assert written | {"rejected", "edges", "study"} <= set(dir(fairspark.Result))


@pytest.mark.parametrize(("labels", "protected"), [((True, False), True), ((1.0, 0.0), 1)])
def test_a_label_may_be_named_by_its_value(labels, protected):
    nodes = GRAPH.nodes.assign(group=GRAPH.nodes["group"].map(dict(zip("ab", labels, strict=True))))
    with fairspark.rank(GRAPH.edges, nodes, protected=protected, engine="local") as result:
        assert result.summary["pagerank_share"] == pytest.approx(GRAPH.dense.share("a"), abs=2e-6)


def test_a_local_result_gives_the_same_rows_in_every_form(spark, tmp_path):
    with fairspark.rank(GRAPH.edges, GRAPH.nodes, engine="local") as result:
        frame = result.to_pandas("nodes")
        assert frame.set_index("id")["pagerank"][GRAPH.dense.ids].tolist() == pytest.approx(
            GRAPH.dense.pagerank(), abs=1e-6
        )
        pd.testing.assert_frame_equal(result.nodes.toPandas(), frame, check_dtype=False)
        assert result.write(tmp_path / "copy").to_arrow("nodes") == result.to_arrow("nodes")
        with pytest.raises(fairspark.InputError, match=r"no table 'weights'. It has: .*nodes"):
            result.to_pandas("weights")


@pytest.mark.parametrize("job", ["audit", "rank", "recommend"])
def test_help_says_what_a_table_may_be(job):
    shown = pydoc.render_doc(getattr(fairspark, job))
    assert "pandas" in shown and "NetworkX" in shown


@pytest.mark.parametrize("name", ["edges", "nodes", "seeds"])
@pytest.mark.parametrize("value", [[(0, 1)], GRAPH.edges.to_numpy(), GRAPH.nodes["id"]])
def test_what_has_no_named_columns_is_told_to_be_a_data_frame(name, value):
    tables = {"edges": GRAPH.edges, "nodes": GRAPH.nodes, name: value}
    with pytest.raises(fairspark.InputError, match=f"`{name}` cannot be .* a data frame"):
        fairspark.rank(**tables, engine="local")


def test_a_result_prints_its_finding_and_gives_maps_as_dicts_until_it_is_closed():
    with fairspark.audit(GRAPH.edges, GRAPH.nodes, protected="a", engine="local") as result:
        assert str(result).splitlines()[0] == finding(result.summary).splitlines()[0]
        assert repr(result) == f"<Result of audit in {result.folder}>"
        assert result.to_pandas("nodes")["mass_to"][0].keys() == {"a", "b"}
    with pytest.raises(fairspark.InputError, match="deleted at `close`"):
        result.to_pandas("nodes")


def test_only_the_edges_and_the_nodes_go_by_position():
    with pytest.raises(TypeError, match="too many positional"):
        fairspark.rank(GRAPH.edges, GRAPH.nodes, "a")
    with pytest.raises(TypeError, match="multiple values"):
        fairspark.rank(GRAPH.edges, edges=GRAPH.edges)
