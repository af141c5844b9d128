"""With API keys on, a browser signs in, sees one caller's work, and signs out."""

import json

from playwright.sync_api import expect

from tests.browser.steps import (
    KEY,
    OTHER_KEY,
    button,
    choose_and_preview,
    follow,
    heading,
    in_words,
    link,
    sign_in,
    start_job,
    visit,
    words_of,
)


def test_a_wrong_key_is_refused_in_the_apis_words(page, keyed_server):
    problem = keyed_server.post("/v1/session", headers={"Authorization": "Bearer wrong"}).json()
    for key in ("wrong", "ключ"):
        visit(page, keyed_server, "/")
        page.get_by_label("API key").fill(key)
        button(page, "Sign in").click()
        assert words_of(page.get_by_role("alert")) == in_words(problem)
        expect(page.get_by_label("API key")).to_have_value(key)
    assert page.context.cookies() == []


def test_the_key_is_sent_once_and_kept_nowhere(page, keyed_server):
    requests = []
    page.on("request", lambda request: requests.append((request.url, request.headers)))
    visit(page, keyed_server, "/")
    sign_in(page)
    button(page, "Try an example").click()
    start_job(page, keyed_server)

    assert not any(KEY in url for url, _ in requests)
    with_key = [url for url, headers in requests if KEY in json.dumps(headers)]
    assert with_key == [keyed_server.base_url.join("/v1/session")]
    stored = page.context.storage_state(indexed_db=True)
    assert len(stored["cookies"]) == 1
    assert KEY not in json.dumps(stored) + page.evaluate("JSON.stringify(sessionStorage)") + page.content()
    assert page.evaluate("document.cookie") == ""


def test_a_deep_link_survives_signing_in(page, keyed_server, week_on):
    path = f"{week_on(keyed_server)[0]['links']['labels']}?cluster=1&offset=50#rows"
    visit(page, keyed_server, path)
    sign_in(page)
    assert page.url.endswith(path)
    expect(page.get_by_text("Rows 51 to 100")).to_be_visible()


def test_another_callers_work_is_not_seen(page, keyed_server, week_on):
    links = week_on(keyed_server)[0]["links"]
    visit(page, keyed_server, "/")
    sign_in(page, OTHER_KEY)
    expect(page.get_by_role("navigation")).to_contain_text("bob")
    for path in ("/", "/v1/jobs", "/v1/series", "/v1/jobs?search=monday"):
        visit(page, keyed_server, path)
        assert "browser-week" not in page.content()
        assert "monday.log" not in page.content()
    for path in (links["self"], links["labels"], links["report"], "/v1/series/browser-week"):
        assert visit(page, keyed_server, path).status == 404
        problem = keyed_server.get(path, headers={"Authorization": f"Bearer {OTHER_KEY}"}).json()
        assert words_of(page.get_by_role("alert")) == in_words(problem)


def test_back_shows_nothing_after_signing_out(page, keyed_server, week_on):
    job = week_on(keyed_server)[0]
    visit(page, keyed_server, job["links"]["self"])
    sign_in(page)
    follow(page, link(page, "All rows"))
    follow(page, button(page, "Sign out"))
    assert page.context.cookies() == []
    for _ in range(2):
        page.go_back()
        expect(heading(page, "Sign in")).to_be_visible()
        assert "monday.log" not in page.content()


def test_a_form_outlives_its_session(page, keyed_server):
    visit(page, keyed_server, "/")
    sign_in(page)
    choose_and_preview(page)
    page.get_by_label("Number of clusters").fill("4")
    page.context.clear_cookies()
    button(page, "Start the job").click()
    with page.context.expect_page() as new_tab:
        link(page, "Sign in again in a new tab").click()
    new_tab.value.wait_for_load_state()
    sign_in(new_tab.value)
    assert start_job(page, keyed_server)["result"]["k"] == 4
