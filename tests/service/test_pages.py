"""The pages as HTTP: who gets one, and what each says. `tests/browser` uses them as a person would."""

import json

import pytest

from shark_service.pages import filters
from tests.samples import night, three_groups
from tests.service.test_report import FLOWS, section, text

BROWSER = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
JAVA = "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"


@pytest.fixture
def browse(api):
    return lambda path, **query: api.get(path, params=query, headers=BROWSER, follow_redirects=True)


@pytest.fixture
def tonight(api, finish):
    return lambda day, **counts: finish(api.submit(night(day, **counts).write_csv().encode(), series="dmz"))


@pytest.mark.parametrize(
    ("accept", "gets_page"),
    [
        (BROWSER["Accept"], True),
        ("text/html", True),
        ("*/*", False),
        ("", False),
        (JAVA, False),
        ("application/json, text/html", False),
    ],
)
def test_only_a_browser_gets_a_page(api, accept, gets_page):
    job = api.submit(three_groups()).json()
    for path in ("/v1/jobs", "/v1/series", job["links"]["self"], job["links"]["report"], "/nothing"):
        answer = api.get(path, headers={"Accept": accept})
        assert answer.headers["content-type"].startswith("text/html") == gets_page, path
        assert answer.headers["vary"] == "Accept"
    assert "Drop a file" in api.get("/", headers={"Accept": accept}).text


def test_the_report_of_an_unfinished_job_waits_only_for_a_browser(api, browse):
    job = api.submit(three_groups()).json()
    assert api.get(job["links"]["report"]).status_code == 409
    assert api.get(job["links"]["report"], headers={"Accept": "text/html"}).status_code == 409
    for name in ("report", "labels"):
        waiting = browse(job["links"][name])
        assert (waiting.status_code, waiting.headers["retry-after"]) == (202, "1")
        assert 'http-equiv="refresh"' in waiting.text
    api.post(job["links"]["cancel"])
    ended = browse(job["links"]["report"])
    assert ended.status_code == 409
    assert "was canceled" in ended.text and "refresh" not in ended.text


@pytest.mark.parametrize(
    "path", ["/v1/jobs/job_1", "/v1/series/none", "/v1/jobs?since=soon", "/v1/series?limit=0", "/v2"]
)
def test_a_refusal_is_a_page_in_the_apis_words(api, path):
    refusal = api.get(path)
    page = api.get(path, headers=BROWSER)
    assert page.status_code == refusal.status_code >= 400
    assert refusal.json()["detail"] in text(page.text)


def test_a_page_allows_nothing_inline_and_no_frame(api):
    answer = api.get("/")
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert answer.headers["cache-control"] == "no-store"
    assert api.get("/docs").headers["x-frame-options"] == "DENY"
    assert api.get("/assets/main.js").headers["cache-control"] == "no-cache"


def test_the_example_is_the_readmes(api):
    assert api.get("/assets/flows.csv").content == FLOWS


def test_rows_are_paged_and_a_format_gives_the_file(api, finish, browse):
    rows = finish(api.submit(three_groups(360), k=3))["links"]["labels"]
    assert "Rows 1 to 50 of 120" in section(browse(rows, cluster=0).text, "rows")
    last = section(browse(rows, cluster=0, offset=100).text, "rows")
    assert "Rows 101 to 120 of 120" in last and "Next" not in last
    filtered = browse(rows, column="x", test="gte", value="5")
    assert json.loads(filtered.url.params["where"]) == {"x": {"gte": 5}}
    assert "Rows 1 to 50 Count them Next" in section(filtered.text, "rows")
    assert "Rows 1 to 50 of 240 Next Last" in section(
        browse(rows, count=1, **filtered.url.params).text, "rows"
    )
    assert browse(rows, format="csv").text == api.get(rows, params={"format": "csv"}).text


def test_the_filter_offers_the_events_columns_when_none_matches(api, finish, browse):
    job = finish(api.submit(three_groups(), k=2, group_by="host"))
    page = browse(job["links"]["labels"], unit="event", where='{"x": {"gt": 1000}}').text
    assert "No events match" in page and ">noise</option>" in page


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (None, ("a", "in", "007"), {"a": {"in": "007"}}),
        ({"a": {"gte": 1}}, ("a", "lte", str(2**60 + 1)), {"a": {"gte": 1, "lte": 2**60 + 1}}),
        (None, ("a", "gte", "NaN"), {"a": {"gte": "NaN"}}),
        (None, ("a", "gte", " -1.5e3"), {"a": {"gte": -1500}}),
        (None, ("f", "contains", r"\u0085"), {"f": {"contains": "\x85"}}),
        (None, ("t", "gte", "2026-01-05"), {"t": {"gte": "2026-01-05"}}),
        ({"a": {"not_in": "x"}}, ("a", "not_in", "y"), {"a": {"not_in": ["x", "y"]}}),
        ([{"a": 1}, {"a": 2}], ("b", "present", ""), [{"a": n, "b": {"missing": False}} for n in (1, 2)]),
        (None, ("f", "contains", r"a\u202eb"), {"f": {"contains": "a\u202eb"}}),
        (None, ("f", "contains", r"C:\u0041\ud800"), {"f": {"contains": r"C:\u0041\ud800"}}),
    ],
)
def test_a_filter_gains_a_test(before, typed, after):
    assert json.loads(filters.with_test(before, filters.NewTest(*typed))) == after


@pytest.mark.slow
def test_the_queue_follows_the_present_verdicts(api, browse, tonight):
    def part_with(key, path="/v1/series/dmz"):
        page = browse(path).text
        return page[: page.index(f'<article id="{key}"')].rpartition("<h2 id=")[2].split('"')[1]

    tonight(0)
    second = tonight(1, tool=15)
    key = second["result"]["novelties"][0]["key"]
    assert part_with(key) == "novelties"
    for verdict, part in (("malicious", "known-bad"), ("benign", "judged"), (None, "novelties")):
        api.patch(f"/v1/series/dmz/clusters/{key}", json={"verdict": verdict})
        assert part_with(key) == part
        on_job_page = {"judged": "benign", "novelties": "new"}.get(part, part)
        assert part_with(key, second["links"]["self"]) == on_job_page
    cluster = second["result"]["clusters"][0]["key"]
    api.patch(f"/v1/series/dmz/clusters/{cluster}", json={"verdict": "suspicious"})
    assert part_with(cluster) == "known-bad"
    api.patch(f"/v1/series/dmz/clusters/{cluster}", json={"verdict": None})
    third = tonight(2, tool=15)
    assert part_with(key) == "recurring"
    tonight(3)
    assert part_with(key) == "earlier"
    assert "1177" in section(browse("/v1/series/dmz").text, key)
    api.delete(third["links"]["self"])
    assert "15 rows, in a job that was deleted" in section(browse("/v1/series/dmz").text, key)


def test_a_queue_that_lacks_the_last_file_says_so(api, browse, tonight):
    api.post(api.submit(three_groups(), series="dmz").json()["links"]["cancel"])
    assert "No job of this series has succeeded" in section(browse("/v1/series/dmz").text, "overview")
    tonight(0)
    assert "is not in this queue" not in browse("/v1/series/dmz").text
    api.submit(three_groups(), series="dmz")
    assert "is not in this queue: its job is not done" in section(browse("/v1/series/dmz").text, "overview")
