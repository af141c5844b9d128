import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.results import gather
from shark_engine.results.export import LabelOptions, write_labels
from shark_engine.results.layout import MAIN, write_one_shard
from shark_engine.results.parts import JobLabels
from shark_engine.results.rows import KeptRows, ReaderFacts
from shark_engine.results.stored import StoredJob
from shark_engine.tables import ReadOptions

FIELDS = ["row", "id", "cluster", "distance", "anomaly"]


@pytest.fixture
def small_batches(monkeypatch):
    for name, value in {"_CELLS": 40, "_BATCH_ROWS": 4, "LEAST_ROW_GROUP": 6}.items():
        monkeypatch.setattr(gather, name, value)


def labels_for(rows):
    row = pl.int_range(rows, dtype=pl.Int64)
    return pl.select(row=row, id=pl.format("g{}", row), cluster=row % 3, distance=row / 2, anomaly=row / rows)


def written(frame, kept=None, **options):
    return b"".join(
        write_labels(JobLabels.in_memory(frame, kept or KeptRows(pl.LazyFrame())), LabelOptions(**options))
    )


def with_cells(cells, **options):
    table = pl.DataFrame(cells)
    return written(labels_for(table.height), KeptRows(table.lazy()), **options)


def rows_of(cells, **options):
    return [label["row"] for label in json.loads(with_cells(cells, **options))]


def test_csv_labels_keep_formulas_as_text():
    frame = pl.DataFrame({"id": ["=1+1", "@a", " +b", "-2+3", "-2", "a=b"]})
    assert written(frame, format="csv") == b"id\n'=1+1\n'@a\n' +b\n'-2+3\n-2\na=b\n"
    assert written(frame, format="csv", escape=False) == frame.write_csv().encode()
    assert with_cells({"=a": ["@b"]}, format="csv", columns=["*"]).endswith(b",'=a\n0,g0,0,0.0,0.0,'@b\n")


def test_offset_and_limit_run_across_batches(small_batches):
    frame = pl.DataFrame({"row": range(30), "cluster": [row % 3 for row in range(30)]})
    assert pl.read_json(written(frame, cluster=0, offset=3, limit=5))["row"].to_list() == [9, 12, 15, 18, 21]


def test_cells_in_each_format():
    noon = datetime(2024, 1, 2, 12, tzinfo=UTC)
    cells = {"ts": [noon, None], "x": [np.nan, np.inf], "tags": [["a", 'b"'], None], "seen": [[noon], []]}
    first, second = (label["values"] for label in json.loads(with_cells(cells, columns=["*"])))
    stamp = "2024-01-02T12:00:00Z"
    assert first == {"ts": stamp, "x": None, "tags": ["a", 'b"'], "seen": [stamp]}
    assert second == {"ts": None, "x": None, "tags": None, "seen": []}
    assert json.loads(with_cells(cells, columns=["*"], format="ndjson").splitlines()[0])["values"] == first
    text = pl.read_csv(with_cells(cells, columns=["tags", "ts", "tags"], format="csv"))
    assert text.drop(FIELDS).rows() == [('["a","b\\""]', stamp), (None, None)]
    typed = pl.read_parquet(io.BytesIO(with_cells(cells, columns=["*"], format="parquet")))
    assert typed.drop(FIELDS).equals(pl.DataFrame(cells))


def test_times_are_written_in_utc():
    naive = pl.Series([datetime(2024, 1, 2, 12)])
    table = pl.LazyFrame({"naive": naive, "zoned": naive.dt.replace_time_zone("Asia/Tokyo")})
    kept = KeptRows(table, ReaderFacts(options=ReadOptions(time_zone="Europe/Prague")))
    text = written(labels_for(1), kept, columns=["*"], format="csv")
    assert text.endswith(b",2024-01-02T11:00:00Z,2024-01-02T03:00:00Z\n")


def test_odd_names_stay_apart():
    cells = {"values.row": [1, 2], "row": [9, 8], "^.*$": [3, 4], "*": [5, 6], "values": [7, 7]}
    flat = [*FIELDS, "values.values.row", "values.row", "^.*$", "*", "values"]
    assert with_cells(cells, columns=["*"], format="csv").decode().splitlines()[0] == ",".join(flat)
    assert (
        list(pl.read_parquet_schema(io.BytesIO(with_cells(cells, columns=["*"], format="parquet")))) == flat
    )
    assert json.loads(with_cells(cells, columns=["*"]))[0]["values"] == {n: c[0] for n, c in cells.items()}
    cells = {"row": [9, 8]}
    assert (rows_of(cells, sort="row"), rows_of(cells, sort="values.row")) == ([0, 1], [1, 0])
    assert rows_of(cells, where='{"row": 8}') == rows_of(cells, where='{"cluster": 1}') == [1]


