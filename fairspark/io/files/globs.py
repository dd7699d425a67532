"""Glob patterns as Spark reads them: *, ?, [a-z], [^a], {a,b}, and \\ to escape."""

import re
from fnmatch import fnmatchcase

_SPECIAL = re.compile(r"[\\*?\[\]{}]")
_ESCAPED = re.compile(r"\\(.)")
_INNERMOST_CHOICE = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")


def literal(path: str) -> str:
    """The pattern that matches this path and no other."""
    return _SPECIAL.sub(r"\\\g<0>", path)


def alternatives(pattern: str) -> list[str]:
    """The patterns without braces that this one stands for."""
    choice = _INNERMOST_CHOICE.search(pattern)
    if choice is None:
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    options = choice[1].split(",")
    return [plain for option in options for plain in alternatives(before + option + after)]


def split_at_wildcard(pattern: str) -> tuple[str, list[str]]:
    """The plain path that a pattern without braces begins with, and its further parts."""
    parts = pattern.split("/")
    wild = [at for at, part in enumerate(parts) if _SPECIAL.search(_ESCAPED.sub("", part))]
    if not wild:
        return _ESCAPED.sub(r"\1", pattern), []
    start = "".join(part + "/" for part in parts[: wild[0]]) or "."
    return _ESCAPED.sub(r"\1", start), [part for part in parts[wild[0] :] if part]


def matches(name: str, part: str) -> bool:
    """Whether one name fits one part of a pattern."""
    bracketed = _ESCAPED.sub(r"[\1]", re.sub(r"(?<!\\)\[\^", "[!", part))
    return fnmatchcase(name, bracketed)
