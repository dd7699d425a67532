"""The metrics of each group: the rows of `groups/`."""

import math
from dataclasses import dataclass

from fairspark.results.declaration import BY_GROUP, GROUP, PROTECTED, PUBLIC, metric

SIGNIFICANCE = 0.05  # a gap is beyond chance if its q-value is at most this


@dataclass(frozen=True, kw_only=True)
class Chance:
    """What a ratio would be if the labels were handed out at random."""

    low: float | None = metric("The lower end of the middle 95% of such ratios.", GROUP)
    high: float | None = metric("The upper end.", GROUP)
    p_value: float | None = metric("How often chance gives so large a gap, either way.", GROUP)
    q_value: float | None = metric("That, corrected for the number of groups measured.", GROUP)


@dataclass(frozen=True, kw_only=True)
class GroupMetrics:
    attribute: str = metric("The group column, or several joined by ` & `.", PUBLIC)
    group: str = metric("The label, or several joined by ` & `.", GROUP)
    columns: list[str] | None = metric("The group columns of an intersection.", PUBLIC)
    labels: list[str] | None = metric("An intersection's label in each of those.", GROUP)
    bin: int | None = metric("Its place from 0, if the group is a range of numbers.", GROUP)

    # Every job measures these. Only in a withheld group's row are they None.
    nodes: int = metric("How many nodes it has.", GROUP)
    population_share: float = metric("Its share of the labelled nodes.", GROUP)
    target_share: float = metric("The share that it is owed.", GROUP)
    pagerank_share: float = metric("Its share of the labelled nodes' PageRank.", GROUP)
    ratio: float = metric("That share over the target.", GROUP)
    difference: float = metric("That share less the target.", GROUP)
    lowest_share: float = metric("Its share if no unlabelled node belongs to it.", GROUP)
    highest_share: float = metric("Its share if every unlabelled node does.", GROUP)
    chance_low: float | None = metric("Random labels give a lower ratio once in 40 times.", GROUP)
    chance_high: float | None = metric("They give a higher ratio once in 40 times.", GROUP)
    p_value: float | None = metric("How often they give so large a gap, either way.", GROUP)
    q_value: float | None = metric("That, corrected for the number of groups measured.", GROUP)

    fair_pagerank_share: float | None = metric("Its share under the fair ranking.", GROUP)
    pagerank_share_after: float | None = metric("Its share after `--changes`.", GROUP)
    ratio_after: float | None = metric("Its ratio after `--changes`.", GROUP)
    chance_after: Chance | None = metric("What chance gives for `ratio_after`.", GROUP)

    # The rest are the audit's. Is the gap made by a few stars?
    trimmed_ratio: float | None = metric(
        "Without the top 1% of nodes: its share of the PageRank over its share of the nodes.", GROUP
    )
    trimmed_chance: Chance | None = metric("What chance gives for `trimmed_ratio`.", GROUP)
    median_ratio: float | None = metric("Its median PageRank over all labelled nodes'.", GROUP)
    median_chance: Chance | None = metric("What chance gives for `median_ratio`.", GROUP)
    gini: float | None = metric("How unequal its members' PageRank is, from 0 to 1.", GROUP)
    top_share: dict[int, float | None] | None = metric(
        "Its share of the labelled nodes among the top 10, 100, 1,000 and so on.", GROUP
    )
    top_ratio: dict[int, float | None] | None = metric("Those shares over the target.", GROUP)
    top_difference: dict[int, float | None] | None = metric("Those less the target.", GROUP)
    top_chance: dict[int, Chance] | None = metric("What chance gives for each `top_ratio`.", GROUP)

    # Is it made by who links to whom?
    in_degree_share: float | None = metric("Its share of the links to labelled nodes.", GROUP)
    in_degree_ratio: float | None = metric("That share over the target.", GROUP)
    in_degree_difference: float | None = metric("That share less the target.", GROUP)
    in_degree_chance: Chance | None = metric("What chance gives for `in_degree_ratio`.", GROUP)
    mean_in_degree: float | None = metric("The links that a member receives, on average.", GROUP)
    mean_out_degree: float | None = metric("The links that a member makes, on average.", GROUP)
    within_group_edges: float | None = metric(
        "The part of its links to labelled nodes that stay inside it.", GROUP
    )
    link_share: float | None = metric(
        "Its share of the targets of links between labelled nodes. This is what "
        "`within_group_edges` would be if nobody minded groups.",
        GROUP,
    )
    assortativity: float | None = metric(
        "How far `within_group_edges` lies on the way from `link_share` (0) to all links (1).",
        GROUP,
    )
    homophilic: bool | None = metric(
        "Whether it keeps clearly more links inside than `link_share`, and beyond chance.", GROUP
    )
    homophily: float | None = metric(
        "The part of its links that leave it, over the other groups' share of the nodes. "
        "Popularity moves this too, so judge homophily by `assortativity`.",
        GROUP,
    )
    gap_contribution: float | None = metric(
        "What its members' links add to the protected group's share less its target.", PROTECTED
    )

    # With `--controls`, and with `--score-column`.
    expected_share: float | None = metric("Its share if only the controls mattered.", GROUP)
    adjusted_ratio: float | None = metric("Its PageRank share over `expected_share`.", GROUP)
    adjusted_chance: Chance | None = metric("What chance gives for `adjusted_ratio`.", GROUP)
    unmatched_share: float | None = metric(
        "The part of its members that are in strata with nobody else to compare them with.", GROUP
    )
    score_share: float | None = metric("Its share of the score in `--score-column`.", GROUP)
    score_ratio: float | None = metric("That share over the target.", GROUP)
    score_chance: Chance | None = metric("What chance gives for `score_ratio`.", GROUP)

    # Only the groups of the first column have these.
    fair_top_share: dict[int, float | None] | None = metric(
        "`top_share` under the fair ranking.", GROUP
    )
    mean_rank_rise: float | None = metric("The places that the fair ranking lifts a member.", GROUP)
    mean_protected_share: float | None = metric("The mean of its organic shares.", PROTECTED)
    std_protected_share: float | None = metric("Their standard deviation.", PROTECTED)
    mean_absolute_gap: float | None = metric("Their mean distance from the target.", PROTECTED)
    protected_share_histogram: list[int] | None = metric(
        "Their counts in 50 equal bins from 0 to 1.", PROTECTED
    )
    mass_to: dict[str, float] | None = metric("The flow from this group to each.", BY_GROUP)
    rank_from: dict[str, float] | None = metric(
        "Each group's PageRank when all jumps land on this one.", BY_GROUP
    )

    @property
    def chance(self) -> Chance:
        """What chance gives for `ratio`, in the form that the other ratios have."""
        ends = {"low": self.chance_low, "high": self.chance_high}
        return Chance(**ends, p_value=self.p_value, q_value=self.q_value)

    @property
    def beyond_chance(self) -> bool:
        return self.q_value is not None and self.q_value <= SIGNIFICANCE

    @property
    def target_is_within_chance(self) -> bool:
        """False for a target so far from the group's size that no random group would meet it."""
        if self.chance_low is None or self.chance_high is None:
            return True
        is_its_size = math.isclose(self.target_share or 0, self.population_share or 0)
        return is_its_size or self.chance_low <= 1 <= self.chance_high

    @property
    def could_be_chance(self) -> bool:
        """Whether luck can explain the gap to the target. Earlier releases did not test that."""
        return self.q_value is not None and self.target_is_within_chance and not self.beyond_chance

    @property
    def falls_short(self) -> bool:
        """Whether it gets less than its target, by more than chance explains."""
        is_tested = self.q_value is not None
        return is_tested and not self.could_be_chance and self.ratio < 1


def worst_first_key(row: GroupMetrics) -> tuple[bool, float]:
    """Groups that fall short beyond chance come first, and then the lowest ratios."""
    return not row.falls_short, row.ratio
