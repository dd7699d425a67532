"""Read local files and tables in memory with Arrow, in splits that threads can share."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairspark.io.files import Entry, files_at, split_uri
from fairspark.io.reading.checking import plain_type
from fairspark.io.reading.listing import COMPRESSED, SUFFIXES, list_table
from fairspark.io.reading.parsing import LINE, decoded
from fairspark.io.reading.request import NeedsSparkError, Request
from fairspark.io.reading.table import (
    CATALOG_NAME,
    HEAD_LINES,
    SHARED_OPTIONS,
    Table,
    binary_format,
)

SPLIT_ROWS = 1 << 21
SPLIT_BYTES = 48 << 20
BATCH_BYTES = 4 << 20  # text is parsed in batches that stay in the processor's cache
_TOP_BYTES = 1 << 16  # a file's first batch is small, since a header sends its batch the slow way

Split = Callable[[], pa.Table]


class LocalTable(Table):
    def __init__(self, source: str | pa.Table, request: Request) -> None:
        self.request, self._rows = request, 0
        self._splits: dict[str, list[Split]] = {}  # by file, unless it is text
        if request.condition:
            raise NeedsSparkError(f"the {request.what} have a SQL filter")
        if unknown := request.options.keys() - SHARED_OPTIONS.lower().split():
            raise NeedsSparkError(f"the {request.what} have the option {min(unknown)}")
        if isinstance(source, str):
            self._open(source)
        else:
            self._add("", source.schema, len(source))
            rows, starts = source.select(list(self.types)), range(0, len(source) or 1, SPLIT_ROWS)
            self._splits[""] = [partial(rows.slice, start, SPLIT_ROWS) for start in starts]

    def splits(self, size: int) -> list[Split]:
        """Those of plain text have about `size` bytes."""
        if not self.parser:
            return [split for splits in self._splits.values() for split in splits]
        return [
            partial(self._split, file, partial(self._text, file, part))
            for file in self.listing.files
            for part in self._parts(file, size)
        ]

    def row_count(self) -> int:
        return self.estimated_lines() if self.parser else self._rows

    def distinct(self, names: list[str]) -> int:
        parts = []
        for whole in (split() for split in self.splits(SPLIT_BYTES)):
            tables = map(self.parser, map(pa.table, whole.to_batches())) if self.parser else [whole]
            parts += [pc.unique(rows[name]) for rows in tables for name in names]
        kind = (
            pa.int64()
            if all(pa.types.is_signed_integer(own.type) for own in parts)
            else pa.string()
        )
        return len(pc.unique(pa.chunked_array([own.cast(kind) for own in parts], kind)))

    def first_rows(self) -> pa.Table:
        return self.splits(SPLIT_BYTES)[0]()[:HEAD_LINES]

    def locate(self, row: Mapping[str, object]) -> tuple[str, int | None] | None:
        for file in self.listing.files if self.parser else ():
            for number, line in enumerate(self._lines(file), 1):
                if line.lstrip("\ufeff") == str(row[LINE]).lstrip("\ufeff"):
                    return _path(file), number
        for path, splits in self._splits.items():
            rows = pa.concat_tables(split() for split in splits)
            places = np.arange(len(rows))
            for name, value in row.items():
                wanted = pa.array([value]).cast(pa.string())
                places = places[pc.is_in(rows[name].take(places).cast(pa.string()), wanted)]
            if len(places):
                return path, int(places[0]) + 1
        return None

    def file_without(self, pattern: str) -> str | None:
        heads = ((_path(file), islice(self._lines(file), 100)) for file in self.listing.files)
        return next((p for p, head in heads if not any(re.match(pattern, h) for h in head)), None)

    def _open(self, source: str) -> None:
        request = self.request
        if not (listing := list_table(files_at(None, source), source, request)):
            is_file_name = COMPRESSED.sub("", source).rpartition(".")[2] in SUFFIXES
            if re.fullmatch(CATALOG_NAME, source) and not is_file_name:
                raise NeedsSparkError(f"'{source}' is no file, and may be a catalog table")
            raise request.error(f"there is no file, folder or catalog table '{source}'.")
        if listing.format not in (None, "csv", "json", "parquet", "orc"):
            raise NeedsSparkError(f"the {request.what} are a {listing.format} table")
        if any(file.path.endswith((".deflate", ".snappy", ".lz4")) for file in listing.files):
            raise NeedsSparkError(f"the {request.what} are compressed in Hadoop's way")
        self.listing, first, kind = listing, min(listing.files), listing.format
        if kind not in ("parquet", "orc"):
            head = list(islice(self._lines(first), HEAD_LINES))
            if kind or not (kind := binary_format(head)):
                self.open_text(head, list(listing.files[first]))
                return
        for file in listing.files:
            with self._reading(file):
                reads = self._orc(_path(file)) if kind == "orc" else self._parquet(_path(file))
            self._splits[_path(file)] = [partial(self._split, file, read) for read in reads]

    def _orc(self, path: str) -> list[Split]:
        from pyarrow.orc import ORCFile

        names = self._add(path, (file := ORCFile(path)).schema, file.nrows)
        return [lambda: ORCFile(path).read(names)]

    def _parquet(self, path: str) -> list[Split]:
        file = pq.ParquetFile(path)
        names = self._add(path, file.schema_arrow, rows := file.metadata.num_rows)

        def read(groups: np.ndarray) -> pa.Table:
            return pq.ParquetFile(path).read_row_groups(groups.tolist(), names, use_threads=False)

        count = min(file.num_row_groups, rows // SPLIT_ROWS + 1) or 1
        return [partial(read, own) for own in np.array_split(np.arange(file.num_row_groups), count)]

    def _add(self, path: str, schema: pa.Schema, rows: int) -> list[str]:
        """Count a file in, and give the columns to read. They must be like those of the first."""
        partitions = [key for key in self.listing.partitions if key not in schema.names]
        if not self._splits:
            self.found = schema.names + partitions
            self.names = self.request.match(self.found)
            self.types = {
                name: pa.string() if name in partitions else pa.null()
                for name in self.names.values()
            }
        names = [name for name in self.types if name not in partitions]
        self.require_columns(path, names, schema.names)
        for name in names:
            kinds = {self.types[name], plain_type(schema.field(name).type)} - {pa.null()}
            if len(kinds) > 1 and not all(map(pa.types.is_integer, kinds)):
                raise self.request.error(
                    f"'{name}' holds {schema.field(name).type} values in '{path}', and "
                    f"{self.types[name]} values in other files. Write all files alike."
                )
            self.types[name] = pa.int64() if len(kinds) > 1 else next(iter(kinds), pa.null())
        self._rows += rows
        return names

    def _split(self, file: Entry, read: Split) -> pa.Table:
        with self._reading(file):
            rows = read()
        for key, value in self.listing.files[file].items():
            if key in self.types and key not in rows.column_names:
                rows = rows.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(rows)))
        return rows if self.parser else rows.select(list(self.types)).cast(pa.schema(self.types))

    def _parts(self, file: Entry, size: int) -> list[range]:
        if self._is_read_whole or COMPRESSED.search(file.path):
            return [range(2**62)]
        return [range(start, start + size) for start in range(0, file.size, size)]

    @property
    def _is_read_whole(self) -> bool:
        is_utf8 = self.request.encoding == "utf-8"
        return not is_utf8 or self.request.says("multiline") or self.skips_first_line

    def _text(self, file: Entry, part: range) -> pa.Table:
        batches = [pa.array([data]) for data in self._batches(file, part)]
        return pa.table({LINE: pa.chunked_array(batches, pa.binary())})

    def _lines(self, file: Entry) -> Iterator[str]:
        for data in self._batches(file, range(2**62)):
            yield from data.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")

    def _batches(self, file: Entry, part: range) -> Iterator[bytes]:
        """The lines that start within a range of bytes, in UTF-8."""
        with self._reading(file), io.BufferedReader(pa.input_stream(_path(file))) as stream:
            text: io.BufferedIOBase = stream
            if self._is_read_whole:
                whole = decoded(self.request, self.skips_first_line, stream.read())
                text = io.BytesIO(whole.encode())
            at = part.start and text.seek(part.start - 1) + len(text.readline())
            while data := text.read(np.clip(part.stop - at, 0, BATCH_BYTES if at else _TOP_BYTES)):
                data += b"" if data.endswith(b"\n") else text.readline()
                at += len(data)
                yield data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    @contextmanager
    def _reading(self, file: Entry) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            cause = str(error).partition("\n")[0]
            problem = f"'{_path(file)}' is damaged or unreadable: {cause}"
            raise self.request.error(problem) from error


def _path(file: Entry) -> str:
    return split_uri(file.path)[2]
