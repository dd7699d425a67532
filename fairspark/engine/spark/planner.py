"""Cut the steps that a program has asked for into stages, with one exchange between two."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from fairspark.engine.spark.stages import Name, Stage, Step, own_part

Kind = Literal["number", "scan", "step", "recomputed", "exchange"]


@dataclass(eq=False)
class Value:
    """How a distributed value is made, and where it is if it has been. Names rise with age."""

    name: int
    kind: Kind
    function: Callable[..., Any] | None = None
    arguments: tuple[Any, ...] = ()
    source: Any = None  # the rows of a scan
    receivers: int = 0  # of an exchange
    is_cached: bool = False
    checkpoint: Any = None

    @property
    def is_stored(self) -> bool:
        return self.is_cached or self.checkpoint is not None

    @property
    def is_made_where_used(self) -> bool:
        return self.kind in ("number", "recomputed")

    @property
    def inputs(self) -> list["Value"]:
        """What it still waits for."""
        return [] if self.is_stored else [a for a in self.arguments if isinstance(a, Value)]


@dataclass(frozen=True)
class Job:
    """Stages that Spark runs in one go."""

    stages: list[Stage]
    values: dict[int, Value]
    uses_cache: bool  # if not, all that a stage needs comes in its rows


def plan(wanted: Iterable[Value], blocks: int, uses_cache: bool) -> Job:
    """Stages of which the last has the wanted values in its cache."""
    wanted = set(wanted)
    values = ancestry(wanted)
    earliest = _earliest(values)
    stages = [Stage(blocks) for _ in range(max(earliest.values(), default=0) + 1)]
    used_in: dict[Value, set[int]] = defaultdict(set, {v: {len(stages) - 1} for v in wanted})
    for value in reversed(values):
        uses = used_in[value]
        if value.is_stored:
            if not (uses_cache and value.is_cached):
                # The cache is filled in the first stage. Later, the tasks that read a checkpoint
                # would share a Spark stage with the blocks' own, and Spark gives up waiting for
                # any task's executor if some tasks of the stage have none.
                for at in [0] if uses_cache else uses:
                    stages[at].from_checkpoints.add(value.name)
            continue
        # What waits for no message is made as late as it can be.
        made_in = uses if value.is_made_where_used else {earliest.get(value, min(uses))}
        for at in made_in:
            _make(value, stages, at, uses_cache)
            # What an exchange sends is needed one stage earlier.
            for source in value.inputs:
                used_in[source].add(at - (value.kind == "exchange"))
        if not value.is_made_where_used and (value in wanted or uses != made_in):
            stages[min(made_in)].stores.add(value.name)
            if value not in wanted:
                stages[max(uses)].used_up.add(value.name)
            for stage in [] if uses_cache else stages[min(made_in) : max(uses)]:
                stage.passed_on.add(value.name)
    return Job(stages, {value.name: value for value in values}, uses_cache)


def ancestry(wanted: set[Value]) -> list[Value]:
    """The wanted values and all that they wait for, oldest first."""
    found, frontier = set(wanted), list(wanted)
    while frontier:
        new = set(frontier.pop().inputs) - found
        found |= new
        frontier += new
    return sorted(found, key=lambda value: value.name)


def _make(value: Value, stages: list[Stage], at: int, uses_cache: bool) -> None:
    """Put the value first in a stage. Values come newest first, so each precedes its uses."""
    stage = stages[at]
    if value.function:
        given = [Name(a.name) if isinstance(a, Value) else a for a in value.arguments]
        stage.steps.insert(0, Step(value.name, value.function, given))
    elif value.kind == "exchange":
        stage.inboxes[value.name], sending = value.receivers, stages[at - 1]
        sending.outboxes[value.name] = value.inputs[0].name
        sending.receivers = max(sending.receivers, value.receivers)
        if not uses_cache:
            sending.passed_on.add(own_part(value.name))
    else:
        (stage.scans if value.kind == "scan" else stage.numbers).add(value.name)


def _earliest(values: list[Value]) -> dict[Value, int]:
    """The first stage that can have each value, for those that wait for a scan or a message."""
    earliest: dict[Value, int] = {}
    for value in (value for value in values if not value.is_stored):
        waits = [earliest[source] for source in value.inputs if source in earliest]
        if value.kind == "exchange":
            earliest[value] = max(waits, default=0) + 1
        elif waits or value.kind == "scan":
            earliest[value] = max(waits, default=0)
    return earliest
