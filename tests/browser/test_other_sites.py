"""A page of another origin cannot make the browser start, cancel or judge anything."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, post_job, visit

SUBMIT_FORM = """([action, enctype, fields]) => {
  const form = Object.assign(document.createElement("form"), { method: "post", action, enctype });
  for (const [name, value] of Object.entries(fields)) {
    form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  document.body.append(form);
  form.submit();
}"""
FETCH = """([url, options]) => fetch(url, { credentials: "include", ...options })
  .then((answer) => answer.text(), () => "")"""
FRAME = """(src) => new Promise((onload) => {
  document.body.append(Object.assign(document.createElement("iframe"), { src, onload: () => onload() }));
})"""


class EmptyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title><body>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def other_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), EmptyPage) as other:
        thread = threading.Thread(target=other.serve_forever)
        thread.start()
        yield other.server_port
        other.shutdown()
        thread.join()


@pytest.fixture
def tab(browser, page, idle_site):
    """One with the user's cookies, in which the browser's complaints about the other site are expected."""
    with browser.new_context(storage_state=page.context.storage_state()) as context:
        yield context.new_page()


def test_nothing_is_changed_or_read_by_form_fetch_or_frame(tab, idle_site, work, other_port):
    api = idle_site
    done = post_job(api, k=2, series="ours")
    work()
    queued = post_job(api)
    key = api.job(done)["result"]["clusters"][0]["key"]
    jobs_url = str(api.base_url.join("/v1/jobs"))
    groups_url = str(api.base_url.join("/v1/series/ours/clusters"))
    cancel_url = str(api.base_url.join(queued["links"]["cancel"]))
    before = [api.get(url).json() for url in (jobs_url, groups_url)]
    condition = '{"where": {"proto": "udp"}, "verdict": "benign", "note": "="}'
    forms = [
        (jobs_url, "multipart/form-data", {"dataset_id": done["dataset_id"]}),
        (cancel_url, "application/x-www-form-urlencoded", {}),
        (groups_url, "text/plain", dict([condition.split("=")])),
    ]
    calls = [
        ("POST", jobs_url, f'{{"dataset_id": "{done["dataset_id"]}"}}'),
        ("POST", cancel_url, ""),
        ("POST", groups_url, condition),
        ("PATCH", f"{groups_url}/{key}", '{"verdict": "benign"}'),
        ("DELETE", f"{jobs_url}/{done['id']}", ""),
        ("GET", jobs_url, None),
    ]
    ways = [{"mode": "no-cors"}, {}, {"headers": {"Shark-Page": "1", "Content-Type": "application/json"}}]

    # The first is the same site as the service, so the browser sends it the cookie.
    for origin in (f"http://127.0.0.1:{other_port}", f"http://localhost:{other_port}"):
        for form in forms:
            tab.goto(origin)
            with tab.expect_navigation() as navigation:
                tab.evaluate(SUBMIT_FORM, form)
            assert navigation.value.status in (401, 403)
        tab.goto(origin)
        for method, url, body in calls:
            for way in ways:
                assert tab.evaluate(FETCH, [url, {"method": method, "body": body, **way}]) == ""
        tab.evaluate(FRAME, f"{jobs_url}/{queued['id']}")
        assert tab.frames[1].url.startswith("chrome-error:")
    assert [api.get(url).json() for url in (jobs_url, groups_url)] == before

    # The same tab may do it from the service's own page.
    visit(tab, api, queued["links"]["self"])
    button(tab, "Cancel").click()
    expect(tab.get_by_text("The job was canceled")).to_be_visible()
