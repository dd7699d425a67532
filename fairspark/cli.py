"""The `fairspark` command, which the spark-submit entries call too.

What is slow to import is imported late, so that --help and wrong usage answer at once.
"""

import logging
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import Any

import fairspark
from fairspark.errors import FairsparkError, InputError
from fairspark.flags import read_flags
from fairspark.jvm import cancel_jobs
from fairspark.progress import showing_progress
from fairspark.settings.jobs import AuditSettings, RankSettings, RecommendSettings
from fairspark.settings.parsing import parse
from fairspark.settings.report import ReportSettings
from fairspark.settings.synthetic import GenerateSettings, StudySettings

GATE_FAILED = 3

JOBS: dict[str, tuple[type, str]] = {
    "audit": (AuditSettings, "Tell whether a group gets its share of PageRank, and what helps."),
    "rank": (RankSettings, "Rank the nodes by PageRank, or by a fair method."),
    "recommend": (RecommendSettings, "Recommend edges to add, remove or rewire."),
    "generate": (GenerateSettings, "Write a biased preferential attachment graph."),
    "study": (StudySettings, "Measure fairness over group sizes and homophilies."),
    "report": (ReportSettings, "Draw a stored result's report.html again."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success, since some schedulers take any exit for a failure."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True  # they print errors that we catch and explain
    try:
        job, settings = read_flags(JOBS, arguments)
        with showing_progress(), _stopping_on_signals():
            summary = _run(job, settings)
    except FairsparkError as error:
        print(f"fairspark: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit("fairspark: stopped.")
    from fairspark.report.finding import finding

    print(finding(summary))
    if job != "report" and summary["verdict"] == "fail":
        sys.exit(GATE_FAILED)


def _run(job: str, settings: dict[str, Any]) -> dict[str, Any]:
    checked: Any = parse(JOBS[job][0], settings)
    if job == "report":
        from fairspark.api.report import report

        return report(checked.folder)
    if not checked.output and not getattr(checked, "validate_only", False):
        raise InputError("--output is required: it names the folder for this run.")
    with ThreadPoolExecutor(1) as pool:
        if checked.engine == "spark":  # its JVM can start while the libraries load
            from fairspark.api.session import start_java

            pool.submit(start_java)  # if this fails, so will the session, with the same message
        function = getattr(fairspark, job)
    with function(**settings) as result:
        return result.summary


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Ctrl-C or a scheduler's SIGTERM cancels Spark's jobs, and the run cleans up as it unwinds."""

    def stop(*_: object) -> None:
        logging.disable()  # py4j would log the interrupted call with its stack
        # Asking for the active session would call the JVM, on the connection that is in use.
        sessions = getattr(sys.modules.get("pyspark.sql"), "SparkSession", None)
        cancel_jobs(getattr(sessions, "_instantiatedSession", None))
        raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
