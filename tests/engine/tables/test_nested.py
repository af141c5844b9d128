import csv
import io
import json
import random

import polars as pl
import pytest

from shark_engine.spec import Limits


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(header, rows):
    csv.writer(out := io.StringIO()).writerows([header, *rows])
    return out.getvalue()


@pytest.mark.parametrize(
    "pair",
    [
        lambda name, value: {"Name": name, "Value": value},
        lambda name, value: {"value": value, "key": name, "type": "any"},
        lambda name, value: {"@Name": name, "#text": value},
        lambda name, value: {"key": name, "value": {"stringValue": value}},
        lambda name, value: {"name": name, "intValue": value},
        lambda name, value: {"ParameterKey": name, "ParameterValue": value},
    ],
)
def test_names_and_values_become_columns(read, pair):
    frame = read(lines({"n": i, "data": [pair("app", "ab"[i]), pair("sent", i + 5)]} for i in range(2))).frame
    assert frame.drop("data").rows(named=True) == [
        {"n": 0, "data.app": "a", "data.sent": 5},
        {"n": 1, "data.app": "b", "data.sent": 6},
    ]
    assert frame["data"].str.starts_with("[{").all()


def test_changes_keep_both_values_and_other_lists_stay_whole(read):
    event = {"set": [{"Name": "role", "OldValue": "a", "NewValue": "b"}], "to": [{"id": "1", "name": "x"}]}
    frame = read(lines(event | {"n": i} for i in range(2))).frame
    assert frame.columns == ["set", "to", "n", "set.role.OldValue", "set.role.NewValue"]


def test_names_that_are_data_never_pass_a_limit(read):
    events = ({"n": i, "jar": [{"name": name, "value": i} for name in ("all", f"c{i}")]} for i in range(50))
    table = read(lines(events), Limits(max_columns=9))
    assert table.frame.columns == ["n", "jar", "jar.all"]
    assert [(notice.code, notice.count) for notice in table.warnings] == [("skipped_keys", 50)]


DETAILS = [{"op": "ab"[i % 2], "to": {"sent": i}, "tags": [{"Key": "env", "Value": "x"}]} for i in range(6)]
CELLS = {"op": [detail["op"] for detail in DETAILS], "detail": list(map(json.dumps, DETAILS))}


def parquet(frame):
    frame.write_parquet(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_csv(CELLS, zip(*CELLS.values(), strict=True)),
        parquet(pl.DataFrame(CELLS)),
        pl.DataFrame(CELLS).write_ndjson(),
    ],
    ids=["csv", "parquet", "jsonl"],
)
def test_json_in_a_cell_becomes_columns(read, content):
    frame = read(content).frame
    assert frame.columns == ["op", "detail", "detail.to.sent", "detail.tags", "detail.tags.env"]
    assert (frame["detail.to.sent"].to_list(), frame["detail"].to_list()) == ([*range(6)], CELLS["detail"])
    assert "detail.op" in read(content, keep_text=["detail.op"]).frame


def test_typed_pairs_and_maps(read):
    pairs = pl.DataFrame({"tags": [[{"key": "sent", "value": 5}], None, [{"key": "sent", "value": 7}]]})
    for frame in (pairs, pairs.cast(pl.Map(pl.String, pl.Int64))):
        assert read(parquet(frame)).frame["tags.sent"].to_list() == [5, None, 7]


def test_a_cell_that_was_cut_short_is_counted(read):
    table = read(as_csv(["n", "detail"], enumerate(['{"a":5}', '{"a":', "", '{"a":"\\ud800"}', '{"a":7}'])))
    assert table.frame["detail.a"].to_list() == [5, None, None, None, 7]
    assert [(notice.code, notice.count) for notice in table.warnings] == [("unreadable_cells", 2)]


@pytest.mark.slow
def test_damaged_cells_never_lose_a_row(read):
    rng, whole = random.Random(0), CELLS["detail"][0]
    for _ in range(30):
        cuts = [rng.randrange(len(whole)) for _ in range(20)]
        cells = [whole[:cut] + rng.choice(["", "*", '"', "[", "\\", " "]) + whole[cut + 1 :] for cut in cuts]
        assert read(lines({"n": 1, "detail": cell} for cell in cells)).frame.height == 20
