"""Cut the steps that an algorithm has asked for into stages, with one exchange between two."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fairspark.engine.spark.chunks import Mail, dump


@dataclass(eq=False)
class Value:
    """A step that is yet to run, or the place of its result. Names rise in order of creation."""

    name: int
    kind: Literal["number", "scan", "each", "recomputed", "exchange", "stored"]
    step: Callable[..., Any] | None = None
    arguments: tuple[Any, ...] = ()
    home: Any = None

    @property
    def inputs(self) -> list["Value"]:
        return [argument for argument in self.arguments if isinstance(argument, Value)]


class Name(NamedTuple):
    """Stands for a value among the arguments of a step that is sent to the executors."""

    name: int


@dataclass
class Stage:
    """What one task does for one block."""

    blocks: int
    numbers: set[int] = field(default_factory=set)
    scans: set[int] = field(default_factory=set)
    inboxes: set[int] = field(default_factory=set)
    loads: set[int] = field(default_factory=set)
    steps: list[tuple[int, Callable[..., Any], list[Any]]] = field(default_factory=list)
    sends: dict[int, int] = field(default_factory=dict)  # an exchange's name to its outboxes'
    keeps: set[int] = field(default_factory=set)

    def provide(self, value: Value) -> None:
        """Have the value ahead of those that were provided before."""
        if value.step:
            given = [Name(a.name) if isinstance(a, Value) else a for a in value.arguments]
            self.steps.insert(0, (value.name, value.step, given))
        else:
            sources = {"stored": self.loads, "number": self.numbers, "scan": self.scans}
            sources.get(value.kind, self.inboxes).add(value.name)

    def run(self, block: int, mail: Mail) -> Iterator[tuple[int, int, int, bytes]]:
        """Yield (receiving block, name, sender, bytes)."""
        values: dict[int, Any] = dict.fromkeys(self.numbers, block)
        uses = Counter(a.name for *_, given in self.steps for a in given if isinstance(a, Name))
        uses.update(self.sends.values())
        for name in self.keeps:
            if name in values or name in self.scans or name in self.inboxes or name not in mail:
                uses[name] += 1
            else:
                yield block, name, 0, mail[name][0]  # passing through, so no need to open it
        opened = self.keeps - (mail.keys() - self.scans - self.inboxes)

        def take(name: int) -> Any:
            if name not in values:
                values[name] = self._open(name, mail.pop(name, {}))
            uses[name] -= 1
            return values[name] if uses[name] else values.pop(name)

        for name, step, given in self.steps:
            values[name] = step(*[take(a.name) if isinstance(a, Name) else a for a in given])
        for name, outboxes in self.sends.items():
            for receiver, message in zip(range(self.blocks), take(outboxes), strict=True):
                yield receiver, name, block, dump(message)
        for name in opened:
            yield block, name, 0, dump(take(name))

    def _open(self, name: int, by_sender: dict[int, bytes]) -> Any:
        parts = [pickle.loads(by_sender.pop(sender)) for sender in sorted(by_sender)]
        if name in self.scans:
            return parts
        if len(parts) != (self.blocks if name in self.inboxes else 1):
            raise RuntimeError("Spark did not bring all of a block's rows to one task.")
        return parts if name in self.inboxes else parts[0]


def ancestry(wanted: list[Value]) -> list[Value]:
    """The wanted values and all that they are computed from, oldest first."""
    found, frontier = set(wanted), list(wanted)
    while frontier:
        new = set(frontier.pop().inputs) - found
        found |= new
        frontier += new
    return sorted(found, key=lambda value: value.name)


def plan(wanted: list[Value], blocks: int) -> list[Stage]:
    """Stages of which the last keeps the wanted values."""
    values = ancestry(wanted)
    place = _earliest(values)
    stages = [Stage(blocks) for _ in range(max(place.values(), default=0) + 1)]
    used_in: dict[Value, set[int]] = defaultdict(
        set, {value: {len(stages) - 1} for value in wanted}
    )
    for value in reversed(values):
        uses = used_in[value]
        if value.kind in ("stored", "number", "recomputed"):
            made_in = uses
        else:
            # What waits for no message is computed as late as it can be, so never carried idly.
            first = place.get(value, min(uses))
            made_in = {first}
            for stage in stages[first : max(uses)]:
                stage.keeps.add(value.name)
        for at in made_in:
            stages[at].provide(value)
            if value.kind == "exchange":
                stages[at - 1].sends[value.name] = value.inputs[0].name
            for source in value.inputs:
                used_in[source].add(at - (value.kind == "exchange"))
    stages[-1].keeps = {value.name for value in wanted}
    return stages


def _earliest(values: list[Value]) -> dict[Value, int]:
    """The first stage that can have each value, for those that wait for a scan or a message."""
    place: dict[Value, int] = {}
    for value in values:
        waits = [place[source] for source in value.inputs if source in place]
        if value.kind == "exchange":
            place[value] = max(waits, default=0) + 1
        elif waits or value.kind == "scan":
            place[value] = max(waits, default=0)
    return place
