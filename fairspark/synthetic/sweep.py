"""The study: a graph for each case, size, homophily and repeat."""

from collections.abc import Iterable, Iterator
from itertools import product
from logging import WARNING
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.progress import log, logging_at
from fairspark.results.sections.synthetic import StudyPoint
from fairspark.settings.synthetic import CASES, StudySettings
from fairspark.synthetic.attachment import Model
from fairspark.synthetic.measuring import measure

NEUTRAL = 0.5

_POINT = ("case", "size", "homophily")
_METRICS = (
    "population_share", "pagerank_share", "ratio", "degree_share", "measured_homophily",
    "wasserstein", "mean_absolute_gap", "red_mean_share", "blue_mean_share",
)  # fmt: skip
_HISTOGRAMS = ("red_histogram", "blue_histogram")

SCHEMA = pa.schema(
    {"case": pa.string(), "size": pa.float64(), "homophily": pa.float64()}
    | dict.fromkeys(("repeat", "seed"), pa.int64())
    | dict.fromkeys(_METRICS, pa.float64())
    | dict.fromkeys(_HISTOGRAMS, pa.list_(pa.int64()))
)


def trials(settings: StudySettings, numbers: Iterable[int] | None = None) -> pa.Table:
    """A row for each of the study's graphs, or for those with these numbers."""
    values = (sorted(set(settings.sizes)), sorted(set(settings.homophily)))
    places = list(product(CASES, *values, range(settings.repeats)))
    rows = []
    for number in range(len(places)) if numbers is None else numbers:
        with logging_at(WARNING):  # the passes of hundreds of solves would fill the log
            rows.append(_trial(settings, *places[number]))
        if (number + 1) % settings.repeats == 0:
            log.info("  graph %d of %d", number + 1, len(places))
    return pa.Table.from_pylist(rows, SCHEMA)


def run_trials(
    settings: StudySettings, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A Spark task's part of the study: the trials whose numbers are in the batches' `id`."""
    for batch in batches:
        yield from trials(settings, batch["id"].to_pylist()).to_batches()


def summarised(table: pa.Table, repeats: int) -> list[StudyPoint]:
    """Each point's means over its repeats, which follow each other in the table."""
    points = []
    for start in range(0, len(table), repeats):
        own = table.slice(start, repeats).to_pydict()
        deviation = float(np.std(own["pagerank_share"], ddof=1)) if repeats > 1 else None
        figures: dict[str, Any] = (
            {name: own[name][0] for name in _POINT}
            | {name: float(np.mean(own[name])) for name in _METRICS}
            | {name: np.sum(own[name], axis=0).tolist() for name in _HISTOGRAMS}
        )
        points.append(StudyPoint(**figures, std_pagerank_share=deviation))
    return points


def _trial(
    settings: StudySettings, case: str, size: float, homophily: float, repeat: int
) -> dict[str, Any]:
    # A graph depends neither on the rest of the sweep nor on the task that it falls to.
    seed = int(Random(f"{settings.seed} {case} {size} {homophily} {repeat}").random() * 2**53)
    blue = homophily if case == "symmetric" else NEUTRAL
    network = Model(settings.node_count, settings.edges_per_node, size, homophily, blue).grow(seed)
    place = {"case": case, "size": size, "homophily": homophily, "repeat": repeat, "seed": seed}
    return place | measure(network, settings.jump_probability)
