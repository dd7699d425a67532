"""What every analysis starts from."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from fairspark.analyses.preparation import Prepared
from fairspark.engine.array import Distributed, gather, map_blocks
from fairspark.engine.solver import Solver
from fairspark.errors import InputError
from fairspark.graph.attributes import count_labels, groups_of
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.intersection import intersection
from fairspark.graph.labels import Labels
from fairspark.progress import Stopwatch
from fairspark.settings.jobs import GraphSettings
from fairspark.walks.targets import Targets, named_shares, target_shares

Settings = TypeVar("Settings", bound=GraphSettings)


@dataclass(frozen=True)
class JobContext(Generic[Settings]):
    graph: Graph
    settings: Settings
    attributes: list[tuple[Groups, np.ndarray]]  # each with its groups' target shares
    protected: int | None
    side_tables: dict[str, Distributed[pa.Table]]
    solver: Solver
    stopwatch: Stopwatch

    @property
    def targets(self) -> Targets:
        assert self.protected is not None
        return Targets(*self.attributes[0], self.protected)


def job_context(
    prepared: Prepared, settings: Settings, stopwatch: Stopwatch
) -> JobContext[Settings]:
    graph, labels = prepared.graph, []
    if graph.node_table is not None:
        rows = graph.node_table.rows
        present = gather(map_blocks(lambda own: own.column_names, rows))[0][0]
        if set(settings.group_column) <= set(present):
            labels = count_labels(rows, list(settings.group_column))
    protected, named = protected_code(settings, labels), named_shares(settings, labels)
    graph = replace(graph, attributes=[groups_of(graph, column) for column in labels])
    attributes = [(g, target_shares(g, n)) for g, n in zip(graph.attributes, named, strict=True)]
    if settings.intersect:
        combined = intersection(graph.attributes)
        attributes.append((combined, target_shares(combined, {})))
    solver = Solver(settings.tolerance, settings.max_passes, graph.mixed_precision)
    side_tables = dict(prepared.side_tables)
    return JobContext(graph, settings, attributes, protected, side_tables, solver, stopwatch)


def protected_code(settings: GraphSettings, labels: list[Labels]) -> int | None:
    if not settings.needs_protected:
        return None
    code = labels[0].code(settings.protected, "--protected")
    if len(labels[0].names) < 2:
        raise InputError(
            f"Every labelled node is in '{labels[0].names[0]}': there is no other group."
        )
    return code
