"""The finding's conclusions, from figures that are set by hand."""

import re
from dataclasses import replace

import pytest

from fairspark.report.finding import finding
from fairspark.report.page import render
from fairspark.results.declaration import declared
from fairspark.results.sections.findings import Change, Inferred
from fairspark.results.sections.groups import Chance, GroupMetrics
from fairspark.results.sections.input import InputCounts
from fairspark.results.sections.links import Recommendations, WhatIf
from fairspark.results.sections.monitoring import EarlierRun, Gate
from fairspark.results.sections.rankings import Comparison, FairList, FairRankingSummary, SeedLists
from fairspark.results.sections.reweighting import Reweighting
from fairspark.results.sections.solving import Solve
from fairspark.results.summary import Summary

LUCK, NO_LUCK = Chance(q_value=0.4), Chance(q_value=0.001)


def group(label, ratio, attribute="gender", size=0.4, target=None, **figures):
    target = target or size
    usual = {"nodes": 400, "chance_low": 0.9, "chance_high": 1.1, "q_value": 0.001}
    shares = {"population_share": size, "target_share": target, "pagerank_share": ratio * target}
    return GroupMetrics(attribute=attribute, group=label, ratio=ratio, **usual | shares | figures)


def summary(own=None, others=(), **sections):
    own = own or group("F", 0.7)
    rest = group("M", (1 - own.pagerank_share) / 0.6, size=0.6, gap_contribution=-0.2)
    headline = {"protected": "F", "ratio": own.ratio, "pagerank_share": own.pagerank_share}
    return Summary(job="audit", groups=[own, rest, *others], **headline, **sections)


def answer(question, *groups, **sections):
    (line,) = (
        x for x in finding(summary(*groups, **sections)).split("\n") if x.startswith(question)
    )
    return line.partition("? ")[2]


def test_the_headline_names_the_attribute_and_a_target_that_was_set():
    assert finding(summary()).startswith(
        'Accounts with gender = "F" make up 40.0% of all accounts and hold 28.0% of the PageRank: '
        "0.70 times their proportional share.\n"
    )
    assert "times their target of 50.0%." in finding(summary(group("F", 0.7, target=0.5)))


def test_a_ratio_just_under_a_limit_is_not_rounded_onto_it():
    gate = Gate(fail_below=0.8, reasons=["The ratio is below 0.8."])
    text = finding(summary(group("F", 0.7981), verdict="fail", gate=gate))
    assert "0.7981 times" in text
    assert text.split("\n")[1] == "Verdict: fail. The ratio is below 0.8."


def test_a_label_cannot_steer_the_terminal():
    text = finding(summary(others=[group("a\x1b[2J\nb", 0.2, "land\x1b")]))
    assert 'land  = "a [2J b"' in text


@pytest.mark.parametrize(
    ("own", "said"),
    [
        (group("F", 0.7), "No. Of 100 random groups of its size, 95 would hold 0.90 to 1.10"),
        (group("F", 0.7, chance_low=0.6, chance_high=1.7, q_value=0.3), "Yes."),
        (group("F", 0.89, q_value=0.07), "Possibly."),
        (group("F", 0.99, chance_low=0.998, chance_high=1.002), "No, but in a group this large"),
        (group("F", 0.5, target=0.8, chance_low=0.45, chance_high=0.55, q_value=0.9),
         "No, but the target is not the group's size, which is 40.0%. It holds about what"),
    ],
)  # fmt: skip
def test_chance_is_judged_in_words(own, said):
    assert answer("Could it be chance?", own).startswith(said)


