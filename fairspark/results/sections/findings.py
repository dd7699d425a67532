"""What explains the gap, and how it changed."""

from typing import Any

Personalized = Any
Change = Any
Inferred = Any
