"""What a reader of the report meets: its opening, its rules and rows, and text that could mislead."""

import html
import re
import sys
import unicodedata
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest

from shark_engine.escapes import visible
from shark_service.report.wording import cell, shortened, shown
from tests.samples import night
from tests.service.test_report import report, section, text  # noqa: F401

DISGUISED = "invoice\u202efdp.exe"


@pytest.fixture
def report_of(api, finish):
    def job_and_report(frame, name="table.csv", **fields):
        job = finish(api.post("/v1/jobs", files={"file": (name, frame.write_csv())}, data=fields))
        return job, api.get(job["links"]["report"]).text

    return job_and_report


@pytest.mark.slow
def test_it_opens_with_the_file_the_period_and_the_findings(api, report_of):
    report_of(night(0), series="dmz")
    job, page = report_of(night(1, tool=15), "tuesday.csv", series="dmz")
    opening = text(page[page.index("<header>") : page.index("</article>")])
    assert opening.startswith("SHARK report tuesday.csv 2026-01-06 00:00:00 to 00:10:14 UTC 615 rows")
    [finding] = job["result"]["novelties"]
    assert finding["summary"] in opening
    card = re.search(rf'<article id="{finding["key"]}".*?</article>', page, re.S)[0]
    assert re.findall(r'<tr><td class="n">(\d+)', card) == [str(row) for row in range(600, 615)]
    exports = [
        api.get(job["links"]["rules"], params={"cluster": finding["key"], "format": language}).text
        for language in ("sigma", "spl", "kql", "dsl", "sql")
    ]
    assert [html.unescape(rule) for rule in re.findall(r"<pre>(.*?)</pre>", card, re.S)][:5] == exports
    assert "Backtest: it finds 0 of 600 rows in 1 earlier job" in text(card)

    api.patch(f"/v1/series/dmz/clusters/{finding['key']}", json={"name": "RAT", "verdict": "malicious"})
    assert "RAT 15 rows malicious" in section(api.get(job["links"]["report"]).text, finding["key"])
    sigma = api.get(job["links"]["rules"], params={"cluster": finding["key"], "format": "sigma"}).text
    assert "title: RAT" in sigma and "level: high" in sigma


def test_nothing_invisible_is_left_and_the_exact_rule_can_be_saved(api, report_of):
    frame = pl.DataFrame({"fi\u200ble": [DISGUISED, "notes\u3164.txt"] * 30})
    job, page = report_of(frame, DISGUISED, k=2, categorical="fi\u200ble")
    assert not set(html.unescape(page)) & {"\u202e", "\u200b", "\u3164"}
    assert r"<h1>invoice\u202efdp.exe</h1>" in page
    saved = [unquote(link) for link in re.findall(r'href="data:text/plain;charset=utf-8,([^"]*)', page)]
    assert api.get(job["links"]["rules"], params={"cluster": 0, "format": "sql"}).text in saved


def test_values_that_differ_only_in_their_spaces_look_different(api, report_of):
    names = ["a b.exe", "a  b.exe", "a\xa0b.exe", "c.exe ", DISGUISED]
    job, page = report_of(pl.DataFrame({"file": names * 20}), k=5, categorical="file")
    summaries = " ".join(cluster["summary"] for cluster in job["result"]["clusters"])
    for written in ("“a b.exe”", "“a  b.exe”", r"a\xa0b.exe", r"invoice\u202efdp.exe"):
        assert written in summaries
    assert r"<td>c.exe\x20<" in page
    sigma = api.get(job["links"]["rules"], params={"format": "sigma"}).text
    assert r"file is invoice\u202efdp.exe" in sigma


def test_a_typical_row_has_all_its_columns_under_their_whole_names(report):  # noqa: F811
    names = [f"{'event.process.parent.' * 4}field_{number}" for number in range(100)]
    values = np.random.default_rng(0).normal(size=(60, 100)) + 9 * (np.arange(60) % 2)[:, None]
    page = report(pl.DataFrame(values, names), k=2)
    typical = re.search(r'Typical rows.*?<p class="cells">(.*?)</p>', page, re.S)[1]
    assert re.findall(r"<small>(.*?)</small>", typical) == names


def test_texts_that_are_cut_stay_different():
    texts = [f"{'a' * 500}{middle}{'z' * 500}" for middle in range(100)]
    assert len(set(map(shortened, texts))) == 100
    assert max(map(len, map(shortened, texts))) <= 400


def test_a_small_number_has_no_exponent():
    assert [shown(5.1234e-06), cell(5.1234e-06), cell(1e-300)] == ["0.00000512", "0.0000051234", "1e-300"]


def test_every_format_character_and_control_is_escaped_and_no_letter():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp"):
            assert visible(character).isascii() and visible(character).startswith("\\")
    words = "Žluťoučký kůň, שלום, 日本語 and C:\\Temp"
    assert visible(words) == words
