import html
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from fairspark.api.report import report
from fairspark.api.session import pack
from fairspark.errors import InputError
from fairspark.io.publishing.publication import publication
from fairspark.report import charts, figures
from fairspark.report.finding import finding
from fairspark.report.page import render, summary_html
from fairspark.report.privacy import suppressed
from tests.graphs import graphs, published
from tests.report.summaries import (
    AWKWARD,
    FIRST_ID,
    audit_of,
    graph,
    study_of,
    summary_of,
    with_every_section,
)

TWO = {"f": 60, "m": 90}


def sections(summary):
    page = render(summary)
    assert not re.search(r"\b(None|nan|inf)\b", page)
    assert finding(summary).split("\n")[0] in html.unescape(page)
    assert finding(summary).split("\n")[0] in html.unescape(summary_html(summary))
    return re.findall(r'<section id="([\w-]+)"', page)


@pytest.fixture(scope="module")
def audit():
    return audit_of(AWKWARD)


def test_the_finding_on_blogs(published_graphs):
    blogs = published(published_graphs, "blogs")
    lines = finding(summary_of("audit", blogs.edges, blogs.nodes, protected="1")).split("\n")
    assert lines[0] == (
        'Group "1" makes up 48.5% of the nodes and holds 33.4% of the PageRank: '
        "0.69 times its proportional share."
    )
    assert "within 0.0001 percentage points" in lines[1]
    assert lines[3].startswith("7 new links would take its share from 33.4% to 49.")


def test_the_finding_names_a_chosen_target_the_verdict_and_a_shortfall():
    text = finding(with_every_section(audit_of(TWO, phi=0.9, top_k=2)))
    assert "times its target of 90.0%." in text
    assert "Verdict: fail. The ratio is below 0.8." in text
    assert "The target of 90.0% is not reached." in text


def test_a_ratio_just_under_a_limit_is_not_rounded_onto_it(audit):
    assert "0.7981 times" in finding(with_every_section(audit) | {"ratio": 0.7981})


def test_a_label_cannot_steer_the_terminal():
    assert "\x1b" not in finding(audit_of({"a\x1b[2J\nb": 20, "c": 20}, top_k=0))


def test_an_audit_has_every_section_that_it_has_figures_for(audit):
    plain = ["shares", "top", "organic", "flow", "causes", "fair"]
    assert sections(audit) == [*plain, "recommendations", "input", "settings"]
    assert {"comparison", "history"} < set(sections(with_every_section(audit)))


@pytest.mark.parametrize(
    ("job", "options", "drawn", "said"),
    [
        ("rank", {"protected": None}, ["shares"], '"f" gets the least'),
        ("rank", {"method": "lfpr-u"}, ["shares", "fair"], "(lfpr-u) gives it 40.0%"),
        ("rank", {"method": "lfpr-n", "targeted_top": 50}, ["shares", "fair"], "40.0% among"),
        ("rank", {"compare": ["pagerank", "fspr"], "compare_phi": [0.4, 0.999]},
         ["shares", "comparison"], "makes up 40.0%"),
        ("recommend", {"top_k": 3}, ["shares", "recommendations"], "3 new links"),
        ("recommend", {"top_k": 1, "action": "remove"}, ["shares", "recommendations"],
         "1 removed link would"),
        ("recommend", {"protected": "m"}, ["shares"], "already at or above"),
        ("recommend", {"changes": pd.DataFrame({"src": [FIRST_ID + 99], "dst": [FIRST_ID]})},
         ["shares", "what-if"], "The given changes would take"),
        ("audit", {"validate_only": True}, [], "150 nodes"),
    ],
)  # fmt: skip
def test_every_kind_of_run(job, options, drawn, said):
    summary = summary_of(job, *graph(TWO), **{"protected": "f"} | options)
    assert sections(summary) == [*drawn, "input", "settings"]
    assert said in finding(summary)


def test_a_ranking_with_no_groups():
    summary = summary_of("rank", graph(TWO)[0])
    assert sections(summary) == ["input", "settings"]
    assert finding(summary).startswith("PageRank was computed for 150 nodes")


def test_a_study_of_a_single_point():
    summary = study_of(sizes=0.3, homophily=1, repeats=1, node_count=30)
    assert sections(summary) == ["study-shares", "study-violins", "study-table", "settings"]


@settings(max_examples=25)
@given(graphs(), st.sampled_from([1, 4, 10]))
def test_any_audit_renders_alike_fresh_and_from_json(example, least):
    facts = example.run("audit", top_k=2, tolerance=1e-6).summary
    summary = facts | {"job": "audit", "settings": {"min_group_size": least}}
    assert sections(summary)[0] == "shares"
    assert render(summary) == render(json.loads(to_json(summary, inf_nan_mode="null")))


def test_the_page_holds_no_id_and_does_not_grow_with_the_graph():
    small, large = (render(audit_of({"f": n, "m": n}, top_k=3)) for n in (50, 5000))
    assert str(FIRST_ID)[:5] not in small + large
    assert len(large) < 1.2 * len(small)


def test_bars_are_drawn_to_their_values(audit):
    shares = render(audit).split('id="shares"')[1].split("</section>")[0]
    full = float(re.findall(r">([\d.]+)%</text>", shares)[-1]) / 100
    widths = [float(w) * full / 100 for w in re.findall(r'<rect y="3" width="([\d.]+)%', shares)]
    by_label = {row["group"]: row["pagerank_share"] for row in audit["groups"]}
    assert widths == pytest.approx([by_label[label] for label in AWKWARD], abs=1e-4)


def test_policy_iterations_are_not_drawn_as_a_curve():
    options = {"protected": "f", "top_k": "all", "objective": "maximize"}
    summary = summary_of("recommend", *graph(TWO), **options)
    advice = summary["recommendations"]
    assert figures.recommendation_plot(suppressed(summary)).lines[0].stretches == [
        [(0, advice["share_before"])],
        [(advice["count"], advice["share_after"])],
    ]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_an_axis_covers_its_values_with_a_few_distinct_ticks(values):
    axis = charts.share_axis("", values)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7


def test_a_stored_report_is_redrawn_from_a_zip_with_no_java(tmp_path, audit):
    folder = tmp_path / "run"
    with publication(None, str(folder)) as run:
        run.write_file("report.html", "stale")
        stored = run.commit(audit)
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]); import fairspark.api.report as api;"
        "assert '.zip' in api.__file__; api.report(sys.argv[2])"
    )
    command = [sys.executable, "-c", script, pack(tmp_path), folder]
    subprocess.run(command, check=True, cwd=tmp_path, env={"JAVA_HOME": str(tmp_path)})
    assert (folder / "report.html").read_text("utf-8") == render(audit)
    assert report(folder) == stored


def test_a_folder_without_a_result_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no finished result"):
        report(tmp_path)
    with pytest.raises(InputError, match="fairspark report DIR"):
        report()
