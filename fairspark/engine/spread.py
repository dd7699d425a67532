"""Values that have one part in each block, and all that can be done with them.

An algorithm is ordinary Python over three operations: `each` works within the blocks, `exchange`
passes messages between them, and `gather` brings small values to the algorithm. Only `gather`
waits, so on Spark the exchanges that do not depend on each other share one join.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

Part = TypeVar("Part")


class Blocks(ABC):
    """What a runner provides."""

    count: int

    @abstractmethod
    def numbers(self) -> "Spread[int]":
        """Each block's number, from 0."""

    @abstractmethod
    def each(self, step: Callable[..., Part], arguments: Sequence[Any]) -> "Spread[Part]": ...

    @abstractmethod
    def exchange(self, outboxes: "Spread[list[Part]]") -> "Spread[list[Part]]": ...

    @abstractmethod
    def gather(self, spreads: Sequence["Spread[Any]"]) -> list[list[Any]]: ...

    def recomputed(self, step: Callable[..., Part], arguments: Sequence[Any]) -> "Spread[Part]":
        return self.each(step, arguments)

    def save(self) -> None:
        """Compute every value that is still referred to, so that later steps need not carry it."""
        self.gather([])


def _operator(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], "Spread[Any]"]:
    return lambda left, right: each(operation, left, right)


def _reflected(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], "Spread[Any]"]:
    return lambda right, left: each(operation, left, right)


class Spread(Generic[Part]):
    """A value with one part in each block. Arithmetic and indexing apply to each part."""

    def __init__(self, blocks: Blocks, content: Any) -> None:
        self.blocks = blocks
        self.content = content

    __add__, __radd__ = _operator(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _operator(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul), _reflected(operator.mul)
    __truediv__, __matmul__ = _operator(operator.truediv), _operator(operator.matmul)
    __getitem__ = _operator(operator.getitem)
    __iter__ = None  # indexing alone would make it an endless sequence
    __array_ufunc__ = None  # so that NumPy leaves `array * spread` to us

    def __reduce__(self) -> NoReturn:
        raise TypeError("A step must take a Spread as an argument, not capture it.")


def each(step: Callable[..., Part], *arguments: Any) -> Spread[Part]:
    """Apply `step` in every block, to that block's part of each Spread among the arguments.

    A step may run twice, so it must be pure and leave its arguments unchanged.
    """
    return _blocks_of(arguments).each(step, arguments)


def recomputed(step: Callable[..., Part], *arguments: Any) -> Spread[Part]:
    """`each`, for a result that costs more to move than to make. Spark keeps only the arguments."""
    return _blocks_of(arguments).recomputed(step, arguments)


def exchange(outboxes: Spread[list[Part]]) -> Spread[list[Part]]:
    """Deliver item j of block i's list as item i of block j's."""
    return outboxes.blocks.exchange(outboxes)


def gather(*spreads: Spread[Any]) -> list[list[Any]]:
    """The parts of some small values, in block order. On Spark this runs a job."""
    return spreads[0].blocks.gather(spreads)


def gather_sums(*spreads: Spread[Any]) -> list[Any]:
    return [_added(parts) for parts in gather(*spreads)]


def everywhere(small: Spread[Part]) -> Spread[list[Part]]:
    """Give every block all the parts."""
    return exchange(each(lambda part, count: [part] * count, small, small.blocks.count))


def total(small: Spread[Part]) -> Spread[Part]:
    """Give every block the sum of the parts, without waiting for it."""
    return each(_added, everywhere(small))


def side_by_side(*columns: Spread[np.ndarray]) -> Spread[np.ndarray]:
    return each(lambda *parts: np.column_stack(parts), *columns)


def _blocks_of(arguments: Sequence[Any]) -> Blocks:
    return next(argument.blocks for argument in arguments if isinstance(argument, Spread))


def _added(parts: list[Part]) -> Part:
    return reduce(operator.add, parts)
