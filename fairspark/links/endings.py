"""Why a choice of moves ends. The keys are stored in summaries, as `stopped`."""

ENDINGS = {
    "already": "The group is already at or above its target, so nothing is recommended.",
    "parity": "The recommended changes reach the target.",
    "optimum": "No other choice within each source's budget gives a higher share.",
    "budget": "The budget is spent.",
    "candidates": "No further candidate that was considered would help.",
    "gains": "Further changes would gain less than the tolerance.",
}


def falls_short(objective: str, stopped: str) -> bool:
    return objective == "parity" and stopped not in ("parity", "already")
