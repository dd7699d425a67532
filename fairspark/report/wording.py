"""Numbers and labels as a reader sees them. What has no value is a dash."""

import re
from collections.abc import Sequence
from decimal import Decimal

MISSING = "-"


def decimal(value: float) -> str:
    """Two significant digits, and never an exponent."""
    return f"{Decimal(f'{value:.2g}'):f}"


def percent(share: float | None, digits: int = 1) -> str:
    if share is None:
        return MISSING
    # Or the arithmetic's error would show beside 0, and decide which way 30.05% is rounded.
    share = float(f"{round(share, 10):.6g}")
    return f"{decimal(100 * share)}%" if 0 < abs(share) < 0.001 else f"{share:.{digits}%}"


def percents(*shares: float) -> list[str]:
    """With enough digits to tell different shares apart, up to three."""
    for digits in (1, 2, 3):
        texts = [percent(share, digits) for share in shares]
        if len(set(texts)) == len({round(share, 5) for share in shares}):
            break
    return texts


def part(share: float | None) -> str:
    """In whole percent, but never rounded to none or to all."""
    if share is not None and 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if share is not None and 0 < share <= 0.005 else percent(share, 0)


def from_to(before: float | None, after: float | None) -> str:
    return "from {} to {}".format(*percents(before or 0, after or 0))


def points(difference: float | None) -> str:
    """A difference between shares in percentage points, with its sign."""
    if difference is None:
        return MISSING
    size = percent(round(abs(difference), 6)).removesuffix("%")
    sign = "-" if difference < 0 else "+"
    return f"{sign}{size} points" if float(size) else "0 points"


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def times(ratio: float | None, digits: int = 2) -> str:
    return MISSING if ratio is None else f"{ratio:.{digits}f}"


def counted(count: int | None, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)
