"""The gate's decision, and the earlier runs."""

from typing import Any

Gate = Any
EarlierRun = Any
