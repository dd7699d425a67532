"""An earlier audit of the same graph: what the change is measured from, and where solves start."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Array, Distributed, map_blocks
from fairspark.errors import InputError
from fairspark.graph.graph import Graph
from fairspark.graph.labels import find_label, folded
from fairspark.results.conversion import from_plain
from fairspark.results.sections.groups import GroupMetrics
from fairspark.settings.jobs import AuditSettings

COLUMNS = "group", "pagerank", "fair_pagerank", "out_degree", "mass_to", "rank_from"  # of `nodes/`


@dataclass(frozen=True)
class EarlierAudit:
    """What its summary tells."""

    groups: list[GroupMetrics]  # of the first group column
    node_count: int
    run_date: str | None

    @property
    def names(self) -> list[str]:
        return [row.group for row in self.groups]

    def row(self, label: str) -> GroupMetrics:
        """A group that did not exist yet had no share."""
        code = find_label(label, self.names)
        return GroupMetrics(pagerank_share=0.0) if code is None else self.groups[code]


def earlier_audit(summary: Mapping[str, Any], settings: AuditSettings) -> EarlierAudit:
    """From its `summary.json`. It refuses a result that cannot be compared with this run."""
    if summary.get("job") != "audit" or not summary.get("groups"):
        raise InputError(
            f"--previous needs the result of an audit, and this one is of '{summary.get('job')}'."
        )
    for name in "jump_probability", "undirected", "weight_column":
        then = _as_flag(name, summary["settings"][name])
        now = _as_flag(name, getattr(settings, name))
        if folded(then) != folded(now):
            raise InputError(
                f"The audit in --previous had {then}, and this one has {now}. That alone would "
                "move the share, so give both the same."
            )
    column = summary["settings"]["group_column"][0]
    if folded(column) != folded(settings.group_column[0]):
        raise InputError(
            f"The audit in --previous took its groups from '{column}', and this one from "
            f"'{settings.group_column[0]}'. Give both the same first --group-column."
        )
    rows = [from_plain(GroupMetrics, row) for row in summary["groups"]]
    first_column = [row for row in rows if row.mass_to is not None]
    found = EarlierAudit(first_column, summary["input"]["nodes"], summary.get("run_date"))
    if settings.protected is not None and find_label(settings.protected, found.names) is None:
        raise InputError(f"The audit in --previous has no group '{settings.protected}'.")
    return found


def _as_flag(name: str, value: str | float | None) -> str:
    flag = "--" + name.replace("_", "-")
    return f"no {flag}" if not value else flag if value is True else f"{flag} {value}"


class EarlierNodes:
    """Its table of nodes, beside today's graph."""

    def __init__(self, graph: Graph, audit: EarlierAudit, rows: Distributed[pa.Table]) -> None:
        self.audit, self._graph, self._rows = audit, graph, rows
        self.left = self.column("id") < 0  # for each earlier node, whose id is now its key
        self.stayed = self.at_nodes(~self.left)  # for each of today's
        self._mass_to = map_blocks(_matrix, rows["mass_to"], audit.names)

    def excess(self, label: str, share: float) -> tuple[Array, Array]:
        """For each earlier node: f = 1_R − share·1_L, and its personalized mean q = Qf."""
        names = self.audit.names
        by_group = np.equal(np.arange(len(names)), find_label(label, names)) - share
        codes = map_blocks(_codes, self._rows["group"], names)
        return map_blocks(np.take, np.append(by_group, 0), codes), self._mass_to @ by_group

    def mass_to(self) -> Array:
        """A start for that solve, with a column for each code."""
        unlabelled = 1 - self._mass_to.sum(axis=1)
        known = self.at_nodes(self._by_code(self._mass_to, unlabelled))
        groups = self._graph.groups
        return np.where(self.stayed[:, None], known, groups.members(range(len(groups.sizes))))

    def rank_from(self) -> Array:
        """The same. PageRank is the columns' mean by size, which gives the unlabelled's column."""
        ranks = map_blocks(_matrix, self._rows["rank_from"], self.audit.names)
        sizes, count = np.array([row.nodes for row in self.audit.groups]), self.audit.node_count
        pagerank = unlabelled = self.column("pagerank")
        if sizes.sum() < count:
            unlabelled = (count * pagerank - ranks @ sizes) / (count - sizes.sum())
        return self._distributions(self._by_code(ranks, unlabelled))

    def fair_pagerank(self) -> Array:
        return self._distributions(self.column("fair_pagerank")[:, None])

    def _distributions(self, columns: Array) -> Array:
        """Scaled to add up to 1 over today's nodes. Those that joined start with a low score."""
        low = 0.1 / self._graph.node_count
        start = np.where(self.stayed[:, None], np.maximum(self.at_nodes(columns), 1e-300), low)
        return start / start.sum(axis=0)

    def _by_code(self, by_name: Array, others: Array) -> Array:
        """Columns in the order of today's codes. A new group takes the unlabelled's."""
        places = [find_label(name, self.audit.names) for name in self._graph.groups.names]
        chosen = [-1 if place is None else place for place in [*places, None]]
        return np.column_stack([by_name, others])[:, chosen]

    def column(self, name: str) -> Array:
        return map_blocks(pa.ChunkedArray.to_numpy, self._rows[name])

    def at_nodes(self, values: Array) -> Array:
        """From a value for each earlier node to one for each of today's: 0 if it joined."""
        places = self.column("id") // self._graph.blocks.count
        return map_blocks(_placed, values, places, self._graph.sizes)


def _placed(values: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    found = np.zeros((size, *values.shape[1:]), values.dtype)
    found[places[places >= 0]] = values[places >= 0]
    return found


def _codes(labels: pa.ChunkedArray | pa.Array, names: list[str]) -> np.ndarray:
    """Each label's place among the names, and one past them for none."""
    places = pc.index_in(labels, value_set=pa.array(names, labels.type))
    return places.fill_null(len(names)).to_numpy()


def _matrix(maps: pa.ChunkedArray, names: list[str]) -> np.ndarray:
    """From a map by label in each row to a column for each name."""
    found, first_row = np.zeros((len(maps), len(names))), 0
    for chunk in maps.chunks:
        offsets = chunk.offsets.to_numpy()
        entries = slice(offsets[0], offsets[-1])
        rows = first_row + np.arange(len(chunk)).repeat(np.diff(offsets))
        found[rows, _codes(chunk.keys[entries], names)] = chunk.items[entries].to_numpy()
        first_row += len(chunk)
    return found
