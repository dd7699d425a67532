"""A distributed array: a NumPy array whose rows are split over the blocks of the graph.

It takes NumPy's operators and functions, so an algorithm reads like its formula:

    scores = np.maximum(pagerank - level, 0)    # within each block
    scores = scores / scores.sum()              # a sum over all blocks
    loss = float((scores - pagerank) @ (scores - pagerank))

Nothing has to run until the program looks at a value, by `compute`, `gather`, `float` or `int`. On
Spark each such look is one job, so ask for several values at once: `compute(a.sum(), b.max())`.

Indexing, slicing and `.T` apply to each block's own part. For what NumPy has no word for,
`map_blocks` runs any function in every block, and `exchange` passes messages between the blocks.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

Part = TypeVar("Part")

_MOST_PARTIALS = 16  # of one reduction, on the driver

# Each row of the result depends only on the same row of the arguments.
_ROW_WISE = {
    np.where, np.clip, np.take, np.isin, np.nan_to_num, np.searchsorted, np.digitize, np.round,
    np.zeros_like, np.ones_like, np.full_like,
}  # fmt: skip
# How each reduction's results from the blocks are combined.
_REDUCTIONS: dict[Callable[..., Any], Callable[[Any, Any], Any]] = {
    np.sum: np.add, np.count_nonzero: np.add, np.bincount: np.add,
    np.max: np.maximum, np.min: np.minimum, np.any: np.logical_or, np.all: np.logical_and,
}  # fmt: skip


class Blocks(ABC):
    """What runs the steps: this process, or Spark."""

    count: int

    @abstractmethod
    def numbers(self) -> "Distributed[int]":
        """Each block's number, from 0."""

    @abstractmethod
    def map_blocks(
        self, step: Callable[..., Part], arguments: Sequence[Any]
    ) -> "Distributed[Part]": ...

    @abstractmethod
    def exchange(
        self, outboxes: "Distributed[list[Part]]", receivers: int
    ) -> "Distributed[list[Part]]":
        """Only blocks with a lower number than `receivers` need get their messages."""

    @abstractmethod
    def gather(self, values: Sequence["Distributed[Any]"]) -> list[list[Any]]: ...

    def recomputed(
        self, step: Callable[..., Part], arguments: Sequence[Any]
    ) -> "Distributed[Part]":
        return self.map_blocks(step, arguments)

    def map_concurrently(self, work: Callable[[Any], Part], items: Sequence[Any]) -> list[Part]:
        """`map`, for work on distributed values that does not look at any.

        Spark runs independent steps in the same stages anyway. The local engine uses threads.
        """
        return list(map(work, items))

    def both(self, first: Callable[[], Part], second: Callable[[], Part]) -> tuple[Part, Part]:
        """Two independent parts of a program. The local engine runs them at the same time."""
        return first(), second()

    def save(self) -> None:
        """Compute all that the program refers to, so that later steps do not join the same job."""
        self.gather([])


