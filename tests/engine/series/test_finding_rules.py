"""A finding's rule says what was done, stays quiet on earlier jobs, and says so if it cannot."""

import numpy as np
import polars as pl
import pytest

from shark_engine.job import series_rules
from shark_engine.rules import backtest
from shark_engine.rules.cautions import unmeasured_rule
from shark_engine.rules.finding_rules import FindingRules, Subject
from shark_engine.rules.merging import merged_branches
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import Matcher, condition_columns, matches
from tests.engine.series.logs import DAY, START, Series, failures, logins, plus, sshd

USUAL_COMMANDS = [
    "tar -w -c backup",
    "ls -w /srv",
    "sort -u names",
    "grep -w error syslog",
    "git fetch --all",
]


def processes(day, rows=500):
    rng = np.random.default_rng(day)
    return pl.DataFrame(
        {
            "ts": START + DAY * day + np.sort(rng.integers(DAY, size=rows)),
            "host": rng.choice(["alder", "birch", "cedar"], rows),
            "pid": rng.integers(300, 60_000, rows),
            "product_version": rng.choice(["4.1.0", "4.2.7"], rows),
            "command": rng.choice(USUAL_COMMANDS, rows),
        }
    )


def hits(rule, *frames):
    return [matches(frame, rule.where, ReadOptions(), "where").sum() for frame in frames]


def test_a_rule_tests_the_command_and_not_its_version_or_an_option():
    earlier = [processes(0), processes(1)]
    commands = [f"tunneller/2.7.1 -w {40_000 + port}" for port in range(20)]
    tonight = plus(processes(2), 20, at=100, command=commands, product_version="9.9.1", pid=4242)
    (finding,) = Series(*earlier).on(tonight).novelties
    rule = finding.rule
    assert (rule.precision, rule.recall, rule.caution) == (1, 1, None)
    assert rule.backtest.model_dump() == {"jobs": 2, "rows": 1000, "hits": 0}
    upgraded = plus(processes(3), 5, command="tunneller/3.0.0 -w 51234", product_version="10.0.2")
    assert hits(rule, *earlier, upgraded) == [0, 0, 5]


def test_the_same_tool_on_the_next_night_gets_the_same_rule_although_nobody_has_judged_it():
    series = Series(processes(0), processes(1))
    (first,) = series.on(plus(processes(2), 30, at=100, command="sqlmap/1.7.2", host="dogwood")).novelties
    (again,) = series.on(plus(processes(3), 30, at=100, command="sqlmap/1.8.4", host="elder")).novelties
    assert again.key != first.key
    assert again.rule.where == first.rule.where == {"command": {"contains": "sqlmap/"}}
    assert (again.rule.backtest.hits, again.rule.caution) == (30, None)


def test_a_new_port_is_preferred_to_the_new_address_that_used_it():
    def flows(day):
        return logins(day).with_columns(dst_port=pl.col("app").replace_strict({"mail": 25, "wiki": 443}))

    tonight = plus(flows(2), 25, at=100, src_ip="203.0.113.9", dst_port=4444)
    (finding,) = Series(flows(0), flows(1)).on(tonight).novelties
    assert (finding.rule.where, finding.rule.caution) == ({"dst_port": 4444}, None)


def test_a_rule_for_huge_amounts_has_no_upper_bound():
    (finding,) = Series(logins(0), logins(1)).on(plus(logins(2), 10, at=100, amount=5_000_000)).novelties
    assert hits(finding.rule, logins(3), plus(logins(3), 4, amount=10**12)) == [0, 4]


def test_what_the_earlier_jobs_had_is_no_rule_so_an_address_is_left_with_a_caution():
    series = Series(sshd(0), sshd(1), sshd(2))
    finding = series.on(sshd(3, *failures("203.0.113.9", 80))).novelties[0]
    assert finding.rule.where == {"message.ip": "203.0.113.9"}
    assert "rests only on an address" in finding.rule.caution and finding.rule.backtest.hits == 0


def test_a_value_that_only_tonights_other_rows_lack_is_not_enough():
    """The job on the night before had `archive`, though tonight only the finding has it."""
    before = plus(logins(1), 40, app="archive")
    tonight = plus(logins(2), 30, at=100, app="archive", src_ip="203.0.113.9")
    (finding,) = Series(plus(logins(0), 40, app="archive"), before).on(tonight).novelties
    assert "src_ip" in condition_columns(finding.rule.where)
    assert hits(finding.rule, before, tonight) == [0, 30]


