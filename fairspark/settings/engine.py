"""What runs a job."""

from dataclasses import dataclass
from typing import Literal

from fairspark.settings.option import option

EngineName = Literal["auto", "local", "spark"]


@dataclass(frozen=True, kw_only=True)
class Engine:
    engine: EngineName = option(
        "auto",
        "What runs the job: this process, which needs no Java, or Spark. By default this process, "
        "unless Spark is already running or the job needs it.",
    )
