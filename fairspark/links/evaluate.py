"""Figures beside the recommendations: the expected share, edge effects and the baselines."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairspark.engine.array import Distributed, compute, map_blocks
from fairspark.links.candidates.neighbours import Neighbours
from fairspark.links.edits import Edits, as_layer, as_table, edges_at, scatter, updated, with_fields
from fairspark.links.limits import Limits
from fairspark.links.scoring.acceptance import with_probabilities
from fairspark.links.scoring.exact import Exact
from fairspark.links.scoring.similarity import RECOMMENDERS
from fairspark.links.selection.greedy import Choice, Pace, best_edits, choose_in_rounds
from fairspark.links.state import State
from fairspark.results.sections.links import AcceptanceModel, BaselineRound
from fairspark.settings.links import Links

_MOST_COUNTS = 8
_EVEN_STEPS = 4


def expected_share(start: State, edits: Edits) -> float:
    """The share under the walk in which each row is its average over what may be accepted."""
    problem, walk, graph = start.problem, start.edited.walk, start.problem.graph
    edges = edges_at(graph, edits, "new")
    rows, expected = edges["src"] // graph.blocks.count, edges["probability"] * edges["weight"]
    others = map_blocks(np.bincount, rows, expected, graph.sizes)[rows] - expected
    parts = expected / (start.edited.out_links[1][rows] + edges["weight"] + others)
    stays = np.maximum(1 - map_blocks(np.bincount, rows, parts, graph.sizes), 0)
    layers = walk.layers[0].scaled(stays), as_layer(graph, with_fields(edges, weight=parts))
    averaged = replace(walk, layers=layers, residual=walk.residual * stays[:, None])
    system = averaged.ranking("expected pagerank", start=start.pagerank[:, None])
    (totals,) = compute(problem.targets.groups.totals(problem.solver.solve(system)[0][:, 0]))
    return replace(start, totals=totals).share


def edge_effects(start: State, count: int) -> tuple[Distributed[pa.Table], bool]:
    """The edges whose removal alone would raise the share most, and lower it most.

    Also whether these are surely the extremes. Their gains are exact either way.
    """
    graph, found = start.problem.graph, []
    settings = Links(action="remove", objective="maximize", per_source=count)
    limits = Limits.among(graph, settings, graph.full(True))
    scorer = Exact(start, settings)
    for sign in (1, -1):  # a removal's bound is the same either way, so one scorer serves both
        scorer.signs = graph.full(sign)
        found.append(best_edits(scorer, limits, Pace(count, quota=count)))
    edits = np.concatenate([found[0], found[1][::-1]])
    if graph.undirected:  # list the lower id first
        turned = edits["src_order"] > edits["dst_order"]
        edits[turned] = updated(edits, src=edits["old"], old=edits["src"])[turned]
    edits = scatter(graph, updated(edits, rank=np.arange(len(edits))))
    rows = as_table(graph, edits, 2 * count, ["weight", "gain"])
    return map_blocks(_with_effects, rows), bool(scorer.search_exact)


def baselines(
    limits: Limits, start: State, main: Choice, model: AcceptanceModel | None
) -> dict[str, list[BaselineRound]]:
    """What ordinary recommenders would do under the same limits, with as many edges."""
    settings, graph = limits.settings, limits.graph
    budget = main.count or int(min(settings.budget, graph.node_count * settings.per_source))
    # The optimum's rounds replace each other.
    marks = [] if main.stopped == "optimum" else [step.edges or 0 for step in main.rounds]
    once = replace(settings, objective="maximize", score_once=True, rounds=1, top_k=budget)
    limits = replace(limits, settings=once)
    neighbours, found = Neighbours.of(graph), dict[str, list[BaselineRound]]()
    for name in settings.baselines:
        scorer = RECOMMENDERS[name](start, neighbours, limits)
        choice = choose_in_rounds(limits, start, lambda _: scorer)  # noqa: B023
        edits = with_probabilities(model, neighbours, choice.edits) if model else choice.edits
        found[name] = []
        for count in _counts(marks, choice.count):
            first, state = edits[edits["rank"] < count], choice.state
            if count < choice.count:
                state = start.after(first, "add", with_masses=False)
            mean = None
            if model or limits.has_probabilities:
                mean = float(first["probability"].sum()) / count
            found[name].append(BaselineRound(edges=count, share=state.share, mean_acceptance=mean))
    return found


def _counts(marks: list[int], most: int) -> list[int]:
    """The last mark and some others, or even steps up to `most` if there is none."""
    counts = marks or [math.ceil(most * (step + 1) / _EVEN_STEPS) for step in range(_EVEN_STEPS)]
    picks = np.linspace(len(counts) - 1, 0, _MOST_COUNTS).round().astype(int)
    return sorted({min(counts[pick], most) for pick in picks} - {0})


def _with_effects(table: pa.Table) -> pa.Table:
    effects = pa.array(["helpful", "harmful"]).take((table["gain"].to_numpy() > 0).astype(int))
    return table.select(["rank", "src", "dst", "weight", "gain"]).append_column("effect", effects)
