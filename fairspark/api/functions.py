"""The jobs as Python functions, whose signatures and docstrings follow from their settings."""

import textwrap
from collections.abc import Callable
from dataclasses import Field, fields
from datetime import date
from inspect import Parameter, Signature
from os import PathLike
from typing import Any

from fairspark.api.jobs import graph_job, load_job
from fairspark.api.keywords import in_keywords, naming_keywords
from fairspark.api.result import Result as Result
from fairspark.api.result import load as load
from fairspark.settings.catalog import JOBS
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.option import choices, describe
from fairspark.settings.parsing import alternatives, is_list

Table = Any  # a path, a catalog name, or a Spark, pandas, Polars or Arrow table
Text = str | float | PathLike[str]  # a label or a column may be named by a number or a boolean

_POSITIONAL = "edges", "nodes"
_TABLES = """\
A table is a path, a catalog name, or a Spark, pandas, Polars or Arrow data frame. `edges` may also
be a NetworkX graph or a GraphFrame, which brings its own nodes."""
_SPARK = "The session to run on. By default that of the input, or the active one, if there is any."


def _function(job: str, returns: str) -> Callable[..., Result]:
    kind = JOBS[job]
    tables = (*_POSITIONAL, *graph_job(job).side_tables) if issubclass(kind, GraphSettings) else ()
    parameters = [_parameter(field, field.name in tables) for field in fields(kind)]
    spark = Parameter(
        "spark", Parameter.KEYWORD_ONLY, default=None, annotation="SparkSession | None"
    )
    signature = Signature([*parameters, spark], return_annotation="Result")

    def function(*positional: Table, spark: Any = None, **keywords: object) -> Result:
        # Only the positional are bound here: `parse` has a better message for a wrong keyword.
        given = dict(**signature.bind(*positional).arguments, **keywords)
        with naming_keywords():
            return load_job(job)(spark, given)

    function.__name__ = function.__qualname__ = job
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = _docstring(kind, f"{returns}\n\n{_TABLES}" if tables else returns)
    return function


def _parameter(field: Field[Any], is_table: bool) -> Parameter:
    way = Parameter.POSITIONAL_OR_KEYWORD if field.name in _POSITIONAL else Parameter.KEYWORD_ONLY
    annotation = "Table" if is_table else _annotation(field)
    return Parameter(field.name, way, default=field.default, annotation=annotation)


def _annotation(field: Field[Any]) -> str:
    """All that `parse` takes for the setting, which is more than the type that it returns."""
    spelled = {str: "Text", date: "date | str"}
    kinds = [spelled.get(k, k.__name__) for k in alternatives(field.type) if isinstance(k, type)]
    words = [f"Literal{choices(field)}"] if choices(field) else []
    one = " | ".join(kinds + words)
    if is_list(field):
        return f"{one} | Iterable[{one}]"
    return f"{one} | None" if field.default is None else one


def _docstring(kind: type, details: str) -> str:
    meanings = {field.name: in_keywords(describe(field)) for field in fields(kind)}
    arguments = [
        textwrap.fill(f"{name}: {meaning}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, meaning in (meanings | {"spark": _SPARK}).items()
    ]
    return "\n".join([f"{kind.__doc__}\n\n{details}\n\nArgs:", *arguments])


audit = _function(
    "audit", "The figures are in the result's `summary`, and in its tables, such as `groups`."
)
rank = _function("rank", "The scores are in the result's table `nodes`.")
recommend = _function(
    "recommend", "The edges are in the table `recommendations`, and their effect in the `summary`."
)
generate = _function("generate", "The graph is in the result's tables `edges` and `nodes`.")
study = _function("study", "The result's table `study` has a row for each generated graph.")
