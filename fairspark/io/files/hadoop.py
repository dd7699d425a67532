"""Files through Hadoop, which reaches whatever a classic session does."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from posixpath import dirname
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError

from fairspark.io.files.contract import Entry, Files


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        cause = error.java_exception.toString()
        is_absent = cause.startswith("java.io.FileNotFoundException")
        raise (FileNotFoundError if is_absent else OSError)(cause) from None
    except Py4JError as error:
        raise ConnectionError(f"Spark's JVM does not answer: {error}") from error


class HadoopFiles(Files):
    """The file system at the URI `root`, with the settings and credentials of the session."""

    @_as_os_errors()
    def __init__(self, spark: Any, root: str) -> None:
        self._apache = spark._jvm.org.apache
        self._path = self._apache.hadoop.fs.Path
        settings = spark._jsparkSession.sessionState().newHadoopConf()
        self._system = self._path(root).getFileSystem(settings)

    def qualified(self, path: str) -> str:
        return self._system.makeQualified(self._path(path)).toString()

    def entry(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), _as_os_errors():
            return self._entry(self._system.getFileStatus(self._path(path)))
        return None

    def entries(self, folder: str) -> list[Entry]:
        with suppress(FileNotFoundError), _as_os_errors():
            listed = map(self._entry, self._system.listStatus(self._path(folder)))
            itself = self.qualified(folder)  # a file lists itself
            return sorted(entry for entry in listed if entry.path != itself)
        return []

    @_as_os_errors()
    def read_bytes(self, path: str) -> bytes:
        with closing(self._system.open(self._path(path))) as stream:
            # Java 8, which Spark 3.5 runs on, has no InputStream.readAllBytes.
            return bytes(self._apache.commons.io.IOUtils.toByteArray(stream))

    @_as_os_errors()
    def write_bytes(self, path: str, data: bytes) -> None:
        with closing(self._system.create(self._path(path), True)) as stream:
            stream.write(data)

    @_as_os_errors()
    def rename(self, source: str, target: str) -> None:
        if not self._system.rename(self._path(source), self._path(target)):
            raise OSError(f"Cannot rename {source} to {target}.")

    @_as_os_errors()
    def delete(self, path: str) -> None:
        if not self._system.delete(self._path(path), True) and self.exists(path):
            raise OSError(f"Cannot delete {path}.")

    def delete_if_empty(self, folder: str) -> None:
        if (entry := self.entry(folder)) and entry.is_folder:
            with suppress(Py4JJavaError):  # it is not empty
                self._system.delete(self._path(folder), False)

    @_as_os_errors()
    def make_private_folder(self, folder: str) -> None:
        if above := self.missing_folders(dirname(self.qualified(folder))):
            self._system.mkdirs(self._path(above[0]))  # these get the usual permissions
        self._system.mkdirs(
            self._path(folder), self._apache.hadoop.fs.permission.FsPermission("700")
        )

    @_as_os_errors()
    def delete_when_jvm_exits(self, path: str) -> None:
        self._system.deleteOnExit(self._path(path))

    def _entry(self, status: Any) -> Entry:
        path, modified = status.getPath().toString(), status.getModificationTime() / 1000
        return Entry(path, status.getLen(), status.isDirectory(), modified)
