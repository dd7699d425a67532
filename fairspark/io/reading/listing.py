"""Find a table's files and their format. Stop where some rows would be missed, or are stale."""

import re
from collections.abc import Callable, Iterable
from posixpath import basename, dirname
from typing import NamedTuple
from urllib.parse import unquote

from fairspark.io.files import Entry, Files
from fairspark.io.files.globs import alternatives, literal, matches
from fairspark.io.reading.request import Request

SUFFIXES = {"parquet": "parquet", "parq": "parquet", "pq": "parquet", "orc": "orc", "avro": "avro"}
SUFFIXES |= {"json": "json", "jsonl": "json", "ndjson": "json"}
SUFFIXES |= {"csv": "csv", "tsv": "csv", "txt": "csv", "text": "csv"}
COMPRESSED = re.compile(r"\.(gz|bz2|deflate|snappy|lz4|zst|zstd)$")
_HIDDEN = re.compile(r"\.|_[^=]*$|.*_\$folder\$$")
_LAKES = {"_delta_log": "delta", ".hoodie": "hudi", "_spark_metadata": "streaming"}

Partition = dict[str, str | None]  # the values that the KEY=VALUE folders above a file give
Partitioned = dict[Entry, Partition]


class Listing(NamedTuple):
    pattern: str  # as Spark takes it
    format: str | None  # None if only the content can tell
    files: Partitioned  # empty if the format keeps its own list

    @property
    def partitions(self) -> list[str]:
        return list(next(iter(self.files.values()), ()))


def list_table(
    files: Files,
    source: str,
    request: Request,
    picked: Callable[[Partitioned], Partitioned] = dict,
) -> Listing | None:
    """None if nothing is there. Of the folders of each level, only the `picked` are entered."""
    path = files.qualified(source)
    is_glob = not files.exists(path)
    pattern = path if is_glob else literal(path)
    if not source or not (found := files.glob(pattern)):
        return None
    given = request.options.get("format", "").lower()
    lake = None if is_glob else _lake_at(files, found[0])
    needs_hint = lake == "iceberg" and found[0].is_folder and not given
    if needs_hint and not files.exists(f"{path}/metadata/version-hint.text"):
        raise request.error("only its catalog knows this Iceberg table's state. Give its name.")
    if lake or given not in ("", *SUFFIXES):
        return Listing(pattern if lake == "streaming" else path, given or lake, {})
    _refuse_part_of_a_lake(files, found[0], request)
    if is_glob:
        for parent in {dirname(entry.path) for entry in found if not entry.is_folder}:
            _visible(files.entries(parent), request)
        found = [entry for entry in found if not _HIDDEN.match(basename(entry.path))]
    level: Partitioned = {entry: {} for entry in found}
    parts: Partitioned = {}
    while level:
        parts |= {entry: values for entry, values in level.items() if not entry.is_folder}
        folders = picked({entry: values for entry, values in level.items() if entry.is_folder})
        level = {}
        for folder, values in folders.items():
            level |= _inside(files, folder, values, request)
    parts = _data_files(files, parts, request)
    return Listing(pattern, SUFFIXES.get(given) or _format(parts, request), parts)


def _inside(files: Files, folder: Entry, values: Partition, request: Request) -> Partitioned:
    entries = files.entries(folder.path)
    may_be_lake = any(basename(entry.path) in (*_LAKES, "metadata") for entry in entries)
    if may_be_lake and (lake := _lake_at(files, folder)):
        raise request.error(f"'{folder.path}' is a {lake.title()} table. Name just that table.")
    inside = {}
    for entry in _visible(entries, request):
        key, is_partition, value = basename(entry.path).partition("=")
        if not entry.is_folder or request.says("recursivefilelookup"):
            inside[entry] = values
        elif is_partition:
            is_null = value == "__HIVE_DEFAULT_PARTITION__"
            inside[entry] = values | {unquote(key): None if is_null else unquote(value)}
        else:
            raise request.error(
                f"it holds the folder '{entry.path}', which is no partition (KEY=VALUE). "
                f"To read that too, {request.how_to_set('recursiveFileLookup=true')}."
            )
    return inside


def _visible(entries: list[Entry], request: Request) -> list[Entry]:
    names = {basename(entry.path): entry for entry in entries}
    for name, entry in names.items():
        if (name == "_temporary" and "_SUCCESS" not in names) or name.endswith("._COPYING_"):
            raise request.error(
                f"'{entry.path}' shows that it is still being written, or that its writer failed. "
                "Run again when it is complete."
            )
        if re.fullmatch(r"_.*\.(csv|tsv|parquet|orc)", name) and _is_wanted(entry, request):
            raise request.error(f"names that start with _ are skipped: rename '{entry.path}'.")
    return [entry for name, entry in names.items() if not _HIDDEN.match(name)]


def _is_wanted(file: Entry, request: Request) -> bool:
    patterns = alternatives(request.options.get("pathglobfilter", "*"))
    return any(matches(basename(file.path), pattern) for pattern in patterns)


def _data_files(files: Files, found: Partitioned, request: Request) -> Partitioned:
    found = {file: found[file] for file in sorted(found) if _is_wanted(file, request)}
    filled = {file: values for file, values in found.items() if file.size}
    if not filled:
        picked = " in the partitions that the filter picks" if request.condition else ""
        raise request.error(f"it has no rows: there is no file{picked}, or the files are empty.")
    for file in found.keys() - filled.keys():
        # A finished job may leave an empty text part. An empty Parquet part still has a footer.
        is_binary = _format([file], request) in ("parquet", "orc", "avro")
        if is_binary or not files.exists(f"{dirname(file.path)}/_SUCCESS"):
            raise request.error(f"'{file.path}' has no bytes. Write it again, or delete it.")
    by_keys = {tuple(values): file.path for file, values in filled.items()}
    if len(by_keys) > 1:
        raise request.error(
            f"'{by_keys[min(by_keys)]}' is not partitioned as '{by_keys[max(by_keys)]}' is. "
            f"Move it, or {request.how_to_set('recursiveFileLookup=true')} to read all files."
        )
    return filled


def _format(files: Iterable[Entry], request: Request) -> str | None:
    suffixes = {COMPRESSED.sub("", file.path.lower()).rpartition(".")[2] for file in files}
    formats = {SUFFIXES[suffix] for suffix in suffixes if suffix in SUFFIXES}
    if len(formats) > 1:
        raise request.error(
            f"it mixes {' and '.join(sorted(formats))} files. "
            f"Use a glob, or {request.how_to_set('pathGlobFilter=PATTERN')}."
        )
    return formats.pop() if formats else None


def _lake_at(files: Files, entry: Entry) -> str | None:
    """The format of a table whose log, and not its folder, says which files count."""
    if not entry.is_folder:
        return "iceberg" if entry.path.endswith(".metadata.json") else None
    if any(".metadata.json" in name for name in files.names(f"{entry.path}/metadata")):
        return "iceberg"
    return next((lake for log, lake in _LAKES.items() if files.exists(f"{entry.path}/{log}")), None)


def _refuse_part_of_a_lake(files: Files, entry: Entry, request: Request) -> None:
    path = entry.path
    is_inside = not entry.is_folder and path.endswith((".parquet", ".orc"))
    while is_inside or "=" in basename(path) or path.endswith("/data"):
        path, is_inside = dirname(path), False
        if lake := _lake_at(files, Entry(path, 0, True)):
            raise request.error(
                f"it is part of the {lake.title()} table '{path}', and may hold deleted rows. "
                "Name that table, and pick rows with a filter."
            )
