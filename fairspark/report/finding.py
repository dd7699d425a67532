"""What a run found, in plain words."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from fairspark.links.endings import ENDINGS, falls_short
from fairspark.report.privacy import Summary, suppressed
from fairspark.report.wording import counted, percent, percents, quoted, times

_VERDICTS = {
    "pass": "Verdict: pass.",
    "warn": "Verdict: warning.",
    "fail": "Verdict: fail.",
    "undefined": "Verdict: undefined.",
    "none": "No threshold was set, so there is no verdict.",
}
_CHANGES = {"add": "new link", "remove": "removed link", "rewire": "rewired link"}


def finding(summary: Mapping[str, Any]) -> str:
    """A few lines, of which the first is the headline. Small groups are suppressed."""
    safe = suppressed(summary)
    if "study" in safe:
        return "\n".join(_study(safe))
    if "generated" in safe:
        return "\n".join(_generated(safe["generated"]))
    if safe["settings"].get("validate_only"):
        opening = _validated(safe["input"])
    else:
        opening = _standing(safe) if "protected" in safe else _ranked(safe)
    return "\n".join([*opening, *_remedies(safe), *_withheld(safe["suppression"])])


def _standing(summary: Summary) -> Iterator[str]:
    group = f"Group {quoted(summary['protected'])}"
    reasons = (summary.get("gate") or {}).get("reasons") or []
    verdict = " ".join([_VERDICTS[summary.get("verdict", "none")], *reasons])
    if summary["suppression"]["protected"]:
        yield f"{group} cannot be reported on without exposing a small group."
        yield verdict
        return
    people, share, target = percents(
        summary["population_share"], summary["pagerank_share"], summary["phi"]
    )
    unlabelled = summary["input"].get("unlabelled_nodes")
    yield (
        f"{group} makes up {people} of the {'labelled ' if unlabelled else ''}nodes and holds "
        f"{share} of {'their' if unlabelled else 'the'} PageRank: {_ratio(summary)} times "
        + ("its proportional share." if people == target else f"its target of {target}.")
    )
    yield f"{verdict} The share is {_accuracy(summary['error_bound'])}."
    if unlabelled:
        low, high = percents(*summary["share_range"])
        yield (
            f"With the {counted(unlabelled, 'unlabelled node')} counted in, its share of all "
            f"PageRank is between {low} and {high}."
        )


def _ranked(summary: Summary) -> Iterator[str]:
    yield f"PageRank was computed for {_size(summary['input'])}."
    shown = [row for row in summary.get("groups", []) if row["ratio"] is not None]
    if shown:
        row = min(shown, key=lambda row: row["ratio"])
        people, share = percents(row["population_share"], row["pagerank_share"])
        yield (
            f"Of the groups shown, {quoted(row['group'])} gets the least for its target: it makes "
            f"up {people} of the labelled nodes and holds {share} of their PageRank."
        )
    bound = max(solve["error_bound"] for solve in summary["solves"])
    yield (
        "No group was named as protected, so there is no verdict. "
        f"The scores' errors add up to at most {bound:.1e}."
    )


def _validated(counts: dict[str, Any]) -> Iterator[str]:
    yield f"The input is usable: {_size(counts)}. Nothing was solved."
    nouns = ("bad_row", "repeated_edge", "self_loop", "isolated_node", "unlabelled_node")
    found = [counted(counts[f"{n}s"], n.replace("_", " ")) for n in nouns if f"{n}s" in counts]
    yield f"It has {', '.join(found)}."
    for reason, count in counts.get("bad_row_reasons", {}).items():
        yield f"Bad rows in the {reason} ({count:,})."


def _remedies(summary: Summary) -> Iterator[str]:
    own = [row for row in summary.get("groups", []) if row["group"] == summary.get("protected")]
    if own and (fair := own[0].get("fair_pagerank_share")) is not None:
        moved = summary["fair_ranking"].get("total_variation")
        cost = "" if moved is None else f", by moving {percent(moved)} of all rank between nodes"
        share = percent(fair)
        if targeted := summary.get("targeted"):
            inside = percent(targeted["fair_pagerank_share"])
            share = f"{inside} among the targeted nodes and {share} overall"
        yield f"The fair ranking ({summary['fair_ranking']['method']}) gives it {share}{cost}."
    if what_if := summary.get("what_if"):
        yield f"The given changes would take its share {_from_to(what_if)}."
    advice = summary.get("recommendations")
    if advice and advice["count"]:
        links = counted(advice["count"], _CHANGES[summary["settings"].get("action", "add")])
        expected = advice.get("expected_share")
        likely = f", or to {percent(expected)} at the expected acceptance" if expected else ""
        ending = ENDINGS[advice["stopped"]]
        if falls_short(summary["settings"].get("objective", "parity"), advice["stopped"]):
            ending += f" The target of {percent(summary['phi'])} is not reached."
        yield f"{links} would take its share {_from_to(advice)}{likely}. {ending}"
    elif advice and summary["settings"].get("top_k") != 0:
        yield advice["message"]


def _withheld(suppression: dict[str, Any]) -> Iterator[str]:
    if count := suppression["groups"]:
        yield (
            f"Figures are withheld for {counted(count, 'group')}, so that no group of fewer than "
            f"{suppression['min_group_size']:,} nodes can be singled out."
        )


def _generated(graph: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Generated {counted(graph['nodes'], 'node')}, {percent(graph['red_share'])} of them red, "
        f"and {counted(graph['links'], 'undirected link')}."
    )
    yield (
        f"Red nodes hold {percent(graph['red_degree_share'])} of the link ends, and "
        f"{percent(graph['crossing_share'])} of the links join red to blue."
    )
    yield "Each link is written in both directions. Audit the graph with --protected red."


def _study(summary: Summary) -> Iterator[str]:
    points, settings = summary["study"], summary["settings"]
    ratios = [(point["pagerank_share"] / point["size"], point) for point in points]
    ends = [end(ratios, key=lambda pair: pair[0]) for end in (min, max)]
    yield (
        f"In {counted(len(points) * settings['repeats'], 'generated graph')} of "
        f"{counted(settings['node_count'], 'node')}, the red group held from {times(ends[0][0])} "
        f"to {times(ends[1][0])} times its proportional share of PageRank."
    )
    for word, (_, point) in zip(("Least", "Most"), ends, strict=True):
        yield (
            f"{word}: {percent(point['pagerank_share'])} of the rank for {percent(point['size'])} "
            f"of the nodes, at {point['case']} homophily {point['homophily']:g}."
        )
    if settings["repeats"] > 1:
        error = max(point["std_pagerank_share"] for point in points) / settings["repeats"] ** 0.5
        yield (
            f"Each figure is the mean of {settings['repeats']} graphs, with a standard error of at "
            f"most {100 * error:.2g} percentage points."
        )


def _ratio(summary: Summary) -> str:
    """With more digits where rounding would put it on a limit that it has passed."""
    text, limits = times(summary["ratio"]), (summary.get("gate") or {}).values()
    return f"{summary['ratio']:.6g}" if float(text) in limits else text


def _size(counts: dict[str, int]) -> str:
    return f"{counted(counts['nodes'], 'node')} and {counted(counts['edges'], 'directed link')}"


def _from_to(change: dict[str, Any]) -> str:
    return "from {} to {}".format(*percents(change["share_before"], change["share_after"]))


def _accuracy(bound: float) -> str:
    points = f"{100 * bound:.2g}"
    return f"correct to within {Decimal(points):f} percentage points"
