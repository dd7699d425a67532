"""Files through pyarrow: local ones, and all others where the session has no JVM."""

import os
from contextlib import suppress
from pathlib import Path
from posixpath import dirname, normpath

import pyarrow as pa
from pyarrow import fs

from fairspark.io.files.contract import Entry, Files, split_uri
from fairspark.io.files.parquet import encode


class ArrowFiles(Files):
    """A pyarrow file system, in which the URI `root` goes by the name `prefix`."""

    def __init__(self, system: fs.FileSystem, root: str, prefix: str = "") -> None:
        self._system, self._root, self._prefix = system, root, prefix

    def qualified(self, path: str) -> str:
        return self._root + normpath("/" + split_uri(path)[2].lstrip("/"))

    def entry(self, path: str) -> Entry | None:
        info = self._system.get_file_info(self._native(path))
        return None if info.type == fs.FileType.NotFound else self._entry(info)

    def entries(self, folder: str) -> list[Entry]:
        with suppress(FileNotFoundError, NotADirectoryError):
            inside = self._system.get_file_info(fs.FileSelector(self._native(folder)))
            return sorted(map(self._entry, inside))
        return []

    def read_bytes(self, path: str) -> bytes:
        with self._system.open_input_stream(self._native(path), compression=None) as stream:
            return stream.read()

    def write_bytes(self, path: str, data: bytes) -> None:
        with self._create(path) as stream:
            stream.write(data)

    def write_parquet(self, path: str, table: pa.Table) -> None:
        with self._create(path) as stream:
            encode(table, stream)

    def rename(self, source: str, target: str) -> None:
        for path in self.walk(source):  # pyarrow moves no folders on object stores
            moved = self._native(target + path.removeprefix(self.qualified(source)))
            self._system.create_dir(dirname(moved))
            try:
                self._system.move(self._native(path), moved)
            except NotImplementedError:  # Azure storage without a hierarchical namespace
                self._system.copy_file(self._native(path), moved)
        self.delete(source)

    def delete(self, path: str) -> None:
        if entry := self.entry(path):
            is_tree = entry.is_folder and not self._is_link(path)
            (self._system.delete_dir if is_tree else self._system.delete_file)(self._native(path))

    def delete_if_empty(self, folder: str) -> None:
        if (entry := self.entry(folder)) and entry.is_folder and not self.entries(folder):
            self.delete(folder)

    def _create(self, path: str) -> pa.NativeFile:
        self._system.create_dir(dirname(self._native(path)))
        return self._system.open_output_stream(self._native(path), compression=None)

    def _native(self, path: str) -> str:
        return self._prefix + self.qualified(path).removeprefix(self._root)

    def _entry(self, info: fs.FileInfo) -> Entry:
        path = self._root + info.path.removeprefix(self._prefix)
        is_folder = info.type == fs.FileType.Directory
        return Entry(path, info.size or 0, is_folder, (info.mtime_ns or 0) / 1e9)


class LocalFiles(ArrowFiles):
    def __init__(self) -> None:
        super().__init__(fs.LocalFileSystem(), "file:")

    def qualified(self, path: str) -> str:
        return super().qualified(str(Path(split_uri(path)[2]).absolute()))

    def resolved(self, path: str) -> str:
        return self.qualified(os.path.realpath(self._native(path)))

    def rename(self, source: str, target: str) -> None:
        self._system.move(self._native(source), self._native(target))

    def delete_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            Path(self._native(folder)).rmdir()

    def make_private_folder(self, folder: str) -> None:
        Path(self._native(folder)).mkdir(mode=0o700, parents=True)

    def _is_link(self, path: str) -> bool:
        return Path(self._native(path)).is_symlink()
