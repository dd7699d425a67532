"""What may be recommended, and to what end."""

import math
from dataclasses import dataclass
from typing import Literal

from fairspark.errors import InputError
from fairspark.settings.option import option

MAX_HOPS = 8
_USUAL_TOP_K = 100


@dataclass(frozen=True, kw_only=True)
class Links:
    top_k: int | Literal["auto", "all"] = option(
        "auto",
        "The most edges to recommend in all: 0 for none, all for no such limit. By default 100, "
        "or more if so few would leave most of the group's members worse off, or none if more "
        "would too.",
    )
    per_source: int = option(1, "The most new edges from one node.", ge=1, le=1000)
    per_target: int | None = option(None, "The most new edges to one node.", ge=1)
    hops: int | Literal["any"] = option(
        2, "Candidates are non-neighbours within so many undirected hops, or any node."
    )
    sources: str | None = option(None, "A table of id: only these nodes get recommendations.")
    candidates: str | None = option(
        None, "A table of src, dst and optionally probability, in place of --hops."
    )
    blocked_pairs: str | None = option(None, "A table of src and dst that are never recommended.")
    blocked_nodes: str | None = option(
        None, "A table of id: these nodes are at neither end of a recommendation."
    )
    objective: Literal["broad", "parity", "maximize", "personalized"] = option(
        "broad",
        "Raise the share to its target by changes that lift the group's members widely (broad), "
        "or by the fewest links or least reweighting (parity); raise it as far as the budget "
        "allows (maximize); or move each source's own personalized share towards the overall one "
        "(personalized).",
    )
    action: Literal["add", "remove", "rewire", "reweight"] = option(
        "add", "What to do to edges. Only recommend can reweight them."
    )
    max_reweight: float | None = option(
        None,
        "With --action reweight: the most that an edge's probability may change, as a part of "
        "itself. By default, as little as reaches the target.",
        gt=0,
        le=1,
    )
    gains: Literal["first-order", "exact"] = option(
        "first-order", "Exact gains take one more solve for each source that could matter."
    )
    rounds: int = option(1, "Spend the budget in at least so many rounds.", ge=1, le=1000)
    score_once: bool = option(
        False, "Score the edges on the original graph only, as the authors of the method do."
    )
    acceptance: Literal["given", "model", "ignore"] = option(
        "given",
        "Weigh gains by the candidates' probability column, by a model trained on the graph, or "
        "not at all.",
    )
    baselines: tuple[
        Literal["random", "adamic-adar", "jaccard", "preferential-attachment"], ...
    ] = option((), "Ordinary recommenders to compare with.")
    edge_effects: int = option(
        0,
        "List so many existing edges that help the group most, and that harm it most.",
        ge=0,
        le=1000,
    )
    seed: int = option(0, "The seed of the acceptance model and of the random baseline.", ge=0)

    @property
    def budget(self) -> float:
        if self.top_k == "all":
            return math.inf
        return _USUAL_TOP_K if self.top_k == "auto" else self.top_k

    @property
    def stops_at_target(self) -> bool:
        return self.objective in ("broad", "parity")

    def check_links(self) -> None:
        if self.budget < 0:
            raise InputError(f"--top-k is {self.top_k}: give a count from 0, or 'all'.")
        if self.hops != "any" and not 1 <= self.hops <= MAX_HOPS:
            raise InputError(f"--hops is {self.hops}: give a count from 1 to {MAX_HOPS}, or 'any'.")
        if self.action != "add" and (self.acceptance == "model" or self.baselines):
            raise InputError("--acceptance model and --baselines go with --action add only.")
        if self.max_reweight is not None and self.action != "reweight":
            raise InputError("--max-reweight goes with --action reweight only.")
        if self.action == "reweight":
            self._check_reweighting()

    def _check_reweighting(self) -> None:
        lists = self.sources, self.candidates, self.blocked_nodes, self.blocked_pairs
        if any(lists) or self.edge_effects:
            raise InputError(
                "--action reweight may change every edge: leave out --sources, --candidates, "
                "--blocked-nodes, --blocked-pairs and --edge-effects."
            )
        if self.objective == "personalized":
            raise InputError("--action reweight does not go with --objective personalized.")
        if self.objective == "maximize" and self.max_reweight is None:
            raise InputError("--action reweight with --objective maximize needs --max-reweight.")
