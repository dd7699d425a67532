"""Further settings of the jobs that read a graph.

Each job's class also inherits the settings of the topics that concern it.
"""

from dataclasses import dataclass

from fairspark.errors import InputError
from fairspark.settings.engine import Engine
from fairspark.settings.fairness import Fairness
from fairspark.settings.findings import Findings
from fairspark.settings.links import Links
from fairspark.settings.monitoring import AuditMonitoring, Monitoring
from fairspark.settings.option import option
from fairspark.settings.rankings import FairMethod, Ranking
from fairspark.settings.solving import Solving
from fairspark.settings.tables import Input, Output


@dataclass(frozen=True, kw_only=True)
class GraphSettings(Monitoring, Solving, Engine, Fairness, Output, Input):
    register: str | None = option(None, "Also save each table in the catalog, as PREFIX_table.")

    def __post_init__(self) -> None:
        self.check_monitoring()
        if self.register and not self.output:
            raise InputError("--register needs --output: the tables are made from that folder.")
        if not self.group_column:
            raise InputError("--group-column needs a name.")

    @property
    def node_columns(self) -> dict[str, str]:
        """The columns to read from the node table, each with the setting that names it."""
        return dict.fromkeys(self.group_column, "group_column")

    @property
    def needs_protected(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Findings, Links, AuditMonitoring, GraphSettings):
    """Tell whether a group gets its share of PageRank, and what helps."""

    method: FairMethod = option("lfpr-n", "The fair ranking to write beside PageRank.")

    @property
    def node_columns(self) -> dict[str, str]:
        return super().node_columns | self.further_node_columns

    @property
    def needs_protected(self) -> bool:
        """With probabilities alone, the groups are cut from them, so the table needs no labels."""
        names_labels = self.protected is not None or self.group_column != Input.group_column
        return names_labels or not self.probability_column

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_gate_on(has_controls=bool(self.controls))
        if self.action == "reweight":
            raise InputError("--action reweight is for the job recommend.")
        self.check_links()


@dataclass(frozen=True, kw_only=True)
class RankSettings(Ranking, GraphSettings):
    """Rank the nodes by PageRank, or by a fair method."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranking()

    @property
    def needs_protected(self) -> bool:
        asked = self.protected is not None or self.phi is not None or bool(self.targets)
        return asked or self.has_gate or self.is_fair


@dataclass(frozen=True, kw_only=True)
class RecommendSettings(Links, GraphSettings):
    """Recommend edges to add, remove, rewire or reweight, or check given changes."""

    changes: str | None = option(
        None,
        "Recommend nothing, and report what this table of src, dst and optionally action, weight "
        "and old_dst would do.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_links()
        if self.changes and (self.candidates or self.sources):
            raise InputError("--changes is applied as it is: leave out --candidates and --sources.")
        if self.changes and self.action == "reweight":
            raise InputError("--changes is applied as it is: leave out --action reweight.")
