"""A verdict covers what was shown, and no more."""

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.series.judged_conditions import check_judged_condition, summary_of_condition
from shark_engine.series.predict import predict_in_series
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from tests.engine.series.logs import Series, accepted, failures, logins, plus, sshd
from tests.samples import night

STRANGER = "203.0.113.9"


@pytest.fixture
def series():
    return Series(logins(0), logins(1))


def test_a_login_that_succeeds_is_not_cleared_by_failures_that_were():
    series = Series(sshd(0), sshd(1), sshd(2))
    (scanner,) = series.on(sshd(3, *failures(STRANGER, 60))).novelties
    series.judge(scanner.key, "benign")
    series.judge_clusters("benign")
    result = series.on(sshd(4, *failures(STRANGER, 60), accepted(STRANGER)))
    assert series.verdicts()[-61:] == ["benign"] * 60 + [None]
    assert [series.rows(one) for one in result.novelties] == [[result.rows - 1]]


def test_benign_clusters_clear_routine_rows_but_none_of_an_intruder():
    series = Series(sshd(0), sshd(1), sshd(2))
    series.judge_clusters("benign")
    series.on(sshd(3, *failures(STRANGER, 60), accepted(STRANGER)))
    assert series.verdicts()[:-61].count("benign") >= 0.9 * len(series.verdicts()[:-61])
    assert set(series.verdicts()[-61:]) == {None}


def test_the_other_rows_of_a_known_actor_that_surges_are_not_cleared(series):
    series.judge_clusters("benign")
    tonight = plus(logins(2), 300, user="user07@example.org", src_ip="192.0.2.8", result="denied")
    series.on(tonight)
    is_benign = series.last.labels["verdict"].eq_missing("benign")
    assert is_benign.equals(tonight["user"] != "user07@example.org", check_names=False)


def test_a_benign_finding_that_grows_a_hundredfold_is_reported(series):
    (small,) = series.on(plus(logins(2), 5, app="backup")).novelties
    series.judge(small.key, "benign")
    assert series.on(plus(logins(3), 6, app="backup")).novelties == []
    (surge,) = series.on(plus(logins(4), 500, app="backup")).novelties
    assert surge.evidence[0].kind == "surge" and "benign" not in series.verdicts()


def test_a_verdict_does_not_grow_with_its_cluster_until_it_is_given_again(series):
    shell = {
        "app": "shell",
        "user": "user02@example.org",
        "src_ip": "192.0.2.3",
        "host": "alder",
        "result": "allowed",
        "amount": 20,
    }
    series.judge_clusters("benign")
    for day in range(2, 8):
        series.on(plus(logins(day), 2, **shell))
    assert series.last.result.recurring == [] and series.verdicts()[-3:] == ["benign", None, None]
    series.judge_clusters("benign")
    series.on(plus(logins(8), 2, **shell))
    assert series.verdicts()[-2:] == ["benign", "benign"]


def scanned(day, address=STRANGER):
    frame = plus(logins(day), 2000, at=5000, src_ip=address, app="scanner", amount=list(range(2000)))
    return plus(frame, 30, at=7100, src_ip=address, app="shell")


@pytest.mark.parametrize("day", [2, 3], ids=["the same file", "another night"])
def test_each_malicious_finding_finds_all_its_rows_again(series, day):
    rows = {novelty.key: series.rows(novelty) for novelty in series.on(scanned(2)).novelties}
    assert sum(map(len, rows.values())) == 2030
    for key in rows:
        series.judge(key, "malicious")
    assert {novelty.key: series.rows(novelty) for novelty in series.on(scanned(day)).novelties} == rows
    assert series.verdicts() == [None] * 600 + ["malicious"] * 2030


def test_a_malicious_finding_finds_its_like_from_another_address_for_good(series):
    (found,) = series.on(plus(logins(2), 20, src_ip=STRANGER, app="shell")).novelties
    series.judge(found.key, "malicious")
    for day in range(3, 10):
        result = series.on(plus(logins(day), 1, src_ip=f"198.51.100.{day}", app="shell"))
        assert ([(one.key, one.size) for one in result.novelties], result.recurring) == ([(found.key, 1)], [])


