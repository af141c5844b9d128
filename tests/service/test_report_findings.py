"""The part of the report that says what is new."""

from dataclasses import replace

import polars as pl
import pytest

from shark_engine.job.run import cluster
from shark_engine.result import Compared, Notice, SeriesPlace
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_service.report.conditions import in_words
from shark_service.report.offline import render_report
from shark_service.report.view import JobView
from tests import findings
from tests.findings import third_night
from tests.samples import three_groups
from tests.service.test_report import section, text

NOTHING_NEW = "No rows are unlike those seen before."
NOT_TRACKED = Notice(code="not_tracked", message="All keys are new.")


@pytest.fixture(scope="module")
def outcome():
    return cluster(from_frame(pl.read_csv(three_groups())), Spec(k=3))


@pytest.fixture
def page_of(outcome, tmp_path):
    def page(result, record=None):
        replace(outcome, result=result).save(tmp_path)
        return render_report(JobView(StoredJob(tmp_path.joinpath), "Test", record))

    return page


def test_every_kind_of_finding_is_shown(outcome, page_of):
    page = page_of(third_night(outcome.result, missing=["host"], **findings.EVERY_KIND))
    new = section(page, "n-new")
    assert 'new user is "ann" and message.ip is "192.0.2.9" 40 0 surge outcome is "denied" 3,100 31' in new
    assert "returned" not in new
    assert "returned n-back Uploads of gigabytes. First found in job_1" in section(page, "n-back")
    assert "meet a condition that was judged malicious" in section(page, "w-telnet")
    assert "returned" not in section(page, "w-telnet") + section(page, "n-again")
    assert "distant duration is at least 9000 40 2" in section(page, "n-again")
    assert 'Host db-2 sent nothing. host is "db-2" 0 1,250' in section(page, "silences")
    overview = section(page, "overview")
    assert "7 more novelties are not listed" in overview
    assert "Columns compared user outcome Missing from this job host" in overview
    order = ["n-new", "n-back", "known-bad", "w-telnet", "recurring", "n-again", "silences", "map"]
    places = [page.index(f'id="{name}"') for name in order]
    assert places == sorted(places)


def test_a_quiet_night_says_so(outcome, page_of):
    assert NOTHING_NEW in page_of(third_night(outcome.result))
    assert "What is new" not in page_of(outcome.result)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"warnings": [findings.FEW_COLUMNS]}, "Too few columns could be compared"),
        ({"warnings": [findings.FEW_COLUMNS], "series": None, "changes": None}, "Too few columns"),
        ({"warnings": [findings.FEW_COLUMNS], "silences": [findings.SILENCE]}, "This job has: 1 silence"),
        ({"columns": []}, "No column could be compared"),
        ({"columns": [], "changes": None}, "No column could be compared"),
        ({"novelties_omitted": 1}, "1 more novelty is not listed"),
    ],
)
def test_a_night_that_may_hide_something_is_never_called_quiet(outcome, page_of, fields, said):
    overview = section(page_of(third_night(outcome.result, **fields)), "overview")
    assert said in overview
    assert NOTHING_NEW not in overview
    assert "No finding is new" not in overview


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"recurring": [findings.RECURRING]}, "1 recurring finding"),
        ({"silences": [findings.SILENCE] * 2}, "2 silences"),
        ({"novelties": [findings.CONDITION]}, "1 group known to be bad"),
    ],
)
def test_a_night_without_new_findings_names_its_others(outcome, page_of, fields, said):
    page = page_of(third_night(outcome.result, **fields))
    assert f"No finding is new, but this job has: {said}" in section(page, "overview")
    assert NOTHING_NEW not in page


@pytest.mark.parametrize("compared", [None, Compared(columns=[], missing=[])])
def test_the_first_job_has_nothing_to_compare(outcome, page_of, compared):
    series = SeriesPlace(name="dmz", job_ids=["job_1"], compared=compared)
    page = page_of(third_night(outcome.result, series=series, changes=None))
    assert section(page, "overview").startswith("This is the first job of its series")
    assert "could be compared" not in page


def test_an_old_job_that_was_not_tracked_is_not_called_quiet(outcome, page_of):
    series = SeriesPlace(name="dmz", job_ids=["job_1", "job_2"])
    page = page_of(third_night(outcome.result, series=series, changes=None, warnings=[NOT_TRACKED]))
    assert "could not be compared" in section(page, "overview")
    assert NOTHING_NEW not in page


@pytest.mark.parametrize("first_job_id", ["job_2", "job_that_job_2_repeated"])
def test_what_was_new_in_a_job_is_new_in_its_repeat(outcome, page_of, first_job_id):
    novelties = [findings.finding("n-new", "New.", first_job_id=first_job_id), findings.RETURNED]
    page = page_of(third_night(outcome.result, repeats="job_2", novelties=novelties))
    assert "the same rows as job_2" in section(page, "overview")
    assert "returned" not in section(page, "n-new")
    assert "returned" in section(page, "n-back")


def test_an_opened_condition_is_called_one(outcome, page_of, new_job):
    page = page_of(outcome.result, replace(new_job(), parent_job_id="job_1", parent_cluster="w-telnet"))
    assert "It opens condition w-telnet" in page


def test_markup_in_findings_stays_text(outcome, page_of):
    markup = '"><em>{{ 7*7 }}'
    page = page_of(findings.with_text_everywhere(outcome.result, markup))
    assert "<em>" not in page
    assert text(page).count(markup) == 14


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({}, "any row"),
        ([], "no row"),
        ({"a": {"gt": -1, "lt": 1}}, "a is about 0"),
        ({"a": {"gt": 0.12345, "lte": 2**60}}, "a is above 0.12345 and a is at most 1152921504606846976"),
        ([{"a": True}, {"b": {"missing": False}}], "a is true; or b is not missing"),
        ({"a": list(range(7))}, "a is one of (0, 1, 2, 3, 4, and 2 more)"),
        ({"a": {"not_in": ["007", ""]}}, 'a is none of ("007", "")'),
        ({"ip": {"network": ["10.0.0.0/8"]}}, 'ip is in "10.0.0.0/8"'),
        ({"path": {"contains": "C:\\Temp"}}, 'path contains "C:\\Temp"'),
        ({"user": "admin\u200b"}, 'user is "admin\\u200b"'),
        ([{"a": 1}] * 6, "a is 1; or " * 4 + "2 more"),
    ],
)
def test_a_condition_is_put_in_words(condition, words):
    assert in_words(condition) == words
