"""What every analysis starts from, and the program that prepares it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from fairspark.engine.solver import Solver
from fairspark.engine.spread import Spread
from fairspark.engine.tasks import Outcome
from fairspark.errors import BadRowsError, InputError
from fairspark.graph.building import build
from fairspark.graph.graph import Graph, Groups
from fairspark.graph.intersection import intersection
from fairspark.graph.labels import Labels
from fairspark.graph.side import SideTable, with_keys
from fairspark.progress import Stopwatch, log
from fairspark.settings.jobs import GraphSettings
from fairspark.walks.targets import Targets, named_shares, target_shares

_THRIFTY_FROM_NODES = 200_000  # below this a pass costs its overhead, not its traffic

Settings = TypeVar("Settings", bound=GraphSettings)


@dataclass(frozen=True)
class Case(Generic[Settings]):
    graph: Graph
    settings: Settings
    attributes: list[tuple[Groups, np.ndarray]]  # each with its groups' target shares
    protected: int | None
    side_tables: dict[str, Spread[pa.Table]]
    solver: Solver
    stopwatch: Stopwatch

    @property
    def targets(self) -> Targets:
        assert self.protected is not None
        return Targets(*self.attributes[0], self.protected)


Analysis = Callable[[Case[Any]], Outcome]


def program(
    analysis: Analysis,
    settings: GraphSettings,
    labels: list[Labels],
    layouts: Mapping[str, SideTable],
    inputs: dict[str, Spread[list[Any]]],
) -> Outcome:
    stopwatch = Stopwatch()
    with stopwatch.stage("prepare"):
        graph = build(inputs, labels, settings.undirected)
        _refuse_unusable(graph, settings)
    log.info("  %s nodes, %s edges", f"{graph.node_count:,}", f"{graph.counts['edges']:,}")
    thrifty = graph.blocks.count > 1 and graph.node_count >= _THRIFTY_FROM_NODES
    solver = Solver(settings.tolerance, settings.max_passes, thrifty)
    named = named_shares(settings, labels)
    attributes = [(g, target_shares(g, n)) for g, n in zip(graph.attributes, named, strict=True)]
    if settings.intersect:
        combined = intersection(graph.attributes)
        attributes.append((combined, target_shares(combined, {})))
    side_tables = {name: with_keys(graph, inputs.pop(name), layouts[name]) for name in list(inputs)}
    protected = protected_code(settings, labels)
    case = Case(graph, settings, attributes, protected, side_tables, solver, stopwatch)
    outcome = _counted(case) if settings.validate_only else analysis(case)
    facts = {"input": graph.counts, "solves": solver.solves, "seconds": stopwatch.seconds}
    return Outcome(outcome.facts | facts, outcome.tables)


def protected_code(settings: GraphSettings, labels: list[Labels]) -> int | None:
    if not settings.needs_protected:
        return None
    code = labels[0].code(settings.protected, "--protected")
    if len(labels[0].names) < 2:
        raise InputError(
            f"Every labelled node is in '{labels[0].names[0]}': there is no other group."
        )
    return code


def _counted(case: Case[Any]) -> Outcome:
    sizes = {
        g.attribute: dict(zip(g.names, g.sizes.tolist(), strict=False)) for g, _ in case.attributes
    }
    return Outcome({"group_sizes": sizes}, {})


def _refuse_unusable(graph: Graph, settings: GraphSettings) -> None:
    counts = graph.counts
    if counts["bad_rows"] and settings.bad_rows == "stop":
        raise BadRowsError(f"{counts['bad_rows']:,} bad row(s).")
    if not counts["edges"]:
        raise InputError("The graph is empty: every edge row is bad or has zero weight.")
    if not graph.attributes:
        return
    linked = counts["nodes"] - counts["isolated_nodes"]
    unlabelled = counts["unlabelled_nodes_with_edges"]
    if unlabelled > settings.max_unlabelled * linked:
        cause = (
            f"They are missing from the node table: is '{settings.id_column}' the right "
            "--id-column, and are the ids spelled alike in both tables?"
            if 2 * counts["nodes_missing_from_table"] > unlabelled
            else f"Their '{graph.groups.attribute}' is empty: is it the right --group-column?"
        )
        raise InputError(
            f"{unlabelled:,} of the {linked:,} nodes that have an edge are unlabelled. {cause} "
            "If that is expected, raise --max-unlabelled."
        )
    for groups in graph.attributes:
        if not groups.sizes[:-1].all():
            empty = groups.names[int(np.argmin(groups.sizes[:-1]))]
            raise InputError(
                f"The group '{empty}' is empty. Did the node table change during the run?"
            )
