"""What a fair ranking or a fair list gives the protected group, and what it costs."""

from collections.abc import Iterator, Mapping

from fairspark.report import charts
from fairspark.report.charts import Bar
from fairspark.report.drawing import bars
from fairspark.report.markup import Html, facts, fold, note, section, table, tag
from fairspark.report.view import Group, View
from fairspark.report.wording import (
    Answer,
    answer,
    counted,
    from_to,
    listed,
    number,
    part,
    percent,
    times,
)
from fairspark.results.sections.rankings import Comparison, FairList, FairRankingSummary, SeedLists

_COLOURS = {"Now": charts.GREY}  # what a remedy gives is green
_UNFAIR_TOP = 0.8  # of the target


def answers(view: View) -> Iterator[Answer]:
    summary = view.summary
    if group := view.protected:
        said = _fair_ranking(view, group)
        yield from answer("What would ranking fairly do?", said, view.about(group))
    if summary.comparison:
        yield from answer("How do the methods compare?", _comparison(summary.comparison))
    if summary.fair_list:
        yield from answer("What does the fair list hold?", _fair_list(summary.fair_list))
    if summary.seed_lists:
        yield from answer("What would users be shown?", _seed_lists(view, summary.seed_lists))


def _fair_ranking(view: View, group: Group) -> Iterator[str]:
    row, fair, targeted = group.metrics, view.summary.fair_ranking, view.summary.targeted
    if row.fair_pagerank_share is None or not fair:
        return
    share = from_to(group.share, row.fair_pagerank_share)
    if targeted:
        inside = from_to(targeted.pagerank_share, targeted.fair_pagerank_share)
        share = f"{inside} among the targeted accounts, and {share} overall"
    moved = fair.total_variation
    cost = "" if moved is None else f", by moving {percent(moved)} of all rank between accounts"
    if (fair.members_losing or 0) > 0.5:
        cost += f", but {part(fair.members_losing)} of its members would lose rank"
    yield f"With no link changed, its share would go {share}{cost}."
    top = (row.fair_top_share or {}).get(100)
    if top is not None and top < _UNFAIR_TOP * group.target:
        yield f"It would still be only {part(top)} of the top 100; a fair list mends that."
    elif top is not None and top > group.target / _UNFAIR_TOP:
        yield f"It would be {part(top)} of the top 100, well over its target."


def _comparison(rows: list[Comparison]) -> Iterator[str]:
    for phi in dict.fromkeys(row.phi for row in rows):
        fair = [row for row in rows if row.phi == phi and row.method != "pagerank"]
        measured = [row for row in fair if row.utility_loss is not None]
        measured.sort(key=lambda row: row.utility_loss or 0)
        if measured:
            yield (
                f"For a target of {percent(phi)}, {measured[0].method} changes the scores least, "
                f"moving {percent(measured[0].total_variation)} of all rank."
            )
        costs = [
            f"{times(x.loss_over_bound)} for {x.method}" for x in measured if x.loss_over_bound
        ]
        if costs:
            yield f"The squared change, over the least possible, is {listed(costs)}."
        if refused := [row.method or "" for row in fair if _is_refused(row)]:
            yield f"A target of {percent(phi)} is not possible with {listed(refused)}."
    yield "The report has a table of what each method does to the top."


def _fair_list(fair: FairList) -> Iterator[str]:
    length = fair.length or 0
    before, after = ((top or {}).get(length) for top in (fair.top_share_before, fair.top_share))
    if before is None or after is None:
        yield f"{counted(length, 'account')}, in which every group has its share from the top down."
    else:
        yield (
            f"The group is {part(after)} of its {counted(length, 'account')}, against "
            f"{part(before)} of PageRank's top {length:,}."
        )
    yield "Each group's share is rounded down to whole places."
    if fair.ndcg is not None:
        yield (
            f"It keeps {part(fair.overlap)} of PageRank's top accounts, and {percent(fair.ndcg)} "
            "of the value of that list."
        )
    if fair.fair_length is not None and fair.fair_length < length:
        yield f"It is fair only down to place {fair.fair_length:,}, where a group runs out."


def _seed_lists(view: View, lists: SeedLists) -> Iterator[str]:
    seeds = f"the lists for {counted(view.summary.seeds, 'user')}"
    if lists.protected_share is None or not view.protected:
        yield f"{counted(lists.entries, 'place')} are filled in {seeds}."
    else:
        share, target = percent(lists.protected_share), percent(view.protected.target)
        yield f"The group is {share} of {seeds}, against a target of {target}."
        views = {"its own members'": lists.share_for_protected, "others'": lists.share_for_others}
        known = [
            f"{part(seen)} of {whose} lists" for whose, seen in views.items() if seen is not None
        ]
        if len(known) == len(views):
            yield f"It is {' and '.join(known)}."
        if lists.lists_without_protected:
            yield f"It is absent from {part(lists.lists_without_protected)} of the lists."
    if lists.fair:
        yield (
            "A fair list can miss a target: it rounds each share down to whole places, and holds "
            "only accounts that its user can reach. With a larger --seed-results, it rounds less."
        )
    if not lists.new_only:
        yield "The lists include accounts that a user already links to."


