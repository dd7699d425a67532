"""Publish a run's folder so that it holds one whole result, whenever the run is cut off."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark.errors import FairsparkError, InputError
from fairspark.io.files import Files, files_at
from fairspark.io.files.parquet import split_into_parts
from fairspark.io.publishing.lock import is_locked, locked
from fairspark.io.publishing.overlap import refuse_overlap
from fairspark.io.publishing.staging import Staging, files_under, leftovers
from fairspark.io.publishing.summary import (
    SUMMARY,
    WRITTEN,
    as_json,
    required_summary,
    stored_summary,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Publication:
    """Writes a result's files. None of them shows in the folder before `commit`."""

    def __init__(self, files: Files, folder: str, claim: str, staging: Staging) -> None:
        self._files, self._folder, self._claim, self._staging = files, folder, claim, staging
        self.scratch = staging.scratch

    def write_tables(self, tables: Mapping[str, DataFrame | pa.Table]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.write_table, tables, tables.values()))

    def write_table(self, name: str, table: DataFrame | pa.Table) -> None:
        path = f"{self._staging.result}/{name}"
        self._files.delete(path)  # after a lost executor, a table is written again
        if isinstance(table, pa.Table):
            parts = split_into_parts(table)
            paths = [f"{path}/part-{number:05}.parquet" for number in range(len(parts))]
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._files.write_parquet, paths, parts))
        else:
            table.write.parquet(path)
        # Even an empty table has a part file, unless it went to another machine's disk.
        if all(part.startswith(("_", ".")) for part in self._files.names(path)):
            raise InputError(
                f"Spark wrote to a {self._folder} that this machine does not see. "
                "Choose an --output on a file system that both reach."
            )

    def write_file(self, name: str, text: str) -> None:
        self._files.write_bytes(f"{self._staging.result}/{name}", text.encode())

    def commit(self, summary: Mapping[str, Any], kept: Iterable[str] = ()) -> dict[str, Any]:
        """Replace the old result, but for its files in `kept`. Returns the summary as stored."""
        names = self._files.names(self._staging.result)
        staged = [files_under(self._files, self._staging.result, name) for name in names]
        data = as_json({**summary, WRITTEN: sorted(set(kept).union(*staged))})
        self._files.write_bytes(f"{self._staging.result}/{SUMMARY}", data + b"\n")
        old = self.replaceable_files(names)
        if not self._files.exists(self._claim):
            raise FairsparkError(
                f"This run lost its lock on {self._folder}, so it publishes nothing. Run it again."
            )
        self._staging.commit(obsolete=old.difference(kept))
        self._staging.settle()
        return json.loads(data)

    def replaceable_files(self, names: Iterable[str]) -> set[str]:
        """The old result's files. Raises InputError if any other lies under one of the names."""
        summary = stored_summary(self._files, self._folder)
        old = {SUMMARY, *summary[WRITTEN]} if summary else set()
        for name in (SUMMARY, *names):
            if foreign := files_under(self._files, self._folder, name) - old:
                raise InputError(
                    f"{self._folder} holds {min(foreign)}, which is no part of a fairspark result. "
                    "Move it away, or choose another --output."
                )
        return old


@contextmanager
def publication(
    spark: SparkSession | None,
    folder: str,
    overwrite: bool = False,
    inputs: Iterable[str | DataFrame | None] = (),
    names: Iterable[str] = (),
) -> Iterator[Publication]:
    """Hold a folder for one run, which reads `inputs` and expects to write `names`."""
    refuse_overlap(spark, folder, inputs)
    files, folder = _locate(spark, folder)
    with _exclusive(files, folder) as run:
        if not overwrite and stored_summary(files, folder):
            raise InputError(f"{folder} holds a finished run. Add --overwrite to replace it.")
        run.replaceable_files(names)
        yield run


def read_summary(spark: SparkSession | None, folder: str) -> dict[str, Any]:
    """First finishes or drops what a dead run left in staging. A live run is left alone."""
    files, folder = _locate(spark, folder)
    if is_locked(files, folder):
        if not files.exists(f"{folder}/{SUMMARY}"):
            raise InputError(f"{folder} holds no finished result yet: a run has it locked.")
    elif any(name.startswith("_fairspark-") for name in files.names(folder)):
        try:
            with _exclusive(files, folder):
                pass
        except (InputError, OSError):  # the folder is read-only, or a run has just taken it
            if not files.exists(f"{folder}/{SUMMARY}"):
                raise
    return required_summary(files, folder)


def replace_file(spark: SparkSession | None, folder: str, name: str, text: str) -> None:
    """Write one file of a finished result anew."""
    files, folder = _locate(spark, folder)
    with _exclusive(files, folder) as run:
        summary = required_summary(files, folder)
        run.write_file(name, text)
        run.commit(summary, kept=set(summary[WRITTEN]) - {name})


@contextmanager
def _exclusive(files: Files, folder: str) -> Iterator[Publication]:
    """Lock the folder and recover it. Afterwards, remove all that is not part of a result."""
    with ExitStack() as afterwards:
        try:
            for path in reversed(files.missing_folders(folder)):
                afterwards.callback(files.delete_if_empty, path)
            claim = afterwards.enter_context(locked(files, folder))
            for leftover in leftovers(files, folder):
                leftover.settle()
            staging = Staging(files, folder)
            afterwards.callback(staging.settle)
            staging.create()
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error}") from error
        yield Publication(files, folder, claim, staging)


def _locate(spark: SparkSession | None, folder: str) -> tuple[Files, str]:
    files = files_at(spark, folder)
    return files, files.resolved(folder).rstrip("/")
