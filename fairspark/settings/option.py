"""How a setting is declared."""

from dataclasses import field
from typing import Any


def option(default: Any, description: str, *, positional: bool = False, **limits: float) -> Any:
    """A field with its help text, and limits as pydantic names them: gt, ge, lt, le."""
    metadata = {"description": description, "positional": positional, **limits}
    return field(default=default, metadata=metadata)
