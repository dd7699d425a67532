from datetime import date

import pandas as pd
import pytest

from fairspark import InputError
from fairspark.results.gate import judge
from fairspark.results.history import History
from fairspark.settings.jobs import AuditSettings
from fairspark.settings.parsing import parse
from fairspark.settings.storing import without_secrets
from tests.graphs import random_graph

LIMITS = {"fail_below": 0.8, "warn_below": 0.9, "fail_above": 1.25}
CHANGE = {"max_change": 0.05, "history": "h"}


@pytest.mark.parametrize(
    ("limits", "ratio", "previous", "verdict"),
    [
        ({}, 0.1, None, "none"),
        (LIMITS, 1.0, None, "pass"),
        (LIMITS, 0.85, None, "warn"),
        (LIMITS, 0.79, None, "fail"),
        (LIMITS, 1.3, None, "fail"),
        (LIMITS, 0.8000001, None, "undefined"),
        (CHANGE, 1.0, None, "undefined"),
        (CHANGE, 1.0, 0.97, "pass"),
        (CHANGE, 1.0, 1.06, "fail"),
        (CHANGE | LIMITS, 1.0, None, "pass"),
        (CHANGE | LIMITS, 0.85, 0.95, "fail"),
    ],
)
def test_verdicts(limits, ratio, previous, verdict):
    facts = {"ratio": ratio, "phi": 0.5, "error_bound": 1e-6}
    assert judge(parse(AuditSettings, limits), facts, previous)["verdict"] == verdict


def test_limits_out_of_order_are_refused():
    with pytest.raises(InputError, match="must rise"):
        parse(AuditSettings, {"fail_below": 0.9, "warn_below": 0.8})


def test_the_history_keeps_series_apart_and_hides_small_groups(tmp_path):
    graph = random_graph(0, 80, 3)
    graph.nodes = graph.nodes.drop_duplicates().reset_index(drop=True)
    graph.nodes.loc[graph.nodes.query("group == 'c'").index[3:], "group"] = "a"
    facts = graph.run("audit", top_k=0).summary

    def history(day, name):
        settings = parse(AuditSettings, {"history": tmp_path, "graph_name": name, "protected": "a"})
        summary = facts | {"job": "audit", "verdict": "none", "settings": without_secrets(settings)}
        return History(None, "audit", settings, date(2026, 1, day)), summary

    for day, name in ((9, "x"), (2, "x"), (1, "../y")):
        log, summary = history(day, name)
        log.record(summary)
    assert [run["run_date"] for run in history(5, "x")[0].earlier] == ["2026-01-02"]
    table = pd.read_parquet(tmp_path)
    assert set(table["graph_name"]) == {"x", "../y"}
    # Were only the small group hidden, the others' shares would give it away.
    assert set(table.dropna(subset=["value", "group"])["group"]) == {"a"}
