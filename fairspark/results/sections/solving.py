"""How far the solver went."""

from dataclasses import dataclass

from fairspark.results.declaration import PUBLIC, metric


@dataclass(frozen=True, kw_only=True)
class Solve:
    name: str = metric("What was solved.", PUBLIC)
    passes: int = metric("How often it went over the edges.", PUBLIC)
    error_bound: float | None = metric("The most that the solution can be off.", PUBLIC)
    last_step: float | None = metric("How far the last pass moved the solution.", PUBLIC)
    duality_gap: float | None = metric("The most that an optimum's loss can be off.", PUBLIC)
