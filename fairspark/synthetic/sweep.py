"""The study: a graph for each case, size, homophily and repeat."""

from collections.abc import Iterable, Iterator
from itertools import product
from logging import WARNING
from random import Random

import numpy as np
import pyarrow as pa

from fairspark.progress import log, logging_at
from fairspark.results.conversion import arrow_type
from fairspark.results.sections.synthetic import StudyPoint
from fairspark.settings.synthetic import CASES, StudySettings
from fairspark.synthetic.attachment import Model
from fairspark.synthetic.measuring import measure

NEUTRAL = 0.5

_PLACE = {"case": pa.string(), "size": pa.float64(), "homophily": pa.float64()}
_FIGURES = {
    own.name: own.type
    for own in arrow_type(StudyPoint)
    if own.name not in (*_PLACE, "std_pagerank_share")  # which one graph does not have
}
SCHEMA = pa.schema(_PLACE | {"repeat": pa.int64(), "seed": pa.int64()} | _FIGURES)


def trials(settings: StudySettings, numbers: Iterable[int] | None = None) -> pa.Table:
    """A row for each of the study's graphs, or for those with these numbers."""
    values = (sorted(set(settings.sizes)), sorted(set(settings.homophily)))
    places = list(product(CASES, *values, range(settings.repeats)))
    rows = []
    for number in range(len(places)) if numbers is None else numbers:
        case, size, homophily, repeat = places[number]
        # A graph depends neither on the rest of the sweep nor on the task that it falls to.
        seed = int(Random(f"{settings.seed} {case} {size} {homophily} {repeat}").random() * 2**53)
        blue = homophily if case == "symmetric" else NEUTRAL
        model = Model(settings.node_count, settings.edges_per_node, size, homophily, blue)
        with logging_at(WARNING):  # the passes of hundreds of solves would fill the log
            figures = measure(model.grow(seed), settings.jump_probability)
        place = {"case": case, "size": size, "homophily": homophily, "repeat": repeat, "seed": seed}
        rows.append(vars(figures) | place)
        if repeat == settings.repeats - 1:
            log.info("  graph %d of %d", number + 1, len(places))
    return pa.Table.from_pylist(rows, SCHEMA)


def run_trials(
    settings: StudySettings, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A Spark task's part of the study: the trials whose numbers are in the batches' `id`."""
    for batch in batches:
        yield from trials(settings, batch["id"].to_pylist()).to_batches()


def summarised(table: pa.Table, repeats: int) -> list[StudyPoint]:
    """Each point's means over its repeats, which follow each other. Histograms are pooled."""
    points = []
    for start in range(0, len(table), repeats):
        own = table.slice(start, repeats).to_pydict()
        figures = {name: own[name][0] for name in _PLACE}
        for name, kind in _FIGURES.items():
            combined = np.sum if pa.types.is_list(kind) else np.mean
            figures[name] = combined(own[name], axis=0).tolist()
        deviation = float(np.std(own["pagerank_share"], ddof=1)) if repeats > 1 else None
        points.append(StudyPoint(**figures, std_pagerank_share=deviation))
    return points
