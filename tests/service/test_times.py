"""Times of whole and sharded jobs, of their conditions and children, and in predict."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from shark_engine.tables.pieces.cutting import ROW_BYTES

pytestmark = pytest.mark.parametrize("sharded", [False, True], ids=["whole", "sharded"])


@pytest.fixture
def run(api, store, finish, sharded):
    def job_on(lines, **fields):
        table = "\n".join(lines).encode()
        if sharded:
            weight = len(table) + ROW_BYTES * len(lines)
            store.settings = store.settings.model_copy(update={"shard_bytes": int(weight / 6.5)})
        job = finish(api.submit(table, **{"k": 2, "restarts": 1, **fields}))
        assert (job["result"]["sharding"] is not None) == sharded
        return job

    return job_on


def every(start, count, **step):
    return [start + index * timedelta(**step) for index in range(count)]


def rows(times, spelling):
    sizes = np.random.default_rng(0).integers(100, 900, len(times))
    cells = zip(times, sizes, strict=True)
    return ["time,bytes,proto", *(f"{one:{spelling}},{size},{'tu'[size % 2]}p" for one, size in cells)]


def span(job):
    clusters = [one for one in job["result"]["clusters"] if one["first_seen"]]
    return min(one["first_seen"] for one in clusters), max(one["last_seen"] for one in clusters)


def predicted(api, job, lines):
    answer = api.post(job["links"]["predict"], files={"file": "\n".join(lines).encode()})
    assert answer.status_code == 200, answer.text
    return [one["values"] for one in answer.json()["items"]]


@pytest.mark.slow
def test_a_log_crosses_new_year(api, run, finish, labels):
    lines = rows(every(datetime(2018, 12, 31, 23, 58), 6000, minutes=1), "%b %e %T")
    job = run(lines, year=2018, where=json.dumps({"time": {"lt": "2019-01-04T00:00:00Z"}}))
    assert span(job) == ("2018-12-31T23:58:00Z", "2019-01-03T23:59:00Z")
    assert labels(job, where=json.dumps({"time": {"lt": "2019-01-01T00:00:00Z"}}))["row"].to_list() == [0, 1]
    child = finish(api.post("/v1/jobs", json={"parent_job_id": job["id"], "parent_cluster": 0, "k": 2}))
    opened = job["result"]["clusters"][0]
    assert span(child) == (opened["first_seen"], opened["last_seen"])


@pytest.mark.slow
def test_the_year_follows_from_the_creation_and_is_kept(run):
    yesterday = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    times = every(yesterday, 3000, hours=-2)
    job = run(rows(times, "%b %e %T"))
    assert span(job) == (f"{times[-1]:%FT%TZ}", f"{times[0]:%FT%TZ}")
    assert job["spec"]["year"] == times[-1].year
    assert [one["code"] for one in job["result"]["warnings"]].count("year_assumed") == 1


@pytest.mark.slow
def test_predict_follows_on(api, run):
    job = run(rows(every(datetime(2021, 11, 20), 3000, minutes=9), "%b %e %T"), year=2021, window="1d")
    for day in (datetime(2021, 11, 22), datetime(2022, 1, 3), datetime(2022, 8, 1), datetime(2021, 11, 2)):
        assert predicted(api, job, rows([day], "%b %e %T"))[0]["window_start"] == f"{day:%FT%TZ}"


@pytest.mark.slow
def test_windows_follow_the_zone_through_a_change_of_clocks(run, labels):
    zone = ZoneInfo("America/New_York")
    times = every(datetime(2024, 11, 1, 4, tzinfo=UTC), 97 * 30, minutes=2)
    lines = rows([one.astimezone(zone) for one in times], "%F %T")
    days = labels(run(lines, window="1d", time_zone=zone.key), columns="events").sort("id")
    assert days["events"].to_list() == [720, 720, 750, 720]
    assert days["id"][0] == "2024-11-01T04:00:00Z"
    assert (
        labels(run(lines, window="1h", time_zone=zone.key), columns="events")["events"].to_list() == [30] * 97
    )


@pytest.mark.slow
def test_a_w3c_log_is_in_gmt(run):
    times = every(datetime(2025, 2, 3, 10), 3000, seconds=1)
    lines = [f"{one:%F %T} GET {index % 7 * 100}" for index, one in enumerate(times)]
    job = run(["#Version: 1.0", "#Fields: date time cs-method sc-bytes", *lines], time_zone="Asia/Seoul")
    assert span(job) == ("2025-02-03T10:00:00Z", "2025-02-03T10:49:59Z")


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["impute", "error"])
def test_an_outage_stands_out(api, run, finish, labels, missing):
    times = [
        one for one in every(datetime(2025, 5, 1), 4800, minutes=1.5) if (one.day, one.hour // 4) != (3, 2)
    ]
    lines = rows(times, "%FT%TZ")
    job = run(lines, window="1h", missing=missing)
    found = labels(job, columns="events")
    silent = [f"2025-05-03T{hour:02}:00:00Z" for hour in range(8, 12)]
    assert found.height == 120
    assert sorted(found.filter(events=0)["id"]) == silent
    assert sorted(found.filter(cluster=1)["id"]) == silent
    rule = job["result"]["clusters"][1]["rule"]
    assert sorted(labels(job, where=json.dumps(rule["where"]))["id"]) == silent
    assert labels(job, unit="event")["cluster"].to_list() == [0] * len(times)
    assert api.get(job["links"]["report"]).status_code == 200
    row = found.filter(events=0)["row"][0]
    assert api.post(job["links"]["explain"], json={"row": row}).json()["cluster"] == 1
    assert [one["window_start"] for one in predicted(api, job, lines) if not one["events"]] == silent
    child = finish(api.post("/v1/jobs", json={"parent_job_id": job["id"], "parent_cluster": 0, "k": 2}))
    assert labels(child)["id"].equals(found["id"])
    assert labels(child)["cluster"].is_null().equals(found["cluster"] == 1)


@pytest.mark.slow
def test_an_empty_window_has_its_own_hour(run):
    times = [one for one in every(datetime(2025, 5, 1), 3000, minutes=2) if (one.day, one.hour) != (2, 5)]
    job = run(rows(times, "%FT%TZ"), window="1h", numeric="time.hour", missing="error")
    assert job["result"]["rows"] == 100


@pytest.mark.slow
def test_a_date_without_a_year_beside_a_time_of_day(api, run):
    def lines(times):
        return ["day,clock,bytes", *(f"{one:%b %d,%T},{index % 11}" for index, one in enumerate(times))]

    job = run(
        lines(every(datetime(2019, 12, 30), 4320, minutes=1)), year=2019, time_column="clock", window="1h"
    )
    assert span(job) == ("2019-12-30T00:00:00Z", "2020-01-01T23:59:00Z")
    assert predicted(api, job, lines([datetime(2020, 2, 29)]))[0]["window_start"] == "2020-02-29T00:00:00Z"


@pytest.mark.slow
def test_a_short_year_may_come_first(run):
    job = run(rows(every(datetime(2023, 8, 2), 3000, minutes=4), "%y/%m/%d %T"))
    assert span(job) == ("2023-08-02T00:00:00Z", "2023-08-10T07:56:00Z")