def share_panel(group: Group, shares: Mapping[str, float | None], title: str = "") -> Html:
    """The protected group's share in each of several cases, against its target."""
    rows = [
        Bar(name, percent(share), share, _COLOURS.get(name, charts.GREEN), mark=group.target)
        for name, share in shares.items()
        if share is not None
    ]
    how = note(f"The mark is its target, {percent(group.target)}.")
    return tag("figure", tag("h3", title or "The group's share"), how, bars(rows))


def sections(view: View) -> Iterator[Html]:
    summary, group = view.summary, view.protected
    if not group:
        return
    if summary.fair_ranking and group.metrics.fair_pagerank_share is not None:
        yield _fair_section(view, group, summary.fair_ranking)
    if (fair := summary.fair_list) and fair.top_share:
        before = fair.top_share_before or {}
        panels = (
            share_panel(group, {"Now": before.get(k), "Fair list": share}, f"The top {k:,}")
            for k, share in fair.top_share.items()
        )
        how = "However far one reads, every group has its share, rounded down to whole places."
        yield section("fair-list", "The fair list", how, tag("div.panels", panels))
    if (lists := summary.seed_lists) and lists.protected_share is not None:
        shares = {
            "In all lists": lists.protected_share,
            "In its own members' lists": lists.share_for_protected,
            "In the others' lists": lists.share_for_others,
        }
        counts = {"Places": number(lists.entries), "Accounts shown": number(lists.distinct_nodes)}
        figure = share_panel(group, shares, "The group's share of the places")
        yield section("seed-lists", "What users would be shown", None, figure, facts(counts))
    if summary.comparison:
        yield section(
            "comparison",
            "The methods compared",
            "Loss is the squared change from PageRank, and “over least” compares it with the least "
            "that any fair ranking can lose. The gap is how far the average account's own view "
            "stays from the target.",
            _comparison_table(summary.comparison),
        )


def _fair_section(view: View, group: Group, fair: FairRankingSummary) -> Html:
    row = group.metrics
    cases = {"All PageRank": (row.pagerank_share, row.fair_pagerank_share)}
    if 100 in (row.fair_top_share or {}):
        cases["The top 100"] = (row.top_share or {}).get(100), (row.fair_top_share or {})[100]
    if targeted := view.summary.targeted:
        title = f"The {number(targeted.nodes)} targeted accounts, where alone it has to be fair"
        cases[title] = targeted.pagerank_share, targeted.fair_pagerank_share
    panels = (
        share_panel(group, {"Now": before, "Ranked fairly": after}, title)
        for title, (before, after) in cases.items()
    )
    kept = (fair.top_overlap or {}).items()
    cost = {
        "Method": fair.method or "",
        "Rank moved between accounts": percent(fair.total_variation),
        "Members of the group who lose rank": part(fair.members_losing),
        "Places that an account moves, on average": number(fair.mean_rank_change),
        **{f"Of the top {k:,}, still there": percent(share) for k, share in kept},
        "Correlation of the two orders": times(fair.rank_correlation),
        "Utility loss (sum of squared changes)": number(fair.utility_loss),
        "Least loss of any fair ranking": number(fair.lower_bound),
        "Duality gap": number(fair.duality_gap),
    }
    return section(
        "fair",
        "What a fair ranking changes",
        "It leaves the links alone and changes the scores. The bars are the group's share.",
        tag("div.panels", panels),
        fold("The method and its cost", facts(cost)),
    )


def _is_refused(row: Comparison) -> bool:
    """The reason is withheld, and the loss may be. A method that ran has its top shares."""
    return row.top_share is None


def _comparison_table(rows: list[Comparison]) -> Html:
    k = max((k for row in rows for k in row.top_overlap or () if k <= 100), default=0)
    return table(
        {
            "Method": [row.method or "" for row in rows],
            "Target": [percent(row.phi) for row in rows],
            "Loss": [
                "not possible" if _is_refused(row) else number(row.utility_loss) for row in rows
            ],
            "Over least": [times(row.loss_over_bound) for row in rows],
            "Rank moved": [percent(row.total_variation) for row in rows],
            f"Top {k} kept": [part((row.top_overlap or {}).get(k)) for row in rows],
            f"Group in top {k}": [part((row.top_share or {}).get(k)) for row in rows],
            "Gap": [percent(row.mean_absolute_gap) for row in rows],
        }
    )
