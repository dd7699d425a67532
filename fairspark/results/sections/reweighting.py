"""What changed weights would do."""

from dataclasses import dataclass

from fairspark.results.declaration import Privacy, metric

PUBLIC, PROTECTED = Privacy.PUBLIC, Privacy.PROTECTED


@dataclass(frozen=True, kw_only=True)
class Reweighting:
    max_reweight: float | None = metric("The bound that was allowed.", PUBLIC)
    bound: float | None = metric(
        "The bound that was used: no edge's probability changes by more than this part of itself.",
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
    members_gaining: float | None = metric("The part of the members who gain.", PROTECTED)
    median_change: float | None = metric("The median member's relative change.", PROTECTED)
    top_10_part: float | None = metric("The ten largest gainers' part of the net gain.", PROTECTED)
