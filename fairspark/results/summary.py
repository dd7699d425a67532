"""All that a run reports, as `summary.json` stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairspark.results.declaration import ATTRIBUTE, BY_ATTRIBUTE, PROTECTED, PUBLIC, metric
from fairspark.results.sections.findings import Change, GapSources, Inferred, Personalized
from fairspark.results.sections.groups import GroupMetrics
from fairspark.results.sections.input import InputCounts
from fairspark.results.sections.links import Recommendations, WhatIf
from fairspark.results.sections.monitoring import EarlierRun, Gate, Suppression, Verdict
from fairspark.results.sections.rankings import (
    Comparison,
    FairList,
    FairRankingSummary,
    SeedLists,
    Targeted,
)
from fairspark.results.sections.reweighting import Reweighting
from fairspark.results.sections.solving import Solve
from fairspark.results.sections.synthetic import Generated, StudyPoint


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The top level of `summary.json`."""

    format_version: int | None = metric("The format of the stored result.", PUBLIC)
    job: str | None = metric("The job that ran.", PUBLIC)
    engine: str | None = metric("What ran it: `local` or `spark`.", PUBLIC)
    verdict: Verdict | None = metric("The gate's verdict.", PUBLIC)
    run_date: str | None = metric("The run's date.", PUBLIC)
    graph_name: str | None = metric("The graph's name in the history.", PUBLIC)
    settings: dict[str, Any] | None = metric(
        "The settings, without credentials. Filters are not shown.", PUBLIC
    )
    versions: dict[str, str] | None = metric("The versions of fairspark and Spark.", PUBLIC)

    protected: str | None = metric(
        "The protected group's label. It is withheld only if that group is small itself.", PROTECTED
    )
    scanned: bool | None = metric("Whether the audit chose that group itself.", PUBLIC)
    phi: float | None = metric("The protected group's target share.", PROTECTED)
    population_share: float | None = metric("Its share of the labelled nodes.", PROTECTED)
    pagerank_share: float | None = metric("Its share of their PageRank.", PROTECTED)
    ratio: float | None = metric("That share over the target.", PROTECTED)
    share_range: list[float] | None = metric(
        "Its share if none of the unlabelled nodes belonged to it, and if all did.", PROTECTED
    )
    error_bound: float | None = metric(
        "The most that the solver's error can put the share off. It is no confidence interval.",
        PROTECTED,
    )
    groups: list[GroupMetrics] | None = metric("The rows of `groups/`.", PUBLIC)
    group_sizes: dict[str, dict[str, int]] | None = metric(
        "From `--validate-only`: the nodes of each group that is shown, by attribute and label.",
        PUBLIC,
    )

    gini: float | None = metric("The inequality of all scores, from 0 to 1.", PUBLIC)
    assortativity: float | None = metric(
        "Newman's, of the first attribute: 0 if links ignore groups, 1 if none crosses.",
        ATTRIBUTE,
    )
    assortativity_by_attribute: dict[str, float | None] | None = metric(
        "That of each attribute.", BY_ATTRIBUTE
    )
    homophily: float | None = metric(
        "The share of edges that cross groups, over what the groups' sizes would give. "
        "Lower is more homophilic, but popularity moves it too.",
        ATTRIBUTE,
    )
    homophily_by_attribute: dict[str, float | None] | None = metric(
        "That of each attribute.", BY_ATTRIBUTE
    )
    personalized: Personalized | None = metric("Fairness node by node.", PROTECTED)
    gap_sources: GapSources | None = metric("Whose links make the gap.", PROTECTED)
    change: Change | None = metric("What changed since `--previous`.", PROTECTED)
    inferred: Inferred | None = metric("The ratio from `--probability-column`.", PROTECTED)

    utility_loss: float | None = metric(
        "The fair ranking's squared distance from PageRank.", ATTRIBUTE
    )
    fair_ranking: FairRankingSummary | None = metric("The method and its cost.", PROTECTED)
    targeted: Targeted | None = metric("The shares within the targeted set.", PROTECTED)
    comparison: list[Comparison] | None = metric("The rows of `comparison/`.", PROTECTED)
    fair_list: FairList | None = metric("The fair list and its cost.", PROTECTED)
    seeds: int | None = metric("How many seeds have a list.", PUBLIC)
    seed_lists: SeedLists | None = metric("What the seeds' lists show.", PROTECTED)
    recommendations: Recommendations | None = metric("What the links would do.", PROTECTED)
    what_if: WhatIf | None = metric("What `--changes` would do.", PROTECTED)
    reweighting: Reweighting | None = metric("What the new weights would do.", PROTECTED)

    gate: Gate | None = metric("The limits, and the reasons for the verdict.", PUBLIC)
    history: list[EarlierRun] | None = metric(
        "Up to 104 comparable earlier runs, and this one.", PROTECTED
    )
    differing_settings: list[str] | None = metric(
        "If the latest earlier run measured something else, the settings that differ.", PUBLIC
    )
    suppression: Suppression | None = metric("Only in a suppressed copy: what it lacks.", PUBLIC)
    generated: Generated | None = metric("The generated graph.", PUBLIC)
    study: list[StudyPoint] | None = metric("The study's means.", PUBLIC)

    input: InputCounts | None = metric("What was counted in the input.", PUBLIC)
    solves: list[Solve] | None = metric("Each solve's passes and error bound.", PUBLIC)
    blocks: int | None = metric("How many blocks the graph was cut into.", PUBLIC)
    seconds: dict[str, float] | None = metric(
        "The `total` time up to the last table written, without Spark's start, and each stage's.",
        PUBLIC,
    )
    files_written: list[str] | None = metric("The only files that `--overwrite` deletes.", PUBLIC)

    @property
    def protected_row(self) -> GroupMetrics | None:
        """The protected group's row. Another column may have the same label, but not its share."""
        key = self.protected, self.pagerank_share
        rows = (row for row in self.groups or [] if (row.group, row.pagerank_share) == key)
        return next(rows, None) if self.ratio is not None else None

    def __or__(self, other: "Summary") -> "Summary":
        """The figures of both. Where both have one, the other's."""
        given = {name: value for name, value in vars(other).items() if value is not None}
        return replace(self, **given)


AnySummary = Summary | Mapping[str, Any]  # the second is `result.summary`, or summary.json
