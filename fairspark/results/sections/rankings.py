"""What a fair ranking gives, and what it costs."""

from dataclasses import dataclass

from fairspark.results.declaration import ATTRIBUTE, PROTECTED, PUBLIC, KeepsNulls, metric

_LOSS = "The sum of squared differences from PageRank."
_BOUND = "The least loss of any fair scores."
_MOVED = "The part of the score that moved."
_OVERLAP = "For k = 10, 100, …: the part of PageRank's top k that stays in the top k."


@dataclass(frozen=True, kw_only=True)
class FairRankingSummary:
    method: str | None = metric("The fair method.", PUBLIC)
    utility_loss: float | None = metric(_LOSS, ATTRIBUTE)  # that of `projection` is the bound
    lower_bound: float | None = metric(_BOUND, ATTRIBUTE)
    total_variation: float | None = metric(_MOVED, ATTRIBUTE)
    members_losing: float | None = metric(
        "The part of the protected group whose score falls by over 0.1%.", PROTECTED
    )
    top_overlap: dict[int, float] | None = metric(_OVERLAP, PROTECTED)
    mean_rank_change: float | None = metric("How many places a node moves on average.", PROTECTED)
    rank_correlation: float | None = metric("Spearman's correlation with PageRank.", PROTECTED)
    duality_gap: float | None = metric(
        "The most that the loss exceeds the method's least, as a part of itself.", PROTECTED
    )
    last_step: float | None = metric("How far one more step would move the scores.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class Comparison(KeepsNulls):
    """One method at one target share."""

    method: str | None = metric("The ranking.", PUBLIC)
    phi: float | None = metric("The protected group's target share.", PROTECTED)
    utility_loss: float | None = metric(_LOSS, ATTRIBUTE)
    lower_bound: float | None = metric(_BOUND, ATTRIBUTE)
    loss_over_bound: float | None = metric("The loss over its lower bound.", ATTRIBUTE)
    total_variation: float | None = metric(_MOVED, ATTRIBUTE)
    top_overlap: dict[int, float] | None = metric(_OVERLAP, PROTECTED)
    top_share: dict[int, float | None] | None = metric(
        "For the same k: the protected group's share of the top k's labelled nodes.", PROTECTED
    )
    wasserstein: float | None = metric(
        "The distance between the protected and the other nodes' organic shares.", PROTECTED
    )
    mean_absolute_gap: float | None = metric(
        "The mean distance of a node's organic share from the target.", PROTECTED
    )
    # Withheld, since it may name any group.
    refused: str | None = metric("Why the method cannot reach this target.")


@dataclass(frozen=True, kw_only=True)
class Targeted:
    nodes: int | None = metric("How many nodes the targeted set has.", PUBLIC)
    pagerank_share: float | None = metric(
        "The protected group's share of the PageRank of the set's labelled nodes.", PROTECTED
    )
    fair_pagerank_share: float | None = metric("The same under the fair ranking.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class FairList:
    method: str | None = metric("The ranking that the list is drawn from.", PUBLIC)
    length: int | None = metric("How many nodes the list has.", PUBLIC)
    top_share_before: dict[int, float | None] | None = metric(
        "For k = 10, 100, … and the list's length: the protected group's share of the labelled "
        "nodes in PageRank's top k.",
        PROTECTED,
    )
    top_share: dict[int, float | None] | None = metric("The same in the fair list.", PROTECTED)
    overlap: float | None = metric("The part of PageRank's top that is in the list.", PROTECTED)
    ndcg: float | None = metric(
        "The list's NDCG with PageRank as the gain. It is 1 if fairness costs nothing.", PROTECTED
    )
    fair_length: int | None = metric(
        "Up to here every prefix is fair. It is below the length if a group has too few nodes.",
        ATTRIBUTE,  # it gives away that group's size
    )


@dataclass(frozen=True, kw_only=True)
class SeedLists:
    """Shares are of the labelled nodes that the lists show, without the seeds themselves."""

    entries: int | None = metric("How many nodes the lists show, with repeats.", PUBLIC)
    distinct_nodes: int | None = metric("How many different nodes they show.", PUBLIC)
    new_only: bool | None = metric("Whether they leave out whom a seed links to.", PUBLIC)
    fair: bool | None = metric("Whether each is a fair list.", PUBLIC)
    protected_share: float | None = metric("The protected group's share of them.", PROTECTED)
    share_for_protected: float | None = metric("Its share in its own members' lists.", PROTECTED)
    share_for_others: float | None = metric("Its share in the other seeds' lists.", PROTECTED)
    lists_without_protected: float | None = metric(
        "The part of the lists that show none of its members.", PROTECTED
    )
