"""What an audit asks beyond the ratio."""

from dataclasses import dataclass

from fairspark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class Findings:
    controls: tuple[str, ...] = option(
        (), "Columns of the node table, such as tenure. Also compare nodes that are alike in these."
    )
    score_column: str | None = option(
        None, "A column of the node table with a score of your own, to measure beside PageRank."
    )
    probability_column: str | None = option(
        None, "A column of the node table with each node's probability of being protected."
    )
    previous: str | None = option(
        None, "The folder of an earlier audit of this graph: explain the change since then."
    )

    @property
    def further_node_columns(self) -> dict[str, str]:
        """The columns of the node table beyond the groups, each with the setting that names it."""
        numbers = {self.score_column: "score_column", self.probability_column: "probability_column"}
        named = {column: setting for column, setting in numbers.items() if column}
        return dict.fromkeys(self.controls, "controls") | named
