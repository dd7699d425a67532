"""The bytes that a Python worker holds at a job's peak, as measured and with some to spare."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from fairspark.api.resources import machine_memory, worker_memory
from fairspark.settings.jobs import AuditSettings, GraphSettings, RankSettings, RecommendSettings
from fairspark.settings.solving import MAX_BLOCKS

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_EDGE_IN_A_STRIPE = 20


class Footprint(NamedTuple):
    """A ghost is a node that a block's edges lead to, whichever block owns it."""

    edge: int
    node: int
    ghost: int
    node_and_group: int = 0
    ghost_and_group: int = 0

    def for_input(self, groups: int, has_weights: bool, has_text_ids: bool) -> "Footprint":
        return Footprint(
            self.edge + 40 * has_weights + 20 * has_text_ids,
            self.node + self.node_and_group * groups + 100 * has_text_ids,
            self.ghost + self.ghost_and_group * min(groups, 4),
        )

    def peak(self, edges: float, nodes: float, blocks: int) -> float:
        """With more blocks, fewer of a block's edges share a ghost, until each has its own."""
        edges /= blocks
        ghosts = min(edges, nodes) if blocks > 1 else 0
        preparing, passing = edges * self.edge, edges * _EDGE_IN_A_STRIPE + ghosts * self.ghost
        return max(preparing, passing) + nodes / blocks * self.node


@dataclass(frozen=True, kw_only=True)
class InputProfile:
    """What sizing has to know of the input. Estimates will do, if they err on the high side."""

    edge_rows: int
    nodes: int  # the node table's rows, or without one the distinct ids
    groups: int = 2  # in the first group column
    id_bytes: float = 0  # the mean length of ids that are carried as text; 0 for integers
    side_rows: int = 0  # of all side tables


def choose_blocks(profile: InputProfile, settings: GraphSettings, spark: "SparkSession") -> int:
    edges = profile.edge_rows * (1 + settings.undirected) + profile.side_rows
    if settings.blocks:
        return settings.blocks
    room = max(64, (settings.worker_memory or worker_memory(spark)) - 200) << 20
    footprint = _footprint(profile, settings)
    fits = (n for n in range(1, MAX_BLOCKS) if footprint.peak(edges, profile.nodes, n) <= room)
    return next(fits, MAX_BLOCKS)


def fits_locally(profile: InputProfile, settings: GraphSettings) -> bool:
    edges = profile.edge_rows * (1 + settings.undirected) + profile.side_rows
    return _footprint(profile, settings).peak(edges, profile.nodes, 1) <= machine_memory() << 20


def _footprint(profile: InputProfile, settings: Any) -> Footprint:
    job = {AuditSettings: audit, RankSettings: rank, RecommendSettings: recommend}[type(settings)]
    footprint = job(settings)  # type: ignore[operator]
    return footprint.for_input(profile.groups, bool(settings.weight_column), profile.id_bytes > 0)


def rank(settings: RankSettings) -> Footprint:
    return Footprint(80, 400, 100, 60) if settings.is_fair else Footprint(80, 300, 50)


def recommend(settings: RecommendSettings | AuditSettings) -> Footprint:
    predicts = settings.acceptance == "model" or settings.baselines
    return Footprint(160 if predicts else 80, 400, 100)


def audit(settings: AuditSettings) -> Footprint:
    return recommend(settings)._replace(ghost=70, node_and_group=80, ghost_and_group=45)
