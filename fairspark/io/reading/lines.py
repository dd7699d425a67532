"""Text files as a frame of decoded lines, with their partition columns."""

import codecs
import re
from contextlib import suppress

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from fairspark.io.reading.request import Request

LINE = "value"  # the name that Spark's text reader gives it
FAULT = "_fairspark_fault"  # why a line is no row
UNDECODED = "\ufffd"
HEAD_LINES = 1000


def read_lines(spark: SparkSession, path: str, request: Request) -> DataFrame:
    encoding = _codec(request)
    is_multiline = request.options.get("multiline", "").lower() == "true"
    # Spark cuts lines at the byte 0x0A, which is no line end in UTF-16 or inside quotes.
    is_whole = is_multiline or "\n".encode(encoding) != b"\n"
    lines = spark.read.options(**request.options).text(path, wholetext=is_whole)
    if encoding == "utf-8" and not is_whole:
        return lines
    text = F.col(LINE) if encoding == "utf-8" else _decoded(F.col(LINE), encoding)
    if is_whole:
        quote = re.escape(request.options.get("quote") or '"')
        escaped = re.escape(request.options.get("escape") or quote) + quote
        field = f"{quote}(?:{escaped}|[^{quote}])*+{quote}"
        record = rf"(?:{field}|[^\r\n])++" if is_multiline else r"[^\r\n]+"
        text = F.regexp_replace(text, "^\ufeff", "")
        text = F.explode(F.regexp_extract_all(text, F.lit(record), 0))
    return lines.withColumn(LINE, text)


def read_head(lines: DataFrame, request: Request) -> list[str]:
    """The first lines of the partitions that the filter picks."""
    rows = []
    if request.condition and len(lines.columns) > 1:
        with suppress(AnalysisException):  # it names more than partitions
            rows = _first(lines.where(request.condition))
    return [row.decode(errors="replace").removeprefix("\ufeff") for row in rows or _first(lines)]


def _first(lines: DataFrame) -> list[bytearray]:
    cut = F.substring(F.col(LINE).cast("binary"), 1, 100_000)  # a binary file has endless lines
    return [row[0] for row in lines.select(cut).limit(HEAD_LINES).collect()]


def _codec(request: Request) -> str:
    name = request.options.get("encoding", request.encoding)
    try:
        "".encode(name)
    except LookupError:
        raise request.error(f"'{name}' is no encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _decoded(raw: Column, encoding: str) -> Column:
    # Python decodes, since Spark 4 knows only a few encodings, and not Windows' own.
    decode = F.udf(lambda data: data.decode(encoding, "replace"), "string", useArrow=False)
    return decode(raw.cast("binary"))