def test_a_surge_of_ordinary_rows_has_a_noisy_rule_and_says_so():
    def night(day, count):
        rows = logins(day).drop("amount")
        return plus(
            rows, count, user="svc@example.org", src_ip="192.0.2.99", host="alder", app="dump", result="ok"
        )

    series = Series(night(0, 5), night(1, 6), night(2, 5))
    (finding,) = series.on(night(3, 300)).novelties
    assert (finding.rule.recall, finding.rule.backtest.hits) == (1, 16)
    assert "It would be noisy: it finds 16 other rows in 3 earlier jobs." in finding.rule.caution


def test_a_findings_own_earlier_rows_are_hits_but_no_noise_and_its_rule_stays():
    series = Series(logins(0), logins(1))
    (first,) = series.on(plus(logins(2), 30, at=100, app="rclone")).novelties
    series.judge(first.key, "malicious")
    (again,) = series.on(plus(logins(3), 1, app="rclone")).novelties
    assert (again.rule.where, again.rule.caution) == (first.rule.where, None)
    assert again.rule.backtest.model_dump() == {"jobs": 3, "rows": 1830, "hits": 30}


@pytest.mark.parametrize(("sign", "op", "bound"), [(1, "gte", 200_000), (-1, "lt", -200_000)])
def test_a_kept_rule_gets_a_wider_bound_rather_than_a_branch_for_an_address(sign, op, bound):
    frame = plus(logins(3), 4, amount=300_000, src_ip="203.0.113.9").with_columns(pl.col("amount") * sign)
    table = Matcher(frame, ReadOptions())
    is_own = np.arange(frame.height) >= 600
    maker = FindingRules(table, backtest.EarlierRows.of([], frame.columns, table, []), ["src_ip"], is_own)
    earlier_rule = {"amount": {op: sign * 585_000}}
    rule = maker.rule_for(Subject(["n-0"], np.flatnonzero(is_own), [], earlier_rule, is_bad=True))
    assert (rule.where, rule.caution) == ({"amount": {op: bound}}, None)


@pytest.mark.slow
def test_the_rule_of_a_bad_cluster_takes_on_no_innocent_rows_night_after_night():
    series = Series()
    key = series.on(logins(0)).clusters[1].key
    series.judge(key, "malicious")
    first = series.past.memory.records.rules[key]
    for day in range(1, 5):
        series.on(logins(day))
    assert series.past.memory.records.rules[key].where == first.where


def test_a_column_of_flags_may_be_named_like_a_template():
    flag = {"is.template": False}
    series = Series(logins(0).with_columns(**flag), logins(1).with_columns(**flag))
    (finding,) = series.on(plus(logins(2), 30, at=100, app="rclone").with_columns(**flag)).novelties
    assert finding.rule.where == {"app": "rclone"}


def test_rows_that_no_test_sets_apart_get_no_rule_from_the_search():
    table = Matcher(logins(0), ReadOptions())
    is_own = np.arange(600) % 30 == 0
    maker = FindingRules(
        table, backtest.EarlierRows.of([], ["host", "app"], table, []), ["host", "app"], is_own
    )
    assert maker.rule_for(Subject(["n-0"], np.flatnonzero(is_own), [], [], is_bad=False)) is None


def test_branches_are_merged_only_where_that_keeps_their_rows():
    kept = [{"a": 1, "b": {"gte": 5}}, {"a": 2, "b": {"gt": 5}}, {"a": 2, "b": {"lte": 5}}, {"c": "x"}]
    assert merged_branches(kept) == kept
    assert merged_branches([*kept, {"c": ["y", "x"]}, {"c": "z"}])[3:] == [{"c": ["y", "x", "z"]}]
    assert merged_branches([*kept, {"b": {"gt": 5}}]) == [kept[0], *kept[2:], {"b": {"gt": 5}}]


