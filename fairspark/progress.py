"""Progress, as a bar on a terminal and as plain lines in a log, and the time of each stage."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

log = logging.getLogger("fairspark")

# The bar's steps. A job may skip some, and have others in between.
_STAGES = ("read", "prepare", "solve", "measure", "recommend", "write")


@contextmanager
def showing_progress(level: int = logging.INFO) -> Iterator[None]:
    """Write progress to standard error."""
    handler = _Bar() if sys.stderr.isatty() else logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    try:
        with logging_at(level):
            yield
    finally:
        log.removeHandler(handler)
        handler.close()


@contextmanager
def logging_at(level: int) -> Iterator[None]:
    before = log.level
    log.setLevel(level)
    try:
        yield
    finally:
        log.setLevel(before)


class _Bar(logging.Handler):
    """A stage moves the bar, an indented line shows beside it, and any other goes above it."""

    def __init__(self) -> None:
        from tqdm import tqdm

        super().__init__()
        layout = "{desc:<11} |{bar:24}| {elapsed}{postfix}"
        self._bar = tqdm(desc="start", total=len(_STAGES), bar_format=layout, leave=False)
        self._finished = Event()
        Thread(target=self._tick, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if stage := getattr(record, "stage", None):
            self._bar.n = max(self._bar.n, _STAGES.index(stage) if stage in _STAGES else 0)
            self._bar.set_description_str(stage, refresh=False)
            self._bar.set_postfix_str("")
        elif message.startswith(" "):
            self._bar.set_postfix_str(message.strip())
        else:
            self._bar.write(message, sys.stderr)

    def close(self) -> None:
        self._finished.set()
        self._bar.close()
        super().close()

    def _tick(self) -> None:
        """Keep the clock going through a long step, so that the job does not look stuck."""
        while not self._finished.wait(1):
            self._bar.refresh()


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        log.info("Stage: %s", name, extra={"stage": name})
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)
