"""The gate's decision, the earlier runs, and what is withheld."""

from dataclasses import dataclass
from typing import Literal

from fairspark.results.declaration import PROTECTED, PUBLIC, KeepsNulls, metric

Verdict = Literal["none", "pass", "warn", "undefined", "fail"]


@dataclass(frozen=True, kw_only=True)
class Gate(KeepsNulls):
    fail_below: float | None = metric("The limit of `--fail-below`.", PUBLIC)
    warn_below: float | None = metric("The limit of `--warn-below`.", PUBLIC)
    fail_above: float | None = metric("The limit of `--fail-above`.", PUBLIC)
    max_change: float | None = metric("The limit of `--max-change`.", PUBLIC)
    previous_date: str | None = metric(
        "The date of the baseline: the last comparable run that did not fail.", PUBLIC
    )
    previous_ratio: float | None = metric("The ratio of the baseline.", PROTECTED)
    change: float | None = metric("This run's ratio less that.", PROTECTED)
    reasons: list[str] | None = metric(
        "Why, in sentences, the gravest first. They give no withheld group's name or ratio.", PUBLIC
    )


@dataclass(frozen=True, kw_only=True)
class EarlierRun(KeepsNulls):
    run_date: str | None = metric("The run's date.", PUBLIC)
    verdict: Verdict | None = metric("Its verdict.", PUBLIC)
    pagerank_share: float | None = metric("The protected group's share.", PROTECTED)
    phi: float | None = metric("Its target share.", PROTECTED)
    ratio: float | None = metric("The share over the target.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class Suppression:
    min_group_size: int = metric("Groups with fewer nodes are withheld.", PUBLIC)
    groups: int = metric("How many groups are withheld, with those that cover for them.", PUBLIC)
    protected: bool = metric("Whether the protected group is one of them.", PUBLIC)