def _operator(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: map_blocks(operation, *operands)


def _reflected(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda right, left: map_blocks(operation, left, right)


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: function(*arguments, **options)


class Distributed(Generic[Part]):
    """A value with one part in each block: usually some rows of an array."""

    replicated = False  # whether every block has the same small value, such as a sum

    def __init__(self, blocks: Blocks, content: Any) -> None:
        self.blocks, self.content = blocks, content

    __add__, __radd__ = _operator(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _operator(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __mod__ = _operator(operator.floordiv), _operator(operator.mod)
    __and__, __or__ = _operator(operator.and_), _operator(operator.or_)
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)
    __lshift__, __rshift__ = _operator(operator.lshift), _operator(operator.rshift)
    __neg__, __invert__ = _operator(operator.neg), _operator(operator.invert)
    __pow__, __abs__ = _operator(operator.pow), _operator(abs)
    __getitem__ = _operator(operator.getitem)
    __iter__ = None  # indexing alone would make it an endless sequence
    sum, max, min, any, all = map(_method, (np.sum, np.max, np.min, np.any, np.all))
    clip = _method(np.clip)

    def astype(self, dtype: Any) -> "Distributed[np.ndarray]":
        return map_blocks(np.asarray, self, dtype)

    def cumsum(self) -> "Distributed[np.ndarray]":
        """The running sum down the rows, through the blocks in their order."""
        totals = all_gather(map_blocks(np.sum, self, 0))
        return map_blocks(_running_sum, self, totals, self.blocks.numbers())

    @property
    def T(self) -> "Distributed[Any]":
        return map_blocks(operator.attrgetter("T"), self)

    def __matmul__(self, right: Any) -> "Distributed[Any]":
        """If `right` is split by rows, the product adds up over those, and so over the blocks."""
        product = map_blocks(operator.matmul, self, right)
        is_split = isinstance(right, Distributed) and not right.replicated
        return all_reduce(product) if is_split else product

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method not in ("__call__", "outer") or options or ufunc is np.matmul:
            return NotImplemented
        return map_blocks(getattr(ufunc, method), *inputs)

    def __array_function__(
        self, function: Callable[..., Any], _: Any, arguments: Sequence[Any], options: Any
    ) -> Any:
        if function is np.column_stack:
            return map_blocks(lambda *columns: np.column_stack(columns), *arguments[0])
        if function not in _ROW_WISE and function not in _REDUCTIONS:
            return NotImplemented
        parts = map_blocks(partial(function, **options), *arguments)
        if function in _ROW_WISE or parts.replicated or options.get("axis") in (1, -1):
            return parts
        return all_reduce(parts, _REDUCTIONS[function])

    def __float__(self) -> float:
        return float(compute(self)[0])

    def __int__(self) -> int:
        return int(compute(self)[0])

    def __bool__(self) -> NoReturn:
        raise TypeError("A distributed value is neither true nor false. Use compute(x.any()).")

    def __reduce__(self) -> NoReturn:
        raise TypeError("A step must take a distributed value as an argument, not capture it.")


class Reduction(Distributed[Part]):
    """The blocks' partial results, combined only where the whole is needed.

    The driver can combine them itself, which saves an exchange if no block asks for the result.
    """

    replicated = True

    def __init__(self, partials: Distributed[Part], combine: Callable[[Any, Any], Any]) -> None:
        self.blocks, self.partials, self.combine = partials.blocks, partials, combine

    @cached_property
    def _in_every_block(self) -> Distributed[Part]:
        return map_blocks(reduce, self.combine, all_gather(self.partials))

    @property
    def content(self) -> Any:
        return self._in_every_block.content


Array = Distributed[np.ndarray]


def map_blocks(step: Callable[..., Part], *arguments: Any) -> Distributed[Part]:
    """Apply `step` in every block, to that block's part of each distributed argument.

    A step may run twice, so it must be pure and leave its arguments unchanged.
    """
    return _marked(_split(arguments)[0].blocks.map_blocks(step, arguments), arguments)


def recomputed(step: Callable[..., Part], *arguments: Any) -> Distributed[Part]:
    """`map_blocks`, for a result that costs more to store than to make again."""
    return _marked(_split(arguments)[0].blocks.recomputed(step, arguments), arguments)


def exchange(outboxes: Distributed[list[Part]]) -> Distributed[list[Part]]:
    """All-to-all: deliver item j of block i's list as item i of block j's."""
    return outboxes.blocks.exchange(outboxes, outboxes.blocks.count)


def all_gather(small: Distributed[Part]) -> Distributed[list[Part]]:
    """Give every block all the parts."""
    parts = exchange(map_blocks(lambda part, count: [part] * count, small, small.blocks.count))
    parts.replicated = True
    return parts


def all_reduce(
    partials: Distributed[Part], combine: Callable[[Any, Any], Any] = operator.add
) -> Distributed[Part]:
    """The sum of the blocks' parts, or another combination of them."""
    if partials.replicated:
        raise TypeError("This value is the same in every block: it has been added up already.")
    return Reduction(partials, combine)


def gather(*values: Distributed[Any]) -> list[list[Any]]:
    """The parts of some small values, in block order."""
    return values[0].blocks.gather(values)


def compute(*values: Distributed[Any]) -> list[Any]:
    """Some small values as plain ones: a reduction's result, or the blocks' rows joined."""
    found = gather(*(_condensed(v) if isinstance(v, Reduction) else v for v in values))
    return list(map(_whole, values, found))


def _running_sum(rows: np.ndarray, totals: list[np.ndarray], block: int) -> np.ndarray:
    sums = rows.cumsum(axis=0)
    sums += sum(totals[:block])
    return sums


def _condensed(reduction: Reduction[Part]) -> Distributed[Any]:
    """The partial results, combined in a few blocks first if the driver would get very many."""
    partials, blocks = reduction.partials, reduction.blocks
    if blocks.count <= _MOST_PARTIALS:
        return partials
    outboxes = map_blocks(_to_combiner, partials, blocks.numbers(), blocks.count)
    return map_blocks(_combined, reduction.combine, blocks.exchange(outboxes, _MOST_PARTIALS))


def _to_combiner(part: Part, block: int, count: int) -> list[Part | None]:
    return [part if receiver == block % _MOST_PARTIALS else None for receiver in range(count)]


def _combined(combine: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    given = [part for part in parts if part is not None]
    return reduce(combine, given) if given else None


def _whole(value: Distributed[Any], parts: list[Any]) -> Any:
    if isinstance(value, Reduction):
        return _combined(value.combine, parts)
    return parts[0] if value.replicated else np.concatenate(parts)


def _split(arguments: Sequence[Any]) -> list[Distributed[Any]]:
    return [argument for argument in arguments if isinstance(argument, Distributed)]


def _marked(result: Distributed[Part], arguments: Sequence[Any]) -> Distributed[Part]:
    result.replicated = all(argument.replicated for argument in _split(arguments))
    return result
