"""Nothing becomes known unseen."""

import polars as pl
import pytest

from shark_engine.series.follow import MOST_NOVELTIES
from shark_engine.series.records import MOST_LISTINGS
from tests.engine.series.logs import Series, logins, plus


@pytest.fixture
def series():
    return Series(logins(0), logins(1))


def attacked(day, count=12):
    return plus(logins(day), count, app="shell")


def keys(groups):
    return [group.key for group in groups]


def test_an_unjudged_finding_recurs_until_it_has_been_listed_five_times(series):
    (first,) = series.on(attacked(2)).novelties
    later_summary = first.summary.replace("First sighting", "Another sighting")
    for day in range(3, 2 + MOST_LISTINGS):
        result = series.on(attacked(day, count=day))
        (again,) = result.recurring
        assert (result.novelties, again.key, again.summary) == ([], first.key, later_summary)
        assert (again.evidence[0].count, again.first_job_id) == (day, first.first_job_id)
        assert series.rows(again) == list(range(600, 600 + day)) and again.rule and again.examples
    for day in (10, 11):
        result = series.on(attacked(day))
        assert (result.novelties, result.recurring) == ([], [])


def test_one_that_the_previous_job_lacked_is_a_novelty_again(series):
    first = keys(series.on(attacked(2)).novelties)
    assert series.on(logins(3)).recurring == []
    result = series.on(attacked(4))
    assert (keys(result.novelties), result.recurring) == (first, [])
    assert keys(series.on(attacked(5)).recurring) == first


def test_a_surge_recurs_only_while_it_surges(series):
    def surging(day):
        return plus(logins(day), 400, user="user07@example.org", src_ip="192.0.2.8")

    first = keys(series.on(surging(2)).novelties)
    assert keys(series.on(surging(3)).recurring) == first
    result = series.on(logins(4))
    assert (result.novelties, result.recurring) == ([], [])


def test_something_new_within_a_recurring_finding_is_a_novelty(series):
    series.on(plus(logins(2), 40, src_ip="203.0.113.66"))
    result = series.on(
        plus(plus(logins(3), 40, src_ip="203.0.113.66"), 3, src_ip="203.0.113.66", app="shell")
    )
    assert ([one.size for one in result.novelties], [one.size for one in result.recurring]) == ([3], [40])


def test_findings_past_the_twentieth_are_counted_and_stay_new(series):
    def many(day):
        frame = logins(day)
        for number in range(MOST_NOVELTIES + 6):
            frame = plus(frame, 8, app=f"tool {chr(ord('a') + number)}")
        return frame

    first = series.on(many(2))
    assert (len(first.novelties), first.novelties_omitted) == (MOST_NOVELTIES, 6)
    assert series.last.labels["novelty"].count() == 8 * MOST_NOVELTIES
    second = series.on(many(3))
    assert (len(second.novelties), second.novelties_omitted) == (6, 0)
    assert sorted(keys(second.recurring)) == sorted(keys(first.novelties))


def test_the_same_rows_again_give_the_same_findings_and_count_once(series):
    series.on(attacked(2))
    tonight = plus(attacked(3), 9, host="dogwood").filter(~pl.col("src_ip").eq("192.0.2.9"))
    first = series.on(tonight)
    labels = series.last.labels
    items = series.past.memory.counted.items
    assert first.novelties and first.recurring and first.silences
    for sent in range(MOST_LISTINGS):
        again = series.on(tonight)
        assert (again.novelties, again.recurring, again.silences) == (
            first.novelties,
            first.recurring,
            first.silences,
        )
        assert series.last.labels["novelty"].equals(labels["novelty"])
        assert series.last.repeats == f"job_{3 + sent}"
    assert series.past.memory.info.jobs == 4 and series.past.memory.counted.items.equals(items)
    assert len(series.on(plus(attacked(4), 9, host="dogwood")).recurring) == 2


def test_an_older_file_again_has_its_own_findings_with_the_verdicts_given_since(series):
    (first,) = series.on(attacked(2)).novelties
    series.on(plus(logins(3), 9, host="dogwood"))
    series.judge(first.key, "malicious")
    again = series.on(attacked(2).reverse())
    assert [(one.key, one.size, one.verdict) for one in again.novelties] == [(first.key, 12, "malicious")]
    series.judge(first.key, "benign")
    assert series.on(attacked(2)).novelties == []
    assert series.verdicts() == [None] * 600 + ["benign"] * 12


def test_a_forgotten_finding_is_new_again(series):
    (first,) = series.on(attacked(2)).novelties
    series.judge(first.key, "benign")
    series.forget(first.key)
    (second,) = series.on(attacked(3)).novelties
    assert (second.key != first.key, second.verdict, second.size) == (True, None, 12)
