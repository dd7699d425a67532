"""Cut publishing off at every change to the file system."""

from contextlib import suppress
from itertools import count

import pytest

from fairspark.errors import InputError
from fairspark.io.publishing import lock
from fairspark.io.publishing import publication as publishing
from fairspark.io.publishing.publication import publication, read_summary, replace_file
from tests.io.mortal_files import Killed, MortalDisk, MortalStore

USERS = {"notes.txt": b"mine", "archive/nodes/a.parquet": b"mine too"}
OLD = {"nodes/a": "old", "nodes/b": "old", "recommendations/a": "old", "report.html": "old"}
NEW = {"nodes/a": "new", "nodes/c": "new", "groups/x=1/a": "new", "report.html": "new"}


@pytest.fixture(params=["disk", "store"])
def files(request, tmp_path, monkeypatch):
    files = MortalDisk(tmp_path) if request.param == "disk" else MortalStore()
    monkeypatch.setattr(publishing, "files_at", lambda spark, path: files)
    monkeypatch.setattr(publishing, "refuse_overlap", lambda *given: None)
    monkeypatch.setattr(lock, "_is_running", lambda process: False)
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 3600)  # a renewal would count as a change
    return files


def publish(files, parts):
    with publication(None, files.folder, overwrite=True) as run:
        files.write_bytes(f"{run.scratch}/state", b"temporary")
        for name, text in parts.items():
            files.write_bytes(f"{run._staging.result}/{name}", text.encode())
        run.commit({"which": parts["report.html"]})


def completed(files, before, action):
    files.restore(before)
    action()
    return files.contents()


def interruptions(files, before, action):
    """Run the action from the same start, and kill it one change later each time."""
    for allowed in count():
        files.restore(before)
        files.changes_left = allowed
        try:
            action()
            return
        except Killed:
            pass
        finally:
            files.changes_left = float("inf")
        yield files.contents()


def assert_no_mixture(contents, wholes):
    shown = {name: data for name, data in contents.items() if not name.startswith("_fairspark-")}
    assert USERS.items() <= shown.items()
    assert "summary.json" not in shown or shown in wholes


def recovered(files):
    with suppress(InputError):  # a first run may leave no result
        read_summary(None, files.folder)
    return files.contents()


def old_and_new(files):
    old = completed(files, USERS, lambda: publish(files, OLD))
    new = completed(files, old, lambda: publish(files, NEW))
    assert set(old) == {*USERS, *OLD, "summary.json"}
    assert set(new) == {*USERS, *NEW, "summary.json"}
    return old, new


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_whole_result_is_recovered_from_every_interruption(files, is_first_run):
    old, new = old_and_new(files)
    old = USERS if is_first_run else old
    outcomes = []
    for contents in interruptions(files, old, lambda: publish(files, NEW)):
        assert_no_mixture(contents, [old, new])
        outcomes.append([old, new].index(recovered(files)))
    assert outcomes == sorted(outcomes)  # one step decides
    assert set(outcomes) == {0, 1}


@pytest.mark.parametrize("files", ["store"], indirect=True)
def test_recovery_can_itself_be_interrupted_anywhere(files):
    old, new = old_and_new(files)
    for first in interruptions(files, old, lambda: publish(files, NEW)):
        outcome = recovered(files)
        for second in interruptions(files, first, lambda: recovered(files)):
            assert_no_mixture(second, [old, new])
            assert recovered(files) == outcome


def test_the_next_run_takes_over_from_every_interruption(files):
    old, _ = old_and_new(files)
    for _ in interruptions(files, old, lambda: publish(files, NEW)):
        publish(files, OLD)
        assert files.contents() == old


def test_replacing_one_file_can_be_interrupted_anywhere(files):
    old, _ = old_and_new(files)
    wholes = [old, old | {"report.html": b"redrawn"}]
    outcomes = set()
    for contents in interruptions(
        files, old, lambda: replace_file(None, files.folder, "report.html", "redrawn")
    ):
        assert_no_mixture(contents, wholes)
        outcomes.add(wholes.index(recovered(files)))
    assert outcomes == {0, 1}


def test_one_failing_operation_loses_nothing(files, monkeypatch):
    """Unlike a killed run, this one lives to clean up, which must do no harm either."""
    old, new = old_and_new(files)

    def fail_once():
        files.changes_left -= 1
        if files.changes_left == -1:
            raise Killed

    monkeypatch.setattr(files, "step", fail_once)
    for contents in interruptions(files, old, lambda: publish(files, NEW)):
        assert_no_mixture(contents, [old, new])
        assert recovered(files) in [old, new]
