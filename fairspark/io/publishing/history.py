"""The history's folder: one long table of metrics across runs, with a Parquet file for each run."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Sequence
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from fairspark.errors import InputError
from fairspark.io.files import Files
from fairspark.results.history import StoredRun


class History:
    """The runs of one series, seen from one date. A series is named by a few strings."""

    def __init__(self, files: Files, folder: str, series: Sequence[str], day: date) -> None:
        if (entry := files.entry(folder)) and not entry.is_folder:
            raise InputError(f"--history names {folder}, which is a file and not a folder.")
        key = json.dumps(series, separators=(",", ":"), ensure_ascii=False)
        self._files, self._folder = files, folder
        self._series = hashlib.sha256(key.encode()).hexdigest()[:16]
        self._name = f"{self._series}-{day}.parquet"

    def has_this_date(self) -> bool:
        return self._files.exists(f"{self._folder}/{self._name}")

    def earlier(self) -> Iterator[StoredRun]:
        """The latest first. Each is read when it is asked for."""
        for name in sorted(self._files.list(self._folder), reverse=True):
            if self._series < name < self._name and name.endswith(".parquet"):
                yield self._read(f"{self._folder}/{name}")

    def write(self, rows: pa.Table) -> None:
        # Readers skip a name that begins with a dot, so they never see half a file.
        staged, path = f"{self._folder}/.{uuid.uuid4().hex}", f"{self._folder}/{self._name}"
        self._files.write_parquet(staged, rows)
        self._files.delete(path)
        self._files.rename(staged, path)

    def _read(self, path: str) -> StoredRun:
        data = pa.BufferReader(self._files.read_bytes(path))
        try:
            return StoredRun.from_table(pq.ParquetFile(data).read())
        except (pa.ArrowException, OSError, LookupError) as error:
            raise InputError(
                f"The history's file {path} is damaged. Delete it, or run its date again with "
                "--overwrite."
            ) from error
