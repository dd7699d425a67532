"""What a run found, in plain words: a headline, and answers to the questions that it raises."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairspark.report.markup import Html, note
from fairspark.report.topics import (
    causes,
    gap,
    headline,
    inputs,
    rankings,
    remedies,
    synthetic,
    trend,
)
from fairspark.report.view import Group, View
from fairspark.report.wording import printable
from fairspark.results.summary import AnySummary


class Answer(NamedTuple):
    question: str
    sentences: list[str]  # the first is the conclusion
    figures: list[Html]


class Finding(NamedTuple):
    opening: list[str]  # the first line is the headline
    verdict: Sequence[str]
    answers: Sequence[Answer]

    @property
    def lines(self) -> list[str]:
        answers = (" ".join([question, *said]) for question, said, _ in self.answers if said)
        return [line for line in (*self.opening, " ".join(self.verdict), *answers) if line]


def finding(summary: AnySummary) -> str:
    """A few lines, of which the first is the headline. Small groups are suppressed."""
    return "\n".join(find(View(summary)).lines)


def find(view: View) -> Finding:
    opening, verdict = headline.opening(view), headline.verdict(view)
    return Finding([*map(printable, opening)], [*map(printable, verdict)], [*_answers(view)])


def _answers(view: View) -> Iterator[Answer]:
    """In the order in which a reader asks."""

    def ask(question: str, answer: Iterable[str], about: Group | None = None) -> Answer:
        parts = list(answer)
        said = [printable(part) for part in parts if not isinstance(part, Html)]
        figures = [part for part in parts if isinstance(part, Html)]
        if about and view.leading is not view.protected:  # "the group" could mean either
            name = printable(about.quoted_name)
            if said:
                said[0] = f"For {name}, {said[0][0].lower()}{said[0][1:]}"
            if figures and about is view.protected:
                figures.insert(0, note(f"Here, “the group” means accounts with {name}."))
        return Answer(question, said, figures)

    summary = view.summary
    if summary.generated:
        yield ask("What was generated?", synthetic.generated(summary.generated))
    if summary.study:
        yield ask("How do size and homophily move the rank?", synthetic.shares(summary.study))
        yield ask("What does each node see?", synthetic.personal_shares(summary.study))
    yield ask("Which groups fall short?", gap.short_groups(view))
    if group := view.leading:
        yield ask("How large is the gap?", gap.size(view, group))
        yield ask("Could it be chance?", gap.chance(view, group), group)
        yield ask("And by your own score?", gap.own_score(view, group), group)
    if summary.inferred:
        yield ask("And with uncertain labels?", gap.inferred(summary.inferred))
    if group:
        yield ask("Why?", causes.why(view, group), group)
    if group := view.protected:
        yield ask("Which way is it moving?", trend.course(view, group), group)
        yield ask("What would the changes do?", remedies.what_if(view), group)
        yield ask("What can be done?", remedies.advice(view, group), group)
        yield ask("What would ranking fairly do?", rankings.fair_ranking(view, group), group)
    if summary.comparison:
        yield ask("How do the methods compare?", rankings.comparison(summary.comparison))
    if summary.fair_list:
        yield ask("What does the fair list hold?", rankings.fair_list(view, summary.fair_list))
    if summary.seed_lists:
        yield ask("What would users be shown?", rankings.seed_lists(view, summary.seed_lists))
    if summary.input:
        yield ask("Is anything odd in the input?", inputs.oddities(view, summary.input))
    yield ask("What is withheld?", inputs.withheld(view))
