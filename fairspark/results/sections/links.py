"""What changed links would do."""

from dataclasses import dataclass

from fairspark.results.declaration import PROTECTED, PUBLIC, metric

# Where the bins of `change_histogram` meet. A bin includes its upper edge, so those who gain are
# in the bins after 0.
CHANGE_EDGES = (-0.5, -0.2, -0.05, -0.01, -0.001, 0.0, 0.001, 0.01, 0.05, 0.2, 0.5)

# Why a choice of links ends, by the value of `stopped`.
ENDINGS = {
    "already": "The group is already at or above its target, so nothing is recommended.",
    "parity": "The recommended changes reach the target.",
    "optimum": "No other choice within each source's budget gives a higher share.",
    "budget": "The budget is spent.",
    "candidates": "No further candidate that was considered would help. A larger --per-source or "
    "--hops may allow more.",
    "gains": "Further changes would gain less than the tolerance.",
    "harm": "The changes that were found would lower most members' rank, so none is recommended. "
    "Try --action reweight, or a fair ranking. To see them anyway, give --top-k.",
}


def falls_short(objective: str, stopped: str) -> bool:
    """Whether the run aimed at the target and did not reach it."""
    return objective in ("broad", "parity") and stopped not in ("parity", "already")


@dataclass(frozen=True, kw_only=True)
class WhoGains:
    """How a change is spread over the protected group's members."""

    members_gaining: float | None = metric("The fraction of members whose score rises.", PROTECTED)
    members_losing: float | None = metric("The fraction whose score falls.", PROTECTED)
    median_change: float | None = metric("The median member's relative change.", PROTECTED)
    top_10_part: float | None = metric(
        "The ten largest gainers' part of the group's net gain, if there is a net gain.", PROTECTED
    )
    change_histogram: list[int] | None = metric(
        "The members by relative change, in twelve bins that meet at 0 and at plus and minus "
        "0.1%, 1%, 5%, 20% and 50%.",
        PROTECTED,
    )


@dataclass(frozen=True, kw_only=True)
class Effect(WhoGains):
    """The protected group before and after some links change."""

    share_before: float | None = metric("The group's share of PageRank now.", PROTECTED)
    share_after: float | None = metric("Its share, solved again on the changed graph.", PROTECTED)
    ratio_before: float | None = metric("The share now, over the target.", PROTECTED)
    ratio_after: float | None = metric("The share after, over the target.", PROTECTED)
    wasserstein_before: float | None = metric(
        "The distance between members' and other nodes' personalized shares now.", PROTECTED
    )
    wasserstein_after: float | None = metric("That distance after.", PROTECTED)
    mean_absolute_gap_before: float | None = metric(
        "How far a node's personalized share is from the target now, on average.", PROTECTED
    )
    mean_absolute_gap_after: float | None = metric("That gap after.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class Round:
    edges: int | None = metric("How many links are changed so far.", PROTECTED)
    share: float | None = metric("The group's share with those changes.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class BaselineRound(Round):
    mean_acceptance: float | None = metric("Those links' mean probability.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class AcceptanceModel:
    auc: float | None = metric("How often a hidden edge outscores a non-edge.", PUBLIC)
    coefficients: dict[str, float] | None = metric("The intercept's and each feature's.", PUBLIC)
    training_pairs: int | None = metric("How many examples it was fitted to.", PUBLIC)
    hops: int | str | None = metric("Within how many hops its examples lie.", PUBLIC)


@dataclass(frozen=True, kw_only=True)
class Recommendations(Effect):
    count: int | None = metric("How many changes are recommended.", PROTECTED)
    stopped: str | None = metric(f"Why there are no more: {', '.join(ENDINGS)}.", PROTECTED)
    message: str | None = metric("That reason as a sentence.", PROTECTED)
    rounds: list[Round] | None = metric("The share after each round.", PROTECTED)
    search_exact: bool | None = metric(
        "With `--gains exact`: whether no candidate that was left unscored could have won.", PUBLIC
    )
    edge_effects_exact: bool | None = metric("The same, for `--edge-effects`.", PUBLIC)
    personalized_spread_before: float | None = metric(
        "What `--objective personalized` lowers: the mean distance of a node's personalized "
        "share from the overall share.",
        PROTECTED,
    )
    personalized_spread_after: float | None = metric("That distance after.", PROTECTED)
    expected_share: float | None = metric(
        "The share if each link is accepted only with its probability.", PROTECTED
    )
    mean_acceptance: float | None = metric("The links' mean probability.", PROTECTED)
    acceptance_model: AcceptanceModel | None = metric("From `--acceptance model`.", PUBLIC)
    baselines: dict[str, list[BaselineRound]] | None = metric(
        "What each ordinary recommender would do with as many links.", PROTECTED
    )
    side_tables: dict[str, dict[str, int]] | None = metric(
        "The rows of each list that was given, and how many were skipped.", PUBLIC
    )


@dataclass(frozen=True, kw_only=True)
class WhatIf(Effect):
    changes: dict[str, int] | None = metric("The rows that were applied or skipped.", PUBLIC)
