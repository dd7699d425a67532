"""The report: one HTML file that needs nothing else, drawn from the summary alone."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader

from fairspark.report import charts, figures, listing, study_figures, wording
from fairspark.report.finding import finding
from fairspark.report.privacy import suppressed

REPORT = "report.html"


def render(summary: Mapping[str, Any]) -> str:
    """The whole of report.html."""
    return _filled("page.html", summary)


def summary_html(summary: Mapping[str, Any]) -> str:
    """The finding and the groups' shares, for a notebook. It leaves the notebook's styles alone."""
    return _filled("notebook.html", summary)


def _filled(template: str, summary: Mapping[str, Any]) -> str:
    safe = suppressed(summary)
    attributes = figures.by_attribute(safe)
    return (
        _environment()
        .get_template(template)
        .render(
            summary=safe,
            finding=finding(safe).split("\n"),
            attributes=attributes,
            groups=next(iter(attributes.values()), []),
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairspark.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(percent=wording.percent, number=wording.number, times=wording.times)
    environment.globals.update(
        charts=charts, figures=figures, listing=listing, study_figures=study_figures
    )
    return environment
