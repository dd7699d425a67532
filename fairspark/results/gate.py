"""The verdict on a run: its ratios against the limits, and against the baseline's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fairspark.errors import InputError
from fairspark.results.complements import Census
from fairspark.results.conversion import from_plain
from fairspark.results.history import Metrics, StoredRun, metrics_of
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.sections.monitoring import Gate, Verdict
from fairspark.results.summary import Summary
from fairspark.settings.monitoring import Monitoring

_VERDICTS: tuple[Verdict, ...] = "pass", "warn", "undefined", "fail"  # the gravest last
_MOST_REASONS = 5  # a scan can fail on thousands of groups
_ROUNDING = 1e-12  # 28 of 100 against a target of 0.35 is not below 0.8, whatever floats say


class _Measure(NamedTuple):
    """A ratio that the gate can judge. Its parts are named as in the history."""

    words: str
    ratio: str
    q_value: str
    # What the share is divided by, and so its error too. Ranks and medians are taken as exact.
    divisor: str | None = None
    of_target: bool = False  # whether `--phi` and `--targets` move it


_MEASURES = {
    "share": _Measure("ratio", "ratio", "q_value", "target_share", of_target=True),
    "top-100": _Measure("top-100 ratio", "top_ratio.100", "top_chance.100.q_value", of_target=True),
    "median": _Measure("median ratio", "median_ratio", "median_chance.q_value"),
    "adjusted": _Measure(
        "adjusted ratio", "adjusted_ratio", "adjusted_chance.q_value", "expected_share"
    ),
}


@dataclass(frozen=True)
class _Reading:
    """One group's ratio in one run."""

    ratio: float
    error: float
    # Among many groups some are far from their share by luck, so a scan judges only those that are
    # beyond chance.
    is_judged: bool


@dataclass(frozen=True)
class _Check:
    """One ratio of one group, now and in the baseline."""

    subject: str  # such as "the median ratio of F (gender)"
    now: _Reading
    before: _Reading | None
    withheld: bool


@dataclass(frozen=True)
class _Breach:
    """A limit that a ratio is past, or too near to tell."""

    penalty: Verdict  # for being past it
    excess: float
    error: float
    claim: str  # such as "the ratio is below 0.8"
    figures: str | None  # None for a withheld group

    @property
    def decided(self) -> bool:
        return self.excess > self.error

    @property
    def verdict(self) -> Verdict:
        if self.decided:
            return self.penalty
        return "undefined" if self.penalty == "fail" else "pass"

    @property
    def severity(self) -> tuple[int, bool, float]:
        """A withheld group comes after the others, since its place would hint at its ratio."""
        return _VERDICTS.index(self.verdict), self.figures is not None, self.excess

    @property
    def reason(self) -> str:
        if not self.decided:
            return f"The error bound leaves open whether {self.claim}."
        sentence = f"{self.claim}: {self.figures}." if self.figures else f"{self.claim}."
        return sentence[0].upper() + sentence[1:]


class Judgement(NamedTuple):
    summary: Summary  # with `verdict` and `gate`
    decided: bool  # if not, a smaller error could change the verdict


def check_limits(settings: Monitoring, census: Census, node_count: int) -> None:
    """Refuse a limit that could never apply, since it would pass whatever happened."""
    if "top-100" in settings.judged_ratios and node_count < 100:
        raise InputError(f"--gate-on top-100 needs 100 nodes, and the graph has {node_count}.")
    if settings.max_change is None:
        return
    least = settings.min_group_size
    withheld = census.withheld(least)
    lost = census.protected in next(iter(withheld.values()))
    if lost or all(labels == {*census.sizes[name]} for name, labels in withheld.items()):
        raise InputError(
            "--max-change would have nothing to compare: the history withholds the ratio of a "
            f"group that has fewer than {least} nodes, or that would give such a group away. "
            "Lower --min-group-size, or leave out --max-change."
        )


def judge(
    settings: Monitoring, summary: Summary, census: Census, baseline: StoredRun | None
) -> Judgement:
    """With `--changes` it judges the graph after them. In a scan it judges every group."""
    if not settings.has_gate:
        return Judgement(Summary(verdict="none"), decided=True)
    checks = list(_checks(settings, summary, census, baseline))
    since = baseline.date if baseline else None
    breaches = [
        *filter(None, (_past_level(settings, check) for check in checks)),
        *filter(None, (_moved_too_far(settings, check, since) for check in checks)),
    ]
    breaches.sort(key=lambda breach: breach.severity, reverse=True)
    verdict: Verdict = breaches[0].verdict if breaches else "pass"
    reasons = list(dict.fromkeys(breach.reason for breach in breaches))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"Further reasons: {len(reasons) - _MOST_REASONS}."]
    if settings.max_change is not None:
        lacking = [check for check in checks if not check.before]
        if len(lacking) == len(checks):
            reasons.append("The history has no earlier ratio to compare with.")
            only_limit = sum(limit is not None for limit in settings.thresholds.values()) == 1
            verdict = "undefined" if only_limit else verdict
        elif lacking:
            reasons.append(f"Ratios with no earlier one to compare with: {len(lacking)}.")
    row = summary.protected_row
    gate = Gate(**settings.thresholds, previous_date=since, reasons=reasons)
    if row and baseline and "ratio" in (earlier := baseline.of_group(row, summary.scanned)):
        change = _current_metrics(row)["ratio"] - earlier["ratio"]
        gate = replace(gate, previous_ratio=earlier["ratio"], change=change)
    decided = verdict == "fail" or all(breach.decided for breach in breaches)
    return Judgement(Summary(verdict=verdict, gate=gate), decided)


