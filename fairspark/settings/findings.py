"""What an audit asks beyond the ratio."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Findings:
    def check_findings(self) -> None:
        pass

    @property
    def further_node_columns(self) -> dict[str, str]:
        """The columns of the node table beyond the groups, each with the setting that names it."""
        return {}
