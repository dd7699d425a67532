"""Messages are written for the command, but in Python they must name keywords, not flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from fairspark.errors import FairsparkError
from fairspark.settings.catalog import JOBS
from fairspark.settings.option import choices
from fairspark.settings.parsing import flag

_BY_FLAG = {flag(field.name): field for kind in JOBS.values() for field in fields(kind)}


@contextmanager
def naming_keywords() -> Iterator[None]:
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
