"""A series as a queue: what it shows, and names, notes and verdicts given in place."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    card,
    follow,
    heading,
    in_words,
    link,
    remembered,
    run_job,
    run_series,
    textbox,
    unique,
    visit,
    words_of,
)
from tests.servers import eventually


def keys_under(page, title):
    """Return the keys of the cards between this heading and the next."""
    expect(heading(page, title)).to_be_visible()
    cards = page.locator(f"xpath=//article[preceding::h2[1][. = '{title}']]")
    return cards.evaluate_all("cards => cards.map(card => card.id)")


def scan_and_uploads(tuesday):
    by_size = {finding["size"]: finding for finding in tuesday["result"]["novelties"]}
    return by_size[400], by_size[3]


def press(group_card, name, outcome):
    with group_card.page.expect_response(lambda response: response.request.method == "PATCH"):
        button(group_card, name).click()
    expect(group_card.get_by_text(outcome, exact=True)).to_be_visible()


@pytest.fixture
def two_nights(page, site, nights):
    """A series of this test's own, whose queue is on the page, and Tuesday's job."""
    series = unique("queue")
    tuesday = run_series(site, series, nights[:2])[1]
    visit(page, site, f"/v1/series/{series}")
    return series, tuesday


def test_what_earlier_jobs_left_unjudged_still_waits(page, site, week_on):
    _, tuesday, wednesday = week_on(site)
    scan, uploads = scan_and_uploads(tuesday)
    visit(page, site, "/v1/series/browser-week")
    assert keys_under(page, "What is new") == [wednesday["result"]["novelties"][0]["key"]]
    earlier = keys_under(page, "From earlier jobs, and not yet judged")
    assert sorted(earlier) == sorted([scan["key"], uploads["key"]])

    page.get_by_text("Earlier, in tuesday.log: 1 silence").click()
    expect(page.get_by_role("row", name=tuesday["result"]["silences"][0]["summary"])).to_be_visible()

    follow(page, link(card(page, scan["key"]), "See the rows"))
    expect(page.get_by_text("Rows 1 to 50 of 400")).to_be_visible()
    expect(link(page, "tuesday.log")).to_be_visible()


def test_a_recurring_finding_has_its_history(page, server, nights):
    series = unique("recurring")
    scan, _ = scan_and_uploads(run_series(server, series, nights[:2])[1])
    first_half = b"".join(nights[1].read_bytes().splitlines(keepends=True)[:1100])
    run_job(server, first_half, "again.log", series=series)
    visit(page, server, f"/v1/series/{series}")
    assert scan["key"] in keys_under(page, "Recurring, and not yet judged")

    recurring = card(page, scan["key"])
    recurring.get_by_text("In 2 of the last 3 jobs").click()
    for name, size in [("tuesday.log", 400), ("again.log", first_half.count(b"\tS0\t"))]:
        expect(recurring.get_by_role("row", name=name).get_by_role("cell").last).to_have_text(str(size))


def test_new_findings_are_judged_and_the_next_job_carries_the_verdicts(page, site, two_nights, nights):
    series, tuesday = two_nights
    scan, uploads = scan_and_uploads(tuesday)
    assert sorted(keys_under(page, "What is new")) == sorted([scan["key"], uploads["key"]])
    scan_card = card(page, scan["key"])
    expect(scan_card).to_contain_text(scan["summary"])
    expect(scan_card.get_by_role("row").filter(has_text="S0").first).to_contain_text("400")
    expect(scan_card.locator("p", has_text="When")).to_contain_text("2026-01-06")
    expect(card(page, uploads["key"])).to_contain_text(uploads["context"][0]["top"][0]["value"])
    expect(page.get_by_role("row", name=tuesday["result"]["silences"][0]["summary"])).to_be_visible()

    expect(page.get_by_role("link", name="2 left to judge")).to_be_visible()
    press(scan_card, "Benign", "Saved as benign.")
    expect(page.get_by_role("link", name="1 left to judge")).to_have_attribute("href", f"#{uploads['key']}")
    uploads_card = card(page, uploads["key"])
    textbox(uploads_card, "Name").fill("Large uploads")
    textbox(uploads_card, "Note").fill("Ticket 7\nAsk Bob")
    press(uploads_card, "Malicious", "Saved as malicious.")
    expect(uploads_card.get_by_role("heading")).to_contain_text("Large uploads")
    expect(button(uploads_card, "Malicious")).to_have_attribute("aria-pressed", "true")
    assert remembered(site, series, uploads["key"]) == ("Large uploads", "Ticket 7\nAsk Bob", "malicious")

    wednesday = run_series(site, series, nights[2:])[0]
    page.reload()
    assert keys_under(page, "Known to be bad") == [uploads["key"]]
    assert keys_under(page, "Judged or named") == [scan["key"]]
    expect(textbox(uploads_card, "Note")).to_have_value("Ticket 7\nAsk Bob")
    assert len(site.get(wednesday["links"]["labels"], params={"verdict": "malicious"}).json()) == 2


def test_each_change_is_undone_in_turn_and_a_refused_one_is_kept(page, site, two_nights):
    series, tuesday = two_nights
    key = scan_and_uploads(tuesday)[0]["key"]
    scan = card(page, key)
    textbox(scan, "Name").fill("Scan")
    press(scan, "Save", "Saved.")
    textbox(scan, "Note").fill("Ours?")
    press(scan, "Suspicious", "Saved as suspicious.")
    press(scan, "Benign", "Saved as benign.")
    press(scan, "Clear the verdict", "Saved.")
    assert remembered(site, series, key) == ("Scan", "Ours?", None)

    steps = [("Scan", "Ours?", "benign"), ("Scan", "Ours?", "suspicious"), ("Scan", None, None), (None,) * 3]
    for name, note, verdict in steps:
        press(scan, "Undo", "Undone.")
        assert remembered(site, series, key) == (name, note, verdict)
        expect(textbox(scan, "Name")).to_have_value(name or "")
        expect(scan.get_by_role("button", pressed=True)).to_have_count(1 if verdict else 0)
    expect(button(scan, "Undo")).to_be_hidden()

    too_long = {"name": "n" * 201, "note": "Keep me", "verdict": "malicious"}
    textbox(scan, "Name").fill(too_long["name"])
    textbox(scan, "Note").fill(too_long["note"])
    button(scan, "Malicious").click()
    problem = site.patch(f"/v1/series/{series}/clusters/{key}", json=too_long).json()
    assert words_of(scan.get_by_role("alert")) == in_words(problem)
    expect(textbox(scan, "Name")).to_be_focused()
    expect(textbox(scan, "Name")).to_have_value(too_long["name"])
    expect(textbox(scan, "Note")).to_have_value("Keep me")
    assert remembered(site, series, key) == (None, None, None)


def test_undo_brings_back_a_verdict_that_a_colleague_has_just_given(page, site, two_nights):
    series, tuesday = two_nights
    key = scan_and_uploads(tuesday)[0]["key"]
    site.patch(f"/v1/series/{series}/clusters/{key}", json={"verdict": "malicious"}).raise_for_status()
    press(
        card(page, key),
        "Benign",
        "Saved as benign. It replaced malicious, which somebody else had just given.",
    )
    press(card(page, key), "Undo", "Undone.")
    assert remembered(site, series, key) == (None, None, "malicious")


def test_what_is_done_during_a_slow_save_is_saved_too(page, site, two_nights):
    series, tuesday = two_nights
    key = scan_and_uploads(tuesday)[0]["key"]
    scan = card(page, key)
    scan.locator(".rule > summary").click()
    held = []
    page.route("**/clusters/*", lambda route: held.append(route), times=1)
    textbox(scan, "Name").fill("Scan")
    button(scan, "Save").click()
    eventually(lambda: page.title() and held)  # a call lets Playwright run the handler
    textbox(scan, "Name").fill("Telnet scan")
    button(scan, "Malicious").click()
    held[0].continue_()
    expect(scan.get_by_text("Saved as malicious.")).to_be_visible()
    assert remembered(site, series, key) == ("Telnet scan", None, "malicious")
    expect(scan.locator("pre")).to_contain_text("title: Telnet scan")


def test_a_finding_whose_job_was_deleted_is_judged_without_losing_a_colleagues_note(page, site, two_nights):
    series, tuesday = two_nights
    key = scan_and_uploads(tuesday)[0]["key"]
    site.delete(tuesday["links"]["self"]).raise_for_status()
    page.reload()
    expect(page.get_by_text("Its latest job has been deleted.")).to_be_visible()
    expect(card(page, key)).to_contain_text("It last had 400 rows")

    site.patch(f"/v1/series/{series}/clusters/{key}", json={"note": "By Bob"}).raise_for_status()
    press(card(page, key), "Suspicious", "Saved as suspicious.")
    assert remembered(site, series, key) == (None, "By Bob", "suspicious")
    expect(textbox(card(page, key), "Note")).to_have_value("By Bob")