@pytest.mark.parametrize(
    ("cells", "up", "down"),
    [
        (["443", None, "80", "0x1f", "8080", "80"], [2, 5, 0, 4, 3, 1], [4, 0, 2, 5, 3, 1]),
        (["9007199254740993", "9007199254740992"], [1, 0], [0, 1]),
        (["2024-01-01T09:00:00Z", None, "2024-01-01T10:00:00+02:00"], [2, 0, 1], [0, 2, 1]),
        (["b", None, "a", "b"], [2, 0, 3, 1], [0, 3, 2, 1]),
        ([np.nan, 2.0, None, 1.0], [3, 1, 0, 2], [1, 3, 0, 2]),
        ([[2], None, [1, 3]], [2, 0, 1], [0, 2, 1]),
        (pl.Series([None, None], dtype=pl.String), [0, 1], [0, 1]),
    ],
)
def test_sorting_is_stable_and_by_meaning(cells, up, down):
    assert (rows_of({"a": cells}, sort="a"), rows_of({"a": cells}, sort="-a")) == (up, down)


def grouped(random, groups=25, events=60):
    member = pl.Series(random.integers(groups + 3, size=events), dtype=pl.UInt32)
    members = pl.DataFrame({"group": member.set(member >= groups, None), "id": map(str, range(events))})
    table = pl.DataFrame({"events": random.integers(5, size=groups), "top": map(str, range(groups))})
    source = pl.DataFrame({"bytes": random.integers(9, size=events), "note": map(hex, range(events))})
    return KeptRows(table.lazy(), events=source.lazy(), members=members.lazy())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_any_query_agrees_with_one_made_in_memory(small_batches, tmp_path, seed):
    random = np.random.default_rng(seed)
    kept, labels = grouped(random), labels_for(25)
    whole, unit, columns = labels.hstack(kept.table.collect()), "group", ["*"]
    if seed % 2:
        members = kept.members.collect()
        whole = whole[members["group"]].with_columns(members["id"], row=pl.int_range(60))
        whole, unit, columns = whole.hstack(kept.events.collect()), "event", ["events", "top", "*"]
    options = {"offset": int(random.integers(4)), "limit": random.choice([None, None, 0, 3, 17])}
    if random.random() < 0.5:
        options["where"], whole = '{"events": {"gte": 1}}', whole.filter(pl.col("events") >= 1)
    if random.random() < 0.3:
        options["cluster"], whole = 1, whole.filter(cluster=1)
    if key := random.choice([None, "row", "anomaly", "bytes" if seed % 2 else "events"]):
        options["sort"] = f"-{key}"
        whole = whole.sort(key, descending=True, nulls_last=True, maintain_order=True)
    layout = write_one_shard(kept, tmp_path)
    layout.rows.shards[0].labels = {MAIN: "labels.parquet"}
    layout.save(tmp_path)
    labels.write_parquet(tmp_path / "labels.parquet")
    asked = LabelOptions(format="parquet", unit=unit, columns=columns, **options)
    file = b"".join(write_labels(StoredJob(tmp_path.joinpath).labels(), asked))
    found, expected = pl.read_parquet(io.BytesIO(file)), whole.slice(options["offset"], options["limit"])
    assert (found.columns, found.rows()) == (expected.columns, expected.rows())


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"columns": ["evnts"]}, "unknown_column", "Did you mean 'events'"),
        ({"sort": "-anomly"}, "unknown_column", "Did you mean 'anomaly'"),
        ({"sort": ""}, "unknown_column", "no such column"),
        ({"where": '{"byts": 1}', "unit": "event"}, "unknown_column", "Did you mean 'bytes'"),
        ({"where": '{"bytes": 1}'}, "column_needs_events", "unit=event"),
        ({"columns": ["uid"]}, "column_not_kept", "Run the job again"),
        ({"where": '{"events": {"network": "10.0.0.0/8"}}'}, "invalid_condition", "holds numbers"),
        ({"where": "{"}, "invalid_parameter", "not JSON"),
        ({"cluster": "c-12345f"}, "unknown_cluster", "Did you mean 'c-12345e'"),
    ],
)
def test_errors_come_before_the_first_piece(options, code, words):
    kept = replace(grouped(np.random.default_rng(0)), lost=["uid"])
    with pytest.raises(InputError, match=words) as caught:
        write_labels(JobLabels.in_memory(labels_for(25), kept, ["c-12345e"]), LabelOptions(**options))
    assert caught.value.code == code
