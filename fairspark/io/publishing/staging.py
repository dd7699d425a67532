"""Replace a result by steps that can be cut off anywhere, and taken up again by anyone.

A new result is built in a staging folder. An empty file there, `committed`, decides its fate:
without it the old result is untouched and staging is dropped; with it the new result is whole
and will be moved into place. No step counts on an atomic rename of a folder.
"""

import json
import re
import secrets
from collections.abc import Collection

from fairspark.io.files import Files
from fairspark.io.publishing.summary import SUMMARY

_NAME = re.compile(r"_fairspark-staging-[0-9a-f]{12}")


class Staging:
    """Only the holder of the folder's lock may use it."""

    def __init__(self, files: Files, folder: str, name: str | None = None) -> None:
        self._files, self._folder = files, folder
        self._root = f"{folder}/{name or '_fairspark-staging-' + secrets.token_hex(6)}"
        self._obsolete, self._committed = f"{self._root}/obsolete.json", f"{self._root}/committed"
        self.result, self.scratch = f"{self._root}/result", f"{self._root}/scratch"

    def create(self) -> None:
        """Scratch files hold ids with their groups, whoever may read the finished result."""
        self._files.make_private_folder(self._root)
        self._files.make_private_folder(self.scratch)

    def commit(self, obsolete: Collection[str]) -> None:
        """Decide that `result` replaces the old summary and these files of the folder."""
        self._files.write_bytes(self._obsolete, json.dumps(sorted(obsolete)).encode())
        self._files.write_bytes(self._committed, b"")

    def settle(self) -> None:
        """Put a committed result in place, then drop staging."""
        try:
            if self._files.exists(self._committed):
                self._delete_old_result()
                names = self._files.names(self.result)
                for name in sorted(names, key=lambda name: name == SUMMARY):
                    self._move(f"{self.result}/{name}", f"{self._folder}/{name}")
        finally:
            self._files.delete(self.scratch)
        self._files.delete(self._root)

    def _delete_old_result(self) -> None:
        if not self._files.exists(self._obsolete):
            return
        obsolete = set(json.loads(self._files.read_bytes(self._obsolete)))
        self._files.delete(f"{self._folder}/{SUMMARY}")
        names = {path.split("/")[0] for path in obsolete}
        for name in sorted(names.intersection(self._files.names(self._folder))):
            present = files_under(self._files, self._folder, name)
            for path in [name] if present <= obsolete else sorted(present & obsolete):
                self._files.delete(f"{self._folder}/{path}")
        # New files take the same names, so this list must be gone before the first one moves.
        self._files.delete(self._obsolete)

    def _move(self, source: str, target: str) -> None:
        if not self._files.exists(target):
            self._files.rename(source, target)
        elif names := self._files.names(source):  # a move was cut off: merge what remains
            for name in names:
                self._move(f"{source}/{name}", f"{target}/{name}")
        elif self._files.walk(source):  # a file, not the empty shell of a moved folder
            self._files.delete(target)
            self._files.rename(source, target)


def leftovers(files: Files, folder: str) -> list[Staging]:
    return [Staging(files, folder, name) for name in files.names(folder) if _NAME.fullmatch(name)]


def files_under(files: Files, folder: str, name: str) -> set[str]:
    """The files at or under folder/name, as paths from the folder."""
    return {path.removeprefix(f"{folder}/") for path in files.walk(f"{folder}/{name}")}
