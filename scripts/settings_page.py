"""Write what follows from the settings: docs/settings.md, and the stub that editors read."""

from dataclasses import fields
from inspect import Parameter, signature
from itertools import groupby
from pathlib import Path

import fairspark
from fairspark.flags import default_of
from fairspark.settings.catalog import JOBS
from fairspark.settings.option import describe
from fairspark.settings.parsing import flag

PAGE = Path(__file__).parent.parent / "docs/settings.md"
STUB = Path(__file__).parent.parent / "fairspark/__init__.pyi"

STUB_HEAD = """# Written by scripts/settings_page.py, for editors and type checkers. Do not edit.
# fmt: off
# ruff: noqa: E501

from collections.abc import Iterable
from datetime import date
from typing import Literal

from pyspark.sql import SparkSession

from fairspark.api.keywords import Table, Text
from fairspark.api.result import Result as Result
from fairspark.api.result import load as load
from fairspark.errors import ConvergenceError as ConvergenceError
from fairspark.errors import FairsparkError as FairsparkError
from fairspark.errors import InputError as InputError

__version__: str
"""

INTRODUCTION = """# Settings

A setting is a flag (`--top-k 50`), a key in the TOML file of `--config` (`top-k = 50`) or a Python
keyword (`top_k=50`). Flags win over the file, and an unknown key is an error. Lists are given with
spaces: `--group-column gender age`. `scripts/settings_page.py` writes this page.
"""


def page() -> str:
    jobs_by_row: dict[str, list[str]] = {}
    for job, settings in JOBS.items():
        for field in fields(settings):
            name = "DIR" if field.metadata.get("positional") else flag(field.name)
            row = f"| `{name}` | {default_of(field)} | {describe(field)} |"
            jobs_by_row.setdefault(row, []).append(f"`{job}`")
    parts = [INTRODUCTION]
    rows = sorted(jobs_by_row, key=lambda row: list(jobs_by_row.values()).index(jobs_by_row[row]))
    for jobs, own in groupby(rows, jobs_by_row.get):
        heading = f"## For {', '.join(jobs or [])}\n\n| Flag | Default | Meaning |\n|---|---|---|"
        parts.append("\n".join([heading, *own, ""]))
    return "\n".join(parts)


def stub() -> str:
    lines = [STUB_HEAD]
    for job in (name for name in JOBS if name != "report"):
        parameters = signature(getattr(fairspark, job)).parameters.values()
        written = [f"{each.name}: {each.annotation} = {each.default!r}," for each in parameters]
        written.insert([each.kind for each in parameters].index(Parameter.KEYWORD_ONLY), "*,")
        body = f'    """{JOBS[job].__doc__} `help(fairspark.{job})` explains each setting."""'
        lines += [f"def {job}(", *(f"    {line}" for line in written), ") -> Result:", body, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
    STUB.write_text(stub())