def test_the_solvers_error_and_the_methods_stay_in_the_details():
    run = summary(error_bound=3e-7, solves=[Solve(name="lfpr-n", passes=9, error_bound=3e-7)])
    above, details = render(run).split('id="details"')
    assert not re.search(r"error|correct to|lfpr|\de-0", finding(run) + above.split("<body>")[1])
    assert "no confidence interval" in details and "3e-07" in details


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({"trimmed_ratio": 0.98}, "Mostly a few stars."),
        ({"trimmed_ratio": 0.82}, "Partly a few stars; beyond that"),
        ({"in_degree_share": 0.29}, "the group receives few links."),
        ({}, "Not because of a few stars: the links that the group receives carry little rank."),
        ({"expected_share": 0.28, "adjusted_ratio": 1.0, "adjusted_chance": LUCK},
         "Mostly differences in tenure."),
        ({"expected_share": 0.2, "adjusted_ratio": 1.4, "adjusted_chance": NO_LUCK},
         "1.40 times its share: the gap is reversed."),
        ({"q_value": 0.5, "expected_share": 0.4, "adjusted_ratio": 0.7, "adjusted_chance": NO_LUCK},
         "that the overall figure hides"),
        ({}, 'above all from the links of accounts with gender = "M"'),
    ],
)  # fmt: skip
def test_a_conclusion_is_drawn_about_the_causes(figures, said):
    own = group("F", 0.7, **{"trimmed_ratio": 0.7, "in_degree_share": 0.4} | figures)
    assert said in answer("Why?", own, settings={"controls": ["tenure"]})


def test_a_group_is_not_blamed_for_holding_most_of_the_rank():
    run = summary(group("F", 0.7, trimmed_ratio=0.7, gap_contribution=-0.12 * 0.28))
    run.groups[1] = replace(run.groups[1], gap_contribution=-0.12 * 0.72)
    assert "Why?" in finding(run) and '"M"' not in finding(run)


def test_a_verdict_says_what_it_judged_and_whether_that_could_be_chance():
    gate, lucky = Gate(fail_below=0.8), group("F", 0.7, q_value=0.4)
    changed = summary(group("F", 0.7, ratio_after=0.9), verdict="pass", gate=gate, what_if=WhatIf())
    assert "Verdict after the changes: pass. The ratio would be 0.90." in finding(changed)
    assert "chance, though" in finding(summary(lucky, verdict="fail", gate=gate))
    assert "chance, though" not in finding(summary(verdict="fail", gate=gate))


def test_a_popular_group_is_not_called_homophilic():
    figures = {"trimmed_ratio": 1.4, "in_degree_share": 0.7, "within_group_edges": 0.7}
    popular = summary(group("F", 1.4, **figures, link_share=0.7, homophilic=False))
    closed = summary(group("F", 1.4, **figures, link_share=0.4, homophilic=True))
    assert not re.search("homophil", finding(popular) + render(popular).split('id="details"')[0])
    assert "70% of links stay inside, where popularity alone would keep 40%" in finding(closed)


def test_a_scan_says_that_it_chose_and_leads_with_the_worst_group():
    cell = group("F & PT", 0.4, "gender & land", columns=["gender", "land"], labels=["F", "PT"])
    lucky = group("ES", 0.3, "land", q_value=0.5)
    lines = finding(summary(others=[lucky, cell], scanned=True)).split("\n")
    assert lines[0].startswith('Accounts with gender = "F" and land = "PT" fall furthest')
    assert 'in the column "gender" as the protected one. Accounts with gender = "F"' in lines[1]
    assert "2 of the 4 groups" in lines[3] and "ES" not in lines[3]


@pytest.mark.parametrize(("ratio", "is_shared"), [(0.42, True), (0.6, False)])
def test_the_worst_part_of_a_group_does_not_take_the_whole_groups_gap(ratio, is_shared):
    cell = group("F & PT", 0.4, "gender & land", columns=["gender", "land"], labels=["F", "PT"])
    text = finding(summary(others=[group("PT", ratio, "land"), cell], scanned=True))
    assert ('land = "PT" as a whole are about as far behind' in text) == is_shared


