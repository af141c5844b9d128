"""The cookie with which a browser is signed in."""

import time

import pytest

from shark_service import sessions
from tests.samples import three_groups
from tests.service.test_pages import BROWSER

RED = {"Authorization": "Bearer red-key"}
FROM_OUR_PAGE = {sessions.PAGE_HEADER: "1"}


@pytest.fixture
def store(store):
    store.settings = store.settings.model_copy(update={"api_keys": "red:red-key,blue:blue-key"})
    return store


def test_the_cookie_is_hidden_from_scripts_and_is_not_the_key(api):
    cookie = api.post("/v1/session", headers=RED).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie
    assert "red-key" not in cookie and "secure" not in cookie
    behind_a_proxy = api.post("/v1/session", headers=RED | {"Origin": "https://shark.example"})
    assert "Secure" in behind_a_proxy.headers["set-cookie"]


def test_the_cookie_alone_only_reads(api):
    api.headers.update(RED)
    job = api.submit(three_groups()).json()
    api.post("/v1/session")
    del api.headers["Authorization"]
    assert api.post(job["links"]["cancel"]).status_code == 401
    assert api.get(job["links"]["self"]).json()["status"] == "queued"
    assert api.post(job["links"]["cancel"], headers=FROM_OUR_PAGE).json()["status"] == "canceled"
    assert api.post("/v1/session", headers=FROM_OUR_PAGE).status_code == 401
    assert api.get("/v1/jobs", headers={"Authorization": "Bearer wrong"}).status_code == 401
    api.delete("/v1/session", headers=FROM_OUR_PAGE)
    assert api.get(job["links"]["self"]).status_code == 401


def test_only_an_unchanged_ticket_of_a_present_key_counts(api, monkeypatch):
    def status_with(ticket):
        cookie = f"{sessions.COOKIE}={ticket}".encode()
        return api.get("/v1/jobs", headers={"Cookie": cookie}).status_code

    ticket = sessions.new_ticket("red-key")
    assert status_with(ticket) == 200
    for other in ("", "red-key", "é.é", f"9{ticket}", ticket[:-1], sessions.new_ticket("removed-key")):
        assert status_with(other) == 401
    monkeypatch.setattr(sessions, "LIFETIME_SECONDS", -1)
    expired = sessions.new_ticket("red-key")
    assert int(expired.partition(".")[0]) < time.time()
    assert status_with(expired) == 401


def test_no_page_shows_another_callers_work(api, finish):
    api.headers.update(RED)
    table = {"file": ("payroll.csv", three_groups())}
    job = finish(api.post("/v1/jobs", files=table, data={"k": 3, "series": "staff"}))
    own_pages = [job["links"]["self"], job["links"]["labels"], job["links"]["report"], "/v1/series/staff"]
    for path in ["/", "/v1/jobs", *own_pages]:
        assert "payroll.csv" in api.get(path, headers=BROWSER).text
    api.headers.update(BROWSER | {"Authorization": "Bearer blue-key"})
    assert [api.get(path).status_code for path in own_pages] == [404] * 4
    for path in ("/", "/v1/jobs", "/v1/series"):
        assert "payroll" not in api.get(path).text and "staff" not in api.get(path).text
    del api.headers["Authorization"]
    for path in ["/", *own_pages]:
        answer = api.get(path)
        assert answer.status_code == (200 if path == "/" else 401)
        assert "Sign in" in answer.text and "payroll" not in answer.text