def test_a_malicious_surge_does_not_condemn_the_usual_rows(series):
    (surge,) = series.on(plus(logins(2), 400, user="user07@example.org", src_ip="192.0.2.8")).novelties
    series.judge(surge.key, "malicious")
    assert series.on(logins(3)).novelties == [] and set(series.verdicts()) == {None}


def test_a_bad_verdict_outranks_a_benign_one(series):
    series.judge_clusters("benign")
    series.judge_condition({"app": "wiki"}, "benign")
    key = series.judge_condition({"src_ip": {"network": "192.0.2.0/30"}}, "suspicious")
    tonight = logins(2)
    (listed,) = series.on(tonight).novelties
    is_inside = tonight["src_ip"].is_in(["192.0.2.1", "192.0.2.2", "192.0.2.3"])
    assert (listed.key, listed.size) == (key, is_inside.sum()) and listed.rule
    assert series.verdicts() == ["suspicious" if inside else "benign" for inside in is_inside]


def test_a_benign_condition_answers_its_own_evidence_and_no_other(series):
    series.judge_condition({"src_ip": STRANGER}, "benign")
    result = series.on(plus(plus(logins(2), 50, src_ip=STRANGER), 4, src_ip=STRANGER, app="shell"))
    assert [one.evidence[0].where for one in result.novelties] == [{"app": "shell"}]
    assert series.verdicts() == [None] * 600 + ["benign"] * 50 + [None] * 4


def test_a_condition_on_a_column_that_the_job_lacks_finds_no_row(series):
    series.judge_condition({"host": {"not_in": ["alder", "birch", "cedar"]}}, "malicious")
    result = series.on(logins(2).drop("host"))
    assert (result.novelties, series.warnings()) == ([], ["verdict_uncertain"])


@pytest.mark.parametrize(
    ("where", "code", "words"),
    [
        (
            {"hots": "alder"},
            "unknown_column",
            "'hots', which no job of the series has had. Did you mean 'host'",
        ),
        ({"host": {"like": "a"}}, "invalid_condition", "like"),
        ({"amount": {"network": "10.0.0.0/8"}}, "invalid_condition", "amount"),
        ({}, "invalid_condition", "must test a column"),
        ([], "invalid_condition", "must test a column"),
    ],
)
def test_a_condition_that_cannot_be_judged(series, where, code, words):
    with pytest.raises(InputError) as raised:
        check_judged_condition(where, series.past.memory.info)
    assert raised.value.code == code and words in raised.value.detail


def test_a_condition_in_words():
    where = [{"user": ["a", "b"], "bytes": {"gte": 1000, "lt": 2e6}}, {"note": {"missing": True}}]
    assert (
        summary_of_condition(where)
        == "Rows of user a or b with bytes at least 1,000 and below 2,000,000 or note missing."
    )


def test_new_rows_get_the_verdicts_that_a_job_would_give_them(series):
    (found,) = series.on(plus(logins(2), 10, app="shell")).novelties
    series.judge(found.key, "malicious")
    series.judge_clusters("benign")
    rows = plus(plus(logins(3, rows=5), 1, app="shell"), 1, src_ip=STRANGER)
    labels = predict_in_series(series.last.model, series.past, from_frame(rows)).labels
    assert labels["verdict"].to_list() == ["benign"] * 5 + ["malicious", None]
    assert labels["novelty"].to_list() == [None] * 5 + [found.key, None]
    keys = pl.Series([cluster.key for cluster in series.last.result.clusters])
    assert labels["key"].to_list() == keys.gather(labels["cluster"]).to_list()


def test_findings_and_verdicts_of_a_grouped_job():
    def sprayed(day):
        return plus(logins(day), 200, src_ip=STRANGER, result="denied")

    series = Series(logins(0), logins(1), group_by=["src_ip"])
    (found,) = series.on(sprayed(2)).novelties
    assert found.size == 1 and {"src_ip": STRANGER} in [entry.where for entry in found.evidence]
    assert [one.key for one in series.on(sprayed(3)).recurring] == [found.key]
    series.judge(found.key, "malicious")
    series.on(sprayed(4))
    assert series.last.labels.filter(verdict="malicious")["id"].to_list() == [STRANGER]


