"""What a series finds, and how it says so."""

import numpy as np
import polars as pl
import pytest

from shark_engine.series.counting import known, tally
from shark_engine.series.counting.yardstick import Yardstick
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import matches
from tests.engine.series.logs import DAY, START, Series, accepted, failures, logins, plus, sshd


@pytest.fixture
def series():
    return Series(logins(0), logins(1), logins(2))


def evidence(novelty):
    return [(entry.kind, entry.where, entry.count, entry.usual) for entry in novelty.evidence]


def test_a_strength_worked_by_hand():
    # In four jobs, one new value had 8 rows and five more had 2.
    yardstick = Yardstick(sizes=np.array([2.0, 8.0]), at_least=np.array([6.0, 1.0]), jobs=4)
    expected = [6 + 0.5, 1 + 0.5, 0.5 * 8 / 80]
    assert np.allclose(yardstick.strengths(np.array([1, 5, 80])), np.log(4 / np.array(expected)))


def test_ordinary_nights_have_no_findings(series):
    for day in (3, 4, 5):
        result = series.on(logins(day))
        assert (result.novelties, result.recurring, result.silences, series.warnings()) == ([], [], [], [])


@pytest.mark.parametrize("earlier_jobs", [1, 3])
def test_a_known_user_at_a_new_address(earlier_jobs):
    series = Series(*map(logins, range(earlier_jobs)))
    (novelty,) = series.on(plus(logins(9), 10, user="user02@example.org", src_ip="203.0.113.66")).novelties
    assert evidence(novelty) == [("new", {"src_ip": "203.0.113.66"}, 10, 0)]
    assert novelty.summary.startswith("First sighting of src_ip 203.0.113.66; user is user02@example.org")
    assert series.rows(novelty) == list(range(600, 610))


def test_a_known_user_at_the_address_of_another(series):
    (novelty,) = series.on(plus(logins(3), 4, user="user02@example.org", src_ip="192.0.2.20")).novelties
    assert evidence(novelty) == [("new", {"user": "user02@example.org", "src_ip": "192.0.2.20"}, 4, 0)]


def test_a_hundredfold_surge_in_the_denied_logins_of_one_user(series):
    tonight = plus(logins(3), 300, user="user07@example.org", src_ip="192.0.2.8", result="denied")
    (novelty,) = series.on(tonight).novelties
    lead = novelty.evidence[0]
    assert (lead.kind, lead.where["result"]) == ("surge", "denied") and lead.usual <= 5
    assert novelty.summary.startswith("Surge of") and 300 <= novelty.size <= 310
    for entry in novelty.evidence:
        assert matches(tonight, entry.where, ReadOptions(), "where").sum() == entry.count


def test_a_log_that_grows_as_a_whole_has_no_surge(series):
    assert series.on(logins(3, rows=6000)).novelties == []


def test_a_few_amounts_in_the_millions_where_tens_are_usual(series):
    (novelty,) = series.on(plus(logins(3), 3, amount=[2_000_000, 5_400_000, 31_000_000])).novelties
    assert {entry.kind for entry in novelty.evidence} == {"distant"}
    assert series.rows(novelty) == [600, 601, 602] and "amount" in novelty.summary


def test_an_amount_just_past_a_power_of_ten_is_no_news(series):
    assert series.on(plus(logins(3), 3, amount=101)).novelties == []


def test_a_column_that_is_no_feature_takes_part_unless_it_is_ignored():
    tonight = plus(logins(2), 8, host="dogwood")
    for fields, sizes in (({"features": ["app", "amount"]}, [8]), ({"ignore": ["host"]}, [])):
        assert [one.size for one in Series(logins(0), logins(1), **fields).on(tonight).novelties] == sizes


def test_a_host_that_falls_silent(series):
    (silence,) = series.on(logins(3).filter(pl.col("host") != "birch")).silences
    assert (silence.where, silence.count) == ({"host": "birch"}, 0) and 180 < silence.usual < 220
    assert silence.summary.startswith("No rows of host birch. Each of the last 3 jobs had some")


def test_a_user_and_their_address_are_one_silence(series):
    (silence,) = series.on(logins(3).filter(pl.col("src_ip") != "192.0.2.5")).silences
    assert silence.where == {"user": "user04@example.org", "src_ip": "192.0.2.5"}


def test_a_short_job_does_not_miss_what_it_had_no_room_for(series):
    assert series.on(logins(3, rows=20)).silences == []
    assert series.on(logins(4, rows=3)).silences == []


def test_brute_force_stands_out_among_passers_by_each_time():
    series = Series(sshd(0), sshd(1), sshd(2))
    for day, count in ((3, 150), (4, 0), (5, 45), (6, 0), (7, 100)):
        address = f"203.0.113.{day}"
        novelties = series.on(sshd(day, *failures(address, count))).novelties
        assert [(one.evidence[0].where, one.size) for one in novelties] == [
            ({"message.ip": address}, count)
        ] * bool(count)


