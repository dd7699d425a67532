import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairspark.errors import InputError
from fairspark.io.publishing.overlap import refuse_overlap
from fairspark.io.publishing.publication import publication


@pytest.fixture
def lake(tmp_path, monkeypatch):
    lake = tmp_path / "a lake"
    for name in "data/edges", "data/day=1", "linked":
        (lake / name).mkdir(parents=True)
        pq.write_table(pa.table({"id": [1]}), lake / name / "part-0.parquet")
    (lake / "alias").symlink_to(lake / "data")
    (lake / "linked" / "more").symlink_to(lake / "data" / "day=1")
    monkeypatch.chdir(lake)
    return lake


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("data/edges", "data/edges/"),
        ("data/edges/out", "data/edges"),
        ("data", "data/edges/part-0.parquet"),
        ("data/../data/edges/out", "./data/edges"),
        ("data/edges", "data/*/part-0.parquet"),
        ("data/out", "data/*"),
        ("data/day=2/out", "data/{edges,day=?}"),
        ("alias/edges/out", "data/edges"),
        ("data", "alias/edges"),
        ("data/out", "alias/o*"),
        ("data/day=1/out", "linked"),
    ],
)
def test_an_overlap_is_refused(lake, output, source):
    for spelling in source, f"file://{lake}/{source}":
        with (
            pytest.raises(InputError, match="overlaps"),
            publication(None, output, inputs=[spelling]),
        ):
            pytest.fail("the run began")


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("data/edges-out", "data/edges"),
        ("data/out", "data/day=*"),
        ("data/out", "data/*/part-0.parquet"),
        ("out", "*.csv"),
        ("out", "absent"),
        ("out", None),
    ],
)
def test_a_neighbour_is_allowed(lake, output, source):
    with publication(None, output, inputs=[source]) as run:
        run.commit({})
    assert (lake / output / "summary.json").exists()


def test_tables_views_and_dataframes_are_traced_to_their_files(spark, lake):
    spark.sql(f"CREATE TABLE overlapped USING parquet LOCATION '{lake}/data/edges'")
    frame = spark.read.parquet(f"{lake}/data/edges")
    frame.createTempView("overlapped_view")
    try:
        for source in "overlapped", "default.overlapped", "overlapped_view", frame:
            refuse_overlap(spark, f"{lake}/out", [source, "no/such.csv", "no.such.table.at.all"])
            for output in "data", "data/edges/out":
                with pytest.raises(InputError, match="overlaps"):
                    refuse_overlap(spark, f"{lake}/{output}", [source])
    finally:
        spark.catalog.dropTempView("overlapped_view")
        spark.sql("DROP TABLE overlapped")
