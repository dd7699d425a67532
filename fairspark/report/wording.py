"""Numbers and labels as a reader sees them. What has no value is a dash."""

import re
from typing import Any

_MISSING = "-"


def percent(share: Any, digits: int = 1) -> str:
    if not _is_number(share):
        return _MISSING
    return f"{100 * share:.2g}%" if 0 < abs(share) < 0.001 else f"{share:.{digits}%}"


def percents(*shares: float) -> list[str]:
    """With enough digits to tell different shares apart, up to three."""
    for digits in (1, 2, 3):
        texts = [percent(share, digits) for share in shares]
        if len(set(texts)) == len({round(share, 5) for share in shares}):
            break
    return texts


def number(value: Any) -> str:
    if not _is_number(value):
        return _MISSING
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def times(ratio: Any) -> str:
    return f"{ratio:.2f}" if _is_number(ratio) else _MISSING


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(label: str) -> str:
    """Without control characters, which a terminal would obey."""
    return '"' + re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", label) + '"'


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)
