import json
import math

import pytest

from shark_engine.errors import InputError, LimitError
from shark_engine.spec import Limits
from shark_engine.tables import preview

RECORDS = [{"a": 1.5, "b": {"c": "2", "d": True}}, {"a": 2, "b": {"c": 3, "d": False}}]


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (json.dumps(RECORDS), "json"),
        (json.dumps(RECORDS, indent=2).encode("utf-16"), "json"),
        ("\r\n\r\n".join(map(json.dumps, RECORDS)), "jsonl"),
        ("\n".join(json.dumps(record, indent=1) for record in RECORDS), "jsonl"),
        ('[["a","b.c","b.d"],[1.5,2,true],[2,3,false]]', "json"),
        ('["a","b.c","b.d"]\n[1.5,2,true]\n[2,3,false]\n', "jsonl"),
    ],
)
def test_every_layout_gives_the_same_table(read, content, format):
    table = read(content)
    assert table.frame.to_dict(as_series=False) == {"a": [1.5, 2], "b.c": [2, 3], "b.d": [True, False]}
    assert (table.format, table.warnings) == (format, [])


def test_arrays_without_a_header(read):
    assert read("[[1,2],[3,null]]").frame.to_dict(as_series=False) == {
        "column_1": [1, 3],
        "column_2": [2, None],
    }
    assert read("[1, 1, 9]").frame.rows() == [(1,), (1,), (9,)]


def test_a_key_on_the_last_line_is_found(read):
    frame = read("{}\n" * 2000 + '{"a":1}\n' * 2000 + '{"b":2}').frame
    assert frame.shape == (4001, 2)
    assert frame[[0, 2000, 4000]].rows() == [(None, None), (1, None), (None, 2)]


def test_non_finite_tokens(read):
    values = read('[{"x":NaN},{"x":-Infinity},{"x":1}]').frame["x"]
    assert [math.isfinite(value) for value in values] == [False, False, True]


def test_ids_keep_their_digits(read):
    frame = read('[{"id":9007199254740993},{"id":1.10},{"id":"007"}]').frame
    assert frame["id"].to_list() == ["9007199254740993", "1.10", "007"]


def test_a_repeated_key_is_counted(read):
    [notice] = read('{"a.b":1,"a":{"b":2}}\n{"c":1,"c":2}').warnings
    assert (notice.code, notice.count) == ("repeated_keys", 2)


@pytest.mark.parametrize(
    ("content", "code", "detail"),
    [
        ("[]", "no_rows", "no rows"),
        ("[{}]", "no_rows", "no values"),
        ('{"a":1}\n{"a":\n', "invalid_json", "Line 3"),
        ('[{"a":1},{"a":2}', "invalid_json", "cut short"),
        ('[{"a":"\\ud800"}]', "invalid_json", "surrogate"),
        ('// flows\n[{"a":1,"b":2}]', "invalid_json", "Line 1"),
        ('[{"a":1},[2]]', "invalid_records", "Row 1"),
        ('{"x":[{"a":1},{"a":2}],"y":[{"b":1}]}', "invalid_records", "one object"),
        ('{"a":[1,2],"b":[3,4]}', "invalid_records", "one object"),
        ("[[1,2],[3]]", "ragged_row", "Row 1"),
    ],
)
def test_faults_name_their_cause(read, content, code, detail):
    with pytest.raises(InputError, match=detail) as raised:
        read(content)
    assert raised.value.code == code


@pytest.mark.parametrize(
    ("content", "limits", "code"),
    [
        ('{"a":' * 33 + "1" + "}" * 33, Limits(), "json_too_deep"),
        ("[" * 100_000, Limits(), "json_too_deep"),
        ('{"a":1}\n{"b":1}\n{"c":1}', Limits(max_columns=2), "too_many_columns"),
        ("".join(f'{{"k{i}":1}}\n' for i in range(99)), Limits(max_file_bytes=9999), "too_sparse"),
    ],
    ids=range(4),
)
def test_limits(read, content, limits, code):
    with pytest.raises(LimitError) as raised:
        read(content, limits)
    assert raised.value.code == code


@pytest.mark.parametrize("indent", [None, 1])
def test_a_preview_knows_that_columns_may_follow(read, monkeypatch, small_head, indent):
    monkeypatch.setattr("shark_engine.tables.io.source._MAX_HEAD_BYTES", 256)
    table = read(json.dumps([{"a": 12345}] * 99 + [{"b": 1}], indent=indent), reader=preview)
    assert table.frame["a"].unique().to_list() == [12345]
    assert table.sampled and not table.columns_final
