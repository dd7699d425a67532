import os
import signal
import subprocess
import sys
import time

from tests.conftest import ROOT
from tests.graphs import random_graph


def test_sigterm_in_a_spark_job_stops_quietly_and_leaves_nothing(tmp_path):
    random_graph(0, 40).edges.to_parquet(tmp_path / "edges.parquet")
    command = [sys.executable, "-m", "fairspark", "rank", "--edges", tmp_path / "edges.parquet"]
    command += ["--blocks", "2", "--output", tmp_path / "out"]
    # A session of the tests may have left its own Spark settings in the environment.
    environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True
    ) as run:
        while run.poll() is None and not list(tmp_path.glob("out/*/scratch/*/_temporary")):
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
        printed = run.stderr.read()
    assert (run.returncode, printed.splitlines()[-1]) == (1, "fairspark: stopped.")
    assert "Traceback" not in printed and "\tat " not in printed
    assert not (tmp_path / "out").exists()
