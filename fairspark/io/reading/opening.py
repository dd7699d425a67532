"""Open a file, folder, glob or catalog table as a frame with the user's columns."""

import re
from dataclasses import dataclass, replace

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from fairspark.io.files import files_at
from fairspark.io.files.globs import literal
from fairspark.io.reading.formats import find_format
from fairspark.io.reading.layout import find_layout
from fairspark.io.reading.lines import LINE, read_head, read_lines
from fairspark.io.reading.records import parse_records
from fairspark.io.reading.request import Request
from fairspark.io.reading.text import split_lines

TABLE_NAME = r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`))*"
TEXT_FORMATS = (None, "csv", "tsv", "text", "json", "jsonl")
TEXT_OPTIONS = (
    "sep delimiter header comment quote escape multiLine decimal encoding lineSep inferSchema "
    "basePath pathGlobFilter recursiveFileLookup modifiedAfter modifiedBefore"
)
JARS = {
    "avro": "org.apache.spark:spark-avro",
    "delta": "io.delta:delta-spark",
    "iceberg": "org.apache.iceberg:iceberg-spark-runtime",
}


@dataclass(frozen=True)
class Opened:
    frame: DataFrame
    is_text: bool = False  # then it has a FAULT column
    decimal: str | None = None
    lines: DataFrame | None = None  # unparsed, if some of them are known to be rows


def open_table(spark: SparkSession, source: str, request: Request) -> Opened:
    options = dict(request.options)
    kind = options.pop("format", "").lower() or None
    request = replace(request, options=options)
    try:
        return _open(spark, source, kind, request)
    except (PySparkException, Py4JJavaError) as error:
        raise request.error(first_line(error)) from error


def first_line(error: Exception) -> str:
    """Spark's own words for the cause, without the plan or the stack."""
    text = str(getattr(error, "java_exception", error))
    return re.split(r"\n| SQLSTATE", text.strip())[0][:400]


def _open(spark: SparkSession, source: str, kind: str | None, request: Request) -> Opened:
    files = files_at(spark, source)
    path = files.qualified(source)
    pattern = literal(path) if files.exists(path) else path
    matches = files.glob(pattern) if source else []
    if not matches:
        return Opened(_catalog_table(spark, source, request))
    kind = kind or find_format(files, matches, request)
    if kind not in TEXT_FORMATS:
        return Opened(
            _load(spark, path if kind in ("delta", "iceberg") else pattern, kind, request)
        )

    lines = read_lines(spark, pattern, request)
    head = read_head(lines, request)
    start = next((line.lstrip() for line in head if line.strip()), "")
    if not start:
        raise request.error("it has no rows.")
    if kind is None and (binary := _binary_format(start)):
        return Opened(_load(spark, pattern, binary, request))
    if start.count("\0") > 1 or start.startswith("\ufffd\ufffd"):
        raise request.error(
            f"it is not {request.encoding} text. For UTF-16 give --encoding utf-16; "
            "save a workbook as CSV, and unpack an archive."
        )
    if unknown := sorted(request.options.keys() - TEXT_OPTIONS.lower().split()):
        known = TEXT_OPTIONS.replace(" ", ", ")
        raise request.error(f"text files have no option '{unknown[0]}'. They have {known}.")
    if kind in ("json", "jsonl") or (kind is None and start.startswith('{"')):
        return Opened(parse_records(lines, head, request), is_text=True)

    partitions = [name for name in lines.columns if name != LINE]
    in_files = [column for column in request.columns if not any(map(column.is_named, partitions))]
    request = replace(request, columns=tuple(in_files))
    layout = find_layout(head, request)
    frame = split_lines(lines, layout, request)
    return Opened(frame, True, layout.decimal, lines if layout.has_rows else None)


def _binary_format(start: str) -> str | None:
    """Hive and Athena write files without a suffix."""
    if start.startswith("PAR1\x15"):
        return "parquet"
    return "orc" if start == "ORC" or re.match("ORC.{0,2}[\0-\x08]", start) else None


def _load(spark: SparkSession, path: str, kind: str | None, request: Request) -> DataFrame:
    try:
        frame = spark.read.load(path, kind, **request.options)
        _ = frame.schema  # Spark Connect looks only now
    except (PySparkException, Py4JJavaError) as error:
        if kind in JARS and re.search("Failed to find (the )?data source", str(error)):
            raise request.error(
                f"{kind.title()} needs its jar. Add {JARS[kind]}, in the build for Spark "
                f"{spark.version}, with --packages."
            ) from None
        raise
    return frame


def _catalog_table(spark: SparkSession, name: str, request: Request) -> DataFrame:
    absent = request.error(f"there is no file, folder or catalog table '{name}'.")
    if not re.fullmatch(TABLE_NAME, name):
        raise absent
    try:
        frame = spark.read.options(**request.options).table(name)
        _ = frame.schema
    except AnalysisException as error:
        if re.search("_NOT_FOUND|NAMESPACE|PATH_NOT|Path does not|UNSUPPORTED_DATA", str(error)):
            raise absent from None
        raise
    return frame
