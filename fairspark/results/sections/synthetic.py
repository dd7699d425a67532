"""The generated graphs. They describe nobody, so every figure is public."""

from dataclasses import dataclass

from fairspark.results.declaration import PUBLIC, KeepsNulls, metric


@dataclass(frozen=True, kw_only=True)
class Generated:
    """The graph that `generate` wrote."""

    nodes: int = metric("The number of nodes.", PUBLIC)
    links: int = metric("The number of undirected links.", PUBLIC)
    red_share: float = metric("The red share of the nodes.", PUBLIC)
    red_degree_share: float = metric("The red share of the links' ends.", PUBLIC)
    crossing_share: float = metric("The share of links that join a red and a blue node.", PUBLIC)


@dataclass(frozen=True, kw_only=True)
class StudyPoint(KeepsNulls):
    """The means over the graphs of one case, size and homophily."""

    case: str = metric("`symmetric`, or `asymmetric` if only red has the homophily.", PUBLIC)
    size: float = metric("The chance that a node is red.", PUBLIC)
    homophily: float = metric("The chance of accepting a link to one's own colour.", PUBLIC)
    population_share: float = metric("The red share of the nodes.", PUBLIC)
    pagerank_share: float = metric("The red share of PageRank.", PUBLIC)
    ratio: float = metric("The share of PageRank over the share of the nodes.", PUBLIC)
    degree_share: float = metric("The red share of the links' ends.", PUBLIC)
    measured_homophily: float = metric("The crossing edges over random mixing's.", PUBLIC)
    wasserstein: float = metric("The distance between the colours' personalized shares.", PUBLIC)
    mean_absolute_gap: float = metric("How far a node's personalized share is from fair.", PUBLIC)
    red_mean_share: float = metric("The mean personalized red share of the red nodes.", PUBLIC)
    blue_mean_share: float = metric("That of the blue nodes.", PUBLIC)
    std_pagerank_share: float | None = metric("The share's standard deviation.", PUBLIC)
    red_histogram: list[int] = metric("The red nodes' personalized shares, pooled.", PUBLIC)
    blue_histogram: list[int] = metric("The blue nodes' personalized shares, pooled.", PUBLIC)
