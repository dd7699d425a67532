"""The settings as Python shows them: in a job's signature, its docstring and its errors."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import Field, fields
from datetime import date
from functools import cache, wraps
from inspect import Parameter, getdoc, signature
from os import PathLike
from typing import Any, TypeVar, cast

from fairspark.errors import FairsparkError
from fairspark.settings.catalog import JOBS
from fairspark.settings.option import choices, describe
from fairspark.settings.parsing import alternatives, flag, is_list

Function = TypeVar("Function", bound=Callable[..., Any])

Table = Any  # a path, a catalog name, or a Spark, pandas, Polars or Arrow table
Text = str | float | PathLike[str]  # a label or a column may be named by a number or a boolean

_BY_FLAG = {flag(field.name): field for kind in JOBS.values() for field in fields(kind)}
_TABLES = """\
A table is a path, a catalog name, or a Spark, pandas, Polars or Arrow data frame. `edges` may also
be a NetworkX graph or a GraphFrame, which brings its own nodes."""
_SPARK = "The session to run on. By default that of the input, or the active one, if there is any."


def with_keywords(tables: Collection[str] = ()) -> Callable[[Function], Function]:
    """Spell out the `**settings` of a job's function. Those in `tables` also take data frames."""

    def decorate(function: Function) -> Function:
        kind, written = JOBS[function.__name__], signature(function)
        *named, _ = written.parameters.values()
        keywords = [
            Parameter(
                field.name,
                Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation="Table" if field.name in tables else _annotation(field),
            )
            for field in fields(kind)
            if field.name not in written.parameters
        ]

        @wraps(function)
        def job(*arguments: Any, **settings: Any) -> Any:
            with naming_keywords():
                return function(*arguments, **settings)

        job.__signature__ = written.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
        details = [getdoc(function) or "", *([_TABLES] if "edges" in written.parameters else [])]
        job.__doc__ = _docstring(kind, "\n\n".join(details))
        return cast(Function, job)

    return decorate


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Messages are written for the command, but in Python an error must name keywords."""
    try:
        yield
    except FairsparkError as error:
        error.args = (in_keywords(str(error)),)
        raise


def in_keywords(text: str) -> str:
    """`--top-k` becomes `top_k`, and `--bad-rows drop` becomes `bad_rows="drop"`."""
    flag_and_next_word = r"(?<![\w/-])(--[a-z0-9-]+)(?: (\w[^\s,;:)]*(?<!\.)))?"
    return re.sub(flag_and_next_word, _as_keyword, text)


def _as_keyword(found: re.Match[str]) -> str:
    field, word = _BY_FLAG.get(found[1]), found[2] or ""
    if field is None:  # one of spark-submit's, say
        return found[0]
    if re.fullmatch(r"[\d.]+", word):
        return f"`{field.name}={word}`"
    if word in choices(field) or "=" in word or word.isupper():
        return f'`{field.name}="{word}"`'
    value = "=True" if field.type is bool else ""
    return f"`{field.name}{value}` {word}".rstrip()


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
    arguments = [_entry(field.name, describe(field)) for field in fields(kind)]
    return "\n".join([f"{kind.__doc__}\n\n{details}\n\nArgs:", *arguments, _entry("spark", _SPARK)])


@cache  # the jobs share most of their settings
def _entry(name: str, meaning: str) -> str:
    text = f"{name}: {in_keywords(meaning)}"
    return textwrap.fill(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
