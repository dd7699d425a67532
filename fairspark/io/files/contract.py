"""What a file system must do, and what follows from that for all of them."""

import re
from abc import ABC, abstractmethod
from posixpath import basename, dirname
from typing import NamedTuple

import pyarrow as pa

from fairspark.io.files.globs import alternatives, matches, split_at_wildcard
from fairspark.io.files.parquet import encode

_URI = re.compile(r"(?:([a-zA-Z][\w+.-]+):(?=/)(?://([^/]*))?)?(.*)", re.DOTALL)


class Entry(NamedTuple):
    path: str  # qualified
    size: int
    is_folder: bool
    modified: float = 0  # in seconds, by the file system's clock


class Files(ABC):
    @abstractmethod
    def qualified(self, path: str) -> str:
        """The absolute URI, which Spark reads and writes."""

    @abstractmethod
    def entry(self, path: str) -> Entry | None: ...

    @abstractmethod
    def entries(self, folder: str) -> list[Entry]:
        """What a folder holds, in order of name. Nothing, if it is absent or a file."""

    @abstractmethod
    def read_bytes(self, path: str) -> bytes: ...

    @abstractmethod
    def write_bytes(self, path: str, data: bytes) -> None:
        """Create or replace a file, and the folders above it."""

    @abstractmethod
    def rename(self, source: str, target: str) -> None:
        """Move to a free name in an existing folder. An object store copies, file by file."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""

    @abstractmethod
    def delete_if_empty(self, folder: str) -> None: ...

    def make_private_folder(self, folder: str) -> None:
        """Make a folder that only this user may enter. An object store has no such thing."""
        return

    def delete_when_jvm_exits(self, path: str) -> None:
        """For files that only the JVM reaches: once it is told to stop, Python cannot clean up."""
        return

    def resolved(self, path: str) -> str:
        """The qualified path, with symbolic links followed."""
        return self.qualified(path)

    def exists(self, path: str) -> bool:
        return self.entry(path) is not None

    def names(self, folder: str) -> list[str]:
        return [basename(entry.path) for entry in self.entries(folder)]

    def missing_folders(self, folder: str) -> list[str]:
        """Those that writing into this qualified folder would make, the deepest first."""
        is_root = not split_uri(f"{folder}/")[2].strip("/")
        if is_root or self.exists(folder):
            return []
        return [folder, *self.missing_folders(dirname(folder))]

    def write_parquet(self, path: str, table: pa.Table) -> None:
        encode(table, buffer := pa.BufferOutputStream())
        self.write_bytes(path, buffer.getvalue().to_pybytes())

    def glob(self, pattern: str) -> list[Entry]:
        found: set[Entry] = set()
        for start, parts in map(split_at_wildcard, alternatives(pattern)):
            level = [first] if (first := self.entry(start)) else []
            for part in parts:
                inside = (e for entry in level if entry.is_folder for e in self.entries(entry.path))
                level = [entry for entry in inside if matches(basename(entry.path), part)]
            found.update(level)
        return sorted(found)

    def walk(self, path: str) -> list[str]:
        """Every file at or under a path. A symbolic link counts as a file."""
        pending, found = [first] if (first := self.entry(path)) else [], []
        for entry in pending:
            if entry.is_folder and not self._is_link(entry.path):
                pending += self.entries(entry.path)
            else:
                found.append(entry.path)
        return sorted(found)

    def _is_link(self, path: str) -> bool:
        return False


def split_uri(path: str) -> list[str]:
    """The scheme, the authority and the rest. Unlike in a URL, ? and # are parts of a name."""
    return [part or "" for part in _URI.split(path, maxsplit=1)[1:4]]
