"""Which report to draw again."""

from dataclasses import dataclass

from fairspark.errors import InputError
from fairspark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """Draw a stored result's report.html again."""

    folder: str = option("", "The folder of a finished run.", positional=True)

    def __post_init__(self) -> None:
        if not self.folder:
            raise InputError("Name the folder of a finished run: fairspark report DIR.")
