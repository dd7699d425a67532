"""One run at a time on a folder, also where nothing can be created atomically.

A run writes an empty claim, then lists the folder, and backs off if it sees another live claim.
Of two runs, the later to list always sees the other.

The holder renews its claim every few seconds. Whether a run on another host is alive can only be
told from that, so a newcomer watches the claim until it is renewed or its lease ends.
"""

import hashlib
import os
import random
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairspark.errors import FairsparkError, InputError
from fairspark.io.files import Entry, Files
from fairspark.progress import log

LEASE_SECONDS = 45.0  # outlasts a long garbage collection, or a slow request to an object store
_RENEWALS_A_LEASE = 15
_ATTEMPTS = 4
_CLAIM = re.compile(r"/_fairspark-(?P<host>[0-9a-f]{12})-(?P<process>\d+)-[0-9a-f]{8}\.lock$")


class FolderInUse(InputError):
    """Another live run holds the folder."""


class Lock:
    def __init__(self, files: Files, folder: str) -> None:
        self._files, self._folder = files, folder
        self._claim = f"{folder}/_fairspark-{_host()}-{os.getpid()}-{secrets.token_hex(4)}.lock"
        self._released = threading.Event()

    @contextmanager
    def held(self) -> Iterator["Lock"]:
        renewal = threading.Thread(target=self._renew, name="fairspark-lease", daemon=True)
        try:
            self._acquire()
            self._files.delete_when_jvm_exits(self._claim)
            renewal.start()
            yield self
        finally:
            self._released.set()
            if renewal.is_alive():
                renewal.join()
            if self._files.exists(self._claim):
                self._files.delete(self._claim)

    def check(self) -> None:
        if not self._files.exists(self._claim):
            raise FairsparkError(
                f"This run lost its lock on {self._folder}, so it publishes nothing. Run it again."
            )

    def _acquire(self) -> None:
        for _ in range(_ATTEMPTS):
            self._files.write_bytes(self._claim, b"")
            claims = {claim.path: claim for claim in _claims(self._files, self._folder)}
            own = claims.pop(self._claim, None)
            # Ages go by the file system's clock alone, as hosts may disagree on the time.
            rivals = [claim for claim in claims.values() if own and _is_live(claim, own.modified)]
            if own and not rivals:
                for dead in claims:
                    self._files.delete(dead)
                return
            self._files.delete(self._claim)
            remote = [claim for claim in rivals if _local_process(claim) is None]
            if own and any(self._is_renewed(claim, own.modified) for claim in remote):
                break
            time.sleep(random.uniform(0, 0.1))  # two runs may both have backed off
        raise FolderInUse(
            f"Another run is writing to {self._folder}. Wait for it, or choose another --output."
        )

    def _is_renewed(self, claim: Entry, now: float) -> bool:
        """Waits until the claim is renewed, released, or too old to count."""
        remaining = min(LEASE_SECONDS, claim.modified + LEASE_SECONDS - now)
        log.info("Waiting up to %.0f s to see if the run that locked the output lives", remaining)
        deadline, first = time.monotonic() + remaining, self._files.entry(claim.path)
        while first and time.monotonic() < deadline:
            time.sleep(LEASE_SECONDS / _RENEWALS_A_LEASE / 3)
            if (current := self._files.entry(claim.path)) != first:
                return current is not None
        return False

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / _RENEWALS_A_LEASE):
            try:
                if self._files.exists(self._claim):  # a lost lock stays lost
                    self._files.write_bytes(self._claim, b"")
            except OSError as error:
                log.warning("Could not renew the lock on %s: %s", self._folder, error)


def is_locked(files: Files, folder: str) -> bool:
    """Whether a live run seems to hold the folder. Writes nothing."""
    return any(_is_live(claim, time.time()) for claim in _claims(files, folder))


def _claims(files: Files, folder: str) -> list[Entry]:
    return [entry for entry in files.entries(folder) if _CLAIM.search(entry.path)]


def _is_live(claim: Entry, now: float) -> bool:
    process = _local_process(claim)
    return now - claim.modified < LEASE_SECONDS and (process is None or _is_running(process))


def _local_process(claim: Entry) -> int | None:
    """The id of the process that made the claim, if it ran on this host."""
    owner = _CLAIM.search(claim.path)
    return int(owner["process"]) if owner and owner["host"] == _host() else None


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
