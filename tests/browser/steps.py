"""What a person does on the pages, and the jobs that the tests prepare through the API."""

import re
import uuid
from importlib.resources import files

from playwright.sync_api import expect

KEY = "anns-key-0123456789abcdef"
OTHER_KEY = "bobs-key-0123456789abcdef"
API_KEYS = f"ann:{KEY},bob:{OTHER_KEY}"
FLOWS = (files("shark_service.pages") / "assets/flows.csv").read_bytes()
WIDTHS = (1280, 400)


def unique(name):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def post_job(api, table=FLOWS, name="flows.csv", wait=0, **fields):
    headers = {"Prefer": f"wait={wait}"} if wait else {}
    return api.post("/v1/jobs", files={"file": (name, table)}, data=fields, headers=headers).json()


def run_job(api, table=FLOWS, name="flows.csv", **fields):
    job = post_job(api, table, name, wait=60, **fields)
    assert job["status"] == "succeeded", job
    return job


def run_series(api, series, paths):
    return [run_job(api, path.read_bytes(), path.name, series=series) for path in paths]


def remembered(api, series, key):
    """Return the name, note and verdict that the API has for a group."""
    groups = api.get(f"/v1/series/{series}/clusters").json()
    return next((group["name"], group["note"], group["verdict"]) for group in groups if group["key"] == key)


def visit(page, api, path):
    return page.goto(str(api.base_url.join(path)))


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def link(place, name):
    return place.get_by_role("link", name=name, exact=True)


def heading(place, name):
    return place.get_by_role("heading", name=name, exact=True)


def textbox(place, name):
    return place.get_by_role("textbox", name=name, exact=True)


def card(page, key):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=key)).first


def follow(page, control):
    """Click, and wait until the next page has run its scripts."""
    with page.expect_navigation():
        control.click()


def sign_in(page, key=KEY):
    page.get_by_label("API key").fill(key)
    follow(page, button(page, "Sign in"))


def choose_file(page, table=FLOWS, name="flows.csv"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": table}
    page.get_by_label("Drop a file here").set_input_files(file)


def choose_and_preview(page, table=FLOWS, name="flows.csv"):
    choose_file(page, table, name)
    expect(heading(page, "How its columns will be read")).to_be_visible()


def start_job(page, api):
    """Return the job, once the page has gone on to its result."""
    button(page, "Start the job").click()
    return shown_job(page, api)


def shown_job(page, api):
    expect(heading(page, "Clusters")).to_be_visible()
    page.wait_for_load_state()
    return api.get(page.url).json()


def open_rule(group_card):
    group_card.locator("summary", has_text=re.compile("^Rule")).click()
    expect(group_card.locator("pre")).to_be_visible()


def copy_rule(group_card):
    button(group_card, "Copy the rule").click()
    expect(group_card.get_by_text("Copied.")).to_be_visible()
    return clipboard(group_card.page)


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()


def open_all_details(page):
    """Open them, and wait for the rules that this fetches."""
    page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")
    expect(page.locator(".rule-text:not(:has(pre:not([hidden]), .refusal))")).to_have_count(0)


def words_of(alert):
    """Return a refusal's detail and code, with white space as the API has it."""
    expect(alert).to_be_visible()
    return alert.text_content().strip()


def in_words(problem):
    return f"{problem['detail']} {problem['code']}"
