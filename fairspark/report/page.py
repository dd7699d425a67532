"""The report: one HTML file that needs nothing else, drawn from the summary alone."""

from collections.abc import Iterator
from importlib.resources import files

from fairspark.report.finding import TOPICS, Finding, find
from fairspark.report.markup import Html, fold, html, label, note, section, tag
from fairspark.report.topics import details, gap, inputs, synthetic
from fairspark.report.view import MOST_IN_DETAIL, AnySummary, View
from fairspark.report.wording import printable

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
    title, about = _title(view), view.about(view.protected)
    style = Html(files("fairspark.report").joinpath("style.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", " · ".join(title)), tag("style", style))
    body = tag(
        "main",
        tag("header", _first_screen(view, title)),
        note(f"Below, “the group” means accounts with {about}.") if about else None,
        (topic.sections(view) for topic in (synthetic, *TOPICS)),
        section("details", "Details", None, details.folds(view), inputs.folds(view)),
        tag("footer", _footer(view)),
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


def _title(view: View) -> list[str]:
    summary = view.summary
    name = None if summary.graph_name == "graph" else summary.graph_name  # the default
    return [part for part in (_TITLES.get(summary.job or ""), name, summary.run_date) if part]


def _first_screen(view: View, title: list[str]) -> Iterator[Html]:
    found, verdict = find(view), view.summary.verdict or "none"
    badge = None if verdict == "none" else tag(f"span.verdict.{verdict}", verdict)
    yield tag("p.kicker", title[:1], ([" · ", label(part)] for part in title[1:]), badge)
    headline, *rest = map(printable, found.opening)
    yield tag("h1", headline)
    yield html(tag("p.lead", line) for line in rest)
    first, further = found.verdict[:2], found.verdict[2:]
    yield tag("p.lead", printable(" ".join(first)))
    if further:
        yield fold("More about the verdict", (tag("p.lead", printable(line)) for line in further))
    has_scores = view.summary.study or view.summary.solves
    primer = tag("p.primer", tag("b", "PageRank"), _PRIMER) if has_scores else None
    yield tag("div.opening", _answers(found), tag("aside", gap.overview(view), primer))


def _answers(found: Finding) -> Html | None:
    rows = []
    for question, sentences in found.answers:
        conclusion, *rest = map(printable, sentences)
        said = tag("dd", tag("b", conclusion), " ", " ".join(rest))
        rows.append(tag("div", tag("dt", printable(question)), said))
    return tag("dl.answers", rows) if rows else None


def _footer(view: View) -> str:
    versions, seconds = view.summary.versions or {}, view.summary.seconds or {}
    made = f"fairspark {versions.get('fairspark', '')}".strip()
    made += f" on Spark {versions['spark']}" if versions.get("spark") else ""
    made += f", {seconds['total']:,.1f} s" if "total" in seconds else ""
    return f"{made}. This page holds no account's id."
