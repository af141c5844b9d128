"""Tables of several shards, beside the same tables as one."""

import gzip
import io
import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from shark_store import jobs
from shark_store.queue import units
from shark_worker.work import run_next
from tests.engine.series.logs import logins, plus

SMALL, WHOLE = 2**17, 2**30


def flows(rows=12_000, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    return pl.DataFrame(
        {
            "i": np.arange(rows),
            "uid": [f"C{seed}x{row}" for row in range(rows)],
            "ts": [
                (datetime(2024, 5, 14) + timedelta(seconds=7 * row)).isoformat() + "Z" for row in range(rows)
            ],
            "src": [
                f"10.0.{group}.{host}" for group, host in zip(kind, rng.geometric(0.1, rows), strict=True)
            ],
            "proto": np.array(["tcp", "udp", "icmp"])[kind],
            "bytes": (1000 * (1 + 4 * kind) + rng.normal(0, 100, rows)).round().astype(int),
            "seconds": (10 * kind + rng.random(rows)).round(3),
            "label": np.array(["web", "dns", "ping"])[kind],
        }
    )


def parquet(frame, **options):
    frame.write_parquet(file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.fixture
def run(api, store, work):
    def finished(table, shard_bytes=SMALL, **fields):
        store.settings = store.settings.model_copy(
            update={"shard_bytes": shard_bytes, "max_file_bytes": 2**30}
        )
        files = [("file", one) for one in (table if isinstance(table, list) else [("table", table)])]
        answer = api.post("/v1/jobs", files=files, data={"k": 3, "restarts": 1, **fields})
        assert answer.status_code == 202, answer.text
        work()
        job = api.job(answer.json())
        assert job["error"] or (job["result"]["sharding"] is None) == (shard_bytes == WHOLE)
        return job

    return finished


def picked(items, *names):
    return [{name: item[name] for name in names} for item in items]


def test_the_result_is_that_of_one_shard(api, run, labels):
    table = flows().write_csv().encode()
    one, many = run(table, WHOLE, compare="kmeans"), run(table, compare="kmeans")
    exact = ("id", "size", "context", "classes", "first_seen", "last_seen", "timeline")
    assert picked(many["result"]["clusters"], *exact) == picked(one["result"]["clusters"], *exact)
    for name in ("columns", "rows", "timeline", "warnings"):
        assert many["result"][name] == one["result"][name]
    for ours, theirs in zip(many["result"]["clusters"], one["result"]["clusters"], strict=True):
        assert ours["center"]["bytes"] == pytest.approx(theirs["center"]["bytes"], rel=1e-4)
        found = labels(many, where=json.dumps(ours["rule"]["where"]))["cluster"]
        assert (found == ours["id"]).mean() == pytest.approx(ours["rule"]["precision"])
        assert [f"C0x{example['row']}" for example in ours["examples"]] == [e["id"] for e in ours["examples"]]
    sharding = many["result"]["sharding"]
    assert sharding["shards"] > 4 and sharding["sample_rows"] < 5000 and "metrics" in sharding["sampled"]
    ours, theirs = labels(many, columns="*"), labels(one, columns="*")
    assert ours.drop("distance", "anomaly").equals(theirs.drop("distance", "anomaly"))
    assert np.corrcoef(ours["anomaly"], theirs["anomaly"])[0, 1] > 0.8
    assert adjusted_rand_score(labels(many, algorithm="kmeans")["cluster"], ours["cluster"]) == 1
    assert [row["row"] for row in api.get(many["links"]["labels"]).json()] == list(range(12_000))
    explained = api.post(many["links"]["explain"], json={"row": 11_111}).json()
    assert (explained["cluster"], explained["distance"]) == pytest.approx(
        ours[11_111].select("cluster", "distance").row(0)
    )
    assert "shards" in api.get(many["links"]["report"]).text
    assert api.get(many["links"]["rules"], params={"format": "sql"}).status_code == 200

    for query in (
        {"sort": "-bytes"},
        {"sort": "ts", "offset": 5000, "limit": 3000, "columns": "src"},
        {"sort": "-src", "cluster": 1, "limit": 40},
        {"offset": 7000, "limit": 2500},
        {"offset": 900, "limit": 900, "where": '{"proto": "udp"}', "columns": "i"},
        {"offset": 2900, "limit": 51, "cluster": 1, "columns": "i"},
        {"offset": 99_999},
    ):
        assert (
            labels(many, **query)
            .drop("distance", "anomaly")
            .equals(labels(one, **query).drop("distance", "anomaly"))
        )
    assert labels(many, sort="-anomaly")["row"].equals(
        ours.sort("anomaly", descending=True, maintain_order=True)["row"]
    )


@pytest.mark.slow
def test_every_way_of_saving_gives_every_row_once(run, labels, subtests):
    frame = flows(9000).drop("ts", "src")
    noted = frame.with_columns(note=pl.format('a "b",\n{},c\nd', pl.col("i") % 5))
    for name, table, expected in (
        ("quoted line ends", noted.write_csv().encode(), noted),
        ("a title, gzip", gzip.compress(b"Flows\n\n" + frame.write_csv(separator=";").encode()), frame),
        ("JSON Lines", frame.write_ndjson().encode(), frame),
        ("small row groups", parquet(frame, row_group_size=700), frame),
        ("one row group", parquet(frame), frame),
        ("files", [(f"{at}", parquet(part)) for at, part in enumerate(frame.iter_slices(800))], frame),
    ):
        with subtests.test(name):
            job = run(table, SMALL, ignore="note") if expected is noted else run(table, 2**16, ignore="i")
            assert job["result"]["sharding"]["shards"] > 3
            assert labels(job, columns="*")[expected.columns].equals(expected)


@pytest.mark.slow
def test_rows_far_below_a_header_get_its_names(run, labels, subtests):
    frame = flows(6000).select("i", "proto", "bytes", "seconds")
    top, rest = frame[:2000], frame[2000:].select("bytes", "seconds", "i", "proto")

    def joined(mark, *parts):
        return "".join(mark + part.write_csv(separator="\t") for part in parts).encode()

    bare = [
        (f"{at}", part.write_csv(include_header=not at).encode())
        for at, part in enumerate(frame.iter_slices(2900))
    ]
    for name, table in (
        ("Zeek", joined("#fields\t", top, rest[:2000], frame[4000:])),
        ("W3C", joined("#Fields: ", top, rest)),
        ("split", bare),
    ):
        with subtests.test(name):
            assert labels(run(table, 2**16), columns="*")[frame.columns].equals(frame)
    assert run(joined("", top, rest), 2**16)["error"]["code"] == "columns_reordered"


@pytest.mark.slow
def test_subtotals_and_declared_categories_hold_across_shards(run, labels):
    frame = flows().select("proto", "bytes", "seconds")
    sums = (pl.lit("Subtotal").alias("proto"), pl.col("bytes", "seconds").sum())
    parts = [one for part in frame.iter_slices(170) for one in (part, part.select(sums))]
    job = run(pl.concat([*parts, frame.select(sums)]).write_csv().encode(), 2**16)
    assert labels(job, columns="*")[frame.columns].equals(frame)
    assert [one["count"] for one in job["result"]["warnings"] if one["code"] == "skipped_lines"] == [72]

    plans = frame.with_columns(plan=pl.col("bytes") // 4000).to_pandas().astype({"plan": "category"})
    columns = run(plans.to_parquet(), 2**16)["result"]["columns"]
    assert columns[-1]["kind"] == "category"


@pytest.mark.slow
def test_another_table_never_takes_the_place_of_a_shards_rows(run, labels):
    main = flows(3000).select("i", "proto", "bytes", "seconds").write_csv().encode()

    def other(rows, width):
        return pl.DataFrame({f"k{at}": [1] * rows for at in range(width)}).write_csv().encode()

    assert labels(run(main + b"\n" + other(2, 3), 2**15)).height == 3000
    for table in (main + b"\n" + other(40, 76), other(300, 10) + b"\n" + main):
        assert run(table, 2**15)["error"]["code"] == "columns_reordered"


@pytest.mark.slow
def test_late_changes_of_type_are_read_as_in_one_file(run, labels):
    def record(row):
        late = {"late": row % 7, "rare": "x"} if row > 11_990 else {"late": row % 7} if row > 9000 else {}
        stray = "n/a!" if row > 11_500 else row % 11 * 3
        code = f"c{row % 3}" if row > 6000 else f"0{row % 3}"
        late |= {"mixed": str(row % 1500) if row % 4 else f"p{row % 50}"} if row > 9000 else {}
        late |= {"flags": "1b" if row in (7001, 7002, 7003) else ("00", "16")[row % 2]}
        return {"x": row % 3 * 5 + 0.5 * (row == 11_000), "stray": stray, "code": code, **late}

    table = "".join(json.dumps(record(row)).replace(".0,", ",") + "\n" for row in range(12_000)).encode()
    one, many = run(table, WHOLE), run(table, 2**15)
    assert picked(many["result"]["columns"], "name", "kind", "role", "missing") == picked(
        one["result"]["columns"], "name", "kind", "role", "missing"
    )
    assert many["result"]["warnings"] == one["result"]["warnings"]
    assert labels(many, columns="*")[:, 5:].equals(labels(one, columns="*")[:, 5:])
    assert labels(many, sort="-mixed", limit=4000)["row"].equals(
        labels(one, sort="-mixed", limit=4000)["row"]
    )


@pytest.mark.slow
def test_errors_name_their_place_in_the_whole(run):
    lines = flows(20_000).write_csv().splitlines()
    ragged = run("\n".join([*lines[:19_000], "1,2", *lines[19_000:]]).encode(), 2**17)
    assert ragged["error"]["detail"].startswith("Line 19001 has 2 cell")
    gap = flows().with_columns(seconds=pl.when(pl.col("i") != 10_123).then("seconds"))
    assert run(parquet(gap), missing="error")["error"]["row"] == 10_123


@pytest.mark.slow
def test_a_narrow_filter_and_text_work_across_shards(run, labels):
    said = pl.format("user u{} logged in from port {} over {}", pl.col("i") % 90, pl.col("i"), "proto")
    table = parquet(
        flows().with_columns(
            message=pl.when(pl.col("proto") == "udp")
            .then(pl.format("lookup of h{} failed twice", "i"))
            .otherwise(said)
        )
    )
    one, many = (run(table, size, where='{"i": {"gte": 11500}}') for size in (WHOLE, SMALL))
    assert many["result"]["sharding"]["sampled"] == []
    ours, theirs = (labels(job, columns="message.template") for job in (many, one))
    assert ours["cluster"].equals(theirs["cluster"]) and ours["cluster"].count() == 500
    assert ours["message.template"].equals(theirs["message.template"])
    assert many["result"]["warnings"] == one["result"]["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields", [{"group_by": "src"}, {"window": "5m", "where": '{"events": {"gte": 43}}'}]
)
def test_roll_ups_divide_by_key(run, labels, fields):
    table = parquet(flows(), row_group_size=1000)
    one, many = run(table, WHOLE, **fields), run(table, **fields)
    figures = ("row", "cluster", "distance", "anomaly")
    ours, theirs = labels(many, columns="*"), labels(one, columns="*")
    assert ours.sort("id").drop(figures).equals(theirs.sort("id").drop(figures))
    assert ours.sort("id")["cluster"].is_null().equals(theirs.sort("id")["cluster"].is_null())
    assert picked([many["result"]], "rows", "events", "timeline", "columns") == picked(
        [one["result"]], "rows", "events", "timeline", "columns"
    )
    asked = {"unit": "event", "columns": ["i", "events"], "sort": "-i"}
    events = labels(many, **asked)
    assert events.drop(figures[1:]).equals(labels(one, **asked).drop(figures[1:]))
    for cluster in many["result"]["clusters"]:
        assert sum(cluster["timeline"]) == (events["cluster"] == cluster["id"]).sum()


@pytest.mark.slow
def test_a_series_finds_a_few_new_rows_that_the_sample_lacks(api, run, labels):
    def night(seed, planted):
        frame, odd = flows(20_000, seed).drop("label", "ts", "uid"), pl.col("i") % 2500 == 2321
        frame = frame.with_columns(
            proto=pl.when(odd & planted).then(pl.lit("tcp")).otherwise("proto"),
            src=pl.when(odd & planted).then(pl.lit("10.9.9.9")).otherwise("src"),
        )
        frame = frame.with_columns(
            bytes=pl.when(odd & planted).then(7000).otherwise("bytes"),
            seconds=pl.when(odd & planted).then(15.0).otherwise("seconds"),
        )
        return run(parquet(frame), 2**18, series="nightly")

    first, second = night(0, False), night(1, True)
    (novelty,) = second["result"]["novelties"]
    rows = list(range(2321, 20_000, 2500))
    assert labels(second, novelty=novelty["key"])["row"].to_list() == rows
    assert labels(second, novelty=novelty["key"], offset=5, columns="i")["i"].to_list() == rows[5:]
    assert (novelty["size"], novelty["context"][0]["top"]) == (8, [{"value": "10.9.9.9", "count": 8}])
    assert {example["row"] for example in novelty["examples"]} <= set(rows)
    assert picked(second["result"]["clusters"], "key") == picked(first["result"]["clusters"], "key")
    api.patch(f"/v1/series/nightly/clusters/{novelty['key']}", json={"verdict": "malicious"})
    third = night(2, True)
    assert picked(third["result"]["novelties"], "key", "size") == [{"key": novelty["key"], "size": 8}]
    assert labels(third, verdict="malicious")["row"].to_list() == rows
    after = run(parquet(flows(3000, 3).drop("label", "ts", "uid")), WHOLE, previous_job_id=first["id"])
    assert len(after["result"]["changes"]["continued"]) == 3


@pytest.mark.slow
@pytest.mark.parametrize("shard_bytes", [SMALL, WHOLE], ids=["in shards", "whole"])
def test_a_novel_row_does_not_take_its_clusters_benign_verdict(api, run, labels, shard_bytes):
    def night(seed, attacks):
        frame = flows(12_000, seed).drop("i", "label", "ts", "uid")
        attack = frame.head(attacks).with_columns(proto=pl.lit("gre"))
        return run(parquet(pl.concat([frame, attack])), shard_bytes, series="nightly")

    for cluster in night(0, attacks=0)["result"]["clusters"]:
        api.patch(f"/v1/series/nightly/clusters/{cluster['key']}", json={"verdict": "benign"})
    found = labels(night(1, attacks=30))
    assert found["novelty"].is_not_null().to_list() == [False] * 12_000 + [True] * 30
    assert found["verdict"].to_list() == ["benign"] * 12_000 + [None] * 30


@pytest.mark.slow
def test_repeated_units_change_nothing_and_small_jobs_get_their_turn(api, store, run, labels, monkeypatch):
    table = parquet(flows(), row_group_size=1000)
    calm, job, complete, lost, shares = (
        run(table),
        api.submit(table, k=3, restarts=1).json(),
        units.complete,
        set(),
        [],
    )

    def die_once(store, claim, output):
        small_job_waits = 4 <= len(shares) < 7
        if claim.id % 3 or claim.id in lost or small_job_waits:
            return complete(store, claim, output)
        lost.add(claim.id)
        return units.record_crash(store, "test")

    monkeypatch.setattr(units, "complete", die_once)
    while run_next(store, "test", lambda count: None):
        shares.append(jobs.get(store, job["id"]).progress)
        if len(shares) == 4:
            small = api.submit(b"x\n1\n2\n9\n", k=2).json()
        if len(shares) == 7:
            assert api.job(small)["done"]
    assert len(lost) > 4 and shares == sorted(shares) and len(set(shares)) > 10
    assert labels(job).equals(labels(calm))
    assert api.job(job)["result"]["clusters"] == calm["result"]["clusters"]


def test_a_canceled_job_leaves_no_shard(api, store, stored_files):
    store.settings = store.settings.model_copy(update={"shard_bytes": 2**17})
    job = api.submit(parquet(flows()), k=3).json()
    while "table.parquet" not in stored_files():
        assert run_next(store, "test", lambda count: None)
    api.post(job["links"]["cancel"])
    store.empty_trash()
    assert stored_files() == ["source"]


@pytest.mark.slow
@pytest.mark.parametrize("grouping", [{}, {"group_by": "user"}])
def test_vectors_are_clustered_as_in_one_piece(api, run, labels, grouping):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=6000)
    cells = (3 * rng.normal(size=(3, 32))[truth] + rng.normal(size=(6000, 32))).round(4).tolist()
    cells[5400] = cells[5400][:5]
    users = [f"u{kind}-{row % 20}" for row, kind in enumerate(truth)]
    table = pl.DataFrame({"user": users, "v": list(map(json.dumps, cells))}).write_csv().encode()
    fields = {"features": "v", "missing": "drop", **grouping}
    whole, sharded = (run(table, size, **fields) for size in (WHOLE, 2 * SMALL))
    found = [labels(job).sort("id" if grouping else "row")["cluster"] for job in (whole, sharded)]
    assert adjusted_rand_score(*(one.fill_null(-1) for one in found)) == 1
    for job in (whole, sharded):
        (warning,) = [one for one in job["result"]["warnings"] if one["code"] == "unreadable_cells"]
        assert "in row 5400 " in warning["message"]
        assert "about [" in api.get(job["links"]["report"]).text
        assert grouping or labels(job, columns="v")["v"].to_list() == cells


@pytest.mark.slow
@pytest.mark.parametrize("grouping", [{}, {"group_by": "src"}])
def test_parts_of_times_are_those_of_one_piece(run, labels, grouping):
    # The latest time is not the greatest text, and no last row of a shard.
    times = [datetime(2024, 5, 14) + timedelta(minutes=row * 7919 % 12_000 * 13) for row in range(12_000)]
    table = flows().with_columns(ts=pl.Series(times).dt.to_string("%d/%m/%Y %H:%M")).write_csv().encode()
    fields = {
        "features": ["ts.age_days", "ts.hour", "bytes"],
        "where": '{"ts.weekday": {"lt": 6}}',
        **grouping,
    }
    asked = {"columns": ["ts.age_days", "ts.hour", "ts.weekday"], "unit": "event"}
    whole, sharded = (labels(run(table, size, **fields), **asked) for size in (WHOLE, SMALL))
    assert whole["ts.hour"].to_list() == [time.hour for time in times]
    assert whole["ts.age_days"].min() == 0
    assert sharded[asked["columns"]].equals(whole[asked["columns"]])
    assert sharded["cluster"].is_null().to_list() == [time.isoweekday() > 5 for time in times]


@pytest.mark.slow
def test_cells_come_back_as_in_one_piece(api, run):
    rows = np.arange(12_000)
    sent = {
        "agent": np.where(rows < 11_000, rows % 9, np.char.zfill((rows % 9).astype(str), 3)).tolist(),
        "quantity": np.where(rows == 7000, "1 OR 1=1", rows % 500).tolist(),
        "paid": np.where(
            rows < 6000, np.where(rows % 2, "true", "false"), np.where(rows % 2, "yes", "no")
        ).tolist(),
        "fee": [f"${row % 90}" if row < 6000 else f"€{row % 90}" for row in rows],
    }
    table = flows().with_columns(pl.Series(name, cells) for name, cells in sent.items()).write_csv().encode()
    whole, sharded = (run(table, size) for size in (WHOLE, SMALL))
    sent["quantity"] = [int(cell) if cell.isdigit() else cell for cell in sent["quantity"]]
    for job in (whole, sharded):
        back = api.get(job["links"]["labels"], params={"columns": list(sent)}).json()
        assert {name: [label["values"][name] for label in back] for name in sent} == sent
        kinds = {column["name"]: column["kind"] for column in job["result"]["columns"]}
        assert (kinds["quantity"], kinds["paid"]) == ("number", "boolean")
        assert [one["column"] for one in job["result"]["warnings"] if one["code"] == "mixed_units"] == ["fee"]
        asked = {"where": json.dumps({"quantity": "1 OR 1=1"})}
        assert [label["row"] for label in api.get(job["links"]["labels"], params=asked).json()] == [7000]


@pytest.mark.slow
def test_an_address_that_few_messages_hold_is_derived_and_can_be_filtered_on(run):
    messages = [f"worker {row} finished task {row * 7} without any error" for row in range(12_000)]
    for row in (5001, 9002, 9003):
        messages[row] = f"worker {row} lost its connection to 192.0.2.7"
    table = flows().select("bytes", message=pl.Series(messages)).write_csv().encode()
    clusters = run(table)["result"]["clusters"]
    assert "message.ip" in [context["name"] for cluster in clusters for context in cluster["context"]]
    filtered = run(table, k=2, where=json.dumps({"message.ip": "192.0.2.7"}))
    assert sum(cluster["size"] for cluster in filtered["result"]["clusters"]) == 3


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{}, {"group_by": "src"}])
def test_a_rare_message_keeps_its_template_through_a_series(run, fields):
    def night(users):
        messages = [f"worker {row} finished task {row * 7} without any error" for row in range(12_000)]
        for place, user in enumerate(users):
            messages[5001 + place] = f"Invalid user {user} from 192.0.2.7"
        return flows().select("bytes", "src", message=pl.Series(messages)).write_csv().encode()

    run(night(["admin"]), series="nightly", **fields)
    users = ["admin"] * 5500 + ["bob", "carol", "dave", "erin"] * 300
    clusters = run(night(users), series="nightly", **fields)["result"]["clusters"]
    contexts = [context for cluster in clusters for context in cluster["context"]]
    shown = {top["value"] for context in contexts for top in context["top"]}
    assert "Invalid user admin from <*>" in shown


