"""A runner that only notes the steps, until the algorithm has to see a value."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from fairspark.engine.array import Blocks, Distributed, Part
from fairspark.engine.spark.stages import Value

_NEVER_STORED = "number", "recomputed"


class LazyBlocks(Blocks):
    def __init__(self, blocks: int) -> None:
        self.count = blocks
        self._names = count()
        self._referred_to: WeakValueDictionary[int, Distributed[Any]] = WeakValueDictionary()

    @abstractmethod
    def compute(self, wanted: list[Value]) -> Any:
        """Run the steps, store the wanted values, and return their home."""

    @abstractmethod
    def fetch(self, stored: list[Value]) -> list[list[Any]]: ...

    def numbers(self) -> Distributed[int]:
        return self.note("number")

    def map_blocks(self, step: Callable[..., Part], arguments: Sequence[Any]) -> Distributed[Part]:
        given = tuple(a.content if isinstance(a, Distributed) else a for a in arguments)
        return self.note("each", step=step, arguments=given)

    def recomputed(self, step: Callable[..., Part], arguments: Sequence[Any]) -> Distributed[Part]:
        spread = self.map_blocks(step, arguments)
        spread.content.kind = "recomputed"
        return spread

    def exchange(self, outboxes: Distributed[list[Part]]) -> Distributed[list[Part]]:
        return self.note("exchange", arguments=(outboxes.content,))

    def gather(self, spreads: Sequence[Distributed[Any]]) -> list[list[Any]]:
        spreads = [self.copy(s) if s.content.kind in _NEVER_STORED else s for s in spreads]
        # What the algorithm no longer refers to it cannot ask for again, so that is not stored.
        _ = [spread.content for spread in spreads]
        if wanted := list(
            {v for spread in self._referred_to.values() for v in _unstored(spread.content)}
        ):
            home = self.compute(wanted)
            for value in wanted:
                value.kind, value.step, value.arguments, value.home = "stored", None, (), home
        return self.fetch([spread.content for spread in spreads]) if spreads else []

    def copy(self, spread: Distributed[Part]) -> Distributed[Part]:
        return self.map_blocks(lambda part: part, [spread])

    def note(self, kind: Any, **details: Any) -> Distributed[Any]:
        spread: Distributed[Any] = Distributed(self, Value(next(self._names), kind, **details))
        self._referred_to[spread.content.name] = spread
        return spread


def _unstored(value: Value) -> Iterator[Value]:
    """What must yet be stored for the value to be had later."""
    if value.kind in _NEVER_STORED:
        for source in value.inputs:
            yield from _unstored(source)
    elif value.kind != "stored":
        yield value
