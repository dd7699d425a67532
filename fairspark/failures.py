"""One plain sentence for any failure, in place of Python's and Java's stacks."""

import re

from fairspark.errors import FairsparkError

_LONGEST_CAUSE = 300

# Spark passes a worker's error on as text, so causes are known by their words. The first wins.
_KNOWN = {
    r"No space left on device|Disk quota exceeded|DSQuotaExceeded": (
        "A disk is full. Free some space, or choose another --output or --scratch; Spark also "
        "writes to spark.local.dir."
    ),
    r"java\.lang\.OutOfMemoryError": (
        "Spark's JVM ran out of memory. Raise spark.executor.memory (on one machine, "
        "spark.driver.memory), or give more --blocks."
    ),
    r"\b(_?Array|Arrow)?MemoryError|Cannot allocate memory|bad_alloc": (
        "Python ran out of memory. Give more --blocks or a lower --worker-memory, on Spark "
        "(--engine spark), which holds only a few blocks at a time."
    ),
    # The last is a worker that died while it started, before it could tell Java its process id.
    r"Python worker exited unexpectedly|ExecutorLostFailure|OOMKilled"
    r"|EOFException\n(\tat .*\n){1,4}\tat .*PythonWorkerFactory": (
        "A Spark worker was killed, most often for lack of memory. Lower --worker-memory, or "
        "raise spark.executor.memoryOverhead."
    ),
    r"Py4JNetworkError|Answer from Java side is empty|JAVA_GATEWAY_EXITED": (
        "Spark's JVM did not start or was killed, most often for lack of memory. Check that "
        "`java -version` shows 17 or later, and that spark.driver.memory fits the machine."
    ),
}


def explain(error: BaseException) -> str:
    """Our own errors are plain already. Of an unknown one, only the root cause is told."""
    if isinstance(error, FairsparkError):
        return str(error)
    texts = [f"{type(each).__name__}: {_text(each)}" for each in _chain(error)]
    for words, sentence in _KNOWN.items():
        if any(re.search(words, text) for text in texts):
            return sentence
    # Both languages put the root cause last, on a line that starts with its class.
    causes = re.findall(
        r"^(?:Caused by: |: )?(?:\w+\.)*(\w*(?:Error|Exception): .+)", texts[0], re.M
    )
    cause = (causes or texts[0].splitlines())[-1][:_LONGEST_CAUSE].rstrip(".: ")
    return f"The job failed with {cause}. Add --traceback to see where."


def _chain(error: BaseException | None) -> list[BaseException]:
    """The error, and those that led to it: cleaning up after a failure often fails too."""
    return [error, *_chain(error.__cause__ or error.__context__)] if error else []


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception as other:  # a Java exception's text is in the JVM, which may be gone
        return repr(other)
