"""The local engine: all blocks in this process."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa

from fairspark.engine.array import Blocks, Distributed, Part
from fairspark.engine.program import Outcome, Partitioner, Program
from fairspark.engine.threads import in_parallel


class LocalSource(NamedTuple):
    splits: Sequence[Callable[[], pa.Table]]  # each reads some rows, on any thread
    partition: Partitioner


def execute_locally(program: Program, sources: dict[str, LocalSource], blocks: int = 1) -> Outcome:
    """All of the outcome's tables are Arrow tables."""
    runner = LocalBlocks(blocks)
    outcome = program({name: runner.scan(source) for name, source in sources.items()})
    tables = {
        name: pa.concat_tables(table.content) if isinstance(table, Distributed) else table
        for name, table in outcome.tables.items()
    }
    return Outcome(outcome.summary, tables)


class LocalBlocks(Blocks):
    def __init__(self, count: int) -> None:
        self.count = count

    def scan(self, source: LocalSource) -> Distributed[list[Any]]:
        cut = in_parallel(lambda read: source.partition(read(), self.count), source.splits)
        return Distributed(self, [[pieces[block] for pieces in cut] for block in range(self.count)])

    def numbers(self) -> Distributed[int]:
        return Distributed(self, list(range(self.count)))

    def map_blocks(self, step: Callable[..., Part], arguments: Sequence[Any]) -> Distributed[Part]:
        columns = [a.content if isinstance(a, Distributed) else [a] * self.count for a in arguments]
        return Distributed(self, [step(*row) for row in zip(*columns, strict=True)])

    def map_concurrently(self, work: Callable[[Any], Part], items: Sequence[Any]) -> list[Part]:
        # With fewer items than cores, it is better that each item's products use them all.
        return in_parallel(work, items) if len(items) >= pa.cpu_count() else list(map(work, items))

    def both(self, first: Callable[[], Part], second: Callable[[], Part]) -> tuple[Part, Part]:
        if pa.cpu_count() == 1:
            return super().both(first, second)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(first)
            other = second()
            return running.result(), other

    def exchange(
        self, outboxes: Distributed[list[Part]], receivers: int
    ) -> Distributed[list[Part]]:
        return Distributed(self, [list(inbox) for inbox in zip(*outboxes.content, strict=True)])

    def gather(self, values: Sequence[Distributed[Any]]) -> list[list[Any]]:
        return [value.content for value in values]
