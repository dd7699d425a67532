"""What changed links would do."""

from typing import Any

Recommendations = Any
WhatIf = Any
