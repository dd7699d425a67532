"""spark-submit jobs/study.py --help"""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 (a cluster's default Python is often older)
    sys.exit("fairspark needs Python 3.10 or later. Point PYSPARK_PYTHON at one.")

from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))  # a checkout needs no install

from fairspark.cli import main

main(["study", *sys.argv[1:]])