def test_a_scan_explains_its_headline_and_says_whom_each_answer_is_about():
    own = group("F", 0.7, trimmed_ratio=0.7, fair_pagerank_share=0.4)
    land = group("PT", 0.4, "land", trimmed_ratio=0.98)
    advice = Recommendations(count=5, stopped="parity", **HARM)
    run = {"scanned": True, "recommendations": advice, "fair_ranking": FairRankingSummary()}
    why = answer("Why?", own, [land], **run)
    assert why.startswith('For land = "PT", mostly a few stars.') and "gender" not in why
    assert 'land = "PT" holds 60% less' in answer("How large", own, [land], **run)
    assert answer("Could it", own, [land], **run).startswith('For land = "PT", no.')
    for question in "What can be done?", "What would ranking":
        assert answer(question, own, [land], **run).startswith('For gender = "F", ')
    assert "“the group” means accounts with gender" in render(summary(own, [land], **run))
    assert "For " not in finding(summary(own, **run))


def test_a_share_that_meets_its_target_is_rounded_as_the_target_is():
    own = group("F", 0.7, size=0.3005, fair_pagerank_share=0.3005 + 1e-9)
    text = finding(summary(own, fair_ranking=FairRankingSummary()))
    assert "make up 30.0%" in text and "to 30.0%." in text


def test_a_gap_of_rounding_error_is_shown_as_none():
    row = Comparison(method="lfpr-n", phi=0.4, top_share={}, mean_absolute_gap=1.3e-14)
    assert "<td>0.0%</td>" in render(summary(comparison=[row]))


def test_a_comparison_orders_the_fair_methods_at_each_target():
    def row(method, phi, loss):
        costs = {"utility_loss": loss, "total_variation": loss, "loss_over_bound": 10 * loss}
        return Comparison(method=method, phi=phi, top_share={}, **costs)

    rows = [row("pagerank", 0.3, 0), row("lfpr-p", 0.3, 0.2), row("projection", 0.3, 0.1)]
    rows += [row("lfpr-p", 0.9, 0.6), Comparison(method="fspr", phi=0.9, refused="Too high.")]
    said = answer("How do the methods", comparison=rows)
    assert said.startswith(
        "For a target of 30.0%, projection changes the scores least, moving 10.0%"
    )
    assert "is 1.00 for projection and 2.00 for lfpr-p. For a target of 90.0%, lfpr-p" in said
    assert "90.0% is not possible with fspr." in said and "pagerank" not in said


def test_fair_lists_of_seeds_are_not_said_to_meet_the_target():
    lists = SeedLists(protected_share=0.4, fair=True)
    said = answer("What would users", group("F", 0.7, size=0.485), seed_lists=lists, seeds=50)
    assert "against a target of 48.5%. A fair list can miss a target: it rounds each" in said


def test_a_scan_that_finds_only_luck_accuses_nobody():
    text = finding(summary(group("F", 0.7, q_value=0.4), scanned=True))
    assert text.startswith("No group falls short of its share of PageRank by more than chance.")


def test_bins_keep_their_order_and_long_lists_are_folded():
    bins = [group(f"bin {9 - n}", 1 + (-1) ** n * n / 20, "age", bin=n) for n in range(10)]
    lands = [group(f"land {n}", 1.3 - n / 50, "land") for n in range(40)]
    page = render(summary(others=bins[::-1] + lands))
    shares = page.split('id="which-groups-fall-short"')[1].split("</section>")[0]
    assert re.findall(r"age = bin (\d)", shares) == list("9876543210")
    shown, folded = shares.split("<details>")
    assert re.findall(r"land = land (\d+)", shown) == ["39", "38", "37", "36", "35", "34"]
    assert len(re.findall("land = ", folded)) == 34
    assert re.search(r'land 39</bdi></span> <span class="badge">worst', shown)


