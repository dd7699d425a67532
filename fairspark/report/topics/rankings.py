"""What a fair ranking or a fair list gives the protected group, and what it costs."""

from collections.abc import Iterator, Mapping

from fairspark.report.charts import GREEN, GREY, Bar, bars
from fairspark.report.markup import Html, figure, note, table
from fairspark.report.view import Group, View
from fairspark.report.wording import counted, from_to, listed, number, part, percent, times
from fairspark.results.sections.rankings import Comparison, FairList, SeedLists

_UNFAIR_TOP = 0.8  # of the target


def share_figure(title: str, group: Group, shares: Mapping[str, float | None]) -> Html:
    """The protected group's share in each of several cases."""
    rows = (
        Bar(name, percent(share), share, GREY if name == "Now" else GREEN, mark=group.target_share)
        for name, share in shares.items()
        if share is not None
    )
    how = f"The group's share. The mark is its target, {percent(group.target_share)}."
    return figure(title, how, bars(rows))


def fair_ranking(view: View, group: Group) -> Iterator[str]:
    fair, targeted = view.summary.fair_ranking, view.summary.targeted
    if group.fair_pagerank_share is None or not fair:
        return
    cases: dict[str, tuple[float | None, float | None]] = {}
    cases["All PageRank"] = group.pagerank_share, group.fair_pagerank_share
    share = from_to(group.pagerank_share, group.fair_pagerank_share)
    if targeted:
        inside = targeted.pagerank_share, targeted.fair_pagerank_share
        cases[f"The {number(targeted.nodes)} targeted accounts, where alone it must be fair"] = (
            inside
        )
        share = f"{from_to(*inside)} among the targeted accounts, and {share} overall"
    moved = fair.total_variation
    cost = "" if moved is None else f", by moving {percent(moved)} of all rank between accounts"
    if (fair.members_losing or 0) > 0.5:
        cost += f", but {part(fair.members_losing)} of its members would lose rank"
    yield f"With no link changed, its share would go {share}{cost}."
    if (top := (group.fair_top_share or {}).get(100)) is not None:
        cases["The top 100"] = now, _ = (group.top_share or {}).get(100), top
        if top < _UNFAIR_TOP * group.target_share:
            change = "fall to" if top < (now or 0) else "still be only"
            yield f"It would {change} {part(top)} of the top 100; a fair list mends that."
        elif top > group.target_share / _UNFAIR_TOP:
            yield f"It would be {part(top)} of the top 100, well over its target."
    for title, (before, after) in cases.items():
        yield share_figure(title, group, {"Now": before, "Ranked fairly": after})


def comparison(rows: list[Comparison]) -> Iterator[str]:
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
    yield note(
        "Loss is the squared change from PageRank, and “over least” compares it with the least "
        "that any fair ranking can lose. The personal gap is how far the average account's own "
        "view stays from the target."
    )
    k = max((k for row in rows for k in row.top_overlap or () if k <= 100), default=0)
    losses = ["not possible" if _is_refused(row) else number(row.utility_loss) for row in rows]
    yield table(
        {
            "Method": [row.method or "" for row in rows],
            "Target": [percent(row.phi) for row in rows],
            "Loss": losses,
            "Over least": [times(row.loss_over_bound) for row in rows],
            "Rank moved": [percent(row.total_variation) for row in rows],
            f"Top {k} kept": [part((row.top_overlap or {}).get(k)) for row in rows],
            f"Group in top {k}": [part((row.top_share or {}).get(k)) for row in rows],
            "Personal gap": [percent(row.mean_absolute_gap) for row in rows],
        }
    )


def _is_refused(row: Comparison) -> bool:
    """The reason is withheld, and the loss may be. A method that ran has its top shares."""
    return row.top_share is None


def fair_list(view: View, fair: FairList) -> Iterator[str]:
    length, before, after = fair.length or 0, fair.top_share_before or {}, fair.top_share or {}
    if before.get(length) is None or after.get(length) is None:
        yield f"{counted(length, 'account')}, in which every group has its share from the top down."
    else:
        yield (
            f"The group is {part(after[length])} of the list's {counted(length, 'account')}, "
            f"against {part(before[length])} of PageRank's top {length:,}."
        )
    yield "Each group's share is rounded down to whole places."
    if fair.ndcg is not None:
        yield (
            f"The list keeps {part(fair.overlap)} of PageRank's top accounts, and "
            f"{percent(fair.ndcg)} of their value."
        )
    if fair.fair_length is not None and fair.fair_length < length:
        yield f"It is fair only down to place {fair.fair_length:,}, where a group runs out."
    if group := view.protected:
        for k, share in after.items():
            yield share_figure(f"The top {k:,}", group, {"Now": before.get(k), "Fair list": share})


def seed_lists(view: View, lists: SeedLists) -> Iterator[str]:
    seeds, group = f"the lists for {counted(view.summary.seeds, 'user')}", view.protected
    if lists.protected_share is None or not group:
        yield f"{counted(lists.entries, 'place')} are filled in {seeds}."
    else:
        share, target = percent(lists.protected_share), percent(group.target_share)
        yield f"The group is {share} of {seeds}, against a target of {target}."
        own, others = lists.share_for_protected, lists.share_for_others
        if own is not None and others is not None:
            yield f"It is {part(own)} of its members' lists and {part(others)} of others' lists."
        if lists.lists_without_protected:
            yield f"It is absent from {part(lists.lists_without_protected)} of the lists."
        shares = {"All": lists.protected_share, "Its own members'": own, "The others'": others}
        yield share_figure("The places in the lists", group, shares)
    if lists.fair:
        yield (
            "A fair list can miss a target: it rounds each share down to whole places, and holds "
            "only accounts that its user can reach. With a larger --seed-results, it rounds less."
        )
    if not lists.new_only:
        yield "The lists include accounts that a user already links to."
