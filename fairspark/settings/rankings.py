"""Which ranking to compute."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fairspark.errors import InputError
from fairspark.settings.option import option

MAX_SEEDS = 10_000
MAX_FAIR_LIST = 10_000
MAX_COMPARED_PHIS = 20


@dataclass(frozen=True)
class MethodEntry:
    """Where a fair method is, and what it supports. The settings refuse whatever it does not.

    The function is named as `module:function` within `fairspark.rankings`, so that settings can be
    checked without loading any algorithm. It takes a `Problem` and PageRank, and returns a
    `FairRanking`.
    """

    function: str
    targeted: bool = False  # it can be fair within a targeted set
    floors: bool = False  # it can give nodes a least score
    seeds: bool = False  # it returns a walk that stays fair when all jumps go to one seed
    transition: bool = False  # it returns a locally fair walk, which can be written as tables
    # Its function takes the `Problem` alone and returns a `Walk`, which can then be solved in the
    # same passes as PageRank.
    batched: bool = False


_LOCALLY_FAIR = {"targeted": True, "seeds": True, "transition": True}

FAIR_METHODS = {
    "lfpr-n": MethodEntry("lfpr:neighbourhood_walk", **_LOCALLY_FAIR, batched=True),
    "lfpr-u": MethodEntry("lfpr:uniform_walk", **_LOCALLY_FAIR, batched=True),
    "lfpr-p": MethodEntry("lfpr:proportional_residuals", **_LOCALLY_FAIR),
    "lfpr-o": MethodEntry("lfpr:optimal_residuals", **_LOCALLY_FAIR),
    "fspr": MethodEntry("fspr:optimal_jumps", targeted=True),
    "projection": MethodEntry("projection:projection", targeted=True, floors=True),
    "fairrari": MethodEntry("fairrari:fairrari", floors=True),
}

if TYPE_CHECKING:  # a type checker cannot follow choices that come from a table
    FairMethod = str
    Method = str
else:
    FairMethod = Literal[tuple(FAIR_METHODS)]
    Method = Literal["pagerank", FairMethod]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    method: Method = option("pagerank", "The ranking.")
    fair_list: int | None = option(
        None,
        "Also write the best list of so many nodes whose every prefix gives each group its share. "
        "The lists of --seeds are then fair too.",
        ge=1,
        le=MAX_FAIR_LIST,
    )
    targeted_top: int | None = option(
        None, "Be fair only among so many nodes with the highest PageRank.", ge=1
    )
    targeted_nodes: str | None = option(None, "A table of id: be fair only among these nodes.")
    floors: str | None = option(None, "A table of id and floor: the least score of these nodes.")
    seeds: str | None = option(
        None, "A table of id: also write a personalized ranking from each of these nodes."
    )
    seed_results: int = option(10, "How many top nodes to write for each seed.", ge=1, le=1000)
    new_only: bool = option(
        False, "Leave out of a seed's list the seed, and the nodes that it already links to."
    )
    write_transition: bool = option(
        False, "Also write a locally fair walk's edge probabilities and residuals."
    )
    compare: tuple[Method, ...] = option((), "Also measure these methods side by side.")
    compare_phi: tuple[float, ...] = option(
        (), "The target shares to compare them at. By default, the run's own."
    )

    @property
    def is_fair(self) -> bool:
        """Whether the run needs a protected group."""
        return self.method != "pagerank" or bool(self.compare or self.fair_list)

    @property
    def is_targeted(self) -> bool:
        return bool(self.targeted_top or self.targeted_nodes)

    def check_ranking(self) -> None:
        if self.targeted_top and self.targeted_nodes:
            raise InputError("Give --targeted-top or --targeted-nodes, not both.")
        if self.new_only and not self.seeds:
            raise InputError("--new-only needs --seeds, with the nodes to make lists for.")
        if self.compare_phi and not self.compare:
            raise InputError("--compare-phi needs --compare, with the methods to compare.")
        if len(self.compare_phi) > MAX_COMPARED_PHIS:
            raise InputError(f"--compare-phi takes at most {MAX_COMPARED_PHIS} shares.")
        if not all(0 < phi < 1 for phi in self.compare_phi):
            raise InputError("Every share in --compare-phi must be above 0 and below 1.")
        self._check_support()

    def _check_support(self) -> None:
        """A targeted set and floors hold for the compared fair methods too."""
        fair = ({self.method, *self.compare} - {"pagerank"}) or {"pagerank"}
        if self.targeted_top:
            _require_support("--targeted-top", fair, supporting("targeted"))
        if self.targeted_nodes:
            _require_support("--targeted-nodes", fair, supporting("targeted"))
        if self.floors:
            _require_support("--floors", fair, supporting("floors"))
        if self.seeds:
            _require_support("--seeds", [self.method], ["pagerank", *supporting("seeds")])
        if self.write_transition:
            _require_support("--write-transition", [self.method], supporting("transition"))


def supporting(feature: str) -> list[str]:
    return [name for name, entry in FAIR_METHODS.items() if getattr(entry, feature)]


def _require_support(flag: str, methods: Collection[str], allowed: list[str]) -> None:
    if others := sorted(set(methods) - set(allowed)):
        raise InputError(
            f"{flag} does not go with {others[0]}. It goes with: {', '.join(allowed)}."
        )
