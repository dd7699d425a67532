"""Solve x = b + M·x for a contraction M, to a certified error.

The method is restarted GMRES (Saad and Schultz 1986), in the form of reduced rank extrapolation: a
cycle takes plain steps, and then the mixture of their iterates that has the least residual. No sum
is needed between two steps, so on Spark a whole cycle is one job.

If M shrinks every vector to at most c of its norm, and a step changes x by ε, then the new x is
within ε·c/(1−c) of the solution, whatever x was. A solve stops on that bound.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from fairspark.engine.array import Array, all_reduce, compute, map_blocks
from fairspark.engine.threads import in_parallel, slices, threads_for
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.results.sections.solving import Solve

Columns = Array  # a row for each node, a column for each right-hand side

# Passes between extrapolations. Longer cycles save few passes, and hold more vectors.
_CYCLE_IN_DOUBLE, _CYCLE_IN_SINGLE = 7, 10
_PASSES_IN_A_SHORT_JOB = 3
_AT_ONCE = 1 << 13  # numbers of each step, so that all stay in the processor's cache


@dataclass(frozen=True)
class System:
    name: str
    apply: Callable[[Columns], Columns]  # M
    constant: Columns  # b
    start: Columns
    contraction: float  # c: no column grows by more than this under M...
    norm: Literal["sum", "max"]  # ...in this norm, which is also that of the error


@dataclass
class _Progress:
    system: System
    tolerance: float
    estimate: Columns
    length: int  # of the next cycle, or 0 when the system is solved
    bound: float = math.inf
    passes: int = 0


class _Cycle(NamedTuple):
    steps: list[Columns]  # what each plain step added to x
    weights: Array | np.ndarray  # of the iterates, in the best mixture
    norms: Array  # of each column of the first step, the last, and the step from the mixture


@dataclass
class Solver:
    tolerance: float
    max_passes: int
    # Whether a cycle's inner passes are in single precision, which halves their traffic. The
    # bound then comes from one more pass, in double precision.
    mixed_precision: bool = False
    # Whether a cycle is cut into several Spark jobs. Spark keeps all the messages of a job until
    # it ends, and those of a whole cycle take several times the disk that the graph does.
    short_jobs: bool = False
    solves: list[Solve] = field(default_factory=list)

    def solve(self, *systems: System, tolerance: float | None = None) -> list[Columns]:
        """Solve the systems in shared passes, until every column's error bound is in tolerance."""
        progress = [
            _Progress(s, tolerance or self.tolerance, s.start, self._usual_length) for s in systems
        ]
        while unsolved := [own for own in progress if own.length]:
            self._advance(unsolved)
        self.solves += [
            Solve(name=own.system.name, passes=own.passes, error_bound=own.bound)
            for own in progress
        ]
        return [own.estimate for own in progress]

    @property
    def _usual_length(self) -> int:
        return _CYCLE_IN_SINGLE if self.mixed_precision else _CYCLE_IN_DOUBLE

    def _advance(self, unsolved: list[_Progress]) -> None:
        cycles = unsolved[0].estimate.blocks.map_concurrently(self._cycle, unsolved)
        all_norms = compute(*(cycle.norms for cycle in cycles))
        for own, cycle, norms in zip(unsolved, cycles, all_norms, strict=True):
            contraction, length = own.system.contraction, len(cycle.steps)
            first, plain, mixed = norms.max(axis=1) * contraction / (1 - contraction)
            # The plain iterate always gains the contraction, so it guards the extrapolated one.
            parts = map_blocks(_parts_of_steps, cycle.weights) if mixed < plain else np.ones(length)
            own.estimate = own.estimate + map_blocks(_combination, parts, *cycle.steps)
            own.bound, own.passes = float(min(plain, mixed)), own.passes + length
            log.info("  %s, pass %d: error at most %.1e", own.system.name, own.passes, own.bound)
            if not math.isfinite(own.bound):
                raise ConvergenceError(f"No convergence: {own.system.name} is not a number.")
            if own.bound <= own.tolerance:
                own.length = int(self.mixed_precision and length > 1)
            else:
                own.length = _next_length(own, length, first, self._usual_length)

    def _cycle(self, own: _Progress) -> _Cycle:
        system, x = own.system, own.estimate
        # The pass that certifies a result is allowed even past the limit.
        length = min(own.length, self.max_passes - own.passes) or int(own.bound <= own.tolerance)
        if length < 1:
            raise ConvergenceError(
                f"No convergence: after {own.passes} passes the error bound of {system.name} is "
                f"{own.bound:.1e}, not {own.tolerance:g}. Raise --max-passes or --tolerance."
            )
        precision = np.float32 if self.mixed_precision and length > 1 else float
        steps = [map_blocks(np.asfortranarray, system.constant + system.apply(x) - x, precision)]
        while len(steps) < length:
            if self.short_jobs and len(steps) % _PASSES_IN_A_SHORT_JOB == 1:
                x.blocks.save()
            steps.append(map_blocks(np.asfortranarray, system.apply(steps[-1]), precision))
        weights, mixed = np.ones(1), steps[0]
        if length > 1:
            weights = map_blocks(_least_residual, all_reduce(map_blocks(_inner_products, *steps)))
            mixed = map_blocks(_combination, weights, *steps)
        merge = np.add if system.norm == "sum" else np.maximum
        norms = all_reduce(map_blocks(_norms, merge, steps[0], steps[-1], mixed), merge)
        return _Cycle(steps, weights, norms)


