"""What changed weights would do."""

from dataclasses import dataclass

from fairspark.results.declaration import PROTECTED, PUBLIC, metric
from fairspark.results.sections.links import WhoGains


@dataclass(frozen=True, kw_only=True)
class Reweighting(WhoGains):
    max_reweight: float | None = metric("The bound that was allowed.", PUBLIC)
    bound: float | None = metric(
        "The bound that was used: no edge's probability changes by more than this part of itself.",
        PROTECTED,
    )
    spared: str | None = metric(
        "Whose incoming edges could only gain weight, so that few members lose: `nobody`, the "
        "members who are `sinks`, or all `members`.",
        PROTECTED,
    )
    share_before: float | None = metric("The protected group's share of PageRank.", PROTECTED)
    share_after: float | None = metric("Its share under the new weights.", PROTECTED)
    stopped: str | None = metric(
        "`already_fair`, `target_reached`, `out_of_reach` or `maximized`.", PROTECTED
    )
    message: str | None = metric("The same in a sentence.", PROTECTED)
    edges_changed: int | None = metric("How many edges get another probability.", PROTECTED)
    rounds: int | None = metric("How many times the weights were chosen.", PUBLIC)
