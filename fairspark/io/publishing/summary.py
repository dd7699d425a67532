"""summary.json, which makes a folder a result and lists its files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fairspark.errors import InputError
from fairspark.io.files import Files
from fairspark.results.conversion import to_plain

FORMAT_VERSION = 1
SUMMARY = "summary.json"
WRITTEN = "files_written"  # the key of the only files that a later run may delete


def as_json(summary: Mapping[str, Any]) -> bytes:
    return json.dumps(to_plain(summary), indent=2, ensure_ascii=False).encode()


def stored_summary(files: Files, folder: str) -> dict[str, Any] | None:
    """Nothing, if the folder has no summary that fairspark wrote."""
    with suppress(FileNotFoundError, ValueError):
        if (entry := files.entry(f"{folder}/{SUMMARY}")) and not entry.is_folder:
            summary = json.loads(files.read_bytes(entry.path))
            return summary if isinstance(summary, dict) and WRITTEN in summary else None
    return None


def required_summary(files: Files, folder: str) -> dict[str, Any]:
    summary = stored_summary(files, folder)
    if not summary:
        raise InputError(f"{folder} holds no finished result: it has no {SUMMARY} from fairspark.")
    if summary.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer fairspark. Upgrade to read it.")
    return summary


def table_names(summary: Mapping[str, Any]) -> list[str]:
    """The tables of the result that a stored summary belongs to."""
    return sorted({path.split("/")[0] for path in summary[WRITTEN] if "/" in path})
