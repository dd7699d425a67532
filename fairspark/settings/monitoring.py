"""What a scheduled run checks and remembers."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from fairspark.errors import InputError
from fairspark.settings.option import option

THRESHOLDS = "fail_below", "warn_below", "fail_above", "max_change"


@dataclass(frozen=True, kw_only=True)
class Monitoring:
    fail_below: float | None = option(
        None, "Fail if the protected group's share over its target is below this ratio.", gt=0
    )
    warn_below: float | None = option(None, "Warn if the ratio is below this.", gt=0)
    fail_above: float | None = option(None, "Fail if the ratio is above this.", gt=0)
    max_change: float | None = option(
        None,
        "Fail if the ratio has moved by more than this since the last run that did not fail.",
        ge=0,
    )
    history: str | None = option(None, "The folder of a table that keeps every run's metrics.")
    graph_name: str = option("graph", "Tells this graph's runs from others in the history.")
    run_date: date | None = option(None, "The run's date, as YYYY-MM-DD. By default today, in UTC.")
    min_group_size: int = option(
        10, "Smaller groups are suppressed in the report and the history.", ge=1
    )

    @property
    def thresholds(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in THRESHOLDS}

    @property
    def has_gate(self) -> bool:
        return any(limit is not None for limit in self.thresholds.values())

    @property
    def judged_ratios(self) -> tuple[str, ...]:
        return ("share",)

    def check_monitoring(self) -> None:
        if self.max_change is not None and not self.history:
            raise InputError("--max-change compares with the last run, so it needs --history.")
        limits = [x for x in (self.fail_below, self.warn_below, self.fail_above) if x is not None]
        if limits != sorted(limits):
            raise InputError(
                "The limits must rise from --fail-below to --warn-below to --fail-above."
            )


@dataclass(frozen=True, kw_only=True)
class AuditMonitoring(Monitoring):
    gate_on: tuple[Literal["share", "top-100", "median", "adjusted"], ...] = option(
        ("share",), "The ratios that the gate judges. adjusted needs --controls."
    )

    @property
    def judged_ratios(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.gate_on))

    def check_gate_on(self, has_controls: bool) -> None:
        if not self.gate_on:
            raise InputError("--gate-on needs a ratio to judge.")
        if self.judged_ratios != ("share",) and not self.has_gate:
            raise InputError("--gate-on needs a limit to judge by, such as --fail-below.")
        if "adjusted" in self.gate_on and not has_controls:
            raise InputError("--gate-on adjusted needs --controls to adjust for.")
