"""Where a block's values wait between two stages."""

import mmap
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from fairspark.engine.encoding import Buffer


class CacheMiss(Exception):
    """A task does not have its block's values, or cannot keep them."""


class Cache(Protocol):
    def get(self, name: int) -> Buffer: ...

    def put(self, name: int, buffers: list[Buffer]) -> None: ...

    def delete(self, names: Iterable[int]) -> None: ...


class MemoryCache:
    """Lasts for one task, which then has to send on what later stages need."""

    def __init__(self) -> None:
        self._values: dict[int, Buffer] = {}

    def get(self, name: int) -> Buffer:
        if name not in self._values:
            raise CacheMiss
        return self._values[name]

    def put(self, name: int, buffers: list[Buffer]) -> None:
        self._values[name] = b"".join(buffers)

    def delete(self, names: Iterable[int]) -> None:
        for name in names:
            self._values.pop(name, None)


class DiskCache:
    """Files on the executor's disk. They are mapped into memory, so reading one costs nothing."""

    def __init__(self, run: str, generation: int, block: int) -> None:
        self._run = run
        self._prefix = f"{generation}-{block}-"

    def get(self, name: int) -> Buffer:
        with _missing_on_failure(), self._path(name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def put(self, name: int, buffers: list[Buffer]) -> None:
        with _missing_on_failure():
            path = self._path(name)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            # Another attempt at the same task may be running, and must never see half a file.
            unfinished = path.with_name(uuid.uuid4().hex)
            with unfinished.open("wb") as file:
                file.writelines(buffers)
            unfinished.replace(path)

    def delete(self, names: Iterable[int]) -> None:
        with _missing_on_failure():
            for name in names:
                self._path(name).unlink(missing_ok=True)

    def _path(self, name: int) -> Path:
        return _folder(self._run) / f"{self._prefix}{name}"


def remove_cache(run: str) -> None:
    shutil.rmtree(_folder(run), ignore_errors=True)


def _folder(run: str) -> Path:
    """In the executor's own folder, which Spark removes even if the executor is killed."""
    local = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or tempfile.gettempdir()
    return Path(local, f"fairspark-cache-{run}")


@contextmanager
def _missing_on_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CacheMiss from error
