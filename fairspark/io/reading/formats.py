"""Tell the format of a file, folder or glob from the names in it and around it."""

import re
from fnmatch import fnmatchcase

from fairspark.io.files import Entry, Files
from fairspark.io.reading.request import Request

SUFFIXES = {"parquet": "parquet", "parq": "parquet", "pq": "parquet", "orc": "orc", "avro": "avro"}
SUFFIXES |= {"json": "json", "jsonl": "json", "ndjson": "json"}
SUFFIXES |= {"csv": "csv", "tsv": "csv", "txt": "csv"}
COMPRESSED = r"\.(gz|bz2|deflate|snappy|lz4|zst|zstd)$"


def find_format(files: Files, matches: list[Entry], request: Request) -> str | None:
    """None if only the content can tell. Looks down one branch, however large the table is."""
    if lake := _lake_at(files, matches[0]):
        if len(matches) > 1:
            raise request.error(f"the glob takes in a {lake.title()} table. Name just that table.")
        return lake
    _refuse_part_of_a_lake_table(files, matches[0], request)
    pattern = request.options.get("pathglobfilter", "*")
    waiting = [matches]
    while waiting:
        entries = waiting.pop()
        names = [_name(entry) for entry in entries if not entry.is_folder and entry.size]
        if names := [name for name in names if "{" in pattern or fnmatchcase(name, pattern)]:
            return _one_format(names, request)
        for folder in (entry for entry in entries if entry.is_folder):
            if inside := _visible(files, folder, request):
                waiting += [[other for other in entries if other.path > folder.path], inside]
                break
    raise request.error("it has no rows: there is no file, or the files are empty.")


def _visible(files: Files, folder: Entry, request: Request) -> list[Entry]:
    if lake := _lake_at(files, folder):
        raise request.error(f"'{folder.path}' is a {lake.title()} table. Name just that table.")
    entries = files.entries(folder.path)
    entries = [entry for entry in entries if not re.match(r"\.|_[^=]*$", _name(entry))]
    plain = [_name(entry) for entry in entries if entry.is_folder and "=" not in _name(entry)]
    if plain and "recursivefilelookup" not in request.options:  # Spark would skip it in silence
        raise request.error(
            f"it holds the folder '{plain[0]}', which is no partition (KEY=VALUE). "
            f"To read that too, {request.how_to_set('recursiveFileLookup=true')}."
        )
    return entries


def _one_format(names: list[str], request: Request) -> str | None:
    suffixes = {re.sub(COMPRESSED, "", name.lower()).rpartition(".")[2] for name in names}
    formats = {SUFFIXES[suffix] for suffix in suffixes if suffix in SUFFIXES}
    if len(formats) > 1:
        raise request.error(
            f"it mixes {' and '.join(sorted(formats))} files. "
            f"Use a glob, or {request.how_to_set('pathGlobFilter=PATTERN')}."
        )
    return formats.pop() if formats else None


def _lake_at(files: Files, entry: Entry) -> str | None:
    if not entry.is_folder:
        return "iceberg" if entry.path.endswith(".metadata.json") else None
    if files.exists(f"{entry.path}/_delta_log"):
        return "delta"
    metadata = f"{entry.path}/metadata"
    if files.exists(metadata) and any(".metadata.json" in name for name in files.list(metadata)):
        return "iceberg"
    return None


def _refuse_part_of_a_lake_table(files: Files, entry: Entry, request: Request) -> None:
    """Its data files also hold the rows that were deleted or replaced."""
    path = entry.path
    is_inside = not entry.is_folder and path.endswith((".parquet", ".orc"))
    while is_inside or "=" in path.rpartition("/")[2] or path.endswith("/data"):
        path, is_inside = path.rpartition("/")[0], False
        if lake := _lake_at(files, Entry(path, 0, True)):
            raise request.error(
                f"it is part of the {lake.title()} table '{path}', and may hold deleted rows. "
                "Name that table, and pick rows with a filter."
            )


def _name(entry: Entry) -> str:
    return entry.path.rpartition("/")[2]
