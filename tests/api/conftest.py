import json

import pandas as pd
import pytest

from fairspark.cli import main


@pytest.fixture
def saved(tmp_path):
    """Write a graph as Parquet, and give the flags that name it."""

    def save(graph):
        for name in ("edges", "nodes"):
            getattr(graph, name).to_parquet(tmp_path / f"{name}.parquet", index=False)
        return ["--edges", tmp_path / "edges.parquet", "--nodes", tmp_path / "nodes.parquet"]

    return save


class Finished:
    def __init__(self, status, printed, folder):
        self.status, self.out, self.err, self.folder = status, printed.out, printed.err, folder

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def table(self, name):
        return pd.read_parquet(self.folder / name)


@pytest.fixture
def command(request, tmp_path, capsys):
    """Run the command in this process: on the shared session if the test has it, else locally."""
    engine = "spark" if "spark" in request.fixturenames else "local"

    def run(*arguments, output="out"):
        try:
            status = (
                main([*map(str, arguments), "--engine", engine, "--output", str(tmp_path / output)])
                or 0
            )
        except SystemExit as stop:
            status = stop.code
        return Finished(status, capsys.readouterr(), tmp_path / output)

    return run
