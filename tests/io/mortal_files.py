"""File systems whose user dies after a given number of changes, and can then change nothing."""

import math
import shutil
import time
from pathlib import Path

from fairspark.io.files import Entry, Files, LocalFiles


class Killed(BaseException):
    pass


class Mortal:
    changes_left = math.inf

    def step(self):
        self.changes_left -= 1
        if self.changes_left < 0:
            raise Killed


class MortalDisk(Mortal, LocalFiles):
    """Renames are atomic. Writes and recursive deletes can stop halfway."""

    def __init__(self, root):
        super().__init__()
        self.root, self.folder = root, f"file:{root}/out"

    def write_bytes(self, path, data):
        for part in data[: len(data) // 2], data:
            self.step()
            super().write_bytes(path, part)

    def rename(self, source, target):
        self.step()
        super().rename(source, target)

    def delete(self, path):
        for doomed in [*self.walk(path), path]:
            self.step()
            super().delete(doomed)

    def delete_if_empty(self, folder):
        self.step()
        super().delete_if_empty(folder)

    def contents(self):
        folder = self.root / "out"
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def restore(self, contents):
        shutil.rmtree(self.root / "out", ignore_errors=True)
        for name, data in contents.items():
            LocalFiles().write_bytes(str(Path(self.root, "out", name)), data)


class MortalStore(Mortal, Files):
    """An object store: no folders, and a rename copies each object and then deletes each."""

    folder = "store://bucket/out"

    def __init__(self):
        self.objects = {}

    def qualified(self, path):
        return path

    def entry(self, path):
        if path in self.objects:
            return Entry(path, len(self.objects[path]), False, time.time())
        return Entry(path, 0, True) if path == "store://bucket" or self.walk(path) else None

    def entries(self, folder):
        below = (key[len(folder) + 1 :] for key in self.walk(folder) if key != folder)
        return [self.entry(f"{folder}/{name}") for name in sorted({k.split("/")[0] for k in below})]

    def walk(self, path):
        return sorted(key for key in self.objects if f"{key}/".startswith(f"{path}/"))

    def read_bytes(self, path):
        return self.objects[path]

    def write_bytes(self, path, data):
        self.step()
        self.objects[path] = data

    def rename(self, source, target):
        assert self.exists(source) and not self.exists(target)
        for key in self.walk(source):
            self.write_bytes(target + key.removeprefix(source), self.objects[key])
        self.delete(source)

    def delete(self, path):
        for key in reversed(self.walk(path)):
            self.step()
            del self.objects[key]

    def delete_if_empty(self, folder):
        pass

    def contents(self):
        return {key.removeprefix(f"{self.folder}/"): data for key, data in self.objects.items()}

    def restore(self, contents):
        self.objects = {f"{self.folder}/{name}": data for name, data in contents.items()}
