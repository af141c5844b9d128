"""Every page is accessible, fits a phone, and loads nothing from elsewhere."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import (
    FLOWS,
    WIDTHS,
    button,
    choose_and_preview,
    open_all_details,
    post_job,
    run_job,
    sign_in,
    visit,
)

LONG = "a_name_that_has_no_place_to_break_" * 4
LONG_TABLE = FLOWS.replace(b"proto", LONG.encode()).replace(b"udp", LONG.encode())
SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
WRAPPED_FIGURES = """[...document.querySelectorAll("td.n b")]
    .filter((figure) => figure.getClientRects().length > 1).map((figure) => figure.textContent)"""


def faults_of(page):
    """Return what axe finds serious or critical, sideways scrolling and broken figures, at each width."""
    open_all_details(page)
    faults = []
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        if page.evaluate(SIDEWAYS):
            faults.append((width, "scrolls sideways", page.evaluate(SIDEWAYS)))
        faults += [(width, "wraps", figure) for figure in page.evaluate(WRAPPED_FIGURES)]
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                nodes = [(node["html"], node["failureSummary"]) for node in violation["nodes"][:3]]
                faults.append((width, violation["id"], nodes))
    return faults


@pytest.fixture
def ann(page, keyed_server):
    """The signed-in caller's client. A request to any other origin fails the test."""
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))
    visit(page, keyed_server, "/")
    sign_in(page)
    yield keyed_server
    origin = str(keyed_server.base_url.join("/"))
    assert [url for url in urls if not url.startswith(origin)] == []


@pytest.mark.parametrize(
    "path",
    [
        "/v1/jobs",
        "/v1/series?since=yesterday",
        "/v1/series/browser-week",
        "/v1/jobs/{tuesday}",
        '/v1/jobs/{tuesday}/labels?cluster=0&offset=50&sort=-row&where={{"proto":"tcp"}}',
        "/v1/jobs/nothing",
    ],
)
def test_a_page_of_a_series(page, ann, week_on, path):
    visit(page, ann, path.format(tuesday=week_on(ann)[1]["id"]))
    assert faults_of(page) == []


def test_the_form_with_a_refusal(page, ann):
    choose_and_preview(page, LONG_TABLE, f"{LONG}.csv")
    page.get_by_label("Series, to learn").fill(LONG)
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_be_visible()
    assert faults_of(page) == []


def test_long_names_fit_a_phone(page, ann):
    series = LONG[:100]
    job = run_job(ann, LONG_TABLE, f"{LONG}.csv", k=4, series=series)
    key = job["result"]["clusters"][0]["key"]
    ann.patch(f"/v1/series/{series}/clusters/{key}", json={"name": LONG, "note": LONG}).raise_for_status()
    page.set_viewport_size({"width": min(WIDTHS), "height": 800})
    paths = ["/", "/v1/jobs", f"/v1/series/{series}", *map(job["links"].get, ["self", "labels", "report"])]
    overflows = {}
    for path in paths:
        visit(page, ann, path)
        open_all_details(page)
        overflows[path] = page.evaluate(SIDEWAYS)
    assert overflows == dict.fromkeys(paths, 0)


def test_signing_in(page, keyed_server):
    visit(page, keyed_server, "/")
    page.get_by_label("API key").fill("wrong")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_be_visible()
    assert faults_of(page) == []


def test_waiting(page, api):
    visit(page, api, post_job(api)["links"]["self"])
    assert faults_of(page) == []


def test_the_saved_report(page, keyed_server, week_on, tmp_path):
    path = tmp_path / "report.html"
    path.write_bytes(keyed_server.get(week_on(keyed_server)[1]["links"]["report"]).content)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(path.as_uri())
    assert faults_of(page) == []
    assert urls == [path.as_uri()]
