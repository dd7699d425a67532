"""A first look at the input: its labels, and how many blocks it needs."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession

from fairspark.api.resources import local_workers, spark_setting, worker_memory
from fairspark.api.sizing import Footprint
from fairspark.errors import InputError
from fairspark.graph.labels import Labels
from fairspark.io.reading.inputs import GraphTables
from fairspark.settings.jobs import GraphSettings
from fairspark.settings.solving import MAX_BLOCKS

_MOST_SPELLINGS = 50_000  # combinations over all group columns
_MOST_EDGES_IN_A_BLOCK = 10**9  # a matrix has 32-bit offsets
_WORKER_BASE_MB = 200  # Python and its libraries
_EDGES_PER_NODE = 4  # assumed where there is no node table


class Survey(NamedTuple):
    labels: list[Labels]
    blocks: int


def survey(
    spark: SparkSession, tables: GraphTables, settings: GraphSettings, footprint: Footprint
) -> Survey:
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(tables.edge_rows.count)
        labels, nodes = _labels(tables.nodes, settings) if tables.nodes is not None else ([], 0)
        edges = counting.result() * (1 + settings.undirected)
    if not edges:
        raise InputError(
            "The graph is empty: the edge table has no rows"
            + (" that pass --edge-filter." if settings.edge_filter else ".")
        )
    if settings.blocks and edges / settings.blocks > _MOST_EDGES_IN_A_BLOCK:
        raise InputError(f"A block holds at most {_MOST_EDGES_IN_A_BLOCK:,} edges. Raise --blocks.")
    groups = len(labels[0].names) if labels else 0
    has_text_ids = dict(tables.edges.dtypes)["src"] == "string"
    footprint = footprint.for_input(groups, bool(settings.weight_column), has_text_ids)
    budget = settings.worker_memory or worker_memory(spark)
    blocks = fewest_blocks(footprint, edges, nodes or edges / _EDGES_PER_NODE, budget)
    if blocks > 1 and (workers := local_workers(spark_setting(spark, "master"))):
        blocks += -blocks % workers  # so that no core idles in a pass's last wave of tasks
    return Survey(labels, settings.blocks or min(blocks, MAX_BLOCKS))


def fewest_blocks(footprint: Footprint, edges: int, nodes: float, megabytes: int) -> int:
    room = max(64, megabytes - _WORKER_BASE_MB) << 20
    counts = range(math.ceil(edges / _MOST_EDGES_IN_A_BLOCK), MAX_BLOCKS)
    return next((n for n in counts if footprint.peak(edges, nodes, n) <= room), MAX_BLOCKS)


def _labels(nodes: DataFrame, settings: GraphSettings) -> tuple[list[Labels], int]:
    columns = [f"label_{index}" for index in range(len(settings.group_column))]
    if not set(columns) <= set(nodes.columns):
        return [], nodes.count()
    counted = nodes.where("id IS NOT NULL").groupBy(*columns).count()
    rows = counted.coalesce(1).limit(_MOST_SPELLINGS + 1).collect()
    labels = []
    for index, column in enumerate(settings.group_column):
        spellings: Counter[str | None] = Counter()
        for row in rows:
            spellings[row[index]] += row[-1]
        labels.append(Labels.from_counts({k: n for k, n in spellings.items() if k}))
    if len(rows) > _MOST_SPELLINGS:
        raise InputError(
            f"The group columns have over {_MOST_SPELLINGS:,} combinations. Name fewer columns."
        )
    return labels, sum(row[-1] for row in rows)
