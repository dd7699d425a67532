"""Biased preferential attachment."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairspark.results.sections.synthetic import Generated

LABELS = ("blue", "red")  # by code
BLUE, RED = 0, 1


class Network(NamedTuple):
    colours: np.ndarray  # each node's code, in the order of arrival
    newer: np.ndarray  # the two ends of each link
    older: np.ndarray

    def nodes(self) -> pa.Table:
        ids = np.arange(len(self.colours))
        return pa.table({"id": ids, "group": pa.array(LABELS).take(self.colours)})

    def edges(self) -> pa.Table:
        """Both directions, so that it is read rightly with or without --undirected."""
        ends = [pa.array(self.newer), pa.array(self.older)]
        return pa.table({"src": pa.chunked_array(ends), "dst": pa.chunked_array(ends[::-1])})

    def summary(self) -> Generated:
        newer, older = self.colours[self.newer], self.colours[self.older]
        return Generated(
            nodes=len(self.colours),
            links=len(newer),
            red_share=float(self.colours.mean()),
            red_degree_share=float(newer.mean() + older.mean()) / 2,
            crossing_share=float((newer != older).mean()),
        )


@dataclass(frozen=True)
class Model:
    node_count: int
    links_per_node: int
    red_share: float
    red_homophily: float
    blue_homophily: float

    def grow(self, seed: int) -> Network:
        """Each node draws by degree, and accepts a draw of its own colour at its homophily.

        Drawing until one is accepted is the same as choosing the colour first, by its degrees
        times its acceptance, and then one of its link ends. That way no draw is turned down.
        """
        draw = Random(seed).random  # the one stream that Python keeps the same across versions
        wanted, founders = self.links_per_node, self.links_per_node + 1
        reds = min(max(round(self.red_share * founders), 1), wanted)
        colours = [RED] * reds + [BLUE] * (founders - reds)
        sizes = [founders - reds, reds]
        older, newer = (
            array("q", ends) for ends in zip(*combinations(range(founders), 2), strict=True)
        )
        # By colour, each node once for each of its links, so that a uniform draw goes by degree.
        ends = [array("i", [n for n in older + newer if colours[n] == c]) for c in (BLUE, RED)]
        accepts = [  # by the new node's colour, and then by the drawn node's
            (self.blue_homophily, 1 - self.blue_homophily),
            (1 - self.red_homophily, self.red_homophily),
        ]
        for node in range(founders, self.node_count):
            colour = int(draw() < self.red_share)
            targets = _targets(wanted, accepts[colour], ends, sizes, draw)
            for target in targets:
                ends[colours[target]].append(target)
            own = [node] * len(targets)
            ends[colour].fromlist(own)
            newer.fromlist(own)
            older.fromlist(targets)
            colours.append(colour)
            sizes[colour] += 1
        return Network(np.array(colours, np.int8), np.asarray(newer), np.asarray(older))


def _targets(
    wanted: int,
    accepts: tuple[float, float],
    ends: "list[array[int]]",
    sizes: list[int],
    draw: Callable[[], float],
) -> list[int]:
    """Distinct nodes. They are fewer than wanted only if no other could ever be accepted."""
    weights = [accepts[BLUE] * len(ends[BLUE]), accepts[RED] * len(ends[RED])]
    left = sizes.copy()
    targets: list[int] = []
    while len(targets) < wanted and (total := weights[BLUE] + weights[RED]):
        colour = draw() < weights[RED] / total
        pool = ends[colour]
        if (target := pool[int(draw() * len(pool))]) not in targets:
            targets.append(target)
            left[colour] -= 1
            if not left[colour]:
                weights[colour] = 0
    return targets
