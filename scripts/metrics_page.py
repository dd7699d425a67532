"""Write docs/metrics.md from the declarations in fairspark/results."""

from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from fairspark.results.declaration import Privacy, declared, required
from fairspark.results.summary import Summary

PAGE = Path(__file__).parent.parent / "docs/metrics.md"

INTRODUCTION = """# Metrics

Look up here what a key of `summary.json` or a column of `groups/` or `comparison/` means.
[Output](output.md) says how to read a result, and [Concepts](concepts.md) explains the ideas.
`scripts/metrics_page.py` writes this page from the declarations in `fairspark/results/`.

`summary.json` and the tables hold every figure. The last column says when a figure also stands in
the report, the printed finding and the history, which [withhold small groups](output.md#privacy):

| Shown | When |
|---|---|
{privacies}

A figure's own group and attribute are those of its row of `groups`. Elsewhere they are the
protected group and the first group column. A withheld section takes all its figures with it.
"""

_WORDS = {bool: "boolean", int: "integer", float: "number", str: "text", Any: "value"}


def page() -> str:
    privacies = "\n".join(f"| {_name(kind)} | {kind.value.capitalize()} |" for kind in Privacy)
    parts, sections = [INTRODUCTION.format(privacies=privacies)], [Summary]
    for section in sections:  # the list grows as further sections are met
        lines = [f"## {section.__name__}\n"]
        if not (purpose := section.__doc__ or "").startswith(f"{section.__name__}("):
            lines.append(" ".join(purpose.split()) + "\n")
        lines.append("| Key | Type | Meaning | Shown |\n|---|---|---|---|")
        for own in declared(section):
            kind = _described(own.type, sections)
            lines.append(f"| `{own.name}` | {kind} | {own.meaning} | {_name(own.privacy)} |")
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _name(privacy: Privacy) -> str:
    return privacy.name.lower().replace("_", " ")


def _described(kind: Any, sections: list[Any]) -> str:
    """A type in words. A section that it mentions is added to `sections`."""
    origin = get_origin(kind)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    if origin:
        parts = [
            _described(required(part), sections)
            for part in get_args(kind)
            if part is not type(None)
        ]
        template = {list: "list of {}", dict: "map from {} to {}", UnionType: "{} or {}"}[origin]
        return template.format(*parts)
    if kind in _WORDS:
        return _WORDS[kind]
    if kind not in sections:
        sections.append(kind)
    return f"[{kind.__name__}](#{kind.__name__.lower()})"


if __name__ == "__main__":
    PAGE.write_text(page())
