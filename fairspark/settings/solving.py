"""The walk, and the resources that solve it."""

from dataclasses import dataclass

from fairspark.settings.option import option

MAX_BLOCKS = 4096


@dataclass(frozen=True, kw_only=True)
class Solving:
    jump_probability: float = option(0.15, "The chance that a step is a jump.", gt=0, lt=1)
    tolerance: float = option(1e-6, "A bound on the error of the result.", ge=1e-13, le=0.1)
    max_passes: int = option(5000, "Fail if a solve needs more passes than this.", ge=1)
    blocks: int | None = option(
        None,
        "How many blocks the graph is cut into. By default, the quickest number that fits "
        "the worker memory.",
        ge=1,
        le=MAX_BLOCKS,
    )
    worker_memory: int | None = option(
        None,
        "The MB that one Python worker may use. By default, what Spark's settings or the machine "
        "leave to it.",
        ge=256,
    )
    scratch: str | None = option(
        None,
        "A folder for temporary files that all executors reach. By default the output folder, or "
        "without one, the local temporary folder, or on a cluster your home folder on HDFS.",
    )
    validate_only: bool = option(False, "Check and count the input, and solve nothing.")
