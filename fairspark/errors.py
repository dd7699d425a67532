"""The errors that fairspark raises on purpose. Each has a message for the user."""

from typing import Any


class FairsparkError(Exception):
    """The root of all of them."""

    exit_status = 1


class InputError(FairsparkError, ValueError):
    """The settings or the tables are wrong, and the message says how."""

    exit_status = 2


class ConvergenceError(FairsparkError):
    """A solve did not reach its tolerance, so there is no result."""


class AfterPublishingError(FairsparkError):
    """The result is published, but a later step failed, such as adding it to the history."""

    def __init__(self, message: str, summary: dict[str, Any] | None = None) -> None:
        """`summary` is the content of the published summary.json."""
        super().__init__(message)
        self.summary = summary
