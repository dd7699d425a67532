"""What a run found, in plain words: a headline, and answers to the questions that it raises."""

from typing import NamedTuple

from fairspark.report.topics import causes, gap, inputs, measures, remedies, synthetic, trend
from fairspark.report.view import AnySummary, View
from fairspark.report.wording import Answer, printable


class Finding(NamedTuple):
    opening: list[str]  # the first line is the headline
    answers: list[Answer]

    @property
    def lines(self) -> list[str]:
        answers = (" ".join([question, *sentences]) for question, sentences in self.answers)
        return [printable(line) for line in (*self.opening, *answers)]


def finding(summary: AnySummary) -> str:
    """A few lines, of which the first is the headline. Small groups are suppressed."""
    return "\n".join(find(View(summary)).lines)


def find(view: View) -> Finding:
    if view.summary.study or view.summary.generated:
        return Finding(list(synthetic.opening(view)), [])
    opening = inputs.opening(view) if view.settings.get("validate_only") else gap.opening(view)
    topics = gap, measures, causes, trend, remedies, inputs
    return Finding(list(opening), [answer for topic in topics for answer in topic.answers(view)])
