"""Write what follows from the settings: docs/settings.md, and the stub that editors read."""

from inspect import Parameter, signature
from pathlib import Path

import fairspark
from fairspark.flags import default_of
from fairspark.settings.catalog import JOBS
from fairspark.settings.option import by_topic, describe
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

from fairspark.api.functions import Table, Text
from fairspark.api.result import Result as Result
from fairspark.api.result import load as load
from fairspark.errors import ConvergenceError as ConvergenceError
from fairspark.errors import FairsparkError as FairsparkError
from fairspark.errors import InputError as InputError

__version__: str
"""

INTRODUCTION = """# Settings

Look up what a setting does, and its default. There are three ways to give one:

| As | One value | A list |
|---|---|---|
| A flag | `--top-k 50` | `--group-column gender age` |
| A key in the TOML file of `--config` | `top-k = 50` | `group-column = ["gender", "age"]` |
| A Python keyword | `top_k=50` | `group_column=["gender", "age"]` |

Flags win over the file, and an unknown name is an error. In the file and in Python, a list of
KEY=VALUE may also be a table or a dictionary, as in `targets={"F": 0.5}`. The command's flag
`--traceback` shows the stack of a failure.

`scripts/settings_page.py` writes this page from the declarations in `fairspark/settings/`.
"""
TABLE_HEAD = "| Flag | Default | Meaning | Jobs |\n|---|---|---|---|"


def page() -> str:
    jobs: dict[str, dict[str, list[str]]] = {}  # by topic and row
    for job, settings in JOBS.items():
        for topic, own in by_topic(settings).items():
            for field in own:
                row = f"| `{flag(field.name)}` | {default_of(field)} | {describe(field)} |"
                jobs.setdefault(topic, {}).setdefault(row, []).append(job)
    lines = [INTRODUCTION]
    for topic, rows in jobs.items():
        lines += [f"## {topic}\n", TABLE_HEAD]
        lines += [*(f"{row} {', '.join(names)} |" for row, names in rows.items()), ""]
    return "\n".join(lines)


def stub() -> str:
    lines = [STUB_HEAD]
    for job in JOBS:
        parameters = signature(getattr(fairspark, job)).parameters.values()
        written = [f"{each.name}: {each.annotation} = {each.default!r}," for each in parameters]
        written.insert([each.kind for each in parameters].index(Parameter.KEYWORD_ONLY), "*,")
        body = f'    """{JOBS[job].__doc__} `help(fairspark.{job})` explains each setting."""'
        lines += [f"def {job}(", *(f"    {line}" for line in written), ") -> Result:", body, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
    STUB.write_text(stub())
