"""The report: one HTML file that needs nothing else, drawn from the summary alone."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from fairspark.report import details
from fairspark.report.finding import Answer, Finding, find
from fairspark.report.markup import Html, fold, html, label, panels, tag
from fairspark.report.topics.gap import overview
from fairspark.report.view import MOST_IN_DETAIL, View
from fairspark.results.summary import AnySummary, Summary

REPORT = "report.html"

_TITLES = {
    "audit": "PageRank fairness audit",
    "rank": "PageRank ranking",
    "recommend": "Link recommendations",
    "generate": "Generated graph",
    "study": "What makes a network unfair",
}
_HEAD = Html("""
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
""")
_PRIMER = (
    " scores the accounts of a network by how often someone who follows links at random would come "
    "across them. Searches and recommendations use such scores to decide who is seen, so a group "
    "with less than its share of PageRank is seen less."
)


def render(summary: AnySummary) -> str:
    """The whole of report.html."""
    view = View(summary)
    title, found = _title(view.summary), find(view)
    style = Html(files("fairspark.report").joinpath("style.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", " · ".join(title)), tag("style", style))
    body = tag(
        "main",
        tag("header", _first_screen(view, title, found)),
        (
            tag("section", tag("h2", question), panels(figures), id=_anchor(question))
            for question, _, figures in found.answers
            if figures
        ),
        tag("section", tag("h2", "Details"), details.folds(view), id="details"),
        tag("footer", _footer(view.summary)),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def summary_html(summary: AnySummary) -> str:
    """The finding and the worst groups, for a notebook. It leaves the notebook's styles alone."""
    view = View(summary)
    headline, *rest = find(view).lines
    groups = view.worst_first[:MOST_IN_DETAIL]
    more = len(view.worst_first) - len(groups)
    # These classes keep a notebook from reading a label's dollar signs as mathematics.
    return tag(
        "div.fairspark.tex2jax_ignore.mathjax_ignore",
        tag("p", tag("b", headline)),
        (tag("p", line) for line in rest),
        details.group_table(groups) if groups else None,
        tag("p", f"And {more:,} more.") if more else None,
    )


def _title(summary: Summary) -> list[str]:
    name = None if summary.graph_name == "graph" else summary.graph_name  # the default
    return [part for part in (_TITLES.get(summary.job or ""), name, summary.run_date) if part]


def _anchor(question: str) -> str:
    return "-".join(re.findall(r"\w+", question.lower()))


def _first_screen(view: View, title: list[str], found: Finding) -> Iterator[Html]:
    verdict = view.summary.verdict or "none"
    badge = None if verdict == "none" else tag(f"span.verdict.{verdict}", verdict)
    yield tag("p.kicker", title[:1], ([" · ", label(part)] for part in title[1:]), badge)
    yield tag("h1", found.opening[0])
    yield html(tag("p.lead", line) for line in [*found.opening[1:], " ".join(found.verdict[:2])])
    if further := found.verdict[2:]:
        yield fold("More about the verdict", (tag("p.lead", line) for line in further))
    has_scores = view.summary.study or view.summary.solves
    primer = tag("p.primer", tag("b", "PageRank"), _PRIMER) if has_scores else None
    yield tag("div.opening", _answers(found.answers), tag("aside", overview(view), primer))


def _answers(answers: Sequence[Answer]) -> Html | None:
    rows = []
    for question, said, figures in answers:
        if said:
            asked = tag("a", question, href=f"#{_anchor(question)}") if figures else question
            answer = tag("dd", tag("b", said[0]), " ", " ".join(said[1:]))
            rows.append(tag("div", tag("dt", asked), answer))
    return tag("dl.answers", rows) if rows else None


def _footer(summary: Summary) -> str:
    versions, seconds = summary.versions or {}, summary.seconds or {}
    made = f"fairspark {versions.get('fairspark', '')}".strip()
    made += f" on Spark {versions['spark']}" if versions.get("spark") else ""
    made += f", {seconds['total']:,.1f} s" if "total" in seconds else ""
    return f"{made}. This page holds no account's id."
