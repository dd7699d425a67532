"""What explains the gap, and how it changed."""

from dataclasses import dataclass

from fairspark.results.declaration import PROTECTED, PUBLIC, metric
from fairspark.results.sections.groups import Chance


@dataclass(frozen=True, kw_only=True)
class Personalized:
    wasserstein: float | None = metric(
        "How far the protected nodes' organic shares lie from the other nodes'.", PROTECTED
    )
    mean_absolute_gap: float | None = metric(
        "How far a node's organic share is from the target, on average.", PROTECTED
    )


@dataclass(frozen=True, kw_only=True)
class GapSources:
    """The parts of the protected group's share less its target. They add up to it."""

    protected: float | None = metric("From the links of its own members.", PROTECTED)
    others: float | None = metric("From the links of the other labelled nodes.", PROTECTED)
    unlabelled: float | None = metric("From the links of unlabelled nodes.", PROTECTED)
    sinks: float | None = metric("From nodes without links, who favour nobody.", PROTECTED)
    jumps: float | None = metric("From random jumps, which favour nobody.", PROTECTED)


@dataclass(frozen=True, kw_only=True)
class Change:
    """How the protected group's share has moved since an earlier audit, and why."""

    total: float | None = metric("The share now less the earlier one.", PROTECTED)
    links: float | None = metric("The part of that from changed links.", PROTECTED)
    membership: float | None = metric("The part from nodes that joined or left.", PROTECTED)
    labels: float | None = metric("The part from nodes whose label changed.", PROTECTED)
    cause: str | None = metric("Which part is largest: `links`, `membership`, `labels`.", PROTECTED)
    top_mover: float | None = metric(
        "What the one node whose PageRank moved most adds to `total` by its own score.", PROTECTED
    )
    previous_share: float | None = metric("The earlier share.", PROTECTED)
    previous_ratio: float | None = metric("That over the earlier target.", PROTECTED)
    previous_date: str | None = metric("The earlier run's date.", PUBLIC)
    joined: int | None = metric("How many nodes joined.", PUBLIC)
    left: int | None = metric("How many nodes left.", PUBLIC)
    relabelled: int | None = metric("How many moved between the group, the others and no label.")


@dataclass(frozen=True, kw_only=True)
class Inferred:
    """The ratio of a group whose members are known only by their probabilities."""

    population_share: float | None = metric("The mean probability.", PUBLIC)
    weighted_ratio: float | None = metric(
        "Right if PageRank tells nothing more about the group than the probability does.", PUBLIC
    )
    regression_ratio: float | None = metric(
        "Right if the probability tells nothing more about PageRank than the group does.", PUBLIC
    )
    weighted_chance: Chance | None = metric("What chance gives for `weighted_ratio`.", PUBLIC)
    regression_chance: Chance | None = metric("What chance gives for `regression_ratio`.", PUBLIC)
