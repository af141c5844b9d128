"""Markup stays text, and invisible characters are shown as escapes, wherever users' text appears."""

import csv
import io
import sys
import unicodedata

import pytest
from playwright.sync_api import expect

from shark_engine.escapes import visible
from tests.browser.steps import (
    button,
    card,
    choose_and_preview,
    clipboard,
    copy_rule,
    follow,
    open_all_details,
    open_rule,
    remembered,
    run_job,
    textbox,
    unique,
    visit,
)

INVISIBLE = "\u202e\u200b\u2066\u00ad\u3164\U000e0041"
MARKUP = "'><img src=x><marquee>&amp;"
FILE = f"file{MARKUP}{INVISIBLE}.csv"
COLUMN = f'column"{MARKUP}{INVISIBLE}'
CELL = f'cell"{MARKUP}{INVISIBLE}fdp.exe'
NAME = f'name"{MARKUP}{INVISIBLE}'
NOTE = f"note</textarea>{MARKUP}{INVISIBLE}"
ALL_THAT_IS_SHOWN = """() => [
  document.title,
  document.body.textContent,
  ...[...document.querySelectorAll("input:not([type=hidden], [type=file]), textarea")].map((e) => e.value),
  ...[...document.querySelectorAll("[title], [aria-label]")].map((e) => e.title + e.ariaLabel),
].join(" ")"""


def table(new_rows):
    rows = [[("word", "excel")[row % 2], 100 + 900 * (row % 2) + row % 17] for row in range(400)]
    text = io.StringIO()
    csv.writer(text).writerows([[COLUMN, "bytes"], *rows, *[[CELL, 110]] * new_rows])
    return text.getvalue().encode()


def assert_shown_as_text(page, *texts):
    shown = page.evaluate(ALL_THAT_IS_SHOWN)
    assert [line for line in shown.splitlines() if set(line) & set(INVISIBLE)] == [], page.url
    assert page.locator("img, marquee").count() == 0
    for text in texts:
        assert visible(text) in shown, page.url


@pytest.fixture(scope="module")
def marked(server):
    """A series, its second job, and the key of the finding there that has a name and a note."""
    series = unique("text")
    run_job(server, table(0), FILE, series=series, k=2)
    job = run_job(server, table(30), FILE, series=series, k=3)
    key = job["result"]["novelties"][0]["key"]
    server.patch(f"/v1/series/{series}/clusters/{key}", json={"name": NAME, "note": NOTE}).raise_for_status()
    return series, job, key


def test_on_every_page(page, server, marked):
    series, job, key = marked
    texts_by_path = {
        "/": [FILE],
        f"/v1/jobs?series={series}": [FILE],
        f"/v1/series/{series}": [FILE, COLUMN, CELL, NAME, NOTE],
        job["links"]["self"]: [FILE, COLUMN, CELL, NAME, NOTE],
        job["links"]["report"]: [FILE, COLUMN, CELL, NAME, NOTE],
        f"{job['links']['labels']}?cluster={key}": [FILE, COLUMN, CELL, NAME],
        f"/v1/jobs/{INVISIBLE}<marquee>": [],
        f"/v1/jobs?series={INVISIBLE}<marquee>": [],
    }
    for path, texts in texts_by_path.items():
        visit(page, server, path)
        open_all_details(page)
        assert_shown_as_text(page, *texts)


def test_in_the_preview_and_its_refusals(page, server):
    visit(page, server, "/")
    choose_and_preview(page, table(400), FILE)
    assert_shown_as_text(page, COLUMN, CELL)
    expect(page.get_by_role("status").first).to_contain_text(visible(FILE))

    page.get_by_label("Role of column").select_option(label="Feature: a number")
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_contain_text("<marquee>")
    assert_shown_as_text(page)


def test_a_name_and_a_note_are_stored_exactly_and_shown_as_text(page, server, marked):
    series, job, _ = marked
    key = job["result"]["clusters"][0]["key"]
    visit(page, server, job["links"]["self"])
    cluster = card(page, key)
    cluster.get_by_text("Name and verdict").click()
    textbox(cluster, "Name").fill(NAME)
    textbox(cluster, "Note").fill(NOTE)
    button(cluster, "Save").click()
    expect(cluster.get_by_role("heading")).to_contain_text(visible(NAME))
    assert_shown_as_text(page)

    button(cluster, "Benign").click()
    expect(cluster.get_by_text("Saved as benign.")).to_be_visible()
    assert remembered(server, series, key) == (NAME, NOTE, "benign")

    textbox(cluster, "Name").press("End")
    textbox(cluster, "Name").press_sequentially("!")
    button(cluster, "Suspicious").click()
    expect(cluster.get_by_text("Saved as suspicious.")).to_be_visible()
    assert remembered(server, series, key) == (f"{NAME}!", NOTE, "suspicious")


def test_a_second_filter_keeps_a_control_character_of_the_first(page, server):
    job = run_job(server, ("tag,size\n" + "a\x85b,1\nc,900\n" * 10).encode(), k=2)
    visit(page, server, job["links"]["labels"] + '?where={"tag":"a%C2%85b"}')
    page.get_by_role("combobox", name="Column").select_option(label="size")
    textbox(page, "Value").fill("1")
    follow(page, button(page, "Filter"))
    expect(page.get_by_text("Rows 1 to 10 of 10")).to_be_visible()


def test_a_value_is_filtered_on_as_it_is_shown(page, server, marked):
    visit(page, server, marked[1]["links"]["labels"])
    page.get_by_role("combobox", name="Column").select_option(label=visible(COLUMN))
    page.get_by_role("combobox", name="Test").select_option(label="is")
    textbox(page, "Value").fill(visible(CELL))
    follow(page, button(page, "Filter"))
    expect(page.get_by_text("Rows 1 to 30 of 30")).to_be_visible()
    assert_shown_as_text(page, CELL)


def test_the_copied_rule_is_exact(page, server, marked):
    _, job, key = marked
    visit(page, server, job["links"]["self"])
    open_rule(card(page, key))
    card(page, key).get_by_label("Language").select_option(label="SQL")
    expect(card(page, key).get_by_text("Only the button copies the exact rule.")).to_be_visible()
    copy_rule(card(page, key))
    assert clipboard(page) == server.get(job["links"]["rules"], params={"cluster": key, "format": "sql"}).text
    assert INVISIBLE in clipboard(page)


def test_the_script_and_the_engine_escape_the_same_characters(page, server):
    visit(page, server, "/")
    escapes, unassigned_ranges = page.evaluate(
        """async () => {
          const { visible } = await import("/assets/text.js");
          const escapes = {};
          const unassigned = [];
          for (let point = 0; point <= 0x10ffff; point++) {
            const character = String.fromCodePoint(point);
            if (!/\\p{Cn}/u.test(character)) {
              if (visible(character) !== character) escapes[point] = visible(character);
            } else if (unassigned.at(-1)?.[1] === point) unassigned.at(-1)[1]++;
            else unassigned.push([point, point + 1]);
          }
          return [Object.entries(escapes).flat().join(" "), unassigned];
        }"""
    )
    words = escapes.split(" ")
    by_script = dict(zip(map(int, words[::2]), words[1::2], strict=True))
    assert by_script[0x202E] == "\\u202e"
    assigned = {point for point in range(sys.maxunicode + 1) if unicodedata.category(chr(point)) != "Cn"}
    for start, end in unassigned_ranges:
        assigned.difference_update(range(start, end))
    assert [hex(point) for point in assigned if by_script.get(point, chr(point)) != visible(chr(point))] == []