def test_an_incident_with_several_kinds_of_lines_is_one_finding():
    probes = [f"Invalid user guest{number} tried from 203.0.113.9" for number in range(30)]
    tonight = sshd(3, *failures("203.0.113.9", 60), *probes, accepted("203.0.113.9"))
    (novelty,) = Series(sshd(0), sshd(1), sshd(2)).on(tonight).novelties
    assert novelty.size == 91 and len(novelty.evidence) > 1


def test_what_one_actor_does_within_minutes_is_one_finding(series):
    tonight = logins(3)
    for minute, app in enumerate(("shell", "vault", "printer")):
        tonight = plus(
            tonight, 4, at=5000 + 90 * minute, app=app, user="user02@example.org", src_ip="192.0.2.3"
        )
    tonight = plus(tonight, 4, at=5100, app="payroll", user="user11@example.org", src_ip="192.0.2.12")
    assert sorted(one.size for one in series.on(tonight).novelties) == [4, 12]


@pytest.mark.parametrize("later", [5, 2000], ids=["meanwhile", "later"])
def test_three_alerts_do_not_hide_behind_thirty_of_the_same_host(series, later):
    actor = {"user": "user02@example.org", "src_ip": "192.0.2.3", "host": "alder"}
    tonight = plus(
        plus(logins(3), 29, at=5000, app="probe", **actor), 3, at=5000 + later, app="sudo", **actor
    )
    assert [(one.evidence[0].where, one.size) for one in series.on(tonight).novelties] == [
        ({"app": "probe"}, 29),
        ({"app": "sudo"}, 3),
    ]


@pytest.mark.parametrize(
    "scan", [{"app": "scanner"}, {"result": "missing"}], ids=["another tool", "the same tool"]
)
def test_a_few_commands_do_not_hide_in_a_scan(series, scan):
    actor = {"user": "user02@example.org", "src_ip": "203.0.113.66"}
    commands = {"app": "shell"} if "app" in scan else scan | {"app": "shell"}
    tonight = plus(plus(logins(3), 3000, at=5000, **actor, **scan), 33, at=6000, **actor, **commands)
    large, small = series.on(tonight).novelties
    assert (large.size, series.rows(small)) == (3000, list(range(3600, 3633)))


def test_a_rare_act_counts_against_an_actor_that_is_under_suspicion():
    actor = {"user": "user02@example.org", "src_ip": "192.0.2.3"}
    series = Series(plus(logins(0), 1, app="sudo", **actor), logins(1), logins(2), logins(3))
    with_sudo = plus(logins(4), 3, at=9000, app="sudo", **actor)
    assert Series(plus(logins(0), 1, app="sudo", **actor), logins(1), logins(2)).on(with_sudo).novelties == []
    _scan, sudo = series.on(plus(with_sudo, 900, at=5000, app="scanner", **actor)).novelties
    assert series.rows(sudo) == [600, 601, 602]
    assert len({str(entry.where) for entry in sudo.evidence}) == len(sudo.evidence)


def test_an_upgrade_of_a_browser_is_no_news_but_another_program_is():
    def requests(day, version):
        systems = ["Windows NT 10.0; Win64", "X11; Linux x86_64", "Macintosh; Intel Mac OS X 10.15"]
        agents = [
            f"Mozilla/5.0 ({system}; rv:{version}.0) Gecko/20100101 Firefox/{version}.0" for system in systems
        ]
        return logins(day).with_columns(user_agent=pl.Series(agents * 200))

    series = Series(requests(0, 86), requests(1, 86))
    result = series.on(plus(requests(2, 87), 6, user_agent="sqlmap/1.8"))
    assert [one.evidence[0].where for one in result.novelties] == [{"user_agent": "sqlmap/1.8"}]
    assert result.silences == []


def test_random_temporary_paths_are_no_news_but_a_new_kind_of_path_is():
    def files(day, planted=0):
        rng = np.random.default_rng(day)
        rows = [("build", f"/tmp/cc{number:08x}.o") for number in rng.integers(2**32, size=150)]
        rows += [("java", f"/tmp/hsperf/{number}") for number in rng.integers(30_000, size=150)]
        rows = [*rng.permutation(rows).tolist(), *[["build", "/etc/cron.d/refresh"]] * planted]
        return pl.DataFrame(rows, ["process", "path"], orient="row")

    series = Series(files(0))
    assert series.on(files(1)).novelties == []
    (novelty,) = series.on(files(2, planted=5)).novelties
    assert novelty.size == 5 and "/etc/cron.d/refresh" in novelty.summary


