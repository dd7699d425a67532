"""Check the rows on their way to the blocks, and give no verdict on an input that is damaged."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import exchange, map_blocks
from fairspark.engine.program import Outcome, Partitioner, Pieces, Program
from fairspark.errors import FairsparkError
from fairspark.graph.ids import keys_for
from fairspark.graph.partitioning import partition_edges, partition_rows
from fairspark.io.reading.checking import REJECTED, Checked, Checker, Tally
from fairspark.settings.parsing import flag
from fairspark.settings.tables import Input

SCREENING = "screening"  # among a program's inputs: each block's Screening
_FEW_ROWS = 10  # so many may be dropped from a small table, up to half of it


class TextIdsError(FairsparkError):
    """The ids must be read again, as text. The arguments are the words for null that are ids."""


class DamageError(FairsparkError):
    """Its arguments are a message, a table's name, and an example that only some logs may show."""


class StatedSize(NamedTuple):
    """What the first lines of an edge list say of its size, or may say."""

    announced_rows: int = 0  # in a comment, as SNAP's files have
    first_row: tuple[int, int] | None = None  # if it could be the numbers of nodes and of edges


@dataclass(frozen=True)
class Screening:
    """What was learnt of the input as it was read."""

    has_text_ids: bool = False
    stated: StatedSize = field(default_factory=StatedSize)
    tallies: Mapping[str, Tally] = field(default_factory=dict)  # by the name of the input


def partitioner(name: str, checker: Checker) -> Partitioner:
    """It runs where the rows are read, so they are scanned only once."""
    settings = checker.request.settings
    partition = partition_rows if settings.drop_unlisted else _plain_partitioner(name, settings)
    return partial(_check_and_partition, checker, partition)


def screened(
    program: Program,
    settings: Input,
    screening: Screening,
    blanks: Mapping[str, Checked],
    inputs: Pieces,
) -> Outcome:
    """Run a program on the good rows. A blank stands in where an input had no rows at all."""
    good: Pieces = {name: map_blocks(_good, own, blanks[name]) for name, own in inputs.items()}
    good[SCREENING] = map_blocks(_tallied, screening, list(inputs), *inputs.values())
    rejected = map_blocks(_rejected, *inputs.values()) if settings.bad_rows == "drop" else None
    inputs.clear()
    if settings.drop_unlisted:
        good |= _between_listed_nodes(good, settings)
    outcome = program(good)
    assert outcome.summary.input
    if not outcome.summary.input.bad_rows:
        return outcome
    return replace(outcome, tables=outcome.tables | {"rejected": rejected})


def judge_rows(tallies: Mapping[str, Tally], settings: Input) -> None:
    """Raise unless the rows that are left can stand for the input."""
    # A word such as NULL is an id if the node table lists it or, without one, among other words.
    listing = tallies.get("nodes") or tallies.get("edges", Tally())
    listed_words = listing.id_words if "nodes" in tallies or listing.word_ids else {}
    others = [tally for name, tally in tallies.items() if name != "nodes"]
    is_listed = any(word in listed_words for tally in others for word in tally.id_words)
    if is_listed or any(tally.text_ids for tally in tallies.values()):
        raise TextIdsError(*listed_words)
    for name, tally in tallies.items():
        bad = sum(tally.bad.values())
        if tally.doubtful:
            reasons, advice = tally.doubtful, "They cannot be dropped."
        elif not bad:
            continue
        elif name.startswith("blocked_"):
            reasons, advice = tally.bad, "Mend them: dropping them would allow what they forbid."
        elif settings.bad_rows == "stop":
            reasons, advice = tally.bad, "Mend them, or set them aside with --bad-rows drop."
        elif bad > max(settings.max_bad_rows * tally.rows, min(_FEW_ROWS, tally.rows / 2)):
            reasons = tally.bad
            advice = (
                f"That is {bad / tally.rows:.0%} of them. To drop so many, raise --max-bad-rows."
            )
        else:
            continue
        found = "; ".join(f"{why} ({count:,})" for why, count in reasons.most_common())
        message = f"The input has bad rows: {table_name(name)}: {found}. {advice}"
        raise DamageError(message, name, tally.examples[reasons.most_common(1)[0][0]])


def table_name(name: str) -> str:
    """What messages call an input."""
    return name if name in ("edges", "nodes") else flag(name)


def _plain_partitioner(name: str, settings: Input) -> Partitioner:
    if name == "edges":
        return partial(partition_edges, settings.undirected)
    return partition_rows


def _check_and_partition(
    checker: Checker, partition: Partitioner, rows: pa.Table, blocks: int
) -> list[Checked]:
    """Each block gets its piece of the good rows, and some of the bad. The first gets the tally."""
    good, tally, rejected = checker(rows)
    cuts = np.array_split(np.arange(len(rejected)), blocks)
    return [
        Checked(
            piece, Tally() if block else tally, rejected.take(cuts[block]) if rejected else rejected
        )
        for block, piece in enumerate(partition(good, blocks))
    ]


def _good(checked: list[Checked], blank: Checked) -> list[pa.Table]:
    return [own.good for own in checked or [blank]]


def _tallied(screening: Screening, names: list[str], *inputs: list[Checked]) -> list[Screening]:
    sums = (sum((own.tally for own in checked), Tally()) for checked in inputs)
    return [replace(screening, tallies=dict(zip(names, sums, strict=True)))]


def _rejected(*inputs: list[Checked]) -> pa.Table:
    parts = (own.rejected for checked in inputs for own in checked)
    return pa.concat_tables([REJECTED.empty_table(), *parts])


def _between_listed_nodes(good: Pieces, settings: Input) -> Pieces:
    """The edges and the nodes came as plain rows, and are partitioned again once filtered."""
    tables = {name: map_blocks(pa.concat_tables, good[name]) for name in ("edges", "nodes")}
    listed = map_blocks(lambda rows: pc.unique(rows["id"]), tables["nodes"])
    ends = (
        map_blocks(pa.ChunkedArray.combine_chunks, tables["edges"][end]) for end in ("src", "dst")
    )
    sources, targets = (keys_for(listed, ids) for ids in ends)
    is_kept = (sources >= 0) & (targets >= 0)
    tables["edges"] = map_blocks(lambda rows, kept: rows.filter(kept), tables["edges"], is_kept)
    count = listed.blocks.count
    return {
        name: exchange(map_blocks(_plain_partitioner(name, settings), rows, count))
        for name, rows in tables.items()
    }
