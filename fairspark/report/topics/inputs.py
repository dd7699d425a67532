"""What was unusual in the input, and what is withheld."""

from collections.abc import Iterator
from typing import NamedTuple

from fairspark.report.view import View
from fairspark.report.wording import counted, listed, part, percents
from fairspark.results.sections.input import InputCounts
from fairspark.results.sections.links import Recommendations, WhatIf

# A side table's other counts are of skipped rows, by the reason.
_NOT_SKIPPED = "rows", "usable", "added", "removed"


class Count(NamedTuple):
    value: int | None
    noun: str
    fate: str
    whole: int  # what it is a part of
    usual: float = 0  # the largest part that is not worth a mention


def _counts(view: View, found: InputCounts) -> list[Count]:
    nodes, links, node_rows = found.nodes or 0, found.edges or 0, found.node_rows or 0
    rows = (found.edge_rows or 0) + (found.unlisted_edge_rows or 0)
    repeats = 0.55 if view.settings.get("undirected") else 0.05  # a link may be listed both ways
    outside = found.nodes_outside_component
    return [
        Count(found.bad_rows, "bad row", "dropped", rows + node_rows + (found.bad_rows or 0)),
        Count(found.unlisted_edge_rows, "link", "dropped for an end not in the node table", rows),
        Count(outside, "account", "outside the largest component dropped", nodes + (outside or 0)),
        Count(found.zero_weight_rows, "link", "of zero weight dropped", rows, 0.01),
        Count(found.repeated_edges, "repeated link", "merged", found.edge_rows or 0, repeats),
        Count(found.repeated_node_rows, "repeated node row", "merged", node_rows, 0.01),
        Count(found.merged_label_rows, "label", "merged with another spelling", node_rows),
        Count(found.null_word_labels, "value", "such as NULL taken as missing", node_rows),
        Count(found.nodes_missing_from_table, "account", "missing from the node table", nodes),
        Count(found.unlabelled_nodes, "account", "with no label", nodes),
        Count(found.unlabelled_nodes_with_edges, "account", "with links but no label", nodes, 1),
        Count(found.isolated_nodes, "account", "with no link at all", nodes, 0.05),
        Count(found.sinks, "account", "linking to nobody", nodes, 0.5),
        Count(found.self_loops, "link", "from an account to itself", links, 0.05),
    ]


def oddities(view: View, found: InputCounts) -> Iterator[str]:
    is_a_check = view.settings.get("validate_only")  # whose user wants to hear of any amount
    unusual = [
        f"{counted(value, noun)} {fate} ({part(value / whole)})"
        for value, noun, fate, whole, usual in _counts(view, found)
        if value and whole and (is_a_check or value > usual * whole)
    ]
    if unusual:
        yield f"{listed(unusual)}."
    for reason, count in (found.bad_row_reasons or {}).items():
        yield f"Bad rows in the {reason} ({count:,})."
    if found.unlabelled_nodes and view.summary.share_range:
        low, high = percents(*view.summary.share_range)
        yield f"With the unlabelled counted in, the group holds {low} to {high} of all PageRank."
    if found.ignored_weight_column:
        yield f'The column "{found.ignored_weight_column}" was not used as the weight.'
    advice, what_if = view.summary.recommendations or Recommendations(), view.summary.what_if
    side_tables = (advice.side_tables or {}) | {"changes": (what_if or WhatIf()).changes or {}}
    for name, counts in side_tables.items():
        skipped = {why: n for why, n in counts.items() if n and why not in _NOT_SKIPPED}
        if reasons := [f"{why.replace('_', ' ')} ({n:,})" for why, n in skipped.items()]:
            yield f"Rows skipped in the {name.replace('_', ' ')}: {listed(reasons)}."


def withheld(view: View) -> Iterator[str]:
    if (suppression := view.summary.suppression) and suppression.groups:
        yield f"The figures of {counted(suppression.groups, 'group')}."
        yield (
            f"They have fewer than {suppression.min_group_size:,} accounts, or would give such a "
            "group away. They may fare worse than those shown: the result's table of groups tells."
        )
