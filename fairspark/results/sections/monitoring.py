"""The gate's decision, the earlier runs, and what is withheld."""

from dataclasses import dataclass
from typing import Literal

from fairspark.results.declaration import PROTECTED, PUBLIC, metric

Verdict = Literal["none", "pass", "warn", "undefined", "fail"]
Direction = Literal["better", "worse", "same"]

_NOTICEABLE = 0.005  # a smaller change does not show in a ratio of two decimals


def direction(before: float, now: float) -> Direction:
    """Whether a ratio has come nearer to 1, or gone further from it."""
    nearer = abs(before - 1) - abs(now - 1)
    if abs(nearer) < _NOTICEABLE:
        return "same"
    return "better" if nearer > 0 else "worse"


@dataclass(frozen=True, kw_only=True)
class Gate:
    fail_below: float | None = metric("The limit of `--fail-below`.", PUBLIC, always=True)
    warn_below: float | None = metric("The limit of `--warn-below`.", PUBLIC, always=True)
    fail_above: float | None = metric("The limit of `--fail-above`.", PUBLIC, always=True)
    max_change: float | None = metric("The limit of `--max-change`.", PUBLIC, always=True)
    previous_date: str | None = metric(
        "The date of the baseline: the last comparable run that did not fail.", PUBLIC
    )
    previous_ratio: float | None = metric("The ratio of the baseline.", PROTECTED, always=True)
    change: float | None = metric("This run's ratio less that.", PROTECTED, always=True)
    reasons: list[str] | None = metric(
        "Why, in sentences, the gravest first. They give no withheld group's name or ratio.", PUBLIC
    )


@dataclass(frozen=True, kw_only=True)
class EarlierRun:
    run_date: str | None = metric("The run's date.", PUBLIC)
    verdict: Verdict | None = metric("Its verdict.", PUBLIC)
    pagerank_share: float | None = metric("The protected group's share.", PROTECTED, always=True)
    phi: float | None = metric("Its target share.", PROTECTED, always=True)
    ratio: float | None = metric("The share over the target.", PROTECTED, always=True)


@dataclass(frozen=True, kw_only=True)
class Trend:
    previous_date: str | None = metric("The date of the last run that can be compared.", PUBLIC)
    previous_ratio: float | None = metric("The protected group's ratio in that run.", PROTECTED)
    direction: Direction | None = metric(
        "Whether the ratio is now nearer to 1 or further from it, by 0.005 or more.", PROTECTED
    )
    differing_settings: list[str] | None = metric(
        "If the latest earlier run measured something else, the settings that differ.", PUBLIC
    )


@dataclass(frozen=True, kw_only=True)
class Suppression:
    min_group_size: int = metric("Groups with fewer nodes are withheld.", PUBLIC)
    groups: int = metric("How many groups are withheld, with those that cover for them.", PUBLIC)
    protected: bool = metric("Whether the protected group is one of them.", PUBLIC)
