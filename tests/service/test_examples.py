"""The cells that a dry run shows of each column."""

import io
from datetime import datetime

import polars as pl

from shark_engine.wording import truncate

TABLE = b"""code,price,ok,host,ts,note,nothing
007,1.50,yes,a,2025-01-01 10:00:00,n/a,
007,-,no,a,2025-01-01 11:00:00,%s,
010,2.00,yes,b,2025-01-01 12:00:00,%s,
011,1e3,no,c,2025-01-01 13:00:00,,
012,4,no,d,2025-01-01 14:00:00,x,
013,5,no,d,2025-01-01 15:00:00,x,
""" % (b"w" * 150, b"w" * 99 + b"z" * 50)


def examples(api, table=None, **fields):
    files = {"file": ("t", table)} if table else {"seed": (None, "0")}
    answer = api.post("/v1/jobs?dry_run=true", files=files, data=fields)
    assert answer.status_code == 200, answer.text
    plan = answer.json()
    assert list(plan["examples"]) == [column["name"] for column in plan["columns"]]
    return plan["examples"]


def test_cells_are_as_the_file_has_them(api):
    expected = {
        "code": ["007", "010", "011"],
        "price": ["1.50", "2.00", "1e3"],
        "ok": ["yes", "no"],
        "host": ["a", "b", "c"],
        "ts": ["2025-01-01 10:00:00", "2025-01-01 11:00:00", "2025-01-01 12:00:00"],
        "note": [truncate("w" * 150, 100), truncate("w" * 99 + "z" * 50, 100), "x"],
        "nothing": [],
    }
    assert examples(api, TABLE) == expected
    assert examples(api, dataset_id=api.post("/v1/datasets", content=TABLE).json()["id"]) == expected


def test_cells_that_have_a_type_become_text(api):
    columns = {
        "x": [float("nan"), 1.5, 2.5],
        "at": [datetime(2025, 1, 1), None, datetime(2025, 1, 1, 0, 0, 0, 500000)],
        "tags": [["a", "b"], None, ["c"]],
        "deep": [[{"a": 1}], None, None],
    }
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    assert examples(api, file.getvalue()) == {
        "x": ["1.5", "2.5"],
        "at": ["2025-01-01T00:00:00Z", "2025-01-01T00:00:00.500Z"],
        "tags": ["[a, b]", "[c]"],
        "deep": ["[{'a': 1}]"],
    }


def test_filtered_grouped_and_derived_columns(api):
    assert examples(api, TABLE, where='{"host": ["c", "d"]}')["price"] == ["1e3", "4", "5"]
    assert examples(api, TABLE, numeric="ts.hour")["ts.hour"][0].startswith("10")
    grouped = examples(api, TABLE, group_by="host")
    assert grouped["host"] == ["a", "b", "c"]
    assert grouped["events"] == ["2", "1"]
    assert grouped["price"] == ["1.50", "2.00", "1e3"]


def test_a_child_shows_the_cells_of_its_cluster(api, finish):
    parent = finish(api.submit(b"x\n1\n2\n1\n900\n901\n902\n903\n901\n", k=2))
    assert examples(api, parent_job_id=parent["id"], parent_cluster=0) == {"x": ["900", "901", "902"]}
