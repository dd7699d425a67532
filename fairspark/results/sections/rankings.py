"""What a fair ranking gives, and what it costs."""

from typing import Any

FairRankingSummary = Any
Targeted = Any
Comparison = Any
FairList = Any
SeedLists = Any
