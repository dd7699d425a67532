import shutil

import pytest

from fairspark.report.page import render, summary_html
from tests.report.summaries import AWKWARD, audit_of, study_of, with_every_section

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BEYOND_THE_SCREEN = """[...document.querySelectorAll('text, h1, h2, h3, p, bdi, dd, .wide')].filter(
    e => !e.closest('.wide table')  // which scrolls sideways
).filter(
    e => e.getBoundingClientRect().left < 0 || e.getBoundingClientRect().right > innerWidth
).map(e => e.textContent)"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def pages():
    audit = with_every_section(audit_of(AWKWARD | {"W" * 120: 20}))
    study = study_of(sizes=(0.1, 0.3, 0.5), repeats=2, node_count=60)
    notebook = '<meta charset="utf-8">' + summary_html(audit)
    return {"audit": render(audit), "study": render(study), "notebook": notebook}


def opened(browser, text, folder, width):
    (path := folder / "report.html").write_text(text, "utf-8")
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("pageerror", "requestfailed", "console", "dialog"):
        page.on(event, lambda found: trouble.append(found))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
    page.goto(path.as_uri())
    assert not trouble
    return page


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize("name", ["audit", "study"])
def test_a_report_opens_offline_and_fits_the_screen(browser, pages, tmp_path, name, width):
    page = opened(browser, pages[name], tmp_path, width)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(BEYOND_THE_SCREEN) == []
    assert page.locator(".plot > svg").count() == 2
    assert page.locator(".bars").count() >= 6


@pytest.mark.parametrize(
    ("name", "places"),
    [("audit", ["#which-groups-fall-short", "#why", "#details"]), ("notebook", ["table"])],
)
def test_labels_stay_text(browser, pages, tmp_path, name, places):
    page = opened(browser, pages[name], tmp_path, 1200)
    assert page.locator("script").count() == 0
    for place in places:
        shown = page.locator(f"{place} bdi").all_text_contents()
        assert {f"group = {label}" for label in AWKWARD} <= set(shown)