def test_many_names_within_one_new_domain_are_one_finding():
    def queries(day, tunnel=0):
        rng = np.random.default_rng(day)
        names = [f"www.site{number}.example" for number in rng.integers(10**6, size=500)]
        names += [f"{number:x}.t.tunnel.test" for number in rng.integers(2**40, size=tunnel)]
        return pl.DataFrame({"query": names, "type": rng.choice(["A", "AAAA"], len(names))})

    (novelty,) = Series(queries(0), queries(1)).on(queries(2, tunnel=80)).novelties
    assert evidence(novelty)[0] == ("new", {"query": {"contains": ".tunnel.test"}}, 80, 0)


def test_a_login_at_an_odd_hour_if_the_hour_is_asked_for():
    def by_day(day):
        return logins(day).with_columns(ts=START + DAY * day + 8 * 3600 + pl.col("ts") % (9 * 3600))

    series = Series(by_day(0), by_day(1), features=["ts.hour", "app", "amount"])
    tonight = by_day(2)
    tonight[0, "ts"] = START + DAY * 2 + 3 * 3600
    (novelty,) = series.on(tonight).novelties
    assert series.rows(novelty) == [0] and "ts.hour" in novelty.summary
    assert series.last.labels["anomaly"][0] > 0.99


def test_another_letter_case_or_spelling_of_an_address_is_no_news():
    def with_address(day, spelling):
        return plus(logins(day), 20, user="user00@example.org", src_ip=spelling)

    series = Series(with_address(0, "2001:db8::9"), with_address(1, "2001:db8::9"))
    result = series.on(
        with_address(2, "2001:0DB8:0:0:0:0:0:9").with_columns(pl.col("host").str.to_uppercase())
    )
    assert (result.novelties, result.silences) == ([], [])


def test_a_job_says_which_columns_it_could_not_compare(series):
    result = series.on(logins(3).drop("user", "src_ip", "host", "app"))
    compared = series.last.compared_columns
    assert (compared.columns, compared.missing) == (["result", "amount"], ["user", "src_ip", "host", "app"])
    assert series.warnings() == ["few_columns_compared"]
    assert result.silences == []


def test_the_memory_is_bounded_however_many_values_a_column_has(monkeypatch):
    monkeypatch.setattr(tally, "MOST_ITEMS_OF_FIELD", 300)
    monkeypatch.setattr(known, "MOST_ITEMS_OF_FIELD", 300)
    monkeypatch.setattr(known, "MOST_ITEMS", 1000)

    def with_peers(day):
        return logins(day).with_columns(
            dst_ip=pl.Series([f"10.{day}.{row // 200}.{row % 200}" for row in range(600)])
        )

    series = Series(*map(with_peers, range(4)))
    items = series.past.memory.counted.items
    assert items.height <= 1000 and items["field"].value_counts()["count"].max() <= 300
    assert [
        one.size for one in series.on(plus(with_peers(4), 1, app="shell", dst_ip="10.9.9.9")).novelties
    ] == [1]


def test_two_sources_on_one_host_at_one_time_are_two_findings(series):
    tonight = plus(logins(3), 9, at=5000, user="user07@example.org", src_ip="203.0.113.5", host="alder")
    tonight = plus(tonight, 9, at=5100, user="newcomer@example.org", src_ip="192.0.2.99", host="alder")
    assert [one.size for one in series.on(tonight).novelties] == [9, 9]


def test_a_few_commands_from_one_address_are_one_finding_whenever_they_come(series):
    tonight = plus(
        logins(3), 4, user="user07@example.org", src_ip="192.0.2.8", app=["whoami", "uname", "passwd", "curl"]
    )
    assert [one.size for one in series.on(tonight).novelties] == [4]


def test_a_flood_of_new_values_is_one_finding(series):
    addresses = [f"10.9.{number // 200}.{number % 200}" for number in range(2500)]
    tonight = plus(logins(3, rows=6000), 2500, src_ip=addresses)
    assert [one.size for one in series.on(tonight).novelties] == [2500]


def test_a_value_that_was_nearly_listed_stays_new():
    series = Series(logins(0))
    assert series.on(plus(logins(1), 1, src_ip="203.0.113.5")).novelties == []
    assert [one.size for one in series.on(plus(logins(2), 4, src_ip="203.0.113.5")).novelties] == [4]


def test_a_grouped_job_finds_a_second_address_and_a_silent_user():
    series = Series(logins(0), logins(1), logins(2), group_by=["user"])
    tonight = plus(logins(3), 5, user="user08@example.org", src_ip="203.0.113.5")
    result = series.on(tonight.filter(pl.col("user") != "user01@example.org"))
    assert ["user08@example.org"] in [[example.id for example in one.examples] for one in result.novelties]
    assert {"user": "user01@example.org"} in [silence.where for silence in result.silences]


def test_passers_by_are_no_news_even_after_one_job():
    novelties = Series(sshd(0)).on(sshd(1, *failures("203.0.113.9", 60))).novelties
    assert [one.size for one in novelties] == [60]
