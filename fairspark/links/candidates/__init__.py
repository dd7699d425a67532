"""Which edits are worth scoring, found without listing all that are allowed."""
