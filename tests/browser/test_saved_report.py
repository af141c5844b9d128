"""The report is saved from a job's page, and printed."""

from playwright.sync_api import expect

from tests.browser.steps import downloaded, heading, link, visit


def save_and_open(page, api, job, folder):
    visit(page, api, job["links"]["self"])
    path = folder / "report.html"
    path.write_bytes(downloaded(page, link(page, "Save the report")))
    page.context.set_offline(True)
    page.goto(path.as_uri())


def without_spaces(text):
    return "".join(text.split())


def test_the_saved_report_opens_offline_with_its_findings(page, site, week_on, tmp_path):
    save_and_open(page, site, week_on(site)[1], tmp_path)
    expect(heading(page, "tuesday.log")).to_be_in_viewport()
    expect(heading(page, "What is new")).to_be_in_viewport()


def test_the_printed_report_has_the_rules_and_typical_rows(page, server, week_on, tmp_path):
    job = week_on(server)[1]
    save_and_open(page, server, job, tmp_path)
    on_screen = without_spaces(page.get_by_role("main").inner_text())
    page.emulate_media(media="print")
    printed = without_spaces(page.get_by_role("main").inner_text())
    for group in [*job["result"]["novelties"], *job["result"]["clusters"]]:
        for language in ("sigma", "spl", "sql"):
            rule = server.get(job["links"]["rules"], params={"cluster": group["key"], "format": language})
            assert without_spaces(rule.text) in printed
            assert without_spaces(rule.text) not in on_screen
        assert f"id.orig_p{group['examples'][0]['values']['id.orig_p']}" in printed
