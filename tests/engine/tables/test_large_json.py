"""The fast route for regular JSON Lines and the cheap one for sparse records agree with the plain ones."""

import json
import random
import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

from shark_engine.errors import InputError
from shark_engine.tables import gather
from shark_engine.tables.json import regular
from shark_engine.tables.json import text as json_text
from shark_engine.tables.typing import sparse


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr("shark_engine.tables.io.source.HEAD_BYTES", 2000)


def event(row):
    record = {
        "n": row,
        "flow_id": 2**60 + row,
        "at": "2024-05-14 09:00:00",
        "flow": {"age": row / 4, "up": True},
    }
    if row % 7 == 6:
        record |= {"tags": ["a", "b"], "ports": [80], "data": [{"Name": "app", "Value": "ab"[row % 2]}]}
    return json.dumps(record | ({"late": {"sent": row}} if row > 90 else {}))


LINES = [event(row) for row in range(120)]


def outcome(read, content, **options):
    try:
        table = read(content, **options)
    except InputError as error:
        return error.code, str(error)
    return table.frame.schema, repr(table.frame.rows()), table.warnings


def assert_agree(read, monkeypatch, content, **options):
    fast = outcome(read, content, **options)
    with monkeypatch.context() as patch:
        patch.setattr(regular, "read", lambda *_: None)
        assert fast == outcome(read, content, **options)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_regular_lines_need_no_general_reader(read, monkeypatch, end):
    monkeypatch.delattr(json_text, "tabulate")
    frame = read(end.join(LINES) + end * 2).frame
    assert frame.select("flow_id", "flow.age", "ports", "data.app", "late.sent").row(118) == (
        str(2**60 + 118), 29.5, ["80"], "a", 118,
    )  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        b'{"n":1.5}', b'{"n":"x"}', b'{"n":"7"}', b'{"n":18446744073709551617}', b'{"n":NaN}',
        b'{"flow_id":1.10}', b'{"flow.age":1}', b'{"flow":5}', b'{"flow":{}}', b'{"new":null}', b'{"new":[]}',
        b'{"tags":"a"}', b'{"tags":[null]}', b'{"ports":[1.50]}', b'{"data":[{"Value":"v","Name":"k"}]}',
        b'{"at":"caf\xe9"}', b'{"at":"\\udc00"}', b'{"at":"a\tb"}', b'{"n":1}{"n":2}', b'{"n":1} null',
        b'{"n":1,"n":2}', b'{"n":',
        b"", b"null", b"[1]", b'{"a":' * 40 + b"1" + b"}" * 40, b'{"a":' + b"[" * 50_000,
    ],
    ids=lambda line: repr(line[:30]),
)  # fmt: skip
def test_an_odd_line_reads_as_in_a_small_file(read, monkeypatch, line):
    lines = [text.encode() for text in LINES]
    assert_agree(read, monkeypatch, b"\n".join([*lines[:100], line, *lines[100:]]))


@pytest.mark.parametrize(
    "options",
    [
        {"keep_text": ["flow.age", "n", "flow.up"]},
        {"missing_values": ["3", "true"]},
        {"column_names": ["id"]},
    ],
)
def test_options_apply_alike(read, monkeypatch, options):
    assert_agree(read, monkeypatch, "\n".join(LINES), **options)


@pytest.mark.slow
def test_damaged_lines_read_as_in_a_small_file(read, monkeypatch):
    rng, whole = random.Random(0), "\n".join(LINES)
    for _ in range(60):
        cut = rng.randrange(2000, len(whole))
        damage = rng.choice(["", "1", ".", "e", "-", " ", "\n", '"', "\\", "{", "]"])
        assert_agree(read, monkeypatch, whole[:cut] + damage + whole[cut + 1 :])


def test_rare_keys_are_typed_as_common_ones(read, monkeypatch):
    rng = random.Random(0)
    kinds = [[1, 2], [1.5, 2], ["a", " b", "?"], [True, False], [["a"], []], [1, 2, 3, 4, 5, "x"], [None]]
    keys = [rng.randrange(70) for _ in range(1500)]
    records = ({"n": 1} | ({f"k{k}": rng.choice(kinds[k % 7])} if rng.random() < 0.3 else {}) for k in keys)
    content = json.dumps(list(records))
    dense = read(content)
    for module, name in ((gather, "LARGE_CELLS"), (sparse, "LARGE_CELLS"), (sparse, "_MIN_RARE_COLUMNS")):
        monkeypatch.setattr(module, name, 0)
    shared = read(content)
    assert_frame_equal(shared.frame, dense.frame)
    assert shared.warnings == dense.warnings != []


@pytest.mark.slow
def test_gaps_take_no_memory(tmp_path):
    """Stored cell by cell, the gaps would take 1.4 GB."""
    path = tmp_path / "sparse.jsonl"
    path.write_text("".join(f'{{"a":{row % 13},"k{row % 1500}":"x"}}\n' for row in range(60_000)))
    code = (
        "import pathlib, sys; from shark_engine.tables import read_table;"
        "assert read_table(pathlib.Path(sys.argv[1])).frame.shape == (60_000, 1501);"
        "print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code, path])) < 500_000
