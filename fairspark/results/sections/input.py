"""What was counted in the input."""

from typing import Any

InputCounts = Any
