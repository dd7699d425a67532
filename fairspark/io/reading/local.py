"""Read local files and tables in memory with Arrow, in splits that threads can share."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairspark.io.files import Entry, files_at, split_uri
from fairspark.io.reading.checking import plain_type
from fairspark.io.reading.listing import COMPRESSED, SUFFIXES, list_table
from fairspark.io.reading.parsing import LINE
from fairspark.io.reading.request import NeedsSparkError, Request
from fairspark.io.reading.table import (
    CATALOG_NAME,
    HEAD_LINES,
    LONGEST_HEAD_LINE,
    SHARED_OPTIONS,
    Table,
    binary_format,
    quoted_field,
)

SPLIT_ROWS = 1 << 21
SPLIT_BYTES = 48 << 20
_BATCH_BYTES = 1 << 20  # text is parsed in batches that stay in the processor's cache

Split = Callable[[], pa.Table]


class LocalTable(Table):
    def __init__(self, source: str | pa.Table, request: Request) -> None:
        self.request, self._rows = request, 0
        self._by_file: dict[str, list[Split]] = {}
        if request.condition:
            raise NeedsSparkError(f"the {request.what} have a SQL filter")
        if unknown := request.options.keys() - SHARED_OPTIONS.lower().split():
            raise NeedsSparkError(f"the {request.what} have the option {min(unknown)}")
        if isinstance(source, str):
            self._open_files(source)
        else:
            self._match(source.schema, [])
            rows, self._rows = source.select(list(self.types)), len(source)
            starts = range(0, max(1, len(rows)), SPLIT_ROWS)
            self._by_file[""] = [partial(rows.slice, start, SPLIT_ROWS) for start in starts]

    @property
    def splits(self) -> list[Split]:
        return [split for splits in self._by_file.values() for split in splits]

    def row_count(self) -> int:
        return self.estimated_lines() if self.parser else self._rows

    def distinct(self, names: list[str]) -> int:
        parts = []
        for split in self.splits:
            rows = self.parser(split()) if self.parser else split()
            parts += [pc.unique(rows[name]) for name in names]
        alike = len({part.type for part in parts}) == 1 and parts[0].type != pa.null()
        return len(
            pc.unique(pa.chunked_array([p if alike else p.cast(pa.string()) for p in parts]))
        )

    def first_rows(self) -> pa.Table:
        return self.splits[0]()[:HEAD_LINES]

    def locate(self, values: dict[str, Any]) -> tuple[str, int | None] | None:
        for path, splits in self._by_file.items():
            above = int(self.skips_first_line)
            for rows in (split() for split in splits):
                places = np.arange(len(rows))
                for name, value in values.items():
                    wanted = pa.array([value]).cast(pa.string())
                    found = pc.is_in(rows[name].take(places).cast(pa.string()), wanted)
                    places = places[np.asarray(found)]
                if len(places):
                    return path, above + int(places[0]) + 1
                above += len(rows)
        return None

    def file_without(self, pattern: str) -> str | None:
        heads = ((path, self._head(path, 100)) for path in self._by_file)
        return next((p for p, head in heads if not any(re.match(pattern, h) for h in head)), None)

    def _open_files(self, source: str) -> None:
        request = self.request
        listing = list_table(files_at(None, source), source, request, lambda all: [True] * len(all))
        if not listing:
            is_file_name = COMPRESSED.sub("", source).rpartition(".")[2] in SUFFIXES
            if re.fullmatch(CATALOG_NAME, source) and not is_file_name:
                raise NeedsSparkError(f"'{source}' is no file, and may be a catalog table")
            raise request.error(f"there is no file, folder or catalog table '{source}'.")
        if listing.format not in (None, "csv", "json", "parquet", "orc"):
            raise NeedsSparkError(f"the {request.what} are a {listing.format} table")
        if any(file.path.endswith((".deflate", ".snappy", ".lz4")) for file in listing.files):
            raise NeedsSparkError(f"the {request.what} are compressed in Hadoop's way")
        self.listing, first = listing, next(iter(listing.files))
        head = [] if listing.format in ("parquet", "orc") else self._head(_path(first), HEAD_LINES)
        kind = listing.format or binary_format("\n".join(head[:2]))
        if kind not in ("parquet", "orc"):
            self.open_text(head, list(listing.files[first]))
        for file, partition in listing.files.items():
            with self._reading(path := _path(file)):
                reads = self._text(file) if self.parser else self._columns(path, kind, [*partition])
            self._by_file[path] = [partial(self._split, read, file) for read in reads]

    def _match(self, schema: pa.Schema, partitions: list[str]) -> None:
        self.found = schema.names + [name for name in partitions if name not in schema.names]
        self.names = self.request.match(self.found)
        types = dict.fromkeys(partitions, pa.string()) | {own.name: own.type for own in schema}
        self.types = {name: plain_type(types[name]) for name in self.names.values()}

    def _columns(self, path: str, kind: str | None, partitions: list[str]) -> list[Split]:
        if kind == "orc":
            from pyarrow.orc import ORCFile

            orc = ORCFile(path)
            self._rows += orc.nrows
            return [partial(_read_orc, path, self._check_schema(path, orc.schema, partitions))]
        with pq.ParquetFile(path) as file:
            footer, names = file.metadata, self._check_schema(path, file.schema_arrow, partitions)
        self._rows += footer.num_rows
        groups = np.arange(footer.num_row_groups)
        count = max(1, min(len(groups), -(-footer.num_rows // SPLIT_ROWS)))
        return [
            partial(_read_parquet, path, some.tolist(), names)
            for some in np.array_split(groups, count)
        ]

    def _check_schema(self, path: str, schema: pa.Schema, partitions: list[str]) -> list[str]:
        """The columns to read from a file, which must be like those of the first."""
        if not self._by_file:
            self._match(schema, partitions)
        names = [name for name in self.types if name in schema.names or name not in partitions]
        self.require_columns(path, names, schema.names)
        for name in names:
            kinds = {self.types[name], plain_type(schema.field(name).type)} - {pa.null()}
            if len(kinds) > 1 and not all(map(pa.types.is_integer, kinds)):
                raise self.request.error(
                    f"'{name}' holds {schema.field(name).type} values in '{path}', and "
                    f"{self.types[name]} values in other files. Write all files alike."
                )
            self.types[name] = pa.int64() if len(kinds) > 1 else next(iter(kinds), pa.null())
        return names

    def _text(self, file: Entry) -> list[Split]:
        is_plain = self.request.encoding == "utf-8" and not COMPRESSED.search(file.path)
        if not is_plain or self.request.says("multiline"):
            return [partial(self._lines, _path(file), None)]
        size = file.size // -(-file.size // SPLIT_BYTES) + 1
        return [
            partial(self._lines, _path(file), range(at, at + size))
            for at in range(0, file.size, size)
        ]

    def _split(self, read: Split, file: Entry) -> pa.Table:
        assert self.listing
        with self._reading(_path(file)):
            rows = read()
        for key, value in self.listing.files[file].items():
            if key in self.types and key not in rows.column_names:
                rows = rows.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(rows)))
        return rows if self.parser else rows.select(list(self.types)).cast(pa.schema(self.types))

    def _lines(self, path: str, part: range | None) -> pa.Table:
        batches = [_as_lines(data) for data in (_part(path, part) if part else self._whole(path))]
        rows = pa.table({LINE: pa.chunked_array(batches, pa.string())})
        return rows[1:] if self.skips_first_line and not (part and part.start) else rows

    def _whole(self, path: str) -> Iterator[bytes]:
        size = -1 if self.request.says("multiline") else _BATCH_BYTES
        with self._open(path) as text:
            while data := text.read(size):
                yield self._unfolded(data + text.readline()).encode()

    def _head(self, path: str, count: int) -> list[str]:
        with self._reading(path), self._open(path) as text:
            head = "".join(islice(iter(partial(text.readline, LONGEST_HEAD_LINE), ""), count))
        return self._unfolded(head).removesuffix("\n").split("\n")

    def _unfolded(self, text: str) -> str:
        """With each row on one line, and no byte order mark."""
        if self.request.says("multiline"):
            text = re.sub(quoted_field(self.request), lambda m: m[0].replace("\n", " "), text)
        return text.removeprefix("\ufeff")

    def _open(self, path: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(pa.input_stream(path), self.request.encoding, errors="replace")

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            fix = self.request.how_to_set("encoding=NAME")
            problem = f"'{path}' is not {self.request.encoding} text. For this table alone, {fix}."
            raise self.request.error(problem) from None
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            cause = str(error).partition("\n")[0]
            raise self.request.error(f"'{path}' is damaged or unreadable: {cause}") from error


def _path(file: Entry) -> str:
    return split_uri(file.path)[2]


def _read_parquet(path: str, groups: list[int], names: list[str]) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read_row_groups(groups, names, use_threads=False)


def _read_orc(path: str, names: list[str]) -> pa.Table:
    from pyarrow.orc import ORCFile

    return ORCFile(path).read(names)


def _part(path: str, part: range) -> Iterator[bytes]:
    """The lines that start within these bytes of a UTF-8 file."""
    with Path(path).open("rb") as file:
        cuts = [*part[::_BATCH_BYTES], part.stop]
        line_starts = [at and file.seek(at - 1) + len(file.readline()) for at in cuts]
        for start, stop in pairwise(line_starts):
            file.seek(start)
            data = file.read(stop - start)
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
            yield data if data.isascii() else data.decode("utf-8-sig", "replace").encode()


def _as_lines(data: bytes) -> pa.Array:
    """Without a copy, so that the parser can take the same bytes."""
    data += b"\n" if data and not data.endswith(b"\n") else b""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = np.insert(ends, 0, 0).astype(np.int32)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
