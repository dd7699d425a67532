"""Build what a cluster needs: the jobs, the code as a zip for --py-files, and a wheel."""

import argparse
import base64
import hashlib
import re
import shutil
import sys
import zipfile
from pathlib import Path

from fairspark import __version__
from fairspark.api.session import pack

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parent.parent
DIST_INFO = f"fairspark-{__version__}.dist-info"


def wheel_without_spark(code: Path) -> Path:
    """The zip with a wheel's metadata. Databricks serverless refuses one that requires pyspark."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    libraries = [line for line in project["dependencies"] if not re.match(r"pyspark\b", line)]
    files = {
        "METADATA": [
            "Metadata-Version: 2.1",
            "Name: fairspark",
            f"Version: {__version__}",
            f"Requires-Python: {project['requires-python']}",
            *(f"Requires-Dist: {library}" for library in libraries),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", *map(" = ".join, project["scripts"].items())],
    }
    path = shutil.copyfile(code, code.with_name(f"fairspark-{__version__}-py3-none-any.whl"))
    with zipfile.ZipFile(path, "a", strict_timestamps=False) as wheel:
        wheel.write(ROOT / "LICENSE", f"{DIST_INFO}/LICENSE")
        for name, lines in files.items():
            wheel.writestr(f"{DIST_INFO}/{name}", "\n".join(lines) + "\n")
        record = "".join(record_line(name, wheel.read(name)) for name in wheel.namelist())
        wheel.writestr(f"{DIST_INFO}/RECORD", f"{record}{DIST_INFO}/RECORD,,\n")
    return path


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("dist"))
    folder = parser.parse_args().folder
    shutil.copytree(ROOT / "jobs", folder / "jobs", dirs_exist_ok=True)
    code = pack(folder)
    print(f"spark-submit --py-files {code} {folder}/jobs/audit.py --help")
    print(f"Where Spark is already installed: pip install {wheel_without_spark(code)}")