def _checks(
    settings: Monitoring, summary: Summary, census: Census, baseline: StoredRun | None
) -> Iterator[_Check]:
    withheld = replace(census, protected=summary.protected).withheld(settings.min_group_size)
    protected, error = summary.protected_row, _share_error(summary)
    earlier_error = baseline.overall.get("error_bound", 0) if baseline else 0
    for row in summary.groups or []:
        if not summary.scanned and row is not protected:
            continue
        is_withheld = row.group in withheld[row.attribute]
        whose = " after the changes" if summary.what_if else ""
        if summary.scanned:
            whose = " of a withheld group" if is_withheld else f" of {row.group} ({row.attribute})"
        current = _current_metrics(row)
        earlier = baseline.of_group(row, summary.scanned) if baseline else {}
        for name in settings.judged_ratios:
            measure = _MEASURES[name]
            if now := _reading(measure, current, error, summary.scanned):
                before = _reading(measure, earlier, earlier_error, summary.scanned)
                yield _Check(f"the {measure.words}{whose}", now, before, is_withheld)
            elif row is protected:
                raise InputError(
                    f"--gate-on {name} cannot be judged: the {measure.words} has no value on this "
                    "graph. Label more nodes, or judge another ratio."
                )


def _current_metrics(row: GroupMetrics) -> Metrics:
    """With `--changes`, its ratio is the one after them."""
    return metrics_of(row) | ({} if row.ratio_after is None else {"ratio": row.ratio_after})


def _share_error(summary: Summary) -> float:
    """`error_bound` is of the graph as it is. The solve after `--changes` has its own."""
    if not summary.what_if or not summary.share_range:
        return summary.error_bound or 0
    lowest, highest = summary.share_range
    return max(solve.error_bound or 0 for solve in summary.solves or []) / (1 - (highest - lowest))


def _reading(
    measure: _Measure, metrics: Metrics, share_error: float, scanned: bool | None
) -> _Reading | None:
    if measure.ratio not in metrics:
        return None
    ratio, error = metrics[measure.ratio], 0.0
    if measure.divisor:
        error = share_error / metrics[measure.divisor]
        if measure.divisor == "expected_share":  # which is a share of PageRank too
            error *= 1 + ratio
    return _Reading(ratio, error, not scanned or _beyond_chance(measure, metrics))


def _beyond_chance(measure: _Measure, metrics: Metrics) -> bool:
    """Luck does not explain missing a target that no random group would meet."""
    row = from_plain(GroupMetrics, {**metrics, "q_value": metrics.get(measure.q_value)})
    return row.beyond_chance or (measure.of_target and not row.target_is_within_chance)


def _past_level(settings: Monitoring, check: _Check) -> _Breach | None:
    now = check.now
    if not now.is_judged:
        return None
    limits: list[tuple[Verdict, float | None, int, str]] = [
        ("fail", settings.fail_below, -1, "below"),
        ("fail", settings.fail_above, 1, "above"),
        ("warn", settings.warn_below, -1, "below the warning level"),
    ]
    for penalty, limit, side, words in limits:
        if limit is not None and (excess := side * (now.ratio - limit) - _ROUNDING) > -now.error:
            # Three digits would make a ratio that is barely past the limit look equal to it.
            digits = "#.3g" if excess > 0.005 * limit else ".8g"
            figures = f"it is {now.ratio:{digits}}"
            claim = f"{check.subject} is {words} {limit:g}"
            return _Breach(penalty, excess, now.error, claim, None if check.withheld else figures)
    return None


def _moved_too_far(settings: Monitoring, check: _Check, since: str | None) -> _Breach | None:
    """A gap in either run counts, since a broken input often makes a real gap vanish."""
    now, before, limit = check.now, check.before, settings.max_change
    if limit is None or before is None or not (now.is_judged or before.is_judged):
        return None
    excess, error = abs(now.ratio - before.ratio) - limit - _ROUNDING, now.error + before.error
    if excess <= -error:
        return None
    claim = f"{check.subject} has moved by more than {limit:g} since {since}"
    figures = f"from {before.ratio:#.3g} to {now.ratio:#.3g}"
    return _Breach("fail", excess, error, claim, None if check.withheld else figures)
