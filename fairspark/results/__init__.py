"""What a run reports: the typed summary, what of it may be passed on, the gate and the history."""
