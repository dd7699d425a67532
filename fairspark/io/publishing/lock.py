"""One run at a time on a folder, also where nothing can be created atomically.

A run writes an empty file, its *claim*, then lists the folder. If it sees another live claim, it
takes its own back and tries again. Of two runs, the later to list always sees the other.

The holder renews its claim every few seconds, and only that tells whether a run on another host is
alive. So a newcomer goes on trying until the claim is renewed, is gone, or has outlived its lease.
"""

import hashlib
import os
import random
import re
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread

from fairspark.errors import InputError
from fairspark.io.files import Entry, Files
from fairspark.progress import log

LEASE_SECONDS = 45.0  # outlasts a long garbage collection, or a slow request to an object store
RENEWAL_SECONDS = 3.0
_CLAIM = re.compile(r"/_fairspark-(?P<host>[0-9a-f]{12})-(?P<process>\d+)-[0-9a-f]{8}\.lock$")


@contextmanager
def locked(files: Files, folder: str) -> Iterator[str]:
    """Hold the folder, and give the claim's path. If that file goes, the lock is lost."""
    seen: dict[str, Entry] = {}  # the claims that the last attempt met
    deadline = time.monotonic() + 2 * LEASE_SECONDS
    while time.monotonic() < deadline:
        # Each attempt has a new name, or others that are waiting would take it for a holder's.
        claim = f"{folder}/_fairspark-{_host()}-{os.getpid()}-{os.urandom(4).hex()}.lock"
        with ExitStack() as afterwards:
            afterwards.callback(files.delete, claim)
            files.write_bytes(claim, b"")
            others = {other.path: other for other in _claims(files, folder)}
            own = others.pop(claim, None)
            # Ages go by the file system's clock alone, as hosts may disagree on the time.
            rivals = [other for other in others.values() if own and _is_live(other, own.modified)]
            if own and not rivals:
                for dead in others:
                    files.delete(dead)
                files.delete_when_jvm_exits(claim)
                with _renewing(files, claim):
                    yield claim
                return
        lasting = [rival for rival in rivals if rival.path in seen]
        if any(rival != seen[rival.path] or _local_process(rival) for rival in lasting):
            break  # its holder is alive: it has renewed the claim, or it runs on this host
        if not seen:
            log.info("Another run has locked the output. Waiting up to %.0f s", LEASE_SECONDS)
        seen = others
        time.sleep(random.uniform(0, RENEWAL_SECONDS / 3))  # two runs may both have backed off
    raise InputError(
        f"Another run is writing to {folder}. Wait for it, or choose another --output."
    )


def is_locked(files: Files, folder: str) -> bool:
    """Whether a live run seems to hold the folder. Writes nothing."""
    return any(_is_live(claim, time.time()) for claim in _claims(files, folder))


@contextmanager
def _renewing(files: Files, claim: str) -> Iterator[None]:
    def renew() -> None:
        while not released.wait(RENEWAL_SECONDS):
            try:
                if files.exists(claim):  # a lost lock stays lost
                    files.write_bytes(claim, b"")
            except OSError as error:
                log.warning("Could not renew the lock %s: %s", claim, error)

    released, renewal = Event(), Thread(target=renew, daemon=True)
    renewal.start()
    try:
        yield
    finally:
        released.set()
        renewal.join()


def _claims(files: Files, folder: str) -> list[Entry]:
    return [entry for entry in files.entries(folder) if _CLAIM.search(entry.path)]


def _is_live(claim: Entry, now: float) -> bool:
    process = _local_process(claim)
    return now - claim.modified < LEASE_SECONDS and (process is None or _is_running(process))


def _local_process(claim: Entry) -> int | None:
    """The id of the process that made the claim, if it ran on this host."""
    host, process = _CLAIM.findall(claim.path)[0]
    return int(process) if host == _host() else None


def _host() -> str:
    # Containers can share a host name and still not see each other's processes.
    namespace = Path(os.path.realpath("/proc/self/ns/pid")).name
    return hashlib.sha256(f"{socket.gethostname()} {namespace}".encode()).hexdigest()[:12]


def _is_running(process: int) -> bool:
    import psutil  # late, since a run seldom meets another's claim

    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
