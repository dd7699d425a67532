"""Solve x = b + Mx for a contraction M, to a certified error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fairspark.engine.array import Distributed, all_reduce, gather, map_blocks
from fairspark.errors import ConvergenceError
from fairspark.progress import log
from fairspark.results.sections.solving import Solve

Columns = Distributed[np.ndarray]  # a row for each of a block's entries, a column for each system

_CYCLE = 7  # passes between extrapolations: longer cycles save few passes and hold more vectors
_SLICE = 1 << 13  # of each step at a time, so that all stay in the cache


@dataclass(frozen=True)
class System:
    name: str
    apply: Callable[[Columns], Columns]  # M
    constant: Columns  # b
    start: Columns
    contraction: float  # no column grows by more than this under M...
    norm: Literal["sum", "max"]  # ...in this norm, which is also that of the error


@dataclass
class _Course:
    system: System
    tolerance: float
    estimate: Columns
    bound: float = math.inf
    passes: int = 0
    length: int = _CYCLE  # of the next cycle, or 0 when the system is solved


@dataclass
class Solver:
    tolerance: float
    max_passes: int
    # Whether a cycle's inner passes are in single precision, which halves their traffic. The
    # bound then comes from one more pass, in double precision.
    mixed_precision: bool = False
    solves: list[Solve] = field(default_factory=list)

    def solve(self, *systems: System, tolerance: float | None = None) -> list[Columns]:
        """Solve the systems in shared passes, until every column's error bound is in tolerance."""
        courses = [_Course(system, tolerance or self.tolerance, system.start) for system in systems]
        while running := [course for course in courses if course.length]:
            for course in running:
                course.length = min(course.length, self.max_passes - course.passes)
                if not course.length:
                    raise ConvergenceError(
                        f"No convergence: after {course.passes} passes the error bound of "
                        f"{course.system.name} is {course.bound:.1e}, not {course.tolerance:g}. "
                        "Raise --max-passes or --tolerance."
                    )
            self._advance(running)
        self.solves += [
            Solve(name=c.system.name, passes=c.passes, error_bound=c.bound) for c in courses
        ]
        return [course.estimate for course in courses]

    def _advance(self, courses: list[_Course]) -> None:
        cycles = [_cycle(c.system, c.estimate, c.length, self.mixed_precision) for c in courses]
        norms = gather(*(norms for _, norms in cycles))
        for course, (estimates, _), parts in zip(courses, cycles, norms, strict=True):
            first, *last = _bounds(course.system, parts)
            # The plain iterate always gains the contraction, so it guards the extrapolated one.
            course.estimate, course.bound = estimates[int(np.argmin(last))], min(last)
            course.passes += course.length
            if not math.isfinite(course.bound):
                raise ConvergenceError(f"No convergence: {course.system.name} is not a number.")
            log.info(
                "  %s, pass %d: error at most %.1e", course.system.name, course.passes, course.bound
            )
            if course.bound <= course.tolerance:
                course.length = int(self.mixed_precision and course.length > 1)
            else:
                course.length = _next_length(course, first)


def _next_length(course: _Course, first_bound: float) -> int:
    """What the last cycle's rate calls for. A cycle is stretched rather than leave a short one."""
    rate = (course.bound / first_bound) ** (1 / max(1, course.length - 1))
    rate = min(rate, course.system.contraction)
    needed = math.ceil(math.log(course.tolerance / course.bound, rate)) + 1
    return max(3, needed) if needed <= _CYCLE + 2 else _CYCLE


def _bounds(system: System, parts: list[np.ndarray]) -> list[float]:
    """If a step changes x by ε, the new x is within ε·c/(1−c) of the solution, whatever x was."""
    norms = np.sum(parts, axis=0) if system.norm == "sum" else np.max(parts, axis=0)
    return (norms.max(axis=1) * system.contraction / (1 - system.contraction)).tolist()


def _cycle(
    system: System, x: Columns, length: int, mixed_precision: bool
) -> tuple[list[Columns], Distributed[np.ndarray]]:
    """Plain steps from x, then the mixture of their iterates that has the least residual.

    This is restarted GMRES in the form that needs no sum between two passes, so they chain.
    Returns the plain and the extrapolated estimate, and the norms of the first and of their steps.
    """
    steps = [system.constant + system.apply(x) - x]
    if length == 1:
        return [x + steps[0]], map_blocks(_norms, system.norm, steps[0], steps[0])
    precision = np.float32 if mixed_precision else float
    steps = [map_blocks(np.asarray, steps[0], precision)]
    while len(steps) < length:
        steps.append(map_blocks(np.asarray, system.apply(steps[-1]), precision))
    weights = map_blocks(_least_residual, all_reduce(map_blocks(_inner_products, *steps)))
    mixed_step = map_blocks(_combination, weights, *steps)
    plain = x + map_blocks(_combination, np.ones(length), *steps)
    mixed = x + map_blocks(
        _combination, map_blocks(lambda w: np.cumsum(w[::-1])[::-1], weights), *steps
    )
    return [plain, mixed], map_blocks(_norms, system.norm, steps[0], steps[-1], mixed_step)


def _inner_products(*steps: np.ndarray) -> np.ndarray:
    flat, products = [step.ravel() for step in steps], np.zeros((len(steps), len(steps)))
    for start in range(0, len(flat[0]), _SLICE):
        rows = np.array([step[start : start + _SLICE] for step in flat], float)
        products += rows @ rows.T
    return products


def _least_residual(products: np.ndarray) -> np.ndarray:
    """Weights that sum to 1. All columns share them, which keeps sums of columns exact."""
    lengths = np.sqrt(products.diagonal())
    if lengths.min() < 1e-150:
        return np.eye(len(lengths))[-1]
    scaled = products / np.outer(lengths, lengths) + 1e-12 * np.eye(len(lengths))
    weights = np.linalg.solve(scaled, 1 / lengths) / lengths
    return weights / weights.sum()


def _combination(weights: np.ndarray, *steps: np.ndarray) -> np.ndarray:
    result = np.multiply(weights[0], steps[0], dtype=float)
    for weight, step in zip(weights[1:], steps[1:], strict=True):
        result += np.multiply(weight, step, dtype=float)
    return result


def _norms(norm: str, *steps: np.ndarray) -> np.ndarray:
    merge = np.add if norm == "sum" else np.maximum
    return np.array(
        [[merge.reduce(abs(column), initial=0, dtype=float) for column in s.T] for s in steps]
    )
