"""The geometry of the figures, in percentages: a figure stretches, and its text does not."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

# Okabe and Ito's colours, which readers with any colour vision tell apart.
RED, BLUE, GREEN, PINK, ORANGE, SKY = (
    "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
)  # fmt: skip
INK, GREY = "#1f2933", "#7b8794"
DASHES = ("", "8 3", "2 3", "8 3 2 3", "4 4")

Point = tuple[float, float | None]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        """From 0 to 100. A value beyond an end of the axis is put there."""
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[Point]  # a gap where there is no value
    colour: str
    dash: str = ""
    is_guide: bool = False

    @property
    def stretches(self) -> list[list[tuple[float, float]]]:
        runs = groupby(self.points, lambda point: point[1] is not None)
        return [[(x, y) for x, y in run if y is not None] for known, run in runs if known]


@dataclass(frozen=True)
class Shape:
    points: Sequence[tuple[float, float]]
    colour: str


@dataclass(frozen=True)
class Bar:
    name: str
    text: str  # its value in words
    value: float
    colour: str = BLUE
    start: float = 0
    mark: float | None = None  # what it is compared with
    band: tuple[float, float] | None = None  # where chance would end it
    badge: str = ""
    is_bold: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    shapes: list[Shape] = field(default_factory=list)

    def path(self, points: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{self.x.at(x):g},{100 - self.y.at(y):.4g}" for x, y in points)


# The same in every report, so that a small gap looks small.
RATIO_AXIS = Axis("", 0, 2, {0: "0", 0.5: "half", 1: "on target", 1.5: "1.5", 2: "2 or more"})
WHOLE_AXIS = Axis("", 0, 1, {share / 4: f"{25 * share}%" for share in range(5)})


def round_axis(
    title: str, values: Iterable[float | None], label: Callable[[float], str], finest: float = 1e-4
) -> Axis:
    """An axis with up to six round ticks, which covers the values."""
    known = [value for value in values if value is not None] or [0, 1]
    rough = max((max(known) - min(known)) / 5, finest)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first = math.floor(min(known) / step + 1e-9)
    last = max(first + 1, math.ceil(max(known) / step - 1e-9))
    ticks = [round(index * step, 10) for index in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: label(tick) for tick in ticks})


def share_axis(title: str, values: Iterable[float | None]) -> Axis:
    return round_axis(title, values, lambda share: f"{100 * share:g}%")


def points_axis(differences: Iterable[float]) -> Axis:
    """For differences between shares, on either side of 0."""
    return round_axis("", [0, *differences], lambda value: f"{100 * value:+g}" if value else "0")


def signed_bar(name: str, difference: float, text: str) -> Bar:
    return Bar(name, text, difference, RED if difference < 0 else BLUE, mark=0)


def named_axis(title: str, names: Sequence[str], most: int = 12) -> Axis:
    """Places 0, 1, 2 and so on, of which at most so many are named, the last among them."""
    places = range(len(names) - 1, -1, -math.ceil(len(names) / most))
    return Axis(title, -0.5, len(names) - 0.5, {place: names[place] for place in places})


def short(count: float) -> str:
    power = min(3, int(math.log10(max(count, 1))) // 3)
    return f"{count / 1000**power:g}{('', 'k', 'M', 'B')[power]}"


def level(name: str, value: float, x: Axis, colour: str = INK, dash: str = "4 4") -> Line:
    return Line(name, [(x.low, value), (x.high, value)], colour, dash, is_guide=True)


def outline(histogram: Sequence[int]) -> list[tuple[float, float]]:
    """Half a violin over the shares from 0 to 1: pairs of a share and a width of at most 1."""
    filled = [index for index, count in enumerate(histogram) if count]
    if not filled:
        return []
    bins, first, last, peak = len(histogram), filled[0], filled[-1], max(histogram)
    widths = [((index + 0.5) / bins, histogram[index] / peak) for index in range(first, last + 1)]
    return [(first / bins, 0), *widths, ((last + 1) / bins, 0)]
