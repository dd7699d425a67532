"""How many blocks to cut a graph into: enough to fit the workers, and then whatever is quickest.

The constants for memory are measured, with some to spare: see scripts/memory.py. Those for time are
from passes on one machine of two cores, and only have to rank the choices.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fairspark.analyses.personalized import GROUPS_AT_ONCE
from fairspark.api.resources import local_workers, machine_memory, worker_memory
from fairspark.errors import InputError
from fairspark.jvm import has_jvm, spark_setting
from fairspark.progress import log
from fairspark.settings.jobs import AuditSettings, GraphSettings, RankSettings
from fairspark.settings.links import Links
from fairspark.settings.solving import MAX_BLOCKS

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_MOST_IN_A_BLOCK = 10**9  # edges, or bytes of ids: both have 32-bit offsets
_WORKER_BASE_MB = 200  # Python and its libraries
_LEAST_BUDGET_MB = 512  # in less, most of a worker is Python itself

_SECONDS_A_STAGE, _SECONDS_A_TASK, _SECONDS_A_MESSAGE = 0.05, 0.03, 2e-4
_SECONDS_AN_EDGE, _SECONDS_A_GHOST = 3e-9, 2e-8  # for each column, in a pass


@dataclass(frozen=True, kw_only=True)
class InputProfile:
    """What sizing has to know of the input. Estimates will do, if they err on the high side."""

    edge_rows: int
    nodes: int  # the node table's rows, or without one the distinct ids
    groups: int = 2  # in the first group column
    id_bytes: float = 0  # the mean length of ids that are carried as text; 0 for integers
    side_rows: int = 0  # of all side tables


@dataclass(frozen=True)
class Workload:
    """A job on one graph. A ghost is a node that a block's edges lead to, in another block."""

    edges: float
    nodes: float
    id_bytes: float
    columns: int  # that share a pass
    # What a worker holds at its peak, in bytes, while it prepares its block and while it solves.
    preparing_edge: float
    preparing_id: float
    solving_edge: float
    solving_node: float
    solving_ghost: float

    def ghosts(self, blocks: int) -> float:
        """In one block, if its edges led to nodes at random. Real graphs have fewer."""
        reached = -self.nodes * math.expm1(-self.edges / blocks / max(1, self.nodes))
        return reached * (1 - 1 / blocks)

    def megabytes(self, blocks: int) -> float:
        edges, nodes, ghosts = self.edges / blocks, self.nodes / blocks, self.ghosts(blocks)
        preparing = edges * self.preparing_edge + (nodes + ghosts) * self.preparing_id
        solving = edges * self.solving_edge + nodes * self.solving_node
        return _WORKER_BASE_MB + max(preparing, solving + ghosts * self.solving_ghost) / 2**20

    def fits(self, blocks: int, megabytes: float) -> bool:
        text = (self.nodes / blocks + self.ghosts(blocks)) * self.id_bytes
        is_indexable = max(self.edges / blocks, text) <= _MOST_IN_A_BLOCK
        return is_indexable and self.megabytes(blocks) <= megabytes

    def seconds_a_pass(self, blocks: int, cores: int) -> float:
        """One block is solved within one task. Several take turns on the cores, in a stage."""
        work = self.edges / blocks * _SECONDS_AN_EDGE + self.ghosts(blocks) * _SECONDS_A_GHOST
        if blocks == 1:
            return work * self.columns
        task = work * self.columns + _SECONDS_A_TASK + blocks * _SECONDS_A_MESSAGE
        return _SECONDS_A_STAGE + math.ceil(blocks / cores) * task


def choose_blocks(profile: InputProfile, settings: GraphSettings, spark: "SparkSession") -> int:
    budget = settings.worker_memory or worker_memory(spark)
    if not settings.worker_memory and budget < _LEAST_BUDGET_MB:
        log.warning(
            "Spark leaves a Python worker %d MB, and the job may need %d. If executors are killed, "
            "raise spark.executor.memoryOverhead.", budget, _LEAST_BUDGET_MB,
        )  # fmt: skip
        budget = _LEAST_BUDGET_MB
    return quickest_blocks(workload(profile, settings), budget, cluster_cores(spark))


def quickest_blocks(work: Workload, megabytes: int, cores: int) -> int:
    fitting = [count for count in range(1, MAX_BLOCKS + 1) if work.fits(count, megabytes)]
    if not fitting:
        raise InputError(
            f"The graph does not fit workers of {megabytes:,} MB, even in {MAX_BLOCKS:,} blocks. "
            "Raise spark.executor.memoryOverhead, or --worker-memory."
        )
    return min(fitting, key=lambda count: work.seconds_a_pass(count, cores))


def fits_locally(profile: InputProfile, settings: GraphSettings) -> bool:
    return workload(profile, settings).fits(1, 0.8 * machine_memory())


def cluster_cores(spark: "SparkSession") -> int:
    """The tasks that can run at once: on the executors that are there, or that were asked for."""
    if workers := local_workers(spark_setting(spark, "master")):
        return workers

    def number(key: str, default: int = 0) -> int:
        return int(spark_setting(spark, key) or default)

    asked = max(number("cores.max"), number("executor.instances") * number("executor.cores", 1))
    present = spark.sparkContext.defaultParallelism if has_jvm(spark) else 0
    return max(1, max(asked, present) // number("task.cpus", 1))


def workload(profile: InputProfile, settings: GraphSettings) -> Workload:
    weight, text = bool(settings.weight_column), profile.id_bytes
    work = Workload(
        edges=profile.edge_rows * (1 + settings.undirected) + 3 * profile.side_rows,
        nodes=profile.nodes,
        id_bytes=text,
        columns=1,
        preparing_edge=50 + 50 * weight + (6 * text + 20 if text else 0),
        preparing_id=80 + (4 * text + 200 if text else 0),
        solving_edge=32 + 30 * weight,
        solving_node=200 + 4 * text + 40 * len(settings.node_columns),
        solving_ghost=50,
    )
    if isinstance(settings, RankSettings) and settings.is_fair:
        work = _plus(work, columns=1, edge=40, node=100 + 60 * profile.groups)
    if isinstance(settings, Links):
        predicts = settings.acceptance == "model" or bool(settings.baselines)
        work = _plus(work, columns=1, edge=40 + 80 * predicts, node=200)
    if isinstance(settings, AuditSettings):
        columns = 2 * min(profile.groups, GROUPS_AT_ONCE) - 2
        work = _plus(work, columns=columns, edge=0, node=100 * profile.groups)
    return work


def _plus(work: Workload, *, columns: int, edge: float, node: float) -> Workload:
    """With what one more part of a job solves for and holds."""
    return replace(
        work,
        columns=work.columns + columns,
        solving_edge=work.solving_edge + edge,
        solving_node=work.solving_node + node,
        solving_ghost=work.solving_ghost + 40 * columns,
    )