@pytest.mark.parametrize(
    ("ratios", "said"),
    [
        ([0.9, 0.7], "Worse: the ratio went from 0.90 on day 0 to 0.70 now."),
        ([0.5, None, 0.7], "Better: the ratio went from 0.50 on day 0 to 0.70 now."),
        ([1.4, 1.2], "Better"),
        ([1.4, 0.9], "Better (and now below its target)"),
        ([0.9, 0.702, 0.7], "In the longer run it is worse: it was 0.90 on day 0."),
        ([0.7], "There is no earlier run to compare with."),
    ],
)
def test_a_history_says_which_way_and_from_what_to_what(ratios, said):
    history = [EarlierRun(run_date=f"day {day}", ratio=ratio) for day, ratio in enumerate(ratios)]
    assert said in answer("Which way", group("F", ratios[-1]), history=history)


def test_the_largest_cause_of_a_change_comes_first():
    parts = {"total": -0.04, "links": 0.01, "membership": -0.05, "labels": 0.0}
    change = Change(**parts, previous_share=0.32, previous_ratio=0.8, top_mover=-0.03)
    said = answer("Which way", change=change)
    assert said.startswith("Worse: the ratio went from 0.80")
    assert "from 32.0% to 28.0%, mostly through accounts that joined or left (-5.0 points)" in said
    assert "labels" not in said and "a single account" in said


def test_no_single_account_is_blamed_for_a_change_of_next_to_nothing():
    change = Change(total=-0.0006, links=-0.0006, top_mover=-0.0005)
    assert "single account" not in answer("Which way", change=change)


def test_other_measures_come_with_their_conditions():
    own = group("F", 0.7, score_share=0.57, score_ratio=1.425, score_chance=NO_LUCK)
    said = answer("And by your own", own, settings={"score_column": "views"})
    assert '"views" the group holds 57.0%' in said and "opposite" in said and "only if" in said
    said = answer("And with unc", inferred=Inferred(weighted_ratio=0.83, regression_ratio=0.69))
    assert "It is 0.83 if" in said and "It is 0.69 if" in said


def test_missing_a_target_that_no_random_group_meets_is_not_chance_by_any_measure():
    usual = {"chance_low": 0.45, "chance_high": 0.55, "q_value": 0.9}
    scored = {"score_share": 0.4, "score_ratio": 0.5, "score_chance": LUCK}
    run = summary(
        group("F", 0.5, target=0.8, **usual, **scored, in_degree_ratio=0.5, in_degree_chance=LUCK)
    )
    assert not re.search("(,|which) could be chance", render(run))


def test_labels_that_were_cut_from_probabilities_do_not_make_the_headline():
    inferred = Inferred(weighted_ratio=0.83, regression_ratio=0.69)
    text = finding(summary(inferred=inferred, settings={"probability_column": "gender"}))
    assert text.startswith('The group that "gender" estimates holds 0.69 or 0.83 times')


HARM = {"share_before": 0.28, "share_after": 0.4, "members_gaining": 0.004, "members_losing": 0.996}
HARM |= {"median_change": -0.26, "top_10_part": 2.13}
HARM |= {"change_histogram": [0, 150, 99, 0, 0, 0, 0, 0, 0, 0, 0, 1]}


@pytest.mark.parametrize(
    "remedy",
    [
        {"recommendations": Recommendations(count=27, stopped="parity", **HARM)},
        {"what_if": WhatIf(**HARM)},
        {"reweighting": Reweighting(edges_changed=9, bound=0.1, **HARM)},
    ],
)
def test_losers_are_named_in_the_sentence_of_the_share(remedy):
    text = finding(summary(**remedy))
    assert "from 28.0% to 40.0%, but over 99% of its members would lose rank." in text
    assert "would lose 26%, and the ten largest gainers would take 213%" in text
    figure = render(summary(**remedy)).split("Who gains")[1].split("</figure>")[0]
    assert re.findall('"value">([^<]+)', figure) == ["under 1%", *["0%"] * 4, "40%", "60%"]