def _next_length(own: _Progress, last_length: int, first_bound: float, usual: int) -> int:
    """What the last cycle's rate calls for. A cycle is stretched rather than leave a short one."""
    rate = (own.bound / first_bound) ** (1 / max(1, last_length - 1))
    needed = math.ceil(math.log(own.tolerance / own.bound, min(rate, own.system.contraction))) + 1
    return max(3, needed) if needed <= usual + 2 else usual


def _least_residual(products: np.ndarray) -> np.ndarray:
    """Weights that sum to 1. All columns share them, which keeps sums of columns exact."""
    lengths = np.sqrt(products.diagonal())
    if not lengths.min() > 1e-150:
        return np.eye(len(lengths))[-1]
    scaled = products / np.outer(lengths, lengths) + 1e-12 * np.eye(len(lengths))
    weights = np.linalg.solve(scaled, 1 / lengths) / lengths
    return weights / weights.sum()


def _parts_of_steps(weights: np.ndarray) -> np.ndarray:
    """A step is in every later iterate, so the mixture has it with the sum of their weights."""
    return np.cumsum(weights[::-1])[::-1]


def _inner_products(*steps: np.ndarray) -> np.ndarray:
    def of_share(share: slice) -> np.ndarray:
        nothing = np.zeros((len(steps), len(steps)))
        return sum((rows @ rows.T for _, rows in _stacked(steps, share)), nothing)

    return sum(in_parallel(of_share, _shares(steps[0])))


def _combination(weights: np.ndarray, *steps: np.ndarray) -> np.ndarray:
    result = np.empty(steps[0].size)

    def fill(share: slice) -> None:
        for some, rows in _stacked(steps, share):
            result[some] = weights @ rows

    in_parallel(fill, _shares(steps[0]))
    return result.reshape(steps[0].shape, order="F")


def _shares(step: np.ndarray) -> list[slice]:
    """Of its numbers, one for each thread."""
    return slices(step.size, threads_for(step.size))


def _stacked(steps: tuple[np.ndarray, ...], share: slice) -> Iterator[tuple[slice, np.ndarray]]:
    """A few numbers at a time, in double precision, with a row for each step."""
    flat = [step.ravel("F") for step in steps]
    for start in range(share.start, share.stop, _AT_ONCE):
        some = slice(start, min(start + _AT_ONCE, share.stop))
        yield some, np.array([step[some] for step in flat], float)


def _norms(merge: np.ufunc, *steps: np.ndarray) -> np.ndarray:
    return np.array([merge.reduce(abs(step), initial=0, dtype=float) for step in steps])
