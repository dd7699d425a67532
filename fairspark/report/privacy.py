"""A summary that may be passed on, as plain values."""

from collections.abc import Mapping
from typing import Any

from fairspark.results.conversion import to_plain
from fairspark.results.suppression import suppress

_HEADLINE = (
    "protected",
    "phi",
    "population_share",
    "pagerank_share",
    "ratio",
    "share_range",
    "error_bound",
)


def suppressed(summary: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `result.summary` without the groups under `min_group_size`.

    Further groups and figures go with them where they would give one away, and so does any key
    that is not declared safe.

    - Every row of `groups` gains `suppressed`. If it is true, all but `attribute` is None.
    - If the protected group is suppressed, the headline figures are None, and the sections about
      that group are left out.
    - `suppression` says how many groups are suppressed, and whether the protected one is.
    - Filters, which may name nodes, read "(not shown)" in `settings`.
    """
    safe = to_plain(suppress(summary))
    if rows := safe.get("groups"):
        blank = dict.fromkeys(key for row in summary["groups"] for key in row)
        safe["groups"] = [blank | row | {"suppressed": "group" not in row} for row in rows]
    return safe | {key: None for key in _HEADLINE if key in summary and key not in safe}
