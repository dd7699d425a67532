"""Real Airflow runs the shipped DAG, with a spark-submit that only notes its arguments."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairspark.flags import read_command
from tests.conftest import ROOT
from tests.platforms.submitting import succeed
from tests.platforms.test_shipped_files import cluster_settings

pytestmark = pytest.mark.platforms

SPARK_SUBMIT = f"""#!{sys.executable}
import json, os, sys
print(json.dumps(sys.argv[1:]), file=open(os.environ["CALLS"], "a"))
sys.exit(int(os.environ["STATUS"]))
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    """Runs the DAG for 11 January. Gives whether it succeeded, and each attempt's arguments."""
    if "FAIRSPARK_AIRFLOW" not in os.environ:
        pytest.skip("set FAIRSPARK_AIRFLOW to the airflow command, as scripts/test-sparks does")
    program, home = Path(os.environ["FAIRSPARK_AIRFLOW"]), tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    shutil.copy(ROOT / "conf/airflow_dag.py", home / "dags")
    (home / "spark-submit").write_text(SPARK_SUBMIT)
    (home / "spark-submit").chmod(0o755)
    environment = {
        "PATH": os.pathsep.join([str(home), os.defpath]),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local"}),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600",  # a busy machine may need over 30 s
        "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "0",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
        "SCARF_ANALYTICS": "false",
    }
    succeed([program, "db", "migrate"], env=environment)

    def run(exit_status):
        calls = home / f"calls-{exit_status}"
        done = subprocess.run(
            [program, "dags", "test", "fairspark_weekly", "2026-01-11"],
            env=environment | {"CALLS": str(calls), "STATUS": str(exit_status)},
            capture_output=True,
            text=True,
        )
        assert calls.exists(), done.stdout[-4000:] + done.stderr[-4000:]
        return done.returncode == 0, [json.loads(line) for line in calls.read_text().splitlines()]

    return run


def test_the_rendered_arguments_are_those_of_a_valid_audit(airflow):
    succeeded, (arguments,) = airflow(0)
    job = arguments.index("/opt/fairspark/jobs/audit.py")
    flags = [word.replace("/opt/fairspark", str(ROOT / "conf")) for word in arguments[job + 1 :]]
    settings = read_command(["audit", *flags]).settings()
    assert succeeded and str(settings["run_date"]) == "2026-01-11"
    assert settings["edge_filter"] == "snapshot_date = '2026-01-11'"
    assert settings["output"] == "s3a://reports/fairness/2026-01-11"
    assert {word for word in arguments if word.startswith("spark.")} == cluster_settings()


@pytest.mark.parametrize(("exit_status", "attempts"), [(1, 2), (3, 1)])
def test_a_crash_is_retried_and_a_failed_gate_is_not(airflow, exit_status, attempts):
    succeeded, calls = airflow(exit_status)
    assert (succeeded, len(calls)) == (False, attempts)
