"""Let Spark find, filter and deliver a table. Its rows are parsed and checked on the executors."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce
from operator import and_
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type
from pyspark.sql.types import StructType

from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.files.globs import literal
from fairspark.io.publishing.catalog import catalog_advice
from fairspark.io.reading.checking import as_numbers, plain_type
from fairspark.io.reading.listing import COMPRESSED, Partitioned, list_table
from fairspark.io.reading.parsing import FAULT, LINE, Parser, decoded
from fairspark.io.reading.request import Request, listed
from fairspark.io.reading.table import CATALOG_NAME, HEAD_LINES, Table, binary_format

_FILE, _PLACE = "_fairspark_file", "_fairspark_place"
_LONGEST_HEAD_LINE = 100_000  # a binary file has endless lines
# What may hold an AND that joins no terms: a quotation, the innermost brackets, or a BETWEEN.
_ENCLOSED = re.compile(
    r"""(['"`])(\\.|(?!\1).)*\1|\([^()'"`]*\)|\bbetween\b[^()'"`]*?\band\b""", re.IGNORECASE
)
_JARS = {
    "avro": "org.apache.spark:spark-avro",
    "delta": "io.delta:delta-spark",
    "hudi": "org.apache.hudi:hudi-spark-bundle",
    "iceberg": "org.apache.iceberg:iceberg-spark-runtime",
}


class SparkTable(Table):
    rows: DataFrame  # the wanted columns, or the lines that hold them

    def __init__(
        self, spark: SparkSession, source: str | DataFrame | pa.Table, request: Request
    ) -> None:
        self._spark, self.request = spark, request
        self._options = {key: value for key, value in request.options.items() if key != "format"}
        try:
            self._frame = self._open(source) if isinstance(source, str) else _frame(spark, source)
            self.rows = self._text_rows() if self.parser else self._column_rows()
        except Exception as error:
            if not is_from_spark(error):
                raise
            raise self._explained(error) from error

    @property
    def columns(self) -> DataFrame:
        """The rows with their columns, for a step that Spark itself must do on them."""
        return self._parsed(self.rows) if self.parser else self.rows

    def row_count(self) -> int:
        if not self.parser:
            return self.rows.count()
        is_packed = any(COMPRESSED.search(file.path) for file in self.listing.files)
        return self._frame.count() if is_packed else self.estimated_lines()

    def distinct(self, names: list[str]) -> int:
        values = F.explode(F.array(*(F.col(quoted(name)).cast("string") for name in names)))
        counted = self.columns.select(values.alias("v")).agg(F.approx_count_distinct("v"))
        return counted.collect()[0][0]

    def first_rows(self) -> pa.Table:
        rows = [row.asDict() for row in self.rows.limit(HEAD_LINES).collect()]
        return pa.Table.from_pylist(rows, pa.schema(self.types))

    def locate(self, row: Mapping[str, object]) -> tuple[str, int | None] | None:
        if not self.parser:
            same = [F.col(quoted(name)).eqNullSafe(F.lit(value)) for name, value in row.items()]
            found = self.rows.where(reduce(and_, same)).select(F.input_file_name()).first()
            return (unquote(found[0]), None) if found and found[0] else None
        is_it = F.col(LINE) == F.lit(row[LINE])
        if not (found := self._frame.where(is_it).select(_FILE).first()):
            return None
        # Spark keeps the splits of one file in order.
        lines = self._frame.where(F.col(_FILE) == found[0])
        lines = lines.withColumn(_PLACE, F.monotonically_increasing_id())
        first = lines.where(is_it).agg(F.min(_PLACE)).collect()[0][0]
        return unquote(found[0]), lines.where(F.col(_PLACE) <= first).count()

    def file_without(self, pattern: str) -> str | None:
        files = self._frame.groupBy(_FILE).agg(F.max(F.col(LINE).rlike(pattern)).alias("has_it"))
        return found[0] if (found := files.where("NOT has_it").first()) else None

    def refuse_absent_columns(self) -> None:
        """Spark takes one file's schema, and gives nulls where another file lacks a column."""
        if self.parser or len(self.listing.files) < 2:
            return
        names = [name for name in self.types if name not in self.listing.partitions]
        fewest = F.least(F.lit(1), *(F.count(quoted(name)) for name in names)).alias("fewest")
        files = self.rows.withColumn(_FILE, F.input_file_name()).groupBy(_FILE).agg(fewest)
        for file, _ in files.where("fewest = 0").collect():
            part = self._spark.read.load(literal(unquote(file)), self.listing.format or "parquet")
            self.require_columns(file, names, part.columns)

    def _open(self, source: str) -> DataFrame:
        listing = list_table(files_at(self._spark, source), source, self.request, self._picked)
        reader = self._spark.read.options(**self._options)
        if not listing:
            absent = f"there is no file, folder or catalog table '{source}'."
            if not re.fullmatch(CATALOG_NAME, source):
                raise self.request.error(absent)
            try:
                return _analysed(reader.table(source))
            except AnalysisException as error:
                if not re.search("_NOT_FOUND|NAMESPACE|Path does not|UNSUPPORTED_DATA", str(error)):
                    raise
                advice = catalog_advice(self._spark)
                raise self.request.error(f"{absent} {advice}".strip()) from None
        pattern, kind, files = self.listing = listing
        if hidden := [file.path for file in files if re.search("/[_.][^/]*$", file.path)]:
            problem = f"Spark skips names that start with _ or .: rename '{hidden[0]}'."
            raise self.request.error(problem)
        if kind in (None, "csv", "json"):
            # Only the first file's head, since Spark would start with the largest and run on.
            ends = {key: value for key, value in self._options.items() if key == "linesep"}
            first = self._lines(self._spark.read.options(**ends), literal(min(files).path))
            cut = F.substring(F.col(LINE).cast("binary"), 1, _LONGEST_HEAD_LINE)
            head = [row[0].decode(errors="replace") for row in first.select(cut).head(HEAD_LINES)]
            if kind or not (kind := binary_format(head)):
                lines = self._lines(reader, pattern)
                self.open_text(head, lines.columns[2:])
                lines = self._lines(reader, pattern) if self.skips_first_line else lines
                return _pruned(lines, self.request.condition)
        return _analysed(reader.load(pattern, "parquet" if kind == "streaming" else kind))

    def _lines(self, reader: DataFrameReader, pattern: str) -> DataFrame:
        """With each line's file and partitions."""
        request, skips = self.request, self.skips_first_line
        # Spark cuts lines at the byte 0x0A, which is no line end in UTF-16 or inside quotes.
        is_whole = skips or request.says("multiline") or "\n".encode(request.encoding) != b"\n"
        files, line = reader.text(pattern, wholetext=is_whole), F.col("value")
        if is_whole or request.encoding != "utf-8":  # Spark 4 does not know Windows' encodings
            decode = F.udf(partial(decoded, request, skips), "string", useArrow=False)
            line = F.explode(F.split(decode(line.cast("binary")), "\n"))
        file = F.col("_metadata.file_path").alias(_FILE)
        return files.select(line.alias(LINE), file, *map(quoted, files.columns[1:]))

    def _text_rows(self) -> DataFrame:
        assert self.parser
        partitions = [name for name in self._frame.columns[2:] if name in self.found]
        # Each file's header would send its batch the parser's slow way.
        tops = {line for line in self.head[:10] if self.parser.read_line(line) is None}
        rows = self._frame.where(~F.col(LINE).isin(*tops)) if tops else self._frame
        rows = rows.select(F.col(LINE).cast("binary").alias(LINE), *map(quoted, partitions))
        try:
            rows = _analysed(rows.where(self.request.condition or "true"))
        except AnalysisException:  # it names more than partitions
            # A line that cannot be parsed cannot be filtered either, so it stays a bad row.
            rows = self._filtered(self._parsed(rows), F.col(FAULT).isNotNull())
        kept = [F.col(quoted(name)).cast("string") for name in partitions if name in self.types]
        return rows.select(LINE, *kept)

    def _parsed(self, lines: DataFrame) -> DataFrame:
        assert self.parser
        numbers = [name for column, name in self.names.items() if column.kind == "number"]
        schema = lines.withColumn(LINE, F.col(LINE).cast("string")).schema
        added = {
            name: pa.float64() if name in numbers else pa.string() for name in self.parser.columns
        }
        schema = StructType([*schema, *from_arrow_schema(pa.schema(added | {FAULT: pa.string()}))])
        return lines.mapInArrow(partial(map_batches, partial(_parse, self.parser, numbers)), schema)

    def _column_rows(self) -> DataFrame:
        self.found = self._frame.columns
        self.names = self.request.match(self.found)
        rows = self._filtered(self._frame, F.lit(False))
        rows = rows.select(*map(quoted, dict.fromkeys(self.names.values())))
        self.types = {field.name: to_arrow_type(field.dataType) for field in rows.schema}
        return rows

    def _filtered(self, rows: DataFrame, kept_anyway: Column) -> DataFrame:
        if not self.request.condition:
            return rows
        try:
            return _analysed(rows.where(kept_anyway | F.expr(self.request.condition)))
        except AnalysisException as error:
            raise self.request.error(
                f"the filter is no SQL condition on the columns {listed(self.found)}. "
                f"{first_line(error)}"
            ) from None

    def _picked(self, folders: Partitioned) -> Partitioned:
        """Spark tries the filter on the values of their partitions."""
        keys = sorted({key for values in folders.values() for key in values})
        if not (self.request.condition and keys):
            return folders
        rows = json.dumps([values | {_FILE: own.path} for own, values in folders.items()])
        fields = ", ".join(f"{quoted(key)}: string" for key in [*keys, _FILE])
        values = F.inline(F.from_json(F.lit(rows), f"array<struct<{fields}>>"))
        frame = self._spark.range(1).select(values)
        with suppress(PySparkException):  # a value that cannot be cast
            paths = {row[_FILE] for row in _pruned(frame, self.request.condition).collect()}
            return {f: own for f, own in folders.items() if f.path in paths or len(own) < len(keys)}
        return folders

    def _explained(self, error: Exception) -> InputError:
        kind = self.listing.format
        if kind in _JARS and re.search("Failed to find (the )?data source", str(error)):
            return self.request.error(
                f"{kind.title()} needs its jar. Add {_JARS[kind]}, in the build for Spark "
                f"{self._spark.version}, with --packages."
            )
        return self.request.error(unreadable_file(error) or first_line(error))


def is_from_spark(error: Exception) -> bool:
    return isinstance(error, PySparkException) or hasattr(error, "java_exception")


def first_line(error: Exception) -> str:
    """Spark's own words for the cause, without the plan or the stack."""
    text = str(getattr(error, "java_exception", error))
    return re.split(r"\n| SQLSTATE", text.strip())[0][:400]


def unreadable_file(error: Exception) -> str | None:
    """A message, if Spark failed on a file's content."""
    ways = r"while reading file |footer for file:? (?:\w+\{path=)?|converted in file "
    if found := re.search(rf"(?:{ways})(\S+?)[.;]?\s|(\S+) is not a Parquet file", f"{error} "):
        file = found[1] or found[2]
        return f"'{file}' is damaged, or its columns' types are not those of the other files."
    return None


def quoted(name: str) -> str:
    """A column's name as Spark takes it, whatever dots or backticks it holds."""
    return "`" + name.replace("`", "``") + "`"


def map_batches(
    step: Callable[[pa.Table], pa.Table], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from step(pa.table(batch)).to_batches()


def _parse(parser: Parser, numbers: list[str], lines: pa.Table) -> pa.Table:
    rows = parser(lines)
    for name in numbers:
        rows = rows.set_column(rows.column_names.index(name), name, as_numbers(rows[name]))
    return rows


def _pruned(frame: DataFrame, condition: str | None) -> DataFrame:
    """Apply those terms of `a AND b AND ...` that name only the frame's own columns."""
    outline = text = condition or ""
    while (masked := _ENCLOSED.sub(lambda found: "_" * len(found[0]), outline)) != outline:
        outline = masked
    cuts = [] if re.search(r"(?i)\b(or|case)\b", outline) else re.finditer(r"(?i)\band\b", outline)
    places = [0, *(place for cut in cuts for place in cut.span()), len(text)]
    for start, stop in zip(places[::2], places[1::2], strict=True):
        with suppress(AnalysisException):
            frame = _analysed(frame.where(text[start:stop])) if text else frame
    return frame


def _analysed(frame: DataFrame) -> DataFrame:
    """Spark Connect analyses a plan only for a schema, and after a filter it reuses the last."""
    _ = frame.select("*").schema
    return frame


def _frame(spark: SparkSession, source: DataFrame | pa.Table) -> DataFrame:
    if not isinstance(source, pa.Table):
        return source
    schema = pa.schema({field.name: plain_type(field.type) for field in source.schema})
    rows = source.cast(schema)
    rows = rows.to_pandas(integer_object_nulls=True) if spark.version.startswith("3.") else rows
    return spark.createDataFrame(rows, from_arrow_schema(schema))
