"""A cluster's rows: paging, filtering, sorting, downloading, and opening it into smaller clusters."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    downloaded,
    follow,
    link,
    run_job,
    shown_job,
    textbox,
    visit,
    words_of,
)


@pytest.fixture
def monday(page, site, week_on):
    """The job, with the rows of its largest cluster on the page."""
    job = week_on(site)[0]
    visit(page, site, job["links"]["self"])
    follow(page, link(page, "See the rows").first)
    return job


def shown_rows(page):
    return [int(text) for text in page.locator("tbody td:first-child").all_inner_texts()]


def api_rows(api, job, **query):
    return [label["row"] for label in api.get(job["links"]["labels"], params=query).json()]


def add_filter(page, column, test, value):
    page.get_by_role("combobox", name="Column").select_option(label=column)
    page.get_by_role("combobox", name="Test").select_option(label=test)
    textbox(page, "Value").fill(value)
    follow(page, button(page, "Filter"))


def test_paging(page, site, monday):
    rows = api_rows(site, monday, cluster=0)
    expect(page.get_by_text(f"Rows 1 to 50 of {len(rows):,}")).to_be_visible()
    last = (len(rows) - 1) // 50 * 50
    for name, start in [("Next", 50), ("Last", last), ("Previous", last - 50), ("First", 0)]:
        follow(page, link(page, name))
        assert shown_rows(page) == rows[start : start + 50]


def test_filters_and_a_sort_add_up_and_the_downloads_follow_them(page, site, monday):
    large = {"orig_bytes": {"gte": 1000}}
    near = {"id.orig_h": {"network": "192.0.2.0/25"}}
    follow(page, link(page, "Next"))
    add_filter(page, "orig_bytes", "is at least", "1000")
    add_filter(page, "id.orig_h", "is in the network", "192.0.2.0/25")
    query = {"cluster": 0, "where": json.dumps(large | near)}
    assert shown_rows(page) == api_rows(site, monday, limit=50, **query) != []

    for sort in ("duration", "-duration"):
        follow(page, page.get_by_role("columnheader", name="duration").get_by_role("link"))
        assert shown_rows(page) == api_rows(site, monday, limit=50, sort=sort, **query)

    follow(page, link(page, "Next"))
    for label, format in [("CSV", "csv"), ("JSON lines", "ndjson"), ("Parquet", "parquet")]:
        whole = query | {"sort": "-duration", "columns": "*", "format": format}
        expected = site.get(monday["links"]["labels"], params=whole).content
        assert downloaded(page, link(page, f"Download {label}")) == expected

    follow(page, page.get_by_role("link", name="Remove the filter orig_bytes"))
    remaining = {"cluster": 0, "where": json.dumps(near), "sort": "-duration"}
    assert shown_rows(page) == api_rows(site, monday, limit=50, **remaining)


def test_a_bad_filter_is_refused_in_the_apis_words_and_kept(page, site, monday):
    before = shown_rows(page)
    add_filter(page, "id.orig_h", "is in the network", "192.0.2/99")
    where = json.dumps({"id.orig_h": {"network": "192.0.2/99"}})
    problem = site.get(monday["links"]["labels"], params={"where": where}).json()
    assert words_of(page.get_by_role("alert")) == problem["detail"]
    expect(textbox(page, "Value")).to_have_value("192.0.2/99")
    expect(page.get_by_role("combobox", name="Column")).to_have_value("id.orig_h")
    assert shown_rows(page) == before


def test_a_filter_that_finds_nothing_can_be_removed(page, site, monday):
    before = shown_rows(page)
    add_filter(page, "proto", "is", "nothing")
    expect(page.get_by_text("No rows match")).to_be_visible()
    follow(page, page.get_by_role("link", name="Remove the filter"))
    assert shown_rows(page) == before


def test_a_cluster_is_downloaded_and_opened_from_its_card(page, site, week_on):
    job = week_on(site)[0]
    cluster = job["result"]["clusters"][1]
    visit(page, site, job["links"]["self"])
    second = page.get_by_role("article").nth(1)
    expected = site.get(job["links"]["labels"], params={"cluster": 1, "columns": "*", "format": "csv"})
    assert downloaded(page, link(second, "Download")) == expected.content

    follow(page, button(second, "Open into smaller clusters"))
    child = shown_job(page, site)
    assert sum(part["size"] for part in child["result"]["clusters"]) == cluster["size"]
    follow(page, link(page, "monday.log").first)
    assert shown_job(page, site)["id"] == job["id"]


def test_a_grouped_job_shows_its_groups_and_their_events(page, server, nights):
    job = run_job(server, nights[0].read_bytes(), "grouped.log", group_by="id.orig_h", k=2)
    visit(page, server, job["links"]["self"])
    follow(page, link(page, "See the groups").first)
    assert shown_rows(page) == api_rows(server, job, cluster=0, limit=50)

    follow(page, link(page, "Show the events"))
    add_filter(page, "proto", "is", "udp")
    query = {"cluster": 0, "unit": "event", "where": '{"proto": "udp"}', "limit": 50}
    assert shown_rows(page) == api_rows(server, job, **query) != []