@pytest.mark.slow
def test_findings_in_shards_are_those_of_one_shard_and_count_once(api, run, labels):
    usual = [logins(day, rows=9000) for day in range(2)]
    tonight = plus(logins(2, rows=9000), 2000, user="user07@example.org", src_ip="192.0.2.8", result="denied")
    tonight = plus(tonight, 3, src_ip="203.0.113.66").filter(pl.col("user") != "user11@example.org")
    tonight = tonight.sample(fraction=1, shuffle=True, seed=0)
    found = {}
    for shard_bytes in (SMALL, WHOLE):
        name = f"s{shard_bytes}"
        *_, job, again = [
            run(parquet(frame), shard_bytes, series=name) for frame in (*usual, tonight, tonight)
        ]
        result = job["result"]
        found[shard_bytes] = (
            [(one["size"], one["evidence"][0]) for one in result["novelties"]],
            result["silences"],
        )
        for novelty in result["novelties"]:
            lead = novelty["evidence"][0]
            assert labels(job, where=json.dumps(lead["where"])).height == lead["count"]
        assert again["result"]["series"]["repeats"] == job["id"]
        assert labels(again)["novelty"].equals(labels(job)["novelty"])
        assert [len(one["history"]) for one in again["result"]["novelties"]] == [1, 1]
        assert api.get(f"/v1/series/{name}").json()["jobs"] == 3
    assert found[SMALL] == found[WHOLE]
    novelties, (silence,) = found[SMALL]
    assert [lead["kind"] for _, lead in novelties] == ["surge", "new"]
    assert silence["where"] == {"user": "user11@example.org", "src_ip": "192.0.2.12"}
