"""The bytes that a Python worker holds at a job's peak, as measured and with some to spare."""

from typing import NamedTuple

from fairspark.analyses.personalized import GROUPS_AT_ONCE
from fairspark.settings.jobs import AuditSettings, RankSettings, RecommendSettings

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
            self.ghost + self.ghost_and_group * min(groups, GROUPS_AT_ONCE),
        )

    def peak(self, edges: float, nodes: float, blocks: int) -> float:
        """With more blocks, fewer of a block's edges share a ghost, until each has its own."""
        edges /= blocks
        ghosts = min(edges, nodes) if blocks > 1 else 0
        preparing, passing = edges * self.edge, edges * _EDGE_IN_A_STRIPE + ghosts * self.ghost
        return max(preparing, passing) + nodes / blocks * self.node


def rank(settings: RankSettings) -> Footprint:
    return Footprint(80, 400, 100, 60) if settings.is_fair else Footprint(80, 300, 50)


def recommend(settings: RecommendSettings | AuditSettings) -> Footprint:
    predicts = settings.acceptance == "model" or settings.baselines
    return Footprint(160 if predicts else 80, 400, 100)


def audit(settings: AuditSettings) -> Footprint:
    return recommend(settings)._replace(ghost=70, node_and_group=80, ghost_and_group=45)
