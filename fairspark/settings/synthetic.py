"""Which graphs to generate."""

from dataclasses import dataclass

from fairspark.errors import InputError
from fairspark.settings.engine import Engine
from fairspark.settings.option import option
from fairspark.settings.tables import Output

MAX_LINKS = 25_000_000  # of one generated graph, which grows in one task
MAX_STUDY_LINKS = 5_000_000  # of one graph of the study, which is also solved in one task
MAX_STUDY_GRAPHS = 20_000
MAX_SIZES, MAX_HOMOPHILIES = 25, 11  # as many as the figures can show
CASES = ("symmetric", "asymmetric")


@dataclass(frozen=True, kw_only=True)
class Growth(Engine, Output):
    node_count: int = option(2000, "The number of nodes in a graph.", ge=2)
    edges_per_node: int = option(5, "The links that each new node makes.", ge=1, le=100)
    seed: int = option(0, "The same seed gives the same graphs.", ge=0)

    def check_growth(self, most_links: int) -> None:
        if self.node_count <= self.edges_per_node:
            raise InputError(
                f"--node-count is {self.node_count}: it must be above --edges-per-node, which is "
                f"{self.edges_per_node}."
            )
        if (links := self.node_count * self.edges_per_node) > most_links:
            raise InputError(
                f"--node-count times --edges-per-node is {links:,}; the limit is {most_links:,}."
            )


@dataclass(frozen=True, kw_only=True)
class GenerateSettings(Growth):
    """Grow a graph by biased preferential attachment."""

    sizes: tuple[float, ...] = option((0.3,), "The chance that a node is red.", gt=0, lt=1)
    homophily: tuple[float, ...] = option(
        (0.5,),
        "The chance that a node accepts a link to its own colour; 0.5 is neutral. One value for "
        "both groups, or red's and then blue's.",
        ge=0,
        le=1,
    )

    def __post_init__(self) -> None:
        self.check_growth(MAX_LINKS)
        _check_length("--sizes", self.sizes, 1)
        _check_length("--homophily", self.homophily, 2)


@dataclass(frozen=True, kw_only=True)
class StudySettings(Growth):
    """Measure fairness over group sizes and homophilies."""

    sizes: tuple[float, ...] = option(
        (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
        "The red group's shares of the nodes.",
        gt=0,
        lt=1,
    )
    homophily: tuple[float, ...] = option(
        (0.1, 0.3, 0.5, 0.7, 0.9),
        "The chances that a node accepts a link to its own colour; 0.5 is neutral.",
        ge=0,
        le=1,
    )
    repeats: int = option(10, "How many graphs to generate for each combination.", ge=1)
    jump_probability: float = option(0.15, "The chance that a step is a jump.", ge=0.01, lt=1)

    def __post_init__(self) -> None:
        self.check_growth(MAX_STUDY_LINKS)
        _check_length("--sizes", self.sizes, MAX_SIZES)
        _check_length("--homophily", self.homophily, MAX_HOMOPHILIES)
        if self.graph_count > MAX_STUDY_GRAPHS:
            raise InputError(
                f"The study has {self.graph_count:,} graphs; the limit is {MAX_STUDY_GRAPHS:,}. "
                "Lower --repeats, or give fewer --sizes or --homophily values."
            )

    @property
    def graph_count(self) -> int:
        return len(CASES) * len(set(self.sizes)) * len(set(self.homophily)) * self.repeats


def _check_length(flag: str, values: tuple[float, ...], most: int) -> None:
    if not 1 <= len(values) <= most:
        wanted = "one" if most == 1 else f"from 1 to {most}"
        raise InputError(f"{flag} has {len(values)} values: give {wanted}.")
