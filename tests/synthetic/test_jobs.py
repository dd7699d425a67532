import pytest

import fairspark
from fairspark.report.finding import finding
from tests.report.summaries import study_of

SWEEP = {"sizes": (0.4, 0.2), "homophily": (0, 0.8, 1), "repeats": 2, "node_count": 120}


@pytest.fixture(scope="module")
def studied(spark):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairspark.api.synthetic._LINKS_IN_A_TASK", 6000)
        with fairspark.study(spark=spark, **SWEEP) as result:
            yield result.summary, result.table("study").toPandas()


def test_a_study_in_several_tasks_equals_one_in_a_process(studied):
    summary, table = studied
    assert summary["study"] == study_of(**SWEEP)["study"]
    assert list(table.columns[:4]) == ["case", "size", "homophily", "repeat"]
    assert len(table) == table["seed"].nunique() == 24
    assert "report.html" in summary["files_written"]


def test_a_row_of_the_study_can_be_generated_and_read_back(spark, studied, tmp_path):
    row = studied[1].query("case == 'asymmetric' and homophily == 0.8").iloc[0]
    made = fairspark.generate(
        spark=spark,
        sizes=float(row["size"]),
        homophily=(0.8, 0.5),
        node_count=120,
        seed=int(row["seed"]),
        output=tmp_path / "graph",
    )
    edges, nodes = (str(tmp_path / "graph" / name) for name in ("edges", "nodes"))
    with fairspark.rank(edges, nodes, spark=spark, protected="red") as ranked:
        assert ranked.summary["pagerank_share"] == pytest.approx(row["pagerank_share"], abs=2e-6)
        assert ranked.summary["input"]["edges"] == 2 * made.summary["generated"]["links"]
    assert "and 585 undirected links" in finding(made.summary)
    assert "585 undirected links" in (tmp_path / "graph" / "report.html").read_text("utf-8")
