"""What was read, what was unusual in it, what is withheld, and the settings."""

from collections.abc import Iterator
from typing import NamedTuple

from fairspark.report.markup import Html, facts, fold, note
from fairspark.report.view import View
from fairspark.report.wording import Answer, answer, counted, listed, number, part, percents
from fairspark.results.sections.input import InputCounts
from fairspark.results.sections.links import Recommendations, WhatIf
from fairspark.results.suppression import NOT_SHOWN

# Any other text may name a node, as a filter does, or a path like egos/1234.csv.
_SAFE_TEXT = {
    "protected", "targets", "method", "compare", "compare_phi", "objective", "action", "gains",
    "acceptance", "baselines", "top_k", "hops", "encoding", "bad_rows", "graph_name", "run_date",
    "sizes", "homophily", "controls", "bins", "gate_on", "engine",
}  # fmt: skip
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


def size(view: View) -> str:
    found = view.summary.input or InputCounts()
    return f"{counted(found.nodes, 'node')} and {counted(found.edges, 'directed link')}"


def answers(view: View) -> Iterator[Answer]:
    if found := view.summary.input:
        yield from answer("Is anything odd in the input?", _oddities(view, found))
    if (suppression := view.summary.suppression) and suppression.groups:
        withheld = f"The figures of {counted(suppression.groups, 'group')}."
        why = (
            f"They have fewer than {suppression.min_group_size:,} accounts, or would give such a "
            "group away. They may fare worse than those shown: the result's table of groups tells."
        )
        yield Answer("What is withheld?", [withheld, why])


def _oddities(view: View, found: InputCounts) -> Iterator[str]:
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
    for name, counts in _side_tables(view).items():
        skipped = {why: n for why, n in counts.items() if n and why not in _NOT_SKIPPED}
        if reasons := [f"{why.replace('_', ' ')} ({n:,})" for why, n in skipped.items()]:
            yield f"Rows skipped in the {name.replace('_', ' ')}: {listed(reasons)}."


def _side_tables(view: View) -> dict[str, dict[str, int]]:
    advice, what_if = view.summary.recommendations or Recommendations(), view.summary.what_if
    return (advice.side_tables or {}) | {"changes": (what_if or WhatIf()).changes or {}}


def folds(view: View) -> Iterator[Html]:
    if found := view.summary.input:
        read = {
            "Accounts (nodes)": found.nodes,
            "Directed links (edges)": found.edges,
            "Edge rows read": found.edge_rows,
            "Node rows read": found.node_rows,
            **{f"{c.noun.capitalize()}s {c.fate}": c.value for c in _counts(view, found)},
            **{f"Bad rows: {why}": n for why, n in (found.bad_row_reasons or {}).items()},
        }
        yield fold("What was counted", facts({name: number(n) for name, n in read.items()}))
    for attribute, sizes in (view.summary.group_sizes or {}).items():
        shown = {label: number(count) for label, count in sizes.items()}
        yield fold(f"Accounts by {attribute}", facts(shown) if shown else note("All are withheld."))
    settings = {
        name.replace("_", "-"): _setting(name, value)
        for name, value in view.settings.items()
        if value is not None and value is not False and value != []
    }
    why = note("Paths and filters can name accounts, so they are only in summary.json.")
    yield fold("Settings", why, facts(settings))


def _setting(name: str, value: object) -> str:
    if value is True:
        return "yes"
    if isinstance(value, int | float) or name in _SAFE_TEXT or name.endswith("_column"):
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return NOT_SHOWN
