"""Refuse an output that lies in an input, or around one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fairspark.errors import InputError
from fairspark.io.files import LocalFiles, files_at
from fairspark.io.files.globs import alternatives, literal, matches, split_at_wildcard
from fairspark.io.publishing.catalog import files_read_by, locations

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_Pattern = tuple[list[str], list[str]]  # the plain parts of a path, then those with wildcards


def refuse_overlap(
    spark: SparkSession | None, folder: str, inputs: Iterable[str | DataFrame | None]
) -> None:
    files = files_at(spark, folder)
    outputs = [_parts(files.qualified(folder)), _parts(files.resolved(folder))]
    for source in inputs:
        for pattern in _patterns(spark, source):
            if any(_overlaps(output, pattern) for output in outputs):
                name = f"the input {source}" if isinstance(source, str) else "an input"
                raise InputError(
                    f"The output {folder} overlaps {name}. "
                    "Choose an --output that neither holds an input nor lies in one."
                )


def _patterns(spark: SparkSession | None, source: str | DataFrame | None) -> Iterator[_Pattern]:
    """Everything that reading this source may touch, now or once the output exists."""
    if not isinstance(source, str):
        if source is not None and hasattr(source, "inputFiles"):  # else it is held in memory
            yield from _places(files_read_by(source))
        return
    files = files_at(spark, source)
    found = [entry.path for entry in files.glob(source) + files.glob(literal(source))]
    if spark is not None and not found:
        found = locations(spark, source)
    yield from _places(found)
    for start, rest in map(split_at_wildcard, alternatives(source)):
        if rest:
            yield _parts(files.resolved(start)), rest


def _places(uris: list[str]) -> Iterator[_Pattern]:
    local = LocalFiles()
    for uri in uris:
        yield _parts(uri), []
        if uri.startswith("file:"):  # symbolic links, also those inside a folder
            yield from ((_parts(local.resolved(path)), []) for path in [uri, *local.walk(uri)])


def _overlaps(output: list[str], pattern: _Pattern) -> bool:
    start, wildcards = pattern
    if start[: len(output)] == output:
        return True
    rest = output[len(start) :]
    is_below = output[: len(start)] == start and len(rest) >= len(wildcards)
    return is_below and all(map(matches, rest, wildcards))


def _parts(uri: str) -> list[str]:
    return [part for part in re.sub("^s3.:", "s3:", uri).split("/") if part]
