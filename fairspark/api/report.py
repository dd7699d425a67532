"""Draw the report of a stored result anew."""

from os import PathLike, fspath
from typing import Any

from fairspark.api.engines import session_for
from fairspark.io.publishing.publication import read_summary, replace_file
from fairspark.report.page import REPORT, render


def report(folder: str | PathLike[str]) -> dict[str, Any]:
    """Redraw report.html from summary.json, and return the summary. A local folder needs no JVM."""
    path = fspath(folder)
    spark = session_for(None, [path])
    summary = read_summary(spark, path)
    replace_file(spark, path, REPORT, render(summary))
    return summary
