"""Blocks that only note the steps, until the program looks at a value.

Each look is one job. It computes all that the program still refers to, and leaves it in the cache
of each block's executor, so that only messages are shuffled. The cache may be gone at any time.
Then the jobs since the last checkpoint run again without it, and shuffle their values too.
"""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from fairspark.engine.array import Blocks, Distributed, Part, map_blocks
from fairspark.engine.encoding import decode
from fairspark.engine.spark.cache import CacheMiss
from fairspark.engine.spark.checksum import MODULUS
from fairspark.engine.spark.chunks import Mail
from fairspark.engine.spark.planner import Job, Kind, Value, plan
from fairspark.engine.spark.stages import HALT, RESULTS, own_part
from fairspark.errors import FairsparkError
from fairspark.progress import log

Result = TypeVar("Result")

# So that a lost executor costs minutes at most, and checkpoints a small part of the time.
_SECONDS_BETWEEN_CHECKPOINTS = 300.0
_WORK_PER_CHECKPOINT = 20  # times as long as the last one took


class LazyBlocks(Blocks):
    def __init__(self, blocks: int) -> None:
        self.count = blocks
        self.generation = 0  # rises with each miss, so that files from before it are never read
        self._names = count(0, 2)  # an exchange takes the next one too
        self._referred_to: WeakValueDictionary[int, Distributed[Any]] = WeakValueDictionary()
        self._cached: set[Value] = set()
        self._files: set[int] = set()  # all that is in the cache, what passed between stages too
        self._since_checkpoint: list[set[Value]] = []  # what each job was to store
        self._next_checkpoint = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
        self.looks_without_cache: float = 0
        self._checksums: list[Distributed[int]] = []  # of each input
        self._first_checksums: list[int] = []  # as the first job found them

    @abstractmethod
    def collect(self, job: Job) -> list[Mail]:
        """Run a job, and return what its last stage sent from each block."""

    @abstractmethod
    def write_checkpoint(self, job: Job) -> tuple[Any, list[Mail]]:
        """Run a job, and store its last stage's parcels. Those that halt are returned as well."""

    def discard_cache(self) -> None:
        """Free the disks of what is of no more use."""

    def pieces_of(self, scan: Distributed[list[tuple[int, Any]]]) -> Distributed[list[Any]]:
        """Each piece of a scan comes with the checksum of the rows that it was cut from."""
        self._checksums.append(map_blocks(lambda own: sum(mark for mark, _ in own) % MODULUS, scan))
        return map_blocks(lambda own: [piece for _, piece in own], scan)

    def numbers(self) -> Distributed[int]:
        return self.note("number")

    def map_blocks(self, step: Callable[..., Part], arguments: Sequence[Any]) -> Distributed[Part]:
        given = tuple(a.content if isinstance(a, Distributed) else a for a in arguments)
        return self.note("step", function=step, arguments=given)

    def recomputed(self, step: Callable[..., Part], arguments: Sequence[Any]) -> Distributed[Part]:
        result = self.map_blocks(step, arguments)
        result.content.kind = "recomputed"
        return result

    def exchange(
        self, outboxes: Distributed[list[Part]], receivers: int
    ) -> Distributed[list[Part]]:
        return self.note("exchange", arguments=(outboxes.content,), receivers=receivers)

    def gather(self, values: Sequence[Distributed[Any]]) -> list[list[Any]]:
        copies = [map_blocks(_same, v) if v.content.is_made_where_used else v for v in values]
        unknown = self._checksums[len(self._first_checksums) :]
        asked = [value.content for value in (*copies, *unknown)]
        by_block = self.recovering(lambda uses_cache: self._look(asked, uses_cache))
        found = [list(parts) for parts in zip(*by_block, strict=True)]
        self._first_checksums += [parts[0] for parts in found[len(copies) :]]
        return found[: len(copies)]

    def note(self, kind: Kind, **details: Any) -> Distributed[Any]:
        value = Value(next(self._names), kind, **details)
        noted: Distributed[Any] = Distributed(self, value)
        self._referred_to[value.name] = noted
        return noted

    def recovering(self, attempt: Callable[[bool], Result]) -> Result:
        """Call `attempt(uses_cache)`: with the cache unless that has failed lately."""
        if not self.looks_without_cache:
            try:
                return attempt(True)
            except CacheMiss:
                self._recover()
        self.looks_without_cache -= 1
        return attempt(False)

    def _look(self, asked: list[Value], uses_cache: bool) -> list[list[Any]]:
        live = {kept for v in self._referred_to.values() for kept in _to_store(v.content)}
        if not uses_cache:
            self._checkpoint(live, uses_cache)
        new = {value for value in live if not value.is_stored}
        if not new and not asked:
            return []
        job = plan([*new, *asked], self.count, uses_cache)
        job.stages[-1].results = [value.name for value in asked]
        if uses_cache:
            self._make_room(job, live)
        mail = _unless_halted(self.collect(job))
        if uses_cache:
            self._cached |= new | {value for value in job.values.values() if value.is_stored}
            for value in self._cached:
                value.is_cached = True
            self._since_checkpoint.append(new)
            self._checkpoint_if_due(live)
        return [decode(own[RESULTS][0]) for own in mail] if asked else []

    def _checkpoint_if_due(self, live: set[Value]) -> None:
        if (began := time.monotonic()) > self._next_checkpoint:
            self._checkpoint(live, uses_cache=True)
            self._since_checkpoint.clear()
            pause = _WORK_PER_CHECKPOINT * (time.monotonic() - began)
            self._next_checkpoint = time.monotonic() + max(pause, _SECONDS_BETWEEN_CHECKPOINTS)

    def _make_room(self, job: Job, live: set[Value]) -> None:
        """Have the job delete from the cache what neither it nor the program can still ask for."""
        needed = live.union(job.values.values())
        for value in self._cached - needed:
            value.is_cached = False
        self._cached &= needed
        job.stages[0].obsolete = self._files - {value.name for value in self._cached}
        self._files -= job.stages[0].obsolete
        for stage in job.stages:
            self._files.update(stage.stores, stage.from_checkpoints, map(own_part, stage.outboxes))

    def _checkpoint(self, values: Iterable[Value], uses_cache: bool) -> None:
        """Store these where they outlive the executors."""
        wanted = {value for value in values if value.checkpoint is None}
        if wanted:
            job = plan(wanted, self.count, uses_cache)
            job.stages[-1].passed_on = {value.name for value in wanted}
            checkpoint, halts = self.write_checkpoint(job)
            _unless_halted(halts)
            for value in wanted:  # how it was made can now be forgotten
                value.checkpoint, value.function, value.arguments = checkpoint, None, ()

    def _recover(self) -> None:
        log.info("  An executor's cache is gone, so the steps since the last checkpoint run again.")
        for value in self._cached:
            value.is_cached = False
        self._cached, self._files = set(), set()
        self.generation += 1
        self.discard_cache()
        # A cache that keeps failing, as where local files are forbidden, is tried less often.
        self.looks_without_cache = 4 ** (self.generation - 1)
        while self._since_checkpoint:
            self._checkpoint(self._since_checkpoint.pop(0), uses_cache=False)
        known = [own.content for own in self._checksums[: len(self._first_checksums)]]
        if known and self._look(known, uses_cache=False)[0] != self._first_checksums:
            raise FairsparkError(
                "The input had to be read again, and has changed meanwhile. Run the job again, on "
                "a snapshot of it."
            )


def _to_store(value: Value) -> Iterator[Value]:
    """What must be stored for the value to be had later."""
    if value.is_made_where_used:
        for source in value.inputs:
            yield from _to_store(source)
    else:
        yield value


def _unless_halted(mail: list[Mail]) -> list[Mail]:
    causes = [decode(data) for own in mail for data in own.get(HALT, {}).values()]
    if causes:
        raise next(filter(None, causes), CacheMiss())
    return mail


def _same(part: Part) -> Part:
    return part
