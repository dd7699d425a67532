"""Every test that takes `rank` or `job` runs on both engines."""

from contextlib import nullcontext
from functools import partial

import pyarrow as pa
import pytest

import fairspark
from fairspark.engine.local import LocalSource, execute_locally


def delivered(rows):
    from pyspark.sql.pandas.types import to_arrow_schema

    schema = to_arrow_schema(rows.schema)
    return pa.Table.from_pylist([row.asDict() for row in rows.collect()], schema)


def execute_here(program, sources, blocks, *_):
    """Spark opens, filters and delivers the rows. What executors would do with them is done here,
    which is many times as quick. The tests in tests/api run the executors too."""
    tables = {name: delivered(rows) for name, (rows, _) in sources.items()}
    local = {
        name: LocalSource([rows.slice] if len(rows) else [], sources[name].partition)
        for name, rows in tables.items()
    }
    return execute_locally(program, local, blocks)


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def engine(request):
    return request.param


@pytest.fixture
def job(engine, request, tmp_path, monkeypatch):
    """Run a job in a folder of its own, where `files` writes."""
    keywords = {"engine": engine, "blocks": 2}
    if engine == "spark":
        keywords["spark"] = request.getfixturevalue("spark")
        monkeypatch.setattr("fairspark.api.spark_runner.execute", execute_here)
        monkeypatch.setattr("fairspark.api.spark_runner.warming_up", nullcontext)
    monkeypatch.chdir(tmp_path)
    return lambda name, *tables, **more: getattr(fairspark, name)(*tables, **keywords | more)


@pytest.fixture
def rank(job):
    return partial(job, "rank")
