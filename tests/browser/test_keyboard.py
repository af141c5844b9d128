"""The service's whole job can be done without a pointer."""

import re

from playwright.sync_api import expect

from tests.browser.steps import (
    KEY,
    button,
    card,
    clipboard,
    heading,
    link,
    remembered,
    run_series,
    shown_job,
    textbox,
    unique,
    visit,
)

#: More than any of these pages has controls.
MOST_TABS = 150
HAS_A_RING = "control => getComputedStyle(control).outlineStyle !== 'none'"


def tab_to(control, key="Tab"):
    expect(control).to_be_visible()
    for _ in range(MOST_TABS):
        if control.evaluate("control => control === document.activeElement"):
            assert control.evaluate(HAS_A_RING)
            return
        control.page.keyboard.press(key)
    raise AssertionError(f"{key} does not reach {control}")


def enter(control, key="Tab"):
    tab_to(control, key)
    control.page.keyboard.press("Enter")


def test_from_signing_in_to_a_verdict_a_rule_and_the_rows(page, keyed_server, nights):
    api = keyed_server
    series = unique("keys")
    run_series(api, series, nights[:1])
    visit(page, api, "/")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.insert_text(KEY)
    with page.expect_navigation():
        page.keyboard.press("Enter")

    with page.expect_file_chooser() as chooser:
        enter(page.get_by_label("Drop a file here"))
    chooser.value.set_files(nights[1])
    tab_to(page.get_by_label("Series, to learn"))
    page.keyboard.insert_text(series)
    tab_to(page.get_by_label("Role of resp_pkts"))
    page.keyboard.press("ArrowDown")
    enter(button(page, "Start the job"), "Shift+Tab")
    job = shown_job(page, api)
    assert job["spec"]["ignore"] == ["resp_pkts"]

    with page.expect_navigation():
        enter(link(page, series))
    expect(heading(page, f"Series {series}")).to_be_visible()
    key = page.get_by_role("article").first.get_attribute("id")
    finding = card(page, key)
    enter(finding.locator("summary", has_text=re.compile("^Rule")))
    enter(button(finding, "Copy the rule"))
    expect(finding.get_by_text("Copied.")).to_be_visible()
    assert clipboard(page) == api.get(job["links"]["rules"], params={"cluster": key, "format": "sigma"}).text

    tab_to(textbox(finding, "Name"))
    page.keyboard.type("Scan\n")
    expect(finding.get_by_text("Saved.")).to_be_visible()
    enter(button(finding, "Malicious"))
    expect(finding.get_by_text("Saved as malicious.")).to_be_visible()
    enter(button(finding, "Undo"))
    expect(finding.get_by_text("Undone.")).to_be_visible()
    assert remembered(api, series, key) == ("Scan", None, None)

    with page.expect_navigation():
        enter(link(finding, "See the rows"), "Shift+Tab")
    with page.expect_download():
        enter(link(page, "Download CSV"))
    enter(button(page, "Sign out"), "Shift+Tab")
    expect(heading(page, "Sign in")).to_be_visible()
