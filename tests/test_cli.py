import os
import signal
import subprocess
import sys
import time

from tests.conftest import ROOT
from tests.graphs import random_graph


def started(folder, *flags):
    random_graph(0, 40).edges.to_parquet(folder / "edges.parquet")
    command = [sys.executable, "-m", "fairspark", "rank", "--edges", folder / "edges.parquet"]
    command += [*flags, "--output", folder / "out"]
    # A session of the tests may have left its own Spark settings in the environment.
    environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    return subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True)


def test_a_run_that_succeeds_prints_no_stack(tmp_path):
    with started(tmp_path) as run:
        printed = run.stderr.read()  # to its end, which comes when the workers have gone too
    assert run.returncode == 0
    assert "Traceback" not in printed


def test_sigterm_in_a_spark_job_stops_quietly_and_leaves_nothing(tmp_path):
    with started(tmp_path, "--blocks", "2") as run:
        while run.poll() is None and not list(tmp_path.glob("out/*/scratch/*/_temporary")):
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
        printed = run.stderr.read()
    assert (run.returncode, printed.splitlines()[-1]) == (1, "fairspark: stopped.")
    assert "Traceback" not in printed and "\tat " not in printed
    assert not (tmp_path / "out").exists()
