"""The manual's own spark-submit command, on a Hive metastore kept in an embedded Derby."""

import re
import shutil
import sys

import pytest

from tests.conftest import ROOT
from tests.platforms.submitting import cluster_environment, succeed, write_graph

pytestmark = pytest.mark.platforms

HIVE_SITE = """<configuration><property>
<name>javax.jdo.option.ConnectionURL</name>
<value>jdbc:derby:;databaseName={}/metastore;create=true</value>
</property></configuration>"""
SETUP = """
CREATE DATABASE social; CREATE DATABASE reports;
CREATE TABLE social.follows STORED AS ORC AS SELECT * FROM parquet.`{0}/edges.parquet`;
CREATE TABLE social.profiles STORED AS TEXTFILE AS SELECT * FROM parquet.`{0}/nodes.parquet`;
"""


def test_hive_tables_are_read_and_the_registered_ones_outlive_the_job(tmp_path):
    expected = write_graph(tmp_path)
    environment = cluster_environment(tmp_path / "cluster")
    (tmp_path / "cluster/hive-site.xml").write_text(HIVE_SITE.format(tmp_path))
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    succeed([sys.executable, ROOT / "scripts/package.py", tmp_path / "dist"])
    here = {"cwd": tmp_path, "env": environment}
    succeed(["spark-sql", "-e", SETUP.format(tmp_path)], **here)

    manual = (ROOT / "docs/clusters.md").read_text()
    succeed(["bash", "-ec", re.search(r"```bash\n(spark-submit .*?)```", manual, re.S)[1]], **here)

    rows = succeed(["spark-sql", "-e", "SELECT id, pagerank FROM reports.weekly_nodes"], **here)
    found = {int(node): float(rank) for node, rank in re.findall(r"^(\d+)\t(.+)$", rows, re.M)}
    assert found == pytest.approx(expected, abs=1e-6)
