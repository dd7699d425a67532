"""The rows of `groups/`, and the headline figures of the summary."""

from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.analyses.context import JobContext
from fairspark.engine.array import Distributed, gather_sums
from fairspark.engine.program import Outcome
from fairspark.metrics.shares import Row, of_labelled, share_columns
from fairspark.results.summary import Summary

Columns = dict[str, Any]  # a list or an array for each column, with an entry for each group


def group_findings(
    context: JobContext[Any],
    pagerank: Distributed[np.ndarray],
    *,
    fair: Distributed[np.ndarray] | None = None,
    after: Distributed[np.ndarray] | None = None,
) -> Outcome:
    """The headline and the table of groups. `after` is PageRank after the user's changes."""
    by_attribute = shares_by_attribute(context, pagerank, fair)
    if after is not None:
        for columns, new in zip(by_attribute, shares_by_attribute(context, after), strict=True):
            columns |= {f"{name}_after": new[name] for name in ("pagerank_share", "ratio")}
    facts, tables = findings(context, by_attribute)
    return Outcome(Summary(**facts), tables)


def shares_by_attribute(
    context: JobContext[Any],
    pagerank: Distributed[np.ndarray],
    fair: Distributed[np.ndarray] | None = None,
) -> list[Columns]:
    rankings = [pagerank] if fair is None else [pagerank, fair]
    wanted = [groups.sums(scores) for groups, _ in context.attributes for scores in rankings]
    sums = iter(gather_sums(*wanted) if wanted else [])
    found = []
    for groups, targets in context.attributes:
        found.append(share_columns(groups, targets, next(sums)))
        if fair is not None:
            found[-1]["fair_pagerank_share"] = of_labelled(next(sums))
    return found


def findings(
    context: JobContext[Any], by_attribute: list[Columns]
) -> tuple[dict[str, Any], dict[str, pa.Table]]:
    """Facts for the summary, and the table of groups."""
    if not by_attribute:
        return {}, {}
    rows = [row for columns in by_attribute for row in _rows(columns)]
    facts: dict[str, Any] = {}
    if context.protected is not None:
        own = rows[context.protected]
        labelled_mass = 1 - (own["highest_share"] - own["lowest_share"])
        facts = {
            "protected": own["group"],
            "phi": own["target_share"],
            **{key: own[key] for key in ("population_share", "pagerank_share", "ratio")},
            "share_range": [own["lowest_share"], own["highest_share"]],
            "error_bound": context.solver.tolerance / labelled_mass,
        }
    return facts | {"groups": rows}, {"groups": _as_table(rows)}


def _as_table(rows: list[Row]) -> pa.Table:
    """Dictionaries become maps, and what a row lacks becomes null."""
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: _array(name, [row.get(name) for row in rows]) for name in names})


def _array(name: str, values: list[Any]) -> pa.Array:
    kind = None
    if any(isinstance(value, dict) for value in values):
        kind = pa.map_(pa.int64() if "top_" in name else pa.string(), pa.float64())
    elif any(isinstance(value, float) for value in values):
        kind = pa.float64()
    return pa.array(values, kind, from_pandas=True)


def _rows(columns: Columns) -> list[Row]:
    lists = [own.tolist() if isinstance(own, np.ndarray) else own for own in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
