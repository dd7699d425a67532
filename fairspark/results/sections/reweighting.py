"""What changed weights would do."""

from typing import Any

Reweighting = Any
