import errno

import numpy as np
import pytest

from fairspark.failures import explain

FRAMES = "\tat org.apache.spark.scheduler.Task.run(Task.scala:147)\n" * 200
STARTING_A_WORKER = (
    "\tat java.base/java.io.DataInputStream.readInt(DataInputStream.java:398)\n"
    "\tat org.apache.spark.api.python.PythonWorkerFactory.createWorker$1(PythonWorkerFactory.scala)"
)


def from_spark(cause):
    return RuntimeError(
        "An error occurred while calling o7.parquet.\n: org.apache.spark.SparkException: Job "
        f"aborted.\n{FRAMES}Caused by: {cause}\n{FRAMES}"
    )


def too_large():
    with pytest.raises(MemoryError) as caught:
        np.empty(2**59)
    return caught.value


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "A disk is full."),
        (from_spark("java.io.IOException: No space left on device"), "A disk is full."),
        (from_spark("java.lang.OutOfMemoryError: Java heap space"), "JVM ran out of memory"),
        (from_spark("SparkException: Python worker exited unexpectedly"), "worker was killed"),
        (from_spark(f"java.io.EOFException\n{STARTING_A_WORKER}"), "worker was killed"),
        (from_spark("java.io.EOFException: Unexpected end"), "EOFException: Unexpected end."),
        (too_large(), "Python ran out of memory"),
        (from_spark("java.io.IOException: Bad block"), "failed with IOException: Bad block."),
        (KeyError("src"), "failed with KeyError: 'src'."),
        (AssertionError(), "failed with AssertionError."),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(error, words):
    (line,) = explain(error).splitlines()
    assert words in line


def test_the_first_failure_is_told_if_cleaning_up_fails_too():
    later = RuntimeError("the lock could not be released")
    later.__context__ = OSError(errno.ENOSPC, "No space left on device")
    assert explain(later).startswith("A disk is full.")
