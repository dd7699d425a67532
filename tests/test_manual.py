"""The manual's examples run, and its reference pages are complete."""

import ast
import re
import shlex
import shutil

from fairspark.cli import main
from fairspark.flags import read_command
from fairspark.settings.jobs import AuditSettings
from fairspark.settings.parsing import parse
from scripts.settings_page import PAGE, STUB, page, stub
from tests.conftest import ROOT
from tests.graphs import random_graph

PAGES = sorted(
    (ROOT / "docs").glob("*.md"), key=lambda path: (path.stem != "getting-started", path)
)


def test_the_examples_run(spark, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)
    # As on a laptop: the shared session is used only where an example asks for Spark.
    monkeypatch.setattr("fairspark.api.engines.active_session", lambda: None)
    monkeypatch.setattr("fairspark.api.engines.spark_in_play", lambda: False)
    examples = [
        found
        for path in PAGES
        for found in re.findall(r"```(sh|python)\n(.*?)```", path.read_text(), re.S)
    ]
    for language, text in examples:
        if language == "python":
            exec(text, {})
            continue
        for line in text.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "fairspark"
            main(arguments)
    assert (tmp_path / "out/advice/summary.json").exists()


def test_the_settings_page_and_the_stub_are_current():
    assert (PAGE.read_text(), STUB.read_text()) == (page(), stub()), "run scripts/settings_page.py"


def test_every_column_of_an_audit_is_documented():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("output.md", "metrics.md"))
    documented = set(re.findall(r"`(\w+)`", text))
    found = random_graph(0).run("audit", edge_effects=1)
    assert {*found.summary, *(c for table in found.tables.values() for c in table)} <= documented


def anchors(path):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", path.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", re.sub(r"]\([^)]*\)", "", prose), re.M)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


def test_links_lead_somewhere():
    broken = [
        f"{path.name} links to {name}#{anchor}"
        for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES]
        for name, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text())
        if not (target := path.parent / (name or path.name)).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_troubleshooting_quotes_real_messages():
    sources = (ast.parse(path.read_text()) for path in (ROOT / "fairspark").rglob("*.py"))
    constants = (node for tree in sources for node in ast.walk(tree) if type(node) is ast.Constant)
    messages = "\n".join(str(node.value) for node in constants)
    cells = re.findall(r'^\| (".*?") \|', (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    quoted = re.findall(r'"(.*?)"', "".join(cells))
    assert quoted
    assert [words for words in quoted if words not in messages] == []


def test_the_weekly_job_file_is_valid():
    given = read_command(["audit", "--config", str(ROOT / "conf/weekly-audit.toml")]).settings()
    assert parse(AuditSettings, given).has_gate
