"""Cut JSON lines into string columns, so that no number loses a digit."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from fairspark.io.reading.lines import FAULT, LINE, read_head
from fairspark.io.reading.request import Request
from fairspark.io.reading.text import quoted

RECORD = "_fairspark_record"


def parse_records(lines: DataFrame, head: Sequence[str], request: Request) -> DataFrame:
    partitions = [name for name in lines.columns if name != LINE]
    records = _records(head)
    if not records:
        raise request.error("it does not hold one JSON object a line. Save it as JSON lines.")
    for column in request.columns:
        known = [*partitions, *(key for record in records for key in record)]
        if column.flag and not any(map(column.is_named, known)):  # writers leave out null values
            holders = lines.where(F.lower(LINE).contains(json.dumps(column.name.lower())))
            records += _records(read_head(holders, request))
    keys = list(dict.fromkeys(key for record in records for key in record))
    taken = {key.casefold() for key in keys}
    partitions = [name for name in partitions if name.casefold() not in taken]
    for column, key in request.match(keys + partitions).items():
        kinds = {type(record.get(key)) for record in records}
        if column.kind == "id" and kinds & {float, list, dict}:
            raise request.error(f"the ids in '{key}' must be integers or strings.")

    schema = StructType([StructField(key, StringType()) for key in [*keys, FAULT]])
    record = F.from_json(LINE, schema, {"columnNameOfCorruptRecord": FAULT})
    rows = lines.where(~F.col(LINE).rlike(r"^\s*(#|//|$)")).withColumn(RECORD, record)
    fault = F.when(F.col(RECORD)[FAULT].isNotNull(), "the line is no JSON object")
    columns = [F.col(RECORD)[key].alias(key) for key in keys]
    return rows.select(*columns, *map(quoted, partitions), fault.alias(FAULT))


def _records(lines: Sequence[str]) -> list[dict[str, Any]]:
    values = []
    for line in lines:
        with suppress(ValueError):  # the scan counts it as a bad row
            values.append(json.loads(line))
    return [value for value in values if isinstance(value, dict)]
