"""The form for a new job shows each refusal in the API's words, beside its cause, and keeps the rest."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    FLOWS,
    button,
    choose_and_preview,
    choose_file,
    heading,
    in_words,
    post_job,
    start_job,
    visit,
    words_of,
)

WITH_A_GAP = FLOWS.replace(b",939,", b",,")


def refusal_beside(control):
    return control.locator("xpath=ancestor::*[contains(@class, 'field')][1]").get_by_role("alert")


def chosen_files(page):
    return page.get_by_label("Drop a file here").evaluate("input => [...input.files].map(file => file.name)")


@pytest.mark.parametrize("table", [b"", b"PAR1 and then nothing of Parquet"], ids=["empty", "damaged"])
def test_a_bad_file(page, server, table):
    visit(page, server, "/")
    choose_file(page, table, "bad.dat")
    words = in_words(post_job(server, table, "bad.dat"))
    beside_the_file = refusal_beside(page.get_by_label("Drop a file here"))
    assert words_of(beside_the_file) == words

    with page.expect_response("**/v1/jobs"):
        button(page, "Start the job").click()
    assert words_of(page.get_by_role("alert")) == words
    assert beside_the_file.count() == 1

    choose_and_preview(page)
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(
    ("label", "typed", "fields"),
    [
        ("Number of clusters", "three", {"k": "three"}),
        ("Number of clusters", "5000", {"k": "5000"}),
        ("Series, to learn", "my series", {"series": "my series"}),
        ("Time zone", "Mars/Olympus", {"time_zone": "Mars/Olympus"}),
        ("Encoding", "runes", {"encoding": "runes"}),
        ("Any other job fields", "colour=red", {"colour": "red"}),
        ("Any other job fields", "group_by=nothing", {"group_by": "nothing"}),
    ],
)
def test_a_bad_field(page, server, label, typed, fields):
    visit(page, server, "/")
    choose_and_preview(page)
    page.get_by_label("Role of ttl").select_option(label="Ignore it")
    page.get_by_text("How the file is read").click()
    control = page.get_by_label(label)
    control.fill(typed)
    button(page, "Start the job").click()

    expect(control).to_be_focused()
    assert words_of(refusal_beside(control)) == in_words(post_job(server, **fields))
    expect(page.get_by_role("alert")).to_have_count(1)
    expect(control).to_have_attribute("aria-invalid", "true")
    expect(control).to_have_value(typed)
    expect(page.get_by_label("Role of ttl")).to_have_value("ignore")
    assert chosen_files(page) == ["flows.csv"]


def test_a_second_id_column_takes_the_place_of_the_first(page, site):
    choose_and_preview(page)
    for column in ("ttl", "uid"):
        page.get_by_label(f"Role of {column}").select_option(label="The row's id")
    expect(page.get_by_label("Role of ttl")).to_have_value("")
    assert start_job(page, site)["spec"]["id_column"] == "uid"


def test_a_role_that_does_not_fit_its_column(page, server):
    visit(page, server, "/")
    choose_and_preview(page)
    page.get_by_label("Role of proto").select_option(label="Feature: a number")
    button(page, "Start the job").click()
    answer = post_job(server, wait=60, numeric="proto")
    refusal = refusal_beside(page.get_by_label("Role of proto"))
    assert words_of(refusal) == in_words(answer.get("error", answer))


def test_a_job_that_fails_after_starting(page, site):
    choose_and_preview(page, WITH_A_GAP, "gap.csv")
    page.get_by_text("How the file is read").click()
    page.get_by_label("Any other job fields").fill("missing=error")
    button(page, "Start the job").click()
    expect(page.locator(".refusal:focus, [aria-invalid]:focus")).to_be_visible()

    job = site.get("/v1/jobs", params={"search": "gap.csv"}).json()["items"][0]
    assert words_of(page.get_by_role("alert")) == in_words(job["error"])
    expect(page.get_by_label("Any other job fields")).to_have_value("missing=error")
    assert chosen_files(page) == ["gap.csv"]

    visit(page, site, job["links"]["self"])
    expect(heading(page, "The job failed")).to_be_visible()
    assert words_of(page.get_by_role("alert")) == in_words(job["error"])


def test_one_click_starts_the_job_after_a_refused_option_is_mended(page, server):
    visit(page, server, "/")
    choose_and_preview(page)
    page.get_by_text("How the file is read").click()
    page.get_by_label("Any other job fields").fill("colour=red")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Any other job fields").fill("seed=7")
    assert start_job(page, server)["spec"]["seed"] == 7