@pytest.mark.parametrize("verdicts", [("malicious", "benign"), ("benign", "suspicious")])
def test_two_findings_with_opposite_verdicts(series, verdicts):
    def both(day):
        return plus(
            plus(logins(day), 20, app="shell"), 9, user="guest@example.org", src_ip=STRANGER, app="mail"
        )

    for novelty, verdict in zip(series.on(both(2)).novelties, verdicts, strict=True):
        series.judge(novelty.key, verdict)
    series.on(both(3))
    assert (series.verdicts()[600], series.verdicts()[620]) == verdicts


@pytest.mark.parametrize("judged", ["finding", "clusters"])
def test_benign_logins_of_a_few_addresses_do_not_clear_that_of_a_stranger(judged):
    def keyed(address):
        return f"Accepted publickey for deploy from {address} port 50000 ssh2"

    usual = [keyed("192.0.2.50")] * 30
    series = Series(*(sshd(day, *(usual if judged == "clusters" else [])) for day in range(3)))
    for novelty in series.on(sshd(3, *usual)).novelties:
        series.judge(novelty.key, "benign")
    series.judge_clusters("benign")
    tonight = sshd(4, *usual, keyed(STRANGER), keyed("198.51.3.1"))
    series.on(tonight)
    assert series.verdicts()[-3:] == ["benign", None, None]


@pytest.mark.parametrize("verdict", [None, "benign"])
def test_a_brute_force_that_succeeds_is_a_new_finding(series, verdict):
    guess = {"user": "user02@example.org", "src_ip": STRANGER}
    (failing,) = series.on(plus(logins(2), 30, result="denied", **guess)).novelties
    series.judge(failing.key, verdict)
    (success,) = series.on(
        plus(plus(logins(3), 30, result="denied", **guess), 1, result="allowed", **guess)
    ).novelties
    assert series.rows(success) == [630] and success.evidence[0].where == {
        "src_ip": STRANGER,
        "result": "allowed",
    }


def test_a_benign_verdict_on_amounts_holds_for_such_amounts_only(series):
    actor = {"user": "user02@example.org", "src_ip": "192.0.2.3", "app": "mail", "result": "allowed"}
    (large,) = series.on(plus(logins(2), 6, amount=2_000_000, **actor)).novelties
    series.judge(large.key, "benign")
    result = series.on(plus(plus(logins(3), 7, amount=2_300_000, **actor), 2, amount=4 * 10**10, **actor))
    assert [series.rows(one) for one in result.novelties] == [[607, 608]]
    assert series.verdicts()[600:] == ["benign"] * 7 + [None] * 2


def test_a_summary_drops_the_details_that_no_longer_hold(series):
    (found,) = series.on(plus(logins(2), 10, src_ip=STRANGER, user="user02@example.org")).novelties
    series.judge(found.key, "malicious")
    (again,) = series.on(plus(logins(3), 10, src_ip=STRANGER, user="user09@example.org")).novelties
    assert "user02" in found.summary and "user02" not in again.summary


def test_a_bad_cluster_does_not_take_the_rows_of_one_that_it_merges_with():
    series = Series(night(0), k=3)
    series.judge(series.last.result.clusters[0].key, "malicious")
    for day, k in enumerate((2, 3, 3), 1):
        series.spec = Spec(k=k, restarts=1)
        series.on(night(day, ssh=100 * (k == 3), backup=100 * (k != 3)))
        assert series.verdicts() == ["malicious"] * 300 + [None] * 300
        assert series.last.labels["novelty"][300:500].count() == 0


def test_a_row_that_is_new_in_three_restless_columns_is_not_cleared():
    def with_names(day):
        # In each column, another tenth of the rows has a value of its own.
        names = {
            name: [f"{name}{day}x{row}" if row % 10 == place else "usual" for row in range(600)]
            for place, name in enumerate(("file", "folder", "title"))
        }
        return logins(day).hstack(pl.DataFrame(names))

    series = Series(with_names(0), with_names(1), with_names(2))
    series.judge_clusters("benign")
    series.on(plus(with_names(3), 1, file="a", folder="b", title="c"))
    assert series.verdicts()[:600].count("benign") > 570 and series.verdicts()[600] is None
