"""What a run found, in plain words: a headline, and answers to the questions that it raises."""

from collections.abc import Sequence
from typing import NamedTuple

from fairspark.report.topics import (
    causes,
    gap,
    inputs,
    measures,
    rankings,
    remedies,
    synthetic,
    trend,
)
from fairspark.report.view import AnySummary, View
from fairspark.report.wording import Answer, printable

TOPICS = gap, measures, causes, trend, remedies, rankings  # in the order in which a reader asks


class Finding(NamedTuple):
    opening: list[str]  # the first line is the headline
    verdict: Sequence[str] = ()
    answers: Sequence[Answer] = ()

    @property
    def lines(self) -> list[str]:
        answers = (" ".join([question, *sentences]) for question, sentences in self.answers)
        lines = *self.opening, " ".join(self.verdict), *answers
        return [printable(line) for line in lines if line]


def finding(summary: AnySummary) -> str:
    """A few lines, of which the first is the headline. Small groups are suppressed."""
    return "\n".join(find(View(summary)).lines)


def find(view: View) -> Finding:
    if view.summary.study or view.summary.generated:
        return Finding(list(synthetic.opening(view)))
    answers = [answer for topic in (*TOPICS, inputs) for answer in topic.answers(view)]
    if view.settings.get("validate_only"):
        return Finding(
            [f"The input is usable: {inputs.size(view)}. Nothing was solved."], (), answers
        )
    return Finding(list(gap.opening(view)), gap.verdict(view), answers)
