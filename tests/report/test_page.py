import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspark.api.report import report
from fairspark.api.session import pack
from fairspark.errors import InputError
from fairspark.io.publishing.publication import publication
from fairspark.report import charts
from fairspark.report.finding import finding
from fairspark.report.page import render, summary_html
from fairspark.results.conversion import to_plain
from tests.graphs import graphs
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
FAIR, ADVICE = "what-would-ranking-fairly-do", "what-can-be-done"
COMPARISON = "how-do-the-methods-compare"


def sections(summary):
    page = render(summary)
    assert not re.search(r"\b(None|nan|inf)\b", page)
    assert finding(summary).split("\n")[0] in html.unescape(page)
    assert finding(summary).split("\n")[0] in html.unescape(summary_html(summary))
    drawn = re.findall(r'<section id="([\w-]+)"', page)
    assert set(re.findall('href="#([^"]+)', page)) <= set(drawn)
    return drawn


@pytest.fixture(scope="module")
def audit():
    return audit_of(AWKWARD)


def test_an_audit_has_every_section_that_it_has_figures_for(audit):
    assert sections(audit) == ["how-large-is-the-gap", "why", ADVICE, FAIR, "details"]
    assert {COMPARISON, "which-way-is-it-moving"} < set(sections(with_every_section(audit)))


@pytest.mark.parametrize(
    ("job", "options", "drawn", "said"),
    [
        ("rank", {"protected": None}, [], 'group = "f" make up 40.0%'),
        ("rank", {"method": "lfpr-u"}, [FAIR], "from 24.4% to 40.0%"),
        ("rank", {"method": "lfpr-n", "targeted_top": 50}, [FAIR], "40.0% among the targeted"),
        ("rank", {"compare": ["pagerank", "fspr"], "compare_phi": [0.4, 0.999]},
         [COMPARISON], "make up 40.0%"),
        ("rank", {"fair_list": 20}, ["what-does-the-fair-list-hold"],
         "The group is 40% of the list's 20 accounts"),
        ("recommend", {"top_k": 3}, [ADVICE], "3 new links"),
        ("recommend", {"top_k": 1, "action": "remove"}, [ADVICE],
         "1 removed link would"),
        ("recommend", {"protected": "m"}, [], "already at or above"),
        ("recommend", {"changes": pd.DataFrame({"src": [FIRST_ID + 99], "dst": [FIRST_ID]})},
         ["what-would-the-changes-do"], "What would the changes do? They would take"),
        ("recommend", {"action": "reweight", "max_reweight": 0.2}, [ADVICE],
         "by at most 20.0% would take"),
        ("recommend", {"objective": "personalized", "top_k": 2}, [ADVICE],
         "chosen to even out what accounts see"),
        ("audit", {"validate_only": True}, [], "150 nodes"),
    ],
)  # fmt: skip
def test_every_kind_of_run(job, options, drawn, said):
    summary = summary_of(job, *graph(TWO), **{"protected": "f"} | options)
    assert sections(summary) == [*drawn, "details"]
    assert said in finding(summary)


def test_a_loss_that_is_withheld_is_not_shown_as_a_refusal():
    options = {"protected": "f", "compare": ["lfpr-n", "fspr"], "compare_phi": [0.999]}
    page = render(summary_of("rank", *graph(TWO | {"x": 6, "y": 7}), **options))
    cells = dict(re.findall(r"<bdi>([a-z-]+)</bdi></th><td>99.9%</td><td>([^<]+)", page))
    assert cells == {"lfpr-n": "-", "fspr": "not possible"}


def test_a_ranking_with_no_groups():
    summary = summary_of("rank", graph(TWO)[0])
    assert sections(summary) == ["details"]
    assert finding(summary).startswith("PageRank was computed for 150 nodes")


def test_a_study_of_a_single_point():
    summary = study_of(sizes=0.3, homophily=1, repeats=1, node_count=30)
    assert sections(summary) == [
        "how-do-size-and-homophily-move-the-rank",
        "what-does-each-node-see",
        "details",
    ]


@settings(max_examples=25)
@given(graphs(), st.sampled_from([1, 4, 10]))
def test_any_audit_renders_alike_fresh_and_from_json(example, least):
    facts = example.run("audit", top_k=2, tolerance=1e-6).summary
    summary = facts | {"job": "audit", "settings": {"min_group_size": least}}
    assert sections(summary)[-1] == "details"
    assert render(summary) == render(json.loads(json.dumps(to_plain(summary))))


def test_the_page_holds_no_id_and_does_not_grow_with_the_graph():
    small, large = (render(audit_of({"f": n, "m": n}, top_k=3)) for n in (50, 5000))
    assert str(FIRST_ID)[:5] not in small + large
    assert len(large) < 1.2 * len(small)


def test_bars_and_chance_ranges_are_drawn_to_their_values(audit):
    overview = render(audit).split("<aside>")[1].split("</figure>")[0]

    def ends(kind):
        found = re.findall(rf'x="([\d.]+)%" width="([\d.]+)%"[^>]*class="{kind}"', overview)
        return np.cumsum(np.array(found, float), axis=1) / 50  # the axis runs from 0 to 2

    rows = sorted(audit["groups"], key=lambda row: row["ratio"])
    bars = [sorted([1, row["ratio"]]) for row in rows]
    assert ends("bar") == pytest.approx(np.minimum(bars, 2), abs=0.007)
    ranges = [[row["chance_low"], row["chance_high"]] for row in rows]
    assert ends("band") == pytest.approx(np.array(ranges), abs=0.001)


def test_policy_iterations_are_not_drawn_as_a_curve():
    options = {"protected": "f", "top_k": "all", "objective": "maximize"}
    summary = summary_of("recommend", *graph(TWO), **options)
    drawn = render(summary).split('role="img"')[1].split("</svg>")[0]
    shares = [summary["recommendations"][f"share_{when}"] for when in ("before", "after")]
    assert re.findall(r"Recommended: ([\d.]+)", drawn) == [f"{share:.3g}" for share in shares]
    assert f'stroke="{charts.RED}"' not in drawn


def test_a_line_breaks_where_a_value_is_missing():
    axis = charts.Axis("", 0, 4, {})
    line = charts.Line("", [(0, 1), (1, 2), (2, None), (3, 0), (4, 4)], charts.RED)
    drawn = re.findall(
        r'x1="(.*?)%" y1="(.*?)%" x2="(.*?)%" y2="(.*?)%"', charts.plot(axis, axis, [line])
    )
    assert np.array(drawn, float).tolist() == [[0, 75, 25, 50], [75, 100, 100, 0]]


def test_the_details_list_what_is_declared_safe_and_nothing_else(audit):
    change = {"joined": 4321, "relabelled": 1234}
    paths = {"files_written": ["egos/31337"], "settings": audit["settings"] | {"edges": "31337"}}
    details = render(audit | paths | {"change": change}).split('id="details"')[1]
    assert "mean_out_degree" in details and "change.joined" in details and "4,321" in details
    assert not re.search("relabelled|1,234|31337", details)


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
