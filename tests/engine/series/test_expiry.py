"""A series that has lost its baseline, beside a twin that has kept it."""

from copy import copy

import numpy as np
import polars as pl
import pytest

from shark_engine.series.expiry import summaries_of
from shark_engine.transform.known_templates import KnownTemplates, with_only
from shark_engine.transform.template_rules import TemplateRule
from tests.engine.series.logs import Series, accepted, failures, logins, plus, sshd
from tests.samples import night
from tests.traces import holders


def expired_twin(series):
    twin = copy(series)
    twin.expire()
    return twin


def rows_with(series, verdict):
    return {row for row, its in enumerate(series.verdicts()) if its == verdict}


def test_the_next_job_warns_and_finds_nothing_and_the_one_after_finds_what_is_new():
    series = Series(logins(0), logins(1))
    series.expire()
    result = series.on(plus(logins(2), 20, host="oak"))
    assert (series.warnings(), result.novelties, result.silences) == (["baseline_expired"], [], [])
    result = series.on(plus(logins(3), 20, app="tunnel"))
    assert series.warnings() == []
    assert [series.rows(finding) for finding in result.novelties] == [list(range(600, 620))]


def test_a_bad_finding_still_takes_its_rows_and_no_others():
    series = Series(night(0), k=3)
    (finding,) = series.on(night(1, tool=15)).novelties
    series.judge(finding.key, "malicious")
    series.expire()
    for day in (2, 3):
        (again,) = series.on(night(day, tool=2)).novelties
        assert (again.key, rows_with(series, "malicious")) == (finding.key, {600, 601})


def test_a_bad_cluster_takes_its_rows_but_not_those_of_its_neighbours():
    series = Series(night(0), k=3)
    ssh = series.last.result.clusters[2]
    series.judge(ssh.key, "suspicious")
    series.expire()
    for day, count in ((1, 100), (2, 3)):
        series.on(night(day, ssh=count, backup=50 * (day == 1)))
        assert rows_with(series, "suspicious") == set(range(500, 500 + count))


def test_a_cluster_of_amounts_keeps_its_key_and_takes_no_neighbour():
    def amounts(seed, *centres):
        rng = np.random.default_rng(seed)
        return pl.DataFrame(np.repeat(centres, 200, axis=0) + rng.normal(size=(200 * len(centres), 2)))

    centres = [(100, 100), (110, 100), (100, 112)]
    series = Series(amounts(0, *centres), k=3)
    key = series.last.result.clusters[series.last.labels["cluster"][0]].key
    series.judge(key, "malicious")
    series.expire()
    without = copy(series)
    without.on(amounts(1, *centres[1:]))
    assert rows_with(without, "malicious") == set()
    result = series.on(amounts(1, *centres))
    assert [change.after for change in result.changes.returned] == [[key]]
    assert rows_with(series, "malicious") == set(range(200))


@pytest.mark.parametrize(
    "attack",
    [
        {"user": "intruder@example.org"},
        {"app": "shell"},
        {"user": "user03@example.org", "src_ip": "192.0.2.9"},
        {"amount": 90_000},
    ],
    ids=["new user", "new program", "new pair", "large amount"],
)
@pytest.mark.parametrize("judged", ["clusters", "condition"])
def test_a_benign_verdict_clears_no_more_than_it_did(judged, attack):
    series = Series(logins(0), logins(1))
    if judged == "clusters":
        series.judge_clusters("benign")
    else:
        series.judge_condition({"host": ["alder", "birch"]}, "benign")
    twin = expired_twin(series)
    for each in (series, twin):
        each.on(plus(logins(2), 20, **attack))
    cleared = rows_with(twin, "benign")
    assert cleared <= rows_with(series, "benign")
    assert len(cleared) >= 0.95 * len(rows_with(series, "benign")) > 300
    assert max(cleared) < 600


@pytest.mark.parametrize("attack", [{"app": "shell"}, {"user": "intruder@example.org"}], ids=["what", "who"])
def test_an_attack_in_the_first_job_is_not_cleared_later_but_listed(attack):
    series = Series(logins(0), logins(1))
    series.judge_clusters("benign")
    series.expire()
    for day in (2, 3):
        result = series.on(plus(logins(day), 40, **attack))
        assert 550 < max(rows_with(series, "benign")) < 600
    assert series.rows(result.novelties[0]) == list(range(600, 640))


def test_a_benign_condition_does_not_come_to_clear_an_attack_that_also_lies_outside_it():
    series = Series(logins(0), logins(1))
    series.judge_condition({"host": ["alder", "birch"]}, "benign")
    series.expire()
    for day in (2, 3):
        result = series.on(plus(logins(day), 20, app="shell"))
        assert 550 < max(rows_with(series, "benign")) < 600
    assert series.rows(result.novelties[0]) == list(range(600, 620))


def test_a_benign_condition_does_not_come_to_clear_an_attack_in_a_sorted_table():
    series = Series(night(0), night(1), k=3)
    series.judge_condition({"proto": "tcp"}, "benign")
    series.expire()
    for day in (2, 3):
        result = series.on(night(day, tool=15))
        assert len(rows_with(series, "benign")) == 400
    assert [novelty.size for novelty in result.novelties] == [15]


def test_a_benign_finding_clears_its_failures_but_not_a_success():
    series = Series(sshd(0), sshd(1))
    (finding,) = series.on(sshd(2, *failures("203.0.113.9", 60))).novelties
    series.judge(finding.key, "benign")
    series.expire()
    frame = sshd(3, *failures("203.0.113.9", 60), accepted("203.0.113.9"))
    series.on(frame)
    assert rows_with(series, "benign") == set(range(frame.height - 61, frame.height - 1))


def test_only_the_cells_of_marked_groups_stay(tmp_path):
    series = Series(sshd(0, *["Zanzibar was mounted by the operator"] * 30))
    (finding,) = series.on(sshd(1, *["Quokka has been loaded into the kernel"] * 30)).novelties
    series.judge(finding.key, "malicious")
    series.past.memory.save(tmp_path)
    assert holders(tmp_path, "Zanzibar")
    assert "backup job" in finding.summary and "backup job" not in summaries_of(series.past)[finding.key]
    series.expire()
    series.past.memory.save(tmp_path)
    assert not holders(tmp_path, "Zanzibar") and not holders(tmp_path, "backup job")
    frame = sshd(2, "Quokka has been loaded into the kernel")
    series.on(frame)
    assert rows_with(series, "malicious") == {frame.height - 1}


def test_a_template_stays_if_a_wider_one_would_take_its_messages():
    narrow = TemplateRule("exact", "Login of root was refused")
    other = TemplateRule("exact", "The disk is full")
    wide = TemplateRule("words", "Login of <*> was refused")
    known = KnownTemplates(rules=[narrow, other, wide])
    assert with_only(known, {wide.template}).rules == [narrow, wide]
    assert with_only(known, {narrow.template}).rules == [narrow]
