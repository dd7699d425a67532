"""What every analysis starts from. Whatever is wrong with the groups stops here, before a solve."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import pyarrow as pa

from fairspark.analyses.preparation import Prepared
from fairspark.engine.array import Distributed
from fairspark.engine.solver import Solver
from fairspark.errors import InputError
from fairspark.graph.attributes import labelled_by, spellings_by_column
from fairspark.graph.bins import QUARTILES, binned, is_measurement, parse_bins
from fairspark.graph.columns import node_numbers
from fairspark.graph.covariates import (
    LIKELY,
    Covariates,
    likely_groups,
    read_probabilities,
    read_scores,
)
from fairspark.graph.graph import Graph
from fairspark.graph.groups import Groups
from fairspark.graph.intersection import Strata, intersections, strata_of
from fairspark.graph.labels import code_of, find_label, has_too_many
from fairspark.progress import Stopwatch
from fairspark.rankings.problem import Problem
from fairspark.settings.findings import Findings
from fairspark.settings.jobs import GraphSettings
from fairspark.walks.targets import Attribute, Targets, with_targets

Settings = TypeVar("Settings", bound=GraphSettings)

_MAX_CELLS = 50_000  # strata times groups: the chance ranges take a sample for each


@dataclass(frozen=True)
class JobContext(Generic[Settings]):
    graph: Graph
    settings: Settings
    attributes: list[Attribute]  # the group columns, then their intersections
    protected: int | None  # its code in the first attribute
    side_tables: dict[str, Distributed[pa.Table]]
    solver: Solver
    stopwatch: Stopwatch
    covariates: Covariates = field(default_factory=Covariates)

    @property
    def targets(self) -> Targets:
        assert self.protected is not None
        return Targets(*self.attributes[0], self.protected)

    @property
    def ranking_problem(self) -> Problem:
        gamma, tolerance = self.settings.jump_probability, self.settings.tolerance
        return Problem(self.graph, self.targets, self.solver, gamma, tolerance)


def job_context(
    prepared: Prepared, settings: Settings, stopwatch: Stopwatch
) -> JobContext[Settings]:
    graph, label = prepared.graph, settings.protected
    asked = settings if isinstance(settings, Findings) else Findings()
    columns = _read_columns(graph, settings, asked.controls)
    groups = [columns[name] for name in dict.fromkeys(settings.group_column) if name in columns]
    probabilities = None
    if asked.probability_column:
        probabilities = read_probabilities(graph, asked.probability_column)
        if not groups:
            groups, label = [likely_groups(asked.probability_column, probabilities)], LIKELY
    graph = replace(graph, attributes=groups)

    protected = _protected_code(groups, label, settings)
    attributes = with_targets(
        groups + (intersections(groups) if settings.intersect else []), settings, protected
    )
    covariates = Covariates(
        _strata([columns[name] for name in asked.controls], attributes) if asked.controls else None,
        read_scores(graph, asked.score_column) if asked.score_column else None,
        probabilities.values if probabilities else None,
    )
    return JobContext(
        graph=graph,
        settings=settings,
        attributes=attributes,
        protected=protected,
        side_tables=dict(prepared.side_tables),
        solver=Solver(
            settings.tolerance, settings.max_passes, graph.mixed_precision, graph.is_huge
        ),
        stopwatch=stopwatch,
        covariates=covariates,
    )


def _read_columns(
    graph: Graph, settings: GraphSettings, controls: tuple[str, ...]
) -> dict[str, Groups]:
    """The groups by each group column and each control that the node table has."""
    names = [*settings.group_column, *controls]
    cuts = parse_bins(settings.bins, names)
    found = {}
    for name, spellings in spellings_by_column(graph, names).items():
        is_amount = is_measurement(spellings) and not _is_named(name, spellings, settings)
        if cut := cuts.get(name, QUARTILES if is_amount else None):
            found[name] = binned(name, node_numbers(graph, name, "--bins"), cut)
        else:
            found[name] = labelled_by(graph, name, spellings)
        # A ranking needs no groups, so it may pass over an empty column that nobody asked for.
        is_needed = settings.needs_protected or len(names) > 1
        if is_needed and not found[name].names:
            setting = "--controls" if name in controls else "--group-column"
            raise InputError(f"{setting} names '{name}', which is empty for every node.")
    return {name: groups for name, groups in found.items() if groups.names}


def _is_named(column: str, spellings: Counter[str], settings: GraphSettings) -> bool:
    """Whether --protected or --targets names one of its values, which shows them to be labels."""
    first = settings.group_column[0]
    named = [(first, settings.protected)]
    for target in settings.targets:
        label = target.rpartition("=")[0]
        columns, _, labels = label.partition(":")  # of an intersection, there are several
        named += [(first, label), *zip(columns.split(" & "), labels.split(" & "), strict=False)]
    own = [label for name, label in named if label and name.casefold() == column.casefold()]
    is_found = any(find_label(label, list(spellings)) is not None for label in own)
    return is_found and not has_too_many(spellings)


def _protected_code(groups: list[Groups], label: str | None, settings: GraphSettings) -> int | None:
    """None if the job needs no protected group, or is an audit that is to find one itself."""
    is_audit = isinstance(settings, Findings)
    if not is_audit and not settings.needs_protected:
        return None
    first, code = groups[0], None
    if label is not None or not is_audit:
        code = code_of(label, first.names, first.attribute, "--protected")
    if len(first.names) < 2:
        raise InputError(f"Every labelled node is in '{first.names[0]}': there is no other group.")
    return code


def _strata(controls: list[Groups], attributes: list[Attribute]) -> Strata:
    first = attributes[0].groups.attribute
    if any(control.attribute == first for control in controls):
        raise InputError(
            f"--controls names '{first}', which holds the groups themselves. Nodes that are alike "
            "in it are all in one group, so there is nobody to compare them with."
        )
    strata = strata_of(controls)
    group_count = sum(len(groups.names) for groups, _ in attributes)
    if strata.count * group_count > _MAX_CELLS:
        raise InputError(
            f"--controls makes {strata.count:,} strata, too many for {group_count:,} groups: the "
            f"limit is {_MAX_CELLS // group_count:,}. Name fewer columns, or use --bins."
        )
    return strata
