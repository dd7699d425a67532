"""The `fairspark` command, which the spark-submit entries call too.

What is slow to import is imported late, so that --help and wrong usage answer at once.
"""

import logging
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import current_thread, main_thread
from typing import Any

from fairspark.api.resources import spark_in_play
from fairspark.errors import InputError
from fairspark.failures import explain
from fairspark.flags import read_command
from fairspark.jvm import cancel_jobs
from fairspark.progress import showing_progress
from fairspark.settings.catalog import JOBS
from fairspark.settings.parsing import parse
from fairspark.startup import put_off_unused_imports, without_collector

GATE_FAILED = 3


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success, since some schedulers take any exit for a failure."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True  # they print errors that we catch and explain
    command = read_command(arguments)
    summary, status = None, 0
    try:
        with showing_progress(), _stopping_on_signals():
            summary = _run(command.job, command.settings(), owns_process=arguments is None)
        _print_finding(summary)
    except KeyboardInterrupt:
        sys.exit("fairspark: stopped.")
    except Exception as error:
        if published := getattr(error, "summary", None):
            _print_finding(summary := published)
        if command.shows_traceback:
            traceback.print_exc()
        print(f"fairspark: {explain(error)}", file=sys.stderr)
        status = getattr(error, "exit_status", 1)
    if summary and summary["verdict"] == "fail" and command.job != "report":
        status = GATE_FAILED
    if status:
        sys.exit(status)


def _run(job: str, keywords: dict[str, object], owns_process: bool) -> dict[str, Any]:
    """Returns the summary."""
    if job == "report":
        from fairspark.api.report import report

        return report(str(keywords["folder"]))
    checked: Any = parse(JOBS[job], keywords)
    if not checked.output and not getattr(checked, "validate_only", False):
        raise InputError("--output is required: it names the folder for this run.")
    with ThreadPoolExecutor(1) as pool, without_collector() if owns_process else nullcontext():
        if checked.engine == "spark":  # its JVM can start while the libraries load
            from fairspark.api.session import start_java

            pool.submit(start_java)  # if this fails, so will the session, with the same message
        elif owns_process and not spark_in_play():
            put_off_unused_imports()
        from fairspark.api.jobs import load_job

        run = load_job(job)
    with run(None, keywords) as result:
        return result.summary


def _print_finding(summary: dict[str, Any]) -> None:
    from fairspark.report.finding import finding

    print(finding(summary), flush=True)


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
