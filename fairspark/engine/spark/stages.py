"""What one task does for one block, between two exchanges."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairspark.engine.encoding import decode, encode
from fairspark.engine.spark.cache import Cache, CacheMiss
from fairspark.engine.spark.chunks import Mail, Parcel
from fairspark.errors import FairsparkError

# The names of parcels that are no stored value.
MESSAGES = -1  # all that one block sends another in a stage
RESULTS = -2  # for the driver
HALT = -3  # why a task could not go on. Later stages pass it on to the driver
NOTHING = -4  # only there because Spark skips a task that gets no row


class Name(NamedTuple):
    """Stands for a value among the arguments of a step."""

    name: int


class Step(NamedTuple):
    name: int  # of its result
    function: Callable[..., Any]
    arguments: list[Any]


@dataclass
class Stage:
    """Values go by their names. Any that is not made here or received is in the cache."""

    blocks: int
    obsolete: set[int] = field(default_factory=set)  # to delete from the cache before the steps
    used_up: set[int] = field(default_factory=set)  # and after them
    from_checkpoints: set[int] = field(default_factory=set)  # come with the messages
    numbers: set[int] = field(default_factory=set)  # stand for the block's number
    scans: set[int] = field(default_factory=set)  # come from the input, in pieces
    inboxes: dict[int, int] = field(default_factory=dict)  # how many blocks receive each exchange
    steps: list[Step] = field(default_factory=list)
    stores: set[int] = field(default_factory=set)  # to put in the cache
    outboxes: dict[int, int] = field(default_factory=dict)  # the value that each exchange sends
    receivers: int = 0  # blocks with a lower number than this get messages from the stage
    passed_on: set[int] = field(default_factory=set)  # to the next stage, or into a checkpoint
    results: list[int] = field(default_factory=list)

    def run(self, block: int, mail: Mail, cache: Cache) -> Iterator[Parcel]:
        try:
            if HALT in mail:
                raise decode(next(iter(mail[HALT].values()))) or CacheMiss
            yield from _Task(self, block, mail, cache).run()
        except (CacheMiss, FairsparkError) as error:
            cause = encode(error if isinstance(error, FairsparkError) else None)
            for receiver in {block, *range(self.receivers)}:
                yield Parcel(receiver, HALT, block, cause)


def own_part(exchange: int) -> int:
    """The name of what a block sends to itself in an exchange, which stays in its cache."""
    return exchange + 1


class _Task:
    def __init__(self, stage: Stage, block: int, mail: Mail, cache: Cache) -> None:
        self.stage, self.block, self.mail, self.cache = stage, block, mail, cache
        self.values: dict[int, Any] = dict.fromkeys(stage.numbers, block)
        # A value is let go after its last use, to keep the worker's memory low.
        arguments = (argument for step in stage.steps for argument in step.arguments)
        self.uses = Counter(a.name for a in arguments if isinstance(a, Name))
        self.uses.update([*stage.outboxes.values(), *stage.results])

    def run(self) -> Iterator[Parcel]:
        stage, block = self.stage, self.block
        self.cache.delete(stage.obsolete)
        self._receive()
        for name, function, arguments in stage.steps:
            given = (self._take(a.name) if isinstance(a, Name) else a for a in arguments)
            self._keep(name, function(*given))
        yield from self._send()
        for name in stage.passed_on:
            yield Parcel(block, name, 0, [self.cache.get(name)])
        if stage.results:
            yield Parcel(block, RESULTS, 0, encode(list(map(self._take, stage.results))))
        self.cache.delete([*stage.used_up, *map(own_part, stage.inboxes)])

    def _receive(self) -> None:
        stage, mail = self.stage, self.mail
        for name in stage.scans:
            pieces = mail.pop(name, {})
            self._keep(name, [decode(pieces.pop(sender)) for sender in sorted(pieces)])
        for name in [name for name in mail if name >= 0]:
            self.cache.put(name, [mail.pop(name)[0]])
        sent = {sender: decode(data) for sender, data in mail.pop(MESSAGES, {}).items()}
        for name, receivers in stage.inboxes.items():
            if self.block < receivers and len(sent) < stage.blocks:
                raise RuntimeError("Spark did not bring all of a block's rows to one task.")
            inbox = [sent.get(sender, {}).pop(name, None) for sender in range(stage.blocks)]
            inbox[self.block] = decode(self.cache.get(own_part(name)))
            self._keep(name, inbox)

    def _send(self) -> Iterator[Parcel]:
        outboxes = {name: self._take(source) for name, source in self.stage.outboxes.items()}
        for name, outbox in outboxes.items():
            self.cache.put(own_part(name), encode(outbox[self.block]))
        if outboxes:  # even with nothing in it, since Spark skips a task that gets no row
            yield Parcel(self.block, MESSAGES, self.block, encode({}))
        for receiver in set(range(self.stage.receivers)) - {self.block}:
            messages = {name: outbox[receiver] for name, outbox in outboxes.items()}
            yield Parcel(receiver, MESSAGES, self.block, encode(messages))

    def _keep(self, name: int, value: Any) -> None:
        if name in self.stage.stores:
            self.cache.put(name, encode(value))
        if self.uses[name]:
            self.values[name] = value

    def _take(self, name: int) -> Any:
        if name not in self.values:
            self.values[name] = decode(self.cache.get(name))
        self.uses[name] -= 1
        return self.values[name] if self.uses[name] else self.values.pop(name)
