"""The verdict on a run."""

from typing import Any

from fairspark.settings.monitoring import Monitoring

_GRAVITY = "pass", "warn", "undefined", "fail"


def judge(
    settings: Monitoring, facts: dict[str, Any], previous_ratio: float | None
) -> dict[str, Any]:
    """The summary's `verdict` and `gate`. A limit within the error bound cannot be decided."""
    if not settings.has_gate or "ratio" not in facts:
        return {"verdict": "none"}
    ratio, error = facts["ratio"], facts["error_bound"] / facts["phi"]
    change = None if previous_ratio is None else ratio - previous_ratio
    checks = [
        ("fail", settings.fail_below, -1, ratio, error, "The ratio is below"),
        ("warn", settings.warn_below, -1, ratio, error, "The ratio is below the warning level"),
        ("fail", settings.fail_above, 1, ratio, error, "The ratio is above"),
    ]
    if change is not None:
        moved = "Since the last run the ratio has moved by more than"
        checks.append(("fail", settings.max_change, 1, abs(change), 2 * error, moved))
    found = []
    for verdict, limit, side, value, margin, words in checks:
        if limit is not None and side * (value - limit) > margin:
            found.append((verdict, f"{words} {limit:g}."))
        elif limit is not None and side * (value - limit) >= -margin and verdict == "fail":
            found.append(("undefined", f"The limit {limit:g} lies within the error bound."))
    verdict = max((verdict for verdict, _ in found), key=_GRAVITY.index, default="pass")
    reasons = [reason for _, reason in found]
    if settings.max_change is not None and change is None:
        reasons.append("The history has no earlier ratio to compare with.")
        verdict = verdict if any(limit is not None for _, limit, *_ in checks) else "undefined"
    gate = {**settings.thresholds, "previous_ratio": previous_ratio, "change": change}
    return {"verdict": verdict, "gate": gate | {"reasons": reasons}}