def test_a_job_that_lacks_a_column_has_no_test_of_it_but_the_series_keeps_that():
    series = Series(logins(0), logins(1))
    (first,) = series.on(plus(logins(2), 30, at=100, app="rclone", src_ip="203.0.113.9")).novelties
    series.judge(first.key, "malicious")
    (again,) = series.on(plus(logins(3), 5, src_ip="203.0.113.9").drop("app")).novelties
    assert (first.rule.where, again.rule.where) == ({"app": "rclone"}, {"src_ip": "203.0.113.9"})
    assert series.past.memory.records.rules[first.key].where == [again.rule.where, first.rule.where]


def test_the_rules_of_clusters_are_tried_too_but_not_on_the_job_that_is_repeated():
    series = Series()
    assert {cluster.rule.backtest.jobs for cluster in series.on(logins(0)).clusters} == {0}
    series.on(logins(1))
    for cluster in series.on(logins(1)).clusters:
        (expected,) = hits(cluster.rule, logins(0))
        assert cluster.rule.backtest.model_dump() == {"jobs": 1, "rows": 600, "hits": expected}
        assert f"finds {expected} other rows in the earlier job" in cluster.rule.caution


def test_a_backtest_stops_at_the_job_that_gives_enough_rows(monkeypatch):
    monkeypatch.setattr(series_rules, "ROWS_FOR_CLUSTERS", 500)
    monkeypatch.setattr(series_rules, "ROWS_FOR_FINDINGS", 1000)
    result = Series(logins(0), logins(1), logins(2, rows=700)).on(plus(logins(3), 30, at=100, app="rclone"))
    tried = [group.rule.backtest for group in (*result.clusters, *result.novelties)]
    assert [(one.jobs, one.rows) for one in tried] == [(1, 700), (1, 700), (2, 1300)]


@pytest.mark.parametrize(
    ("earlier", "present", "test", "expected"),
    [
        ([443, 80], ["443", "ssh"], "443", 1),
        (["443", "ssh"], [443, 80], 443, 1),
        (["443", "ssh"], [443, 80], "ssh", 1),
        ([443.5, 443.0], [443, 80], 443, 1),
        ([True, False], ["true", "maybe"], "true", 1),
        ([["a"], ["b"]], ["a", "b"], "a", 0),
        (["a", "b"], [None, None], "a", 1),
        ([None, None], ["a", "b"], {"missing": True}, 2),
    ],
)
def test_a_backtest_bears_with_a_column_that_had_another_type(earlier, present, test, expected):
    name = "^a.*$"
    table = pl.DataFrame({name: earlier, "other": 1}).lazy()
    job = backtest.EarlierJob.of(table, pl.LazyFrame({"cluster": [0, None]}), ["c-0"], 2, [name])
    rows = backtest.EarlierRows.of([job], [name], Matcher(pl.DataFrame({name: present}), ReadOptions()), [])
    rule = unmeasured_rule({name: test})
    rows.try_rule(rule)
    assert rule.backtest.hits == expected


def test_a_rule_that_tests_nothing_finds_every_earlier_row():
    (cluster,) = Series(logins(0), k=1).on(logins(1)).clusters
    assert (cluster.rule.where, cluster.rule.backtest.hits) == ({}, 600)


def test_the_rules_of_groups_keep_to_counts_where_those_do_as_well():
    def events(user, count):
        return pl.DataFrame(
            {"user": user, "ts": START + 60 * np.arange(count) ** (1 + (count < 20)), "bytes": count}
        )

    frame = pl.concat([events(f"user{number}", 200 + number if number < 10 else 8) for number in range(40)])
    for cluster in Series(group_by=["user"]).on(frame).clusters:
        assert (condition_columns(cluster.rule.where), cluster.rule.recall) == (["events"], 1)


def test_a_rule_is_also_measured_as_it_runs_without_letter_case():
    def night(day):
        return plus(processes(day), 10, command="PSEXEC-helper status")

    commands = [
        f"psexec-helper //10.0.0.{host} launch{'abcdefghijklmnopqrst'[host] * 5}" for host in range(20)
    ]
    series = Series(night(0), night(1))
    key = series.judge_condition({"command": {"contains": "psexec"}}, "malicious")
    judged = series.on(plus(night(2), 20, at=100, command=commands)).novelties[0]
    assert (judged.key, judged.rule.precision, judged.rule.backtest.hits) == (key, 1, 0)
    caseless = judged.rule.ignoring_case
    assert (caseless.precision, caseless.recall, caseless.backtest.hits) == (pytest.approx(2 / 3), 1, 20)