def test_advice_says_what_it_improved_and_where_it_fell_short():
    spread = {"personalized_spread_before": 0.2, "personalized_spread_after": 0.15}
    advice = Recommendations(count=5, stopped="budget", search_exact=False, **HARM)
    said = answer("What can be done?", recommendations=advice, settings={"objective": "broad"})
    assert "The target of 40.0% is not reached." in said and "a better link may exist" in said
    advice = Recommendations(count=5, stopped="budget", **spread, **HARM)
    settings = {"objective": "personalized"}
    said = answer("What can be done?", recommendations=advice, settings=settings)
    assert "overall share would go from 20.0% to 15.0%" in said and "not reached" not in said


def test_a_remedy_comes_with_what_speaks_against_it():
    advice = {"recommendations": Recommendations(count=5, stopped="parity", **HARM)}
    for adjusted, is_doubted in (1.2, True), (0.8, False):
        own = group("F", 0.7, adjusted_ratio=adjusted, adjusted_chance=NO_LUCK)
        assert answer("What can be done?", own, **advice).startswith("First decide") == is_doubted
    weights = Reweighting(edges_changed=9, bound=0.1, **HARM)
    assert "try new links" in answer("What can be done?", reweighting=weights)
    own = group("F", 0.7, fair_pagerank_share=0.4, fair_top_share={100: 0.6})
    said = answer("What would ranking", own, fair_ranking=FairRankingSummary(members_losing=0.74))
    assert "74% of its members would lose" in said and "60% of the top 100, well over" in said


def test_lists_are_summed_up():
    tops = {"top_share_before": {100: 0.26}, "top_share": {100: 0.48}}
    fair = FairList(length=100, fair_length=80, overlap=0.78, ndcg=0.965, **tops)
    said = answer("What does the fair list", fair_list=fair)
    assert all(
        figure in said for figure in ("48%", "26%", "78%", "96.5%", "place 80", "rounded down")
    )
    lists = SeedLists(protected_share=0.2, share_for_protected=0.7, share_for_others=0.05)
    said = answer("What would users", seed_lists=lists, seeds=50)
    assert all(figure in said for figure in ("20.0%", "50 users", "70%", "5%"))


def test_only_unusual_amounts_of_the_input_are_mentioned():
    usual = {"nodes": 1000, "node_rows": 1000, "edges": 9000, "edge_rows": 9010}
    usual |= {"repeated_edges": 10, "isolated_nodes": 3, "sinks": 100, "bad_rows": 0}
    assert "input" not in finding(summary(input=InputCounts(**usual)))
    both_ways = InputCounts(**usual | {"repeated_edges": 4505})
    assert "4,505 repeated links merged (50%)" in finding(summary(input=both_ways))
    assert "input" not in finding(summary(input=both_ways, settings={"undirected": True}))
    odd = {"bad_rows": 1, "isolated_nodes": 300, "merged_label_rows": 20, "null_word_labels": 7}
    said = answer("Is anything odd", input=InputCounts(**usual | odd))
    assert said == (
        "1 bad row dropped (under 1%), 20 labels merged with another spelling (2%), 7 values such "
        "as NULL taken as missing (1%) and 300 accounts with no link at all (30%)."
    )


def test_validation_names_every_count_of_the_input():
    counts = [figure.name for figure in declared(InputCounts) if figure.type is int]
    found = InputCounts(**{name: 700 + place for place, name in enumerate(counts)})
    text = finding(Summary(job="audit", settings={"validate_only": True}, input=found))
    assert [name for name in counts if str(getattr(found, name)) not in text] == [
        "edge_rows",
        "node_rows",
    ]


def test_a_small_group_is_in_no_answer_however_badly_it_fares():
    small = [
        group(name, 0.1234, "land", nodes=6, trimmed_ratio=0.4321) for name in ("Ruritania", "Oz")
    ]
    run = summary(others=[*small, group("PT", 1.1, "land")], scanned=True)
    assert not re.search(r"Ruritania|Oz|0\.12|0\.43", finding(run) + render(run).split("<body>")[1])
    assert "The figures of 2 groups" in finding(run)
    assert "furthest short of those that can be shown" in finding(run)
