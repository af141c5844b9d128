"""The rules of a series, and their backtests on its stored jobs."""

import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest
import yaml

from shark_engine.results.rule_files import SeriesRuleOptions
from shark_engine.series import judged_conditions
from shark_store import series_rules
from tests.engine.series.logs import accepted, sshd
from tests.samples import night

RULES = "/v1/series/dmz/rules"


@pytest.fixture
def run(api, work):
    def job(frame, **fields):
        made = api.submit(frame.write_csv().encode(), **{"k": 2, "restarts": 1} | fields).json()
        work()
        return api.job(made)

    return job


def rows_in_sqlite(frame, sql):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE log ({', '.join(frame.columns)})")
        database.executemany(f"INSERT INTO log VALUES ({', '.join('?' * frame.width)})", frame.rows())
        return [row for (row,) in database.execute(f"SELECT rowid - 1 FROM log WHERE {sql}")]


def test_a_backtest_counts_what_the_jobs_that_still_exist_have(api, run):
    earlier = [run(night(day), series="dmz") for day in range(3)]
    api.delete(earlier[1]["links"]["self"])
    result = run(night(3, tool=15), series="dmz")["result"]
    assert result["novelties"][0]["rule"]["backtest"] == {"jobs": 2, "rows": 1200, "hits": 0}
    rule = result["clusters"][0]["rule"]
    query = {"where": json.dumps(rule["where"])}
    found = sum(len(api.get(job["links"]["labels"], params=query).json()) for job in earlier[::2])
    assert rule["backtest"]["hits"] == found > 0


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"damaged")])
def test_a_damaged_job_does_not_stop_its_series(run, store, damage):
    run(night(0), series="dmz")
    (table,) = store.settings.data_dir.rglob("table.parquet")
    damage(table)
    assert run(night(1), series="dmz")["result"]["clusters"][0]["rule"]["backtest"]["jobs"] == 0


def test_there_is_no_backtest_outside_a_series(run):
    alone = run(night(0))
    following = run(night(1, tool=15), previous_job_id=alone["id"])["result"]
    groups = [*alone["result"]["clusters"], *following["clusters"], following["novelties"][0]]
    assert [group["rule"]["backtest"] for group in groups] == [None] * 5


@pytest.mark.slow
def test_a_malicious_rule_outlives_its_jobs_and_runs_on_the_source(api, run):
    dumps = [f"Secret store  was exported to /tmp/dump{number}.bin" for number in range(12)]
    attack = sshd(2, *dumps, accepted("192.0.2.1"))
    jobs = [run(frame, series="dmz") for frame in (sshd(0), sshd(1), attack, sshd(3))]
    (finding,) = jobs[2]["result"]["novelties"]
    assert api.get(RULES, params={"verdict": "malicious"}).json() == []
    api.patch(f"/v1/series/dmz/clusters/{finding['key']}", json={"verdict": "malicious", "name": "Export"})
    for job in jobs:
        api.delete(job["links"]["self"])

    assert api.get(RULES, params={"verdict": "malicious"}).json() == [
        {"key": finding["key"], "rule": finding["rule"]}
    ]
    everything = {entry["key"] for entry in api.get(RULES).json()}
    assert everything == {group["key"] for group in api.get("/v1/series/dmz/clusters").json()}
    sql = api.get(RULES, params={"cluster": finding["key"], "format": "sql"}).text
    assert rows_in_sqlite(attack, sql) == list(range(attack.height - 13, attack.height - 1))
    (sigma,) = yaml.safe_load_all(api.get(RULES, params={"verdict": "malicious", "format": "sigma"}).text)
    assert (sigma["title"], sigma["level"]) == ("Export", "high")


def test_a_condition_is_its_own_rule_with_a_backtest_and_a_caution_in_every_export(api, run):
    frame = night(0)
    run(frame, series="dmz")
    where = {"src_ip": frame["src_ip"][0]}
    for verdict, condition in (("suspicious", where), ("benign", {"dst_port": 53})):
        api.post("/v1/series/dmz/clusters", json={"where": condition, "verdict": verdict})
    (entry,) = api.get(RULES, params={"verdict": ["malicious", "suspicious"]}).json()
    hits = (frame["src_ip"] == where["src_ip"]).sum()
    assert (entry["rule"]["where"], entry["rule"]["backtest"]) == (
        where,
        {"jobs": 1, "rows": 600, "hits": hits},
    )
    for language in ("sql", "spl", "kql", "sigma", "dsl"):
        for chosen in ({"cluster": entry["key"]}, {"verdict": "suspicious"}):
            assert "rests only on an address" in api.get(RULES, params={"format": language} | chosen).text


def test_a_rule_keeps_the_grouping_and_filter_that_it_was_made_with(api, run):
    grouped = run(night(0), series="dmz", group_by="src_ip", where=json.dumps({"dst_port": {"gt": 22}}))
    key = grouped["result"]["clusters"][0]["key"]
    query = {"cluster": key, "format": "sql"}
    before = api.get(RULES, params=query).text
    run(night(1), series="dmz")
    assert "GROUP BY" in before and api.get(RULES, params=query).text == before
    assert "Export it alone" in api.get(RULES, params={"format": "sql"}).text
    condition = {"where": {"src_ip": "10.0.0.1"}, "verdict": "malicious"}
    query["cluster"] = api.post("/v1/series/dmz/clusters", json=condition).json()["key"]
    assert "dst_port" not in api.get(RULES, params=query).text


def test_the_series_keeps_no_cell_of_an_ignored_column_for_its_exports(run, store):
    secrets = ["12", *(f"hunter-{row}" for row in range(599))]
    run(night(0).with_columns(password=pl.Series(secrets)), series="dmz", ignore="password")
    (source,) = store.settings.data_dir.rglob("source.json")
    assert "password" in source.read_text() and "hunter" not in source.read_text()


def test_very_many_conditions_are_tried_on_fewer_rows(api, run, monkeypatch, store):
    run(night(0), series="dmz")
    api.post("/v1/series/dmz/clusters", json={"where": {"dst_port": 53}, "verdict": "malicious"})
    monkeypatch.setattr(judged_conditions, "_MOST_CELLS_TESTED", 250)
    (entry,) = json.loads(series_rules.write(store, "dmz", "", SeriesRuleOptions(verdict=["malicious"])))
    assert entry["rule"]["backtest"]["rows"] == 200


def test_bad_requests_name_their_cause(api, run):
    run(night(0), series="dmz")
    for path, query, status, words in (
        ("/v1/series/other/rules", {}, 404, "no series 'other'"),
        (RULES, {"cluster": "n-0"}, 404, "no cluster or novelty 'n-0'"),
        (RULES, {"verdict": "evil"}, 422, "verdict: Input should be 'benign', 'suspicious' or 'malicious'"),
        (RULES, {"format": "yara"}, 422, "'sigma' or 'dsl'"),
        (RULES, {"format": "sql", "dialect": "oracle"}, 422, "'standard', 'mysql', 'clickhouse' or 'spark'"),
    ):
        answer = api.get(path, params=query)
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text


def test_a_series_whose_first_job_has_not_ended_has_no_rules(api):
    api.submit(night(0).write_csv().encode(), series="dmz")
    assert api.get(RULES).json() == []
