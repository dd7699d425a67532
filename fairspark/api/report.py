"""Draw the report of a stored result anew."""

from os import PathLike
from typing import Any

from fairspark.api.engines import session_for
from fairspark.io.publishing.publication import read_summary, replace_file
from fairspark.report.page import REPORT, render
from fairspark.settings.parsing import parse
from fairspark.settings.report import ReportSettings


def report(folder: str | PathLike[str] | None = None) -> dict[str, Any]:
    """Redraw report.html from summary.json, and return the summary. A local folder needs no JVM."""
    path = parse(ReportSettings, {"folder": folder}).folder
    spark = session_for(None, [path])
    summary = read_summary(spark, path)
    replace_file(spark, path, REPORT, render(summary))
    return summary
