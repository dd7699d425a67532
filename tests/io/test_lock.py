import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairspark.errors import FairsparkError, InputError
from fairspark.io.files import LocalFiles
from fairspark.io.publishing import lock
from fairspark.io.publishing.publication import publication, read_summary
from tests.conftest import ROOT

HOLDER = """
import sys
from fairspark.io.publishing import lock
from fairspark.io.publishing.publication import publication
lock.RENEWAL_SECONDS = 3600  # on one host, the process itself shows that it is alive
with publication(None, sys.argv[1]) as run:
    run.write_file("report.html", "never published")
    print("holding", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    """The lease keeps its length, so that no pause of a busy machine ends a claim."""
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.03)


def publish(folder, which):
    with publication(None, str(folder), overwrite=True) as run:
        run.commit({"which": which})


def test_a_live_process_blocks_and_a_killed_one_does_not(tmp_path):
    command = [sys.executable, "-c", HOLDER, str(tmp_path)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"holding\n"
        with pytest.raises(InputError, match="Another run"):
            publish(tmp_path, "second")
        run.kill()
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)  # dead, and not yet reaped
        publish(tmp_path, "third")
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]


def test_a_retry_waits_out_the_claim_of_a_run_that_died_on_another_host(tmp_path):
    claim = tmp_path / "_fairspark-0123456789ab-999999999-01234567.lock"
    claim.touch()
    lease_end = time.time() + 0.5
    os.utime(claim, (lease_end - lock.LEASE_SECONDS,) * 2)
    publish(tmp_path, "retry")
    assert time.time() > lease_end and lock.LEASE_SECONDS <= 60
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]


def test_a_live_run_on_another_host_is_refused_once_it_renews_its_claim(tmp_path, monkeypatch):
    with publication(None, str(tmp_path)) as holder:
        monkeypatch.setattr(lock, "_host", lambda: "0123456789ab")
        with pytest.raises(InputError, match="Another run"):
            publish(tmp_path, "second")
        holder.commit({"which": "holder"})
    assert read_summary(None, str(tmp_path))["which"] == "holder"


def test_a_waiting_run_never_seems_to_renew_a_claim(tmp_path):
    """Else two retries could both give up, though the run that they wait for is dead."""
    dead = tmp_path / "_fairspark-0123456789ab-999999999-01234567.lock"
    dead.touch()
    claims = []

    class Watched(LocalFiles):
        def write_bytes(self, path, data):
            super().write_bytes(path, data)
            claims.append(path)
            if len(claims) == 3:
                os.utime(dead, (0, 0))

    with lock.locked(Watched(), f"file:{tmp_path}"):
        assert len(set(claims)) == 3


def test_a_claim_from_the_future_is_not_waited_for_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.05)
    claim = tmp_path / "_fairspark-0123456789ab-999999999-01234567.lock"
    claim.touch()
    os.utime(claim, (time.time() + 3600,) * 2)
    with pytest.raises(InputError, match="Another run"):
        publish(tmp_path, "second")
    assert list(tmp_path.iterdir()) == [claim]


def test_the_holder_renews_its_lease(tmp_path):
    writes = threading.Semaphore(0)

    class Watched(LocalFiles):
        def write_bytes(self, path, data):
            super().write_bytes(path, data)
            writes.release()

    with lock.locked(Watched(), f"file:{tmp_path}"):
        assert all(writes.acquire(timeout=60) for _ in range(3))
    assert not list(tmp_path.iterdir())


def test_a_run_that_outslept_its_lease_publishes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 3600)
    with publication(None, str(tmp_path)) as sleeper:
        sleeper.write_file("report.html", "late")
        os.utime(next(tmp_path.glob("*.lock")), (0, 0))
        publish(tmp_path, "successor")
        with pytest.raises(FairsparkError, match="lost its lock"):
            sleeper.commit({"which": "sleeper"})
    assert read_summary(None, str(tmp_path))["which"] == "successor"
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]


def test_racing_runs_never_hold_the_folder_together(tmp_path):
    inside, crowds = [], []

    def race(which):
        try:
            with publication(None, str(tmp_path), overwrite=True) as run:
                inside.append(which)
                run.write_file("report.html", str(which))
                run.commit({"which": which})
                crowds.append(len(inside))
                inside.remove(which)
        except InputError as error:
            assert "Another run" in str(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(race, range(24)))
    assert set(crowds) == {1}
    assert (tmp_path / "report.html").read_text() == str(read_summary(None, str(tmp_path))["which"])


def test_loading_says_that_a_first_run_is_still_going(tmp_path):
    with publication(None, str(tmp_path)), pytest.raises(InputError, match="has it locked"):
        read_summary(None, str(tmp_path))


def test_loading_leaves_a_live_run_alone(tmp_path):
    publish(tmp_path, "old")
    with publication(None, str(tmp_path), overwrite=True) as run:
        run.write_file("report.html", "new")
        assert read_summary(None, str(tmp_path))["which"] == "old"
        run.commit({"which": "new"})
    assert (tmp_path / "report.html").read_text() == "new"
