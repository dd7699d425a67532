"""What checking found in some rows. The tallies of a table's splits add up to the table's."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa

from fairspark.errors import FairsparkError

REJECTED = pa.schema(dict.fromkeys(("table", "reason", "row"), pa.string()))


@dataclass
class Tally:
    rows: int = 0
    bad: Counter[str] = field(default_factory=Counter)  # by reason
    doubtful: Counter[str] = field(default_factory=Counter)  # likewise, but never to be dropped
    has_text_ids: bool = False
    text_ids: int = 0  # where all ids were taken to be integers
    id_words: Counter[str] = field(default_factory=Counter)  # the words for null among the ids
    word_ids: int = 0  # other ids that are words, among the first
    null_labels: int = 0
    filled: Counter[str] = field(default_factory=Counter)  # the values in each label column
    examples: dict[str, str] = field(default_factory=dict)  # a row for each reason, as JSON

    def __add__(self, other: "Tally") -> "Tally":
        filled = self.filled.copy()
        filled.update(other.filled)  # which keeps a count of 0, as + does not
        return Tally(
            rows=self.rows + other.rows,
            bad=self.bad + other.bad,
            doubtful=self.doubtful + other.doubtful,
            has_text_ids=self.has_text_ids or other.has_text_ids,
            text_ids=self.text_ids + other.text_ids,
            id_words=self.id_words + other.id_words,
            word_ids=self.word_ids + other.word_ids,
            null_labels=self.null_labels + other.null_labels,
            filled=filled,
            examples=other.examples | self.examples,
        )


class TextIdsError(FairsparkError):
    """The ids must be read again, as text. The arguments are the words for null that are ids."""


class DamageError(FairsparkError):
    """Its arguments are a message, a table's name, and an example that only some logs may show."""
