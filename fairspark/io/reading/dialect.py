"""How a line of text is cut into fields. The patterns mean the same to Python and to the JVM."""

import re
from dataclasses import dataclass

WHITESPACE = " "
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)

NUMBER = r"^ *[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)? *$"
THOUSANDS = r"^ *[+-]?[1-9][0-9]{0,2}[.,][0-9]{3} *$"  # 1,200 and 1.200 have two readings


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str = ""
    comment: str = "#"

    @property
    def gap(self) -> str:
        """What stands between two fields."""
        return r"[ \t]+" if self.separator == WHITESPACE else re.escape(self.separator)

    @property
    def gap_outside_quotes(self) -> str:
        q = re.escape(self.quote)
        return f"{self.gap}(?=(?:[^{q}]*+{q}[^{q}]*+{q})*+[^{q}]*+$)" if q else self.gap

    @property
    def quoted(self) -> str:
        """A whole field in quotes."""
        q = re.escape(self.quote)
        return f"^{q}(?:[^{q}]++|{q}{q})*+{q}$"

    @property
    def blank(self) -> str:
        """A line of nothing but separators and empty fields."""
        empty = f"|{re.escape(self.quote * 2)}" if self.quote else ""
        return rf"(?:\s|{re.escape(self.separator)}{empty})*+$"

    def holds_a_row(self, line: str) -> bool:
        is_comment = self.comment and line.lstrip().startswith(self.comment)
        return not is_comment and not re.match(self.blank, line)

    def split(self, line: str) -> list[str]:
        if self.separator == WHITESPACE:
            line = line.strip(" \t")
        if not (self.quote and self.quote in line):
            return [field.strip(" \t") for field in re.split(self.gap, line)]
        line = line.replace(self.escape + self.quote, self.quote * 2) if self.escape else line
        fields = [field.strip(" \t") for field in re.split(self.gap_outside_quotes, line)]
        return [
            field[1:-1].replace(self.quote * 2, self.quote)
            if re.match(self.quoted, field)
            else field
            for field in fields
        ]

    def header(self, line: str) -> list[str]:
        """The names in a header, which may be written as a comment."""
        return self.split(line.removeprefix(self.comment))
