"""The generated graphs."""

from typing import Any

Generated = Any
StudyPoint = Any
