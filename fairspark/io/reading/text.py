"""Cut lines of text into string columns, in the JVM, and mark the lines that are no rows."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairspark.io.reading.dialect import WHITESPACE, Dialect
from fairspark.io.reading.layout import Layout
from fairspark.io.reading.lines import FAULT, LINE
from fairspark.io.reading.request import Request

OTHER_HEADER = "its files have different headers. Give them the same columns, in the same order."
FIELDS = "_fairspark_fields"


def split_lines(lines: DataFrame, layout: Layout, request: Request) -> DataFrame:
    partitions = [name for name in lines.columns if name != LINE]
    dialect = layout.dialect
    line = F.col(LINE)
    rows = lines.where(~line.rlike(_skipped(layout))).withColumn(FIELDS, _fields(line, dialect))
    used = set(request.match(layout.names).values())
    columns = [
        _field(position, dialect).alias(name)
        for position, name in enumerate(layout.names)
        if name in used or (name and request.condition and layout.names.count(name) == 1)
    ]
    taken = {name.casefold() for name in layout.names}
    kept = [lines[quoted(name)] for name in partitions if name.casefold() not in taken]
    return rows.select(*columns, *kept, _fault(line, layout, request).alias(FAULT))


def quoted(name: str) -> str:
    """A column's name as Spark takes it, whatever dots or backticks it holds."""
    return "`" + name.replace("`", "``") + "`"


def _skipped(layout: Layout) -> str:
    dialect = layout.dialect
    patterns = [dialect.blank, *(re.escape(line.strip()) + r"\s*$" for line in layout.skipped)]
    if all(layout.names):
        patterns.append(dialect.gap.join(_name(name, dialect) for name in layout.names) + "$")
    if dialect.comment:
        patterns.append(re.escape(dialect.comment) + _unlike_a_row(layout))
    return rf"^\ufeff?[ ]*+(?iu:{'|'.join(patterns)})"


def _name(name: str, dialect: Dialect) -> str:
    quote = f"{re.escape(dialect.quote)}?" if dialect.quote else ""
    return f" *{quote}{re.escape(name)}{quote} *"


def _unlike_a_row(layout: Layout) -> str:
    """`#spark,#python` may be a comment or an edge between hashtags, so it is not skipped."""
    if not layout.ids_may_look_like_comments:
        return ""
    gap = layout.dialect.gap
    field = f"(?:(?!{gap}).)*+"
    return rf"(?!#?[^\s#]{field}(?:{gap}{field}){{{len(layout.names) - 1}}}$)"


def _fields(line: Column, dialect: Dialect) -> Column:
    if dialect.separator == WHITESPACE:
        line = F.btrim(line, F.lit(" \t"))
    plain = F.split(line, dialect.gap)
    if not dialect.quote:
        return plain
    doubled = F.lit(dialect.quote * 2)
    text = (
        F.replace(line, F.lit(dialect.escape + dialect.quote), doubled) if dialect.escape else line
    )
    return F.when(
        line.contains(dialect.quote), F.split(text, dialect.gap_outside_quotes)
    ).otherwise(plain)


def _field(position: int, dialect: Dialect) -> Column:
    field = F.trim(F.get(FIELDS, position))
    if not dialect.quote:
        return field
    inside = field.substr(F.lit(2), F.length(field) - 2)
    inside = F.replace(inside, F.lit(dialect.quote * 2), F.lit(dialect.quote))
    return F.when(field.startswith(dialect.quote) & field.rlike(dialect.quoted), inside).otherwise(
        field
    )


def _fault(line: Column, layout: Layout, request: Request) -> Column:
    dialect, width = layout.dialect, len(layout.names)
    size = F.size(FIELDS)
    surplus = F.trim(F.array_join(F.slice(FIELDS, width + 1, size), "")) != ""
    fault = F.when(_is_header(line, layout, request), OTHER_HEADER)
    if dialect.quote:
        q = re.escape(dialect.quote)
        text = F.replace(line, F.lit(dialect.escape + dialect.quote)) if dialect.escape else line
        unclosed = line.contains(dialect.quote) & ~text.rlike(f"^(?:[^{q}]++|{q}[^{q}]*+{q})*+$")
        fix = request.how_to_set("multiLine=true")
        fault = fault.when(unclosed, f"a quote is not closed (if fields span lines, {fix})")
    if layout.ids_may_look_like_comments:
        fix = request.how_to_set("comment= for an id or comment=# for a comment")
        fault = fault.when(F.ltrim(line).startswith("#"), f"# may start an id or a comment ({fix})")
    return fault.when(
        (size < width) | ((size > width) & surplus), f"the line does not have {width} fields"
    )


def _is_header(line: Column, layout: Layout, request: Request) -> Column:
    """A header that was not skipped belongs to a file whose columns lie elsewhere."""
    names = [column.name for column in request.required]
    if len(names) < 2:
        return F.lit(False)
    edge = r"""[\s,;|"']""" + "|" + layout.dialect.gap
    # The cheap test comes first: it turns away nearly every line.
    spellings = {names[0], names[0].lower(), names[0].upper(), names[0].title()}
    mentions = F.lit(False)
    for spelling in sorted(spellings):
        mentions = mentions | line.contains(spelling)
    pattern = "".join(f"(?=(?:.*(?:{edge}))?{re.escape(name)}(?:{edge}|$))" for name in names)
    return mentions & line.rlike("^(?iu)" + pattern)
