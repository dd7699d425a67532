"""The metrics of each group: the rows of `groups/`."""

from typing import Any

GroupMetrics = Any
