import math
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shark_engine.columns.checks import check_columns
from shark_engine.columns.matching import match_columns
from shark_engine.columns.roles import resolve_columns, text_columns
from shark_engine.errors import InputError
from shark_engine.spec import Spec
from shark_engine.tables import Table, from_frame, read_table

N = 40
SIZES = [(i * 37) % 101 + 0.5 for i in range(N)]
SMALL = [(i * 7) % 5 for i in range(N)]
SCATTERED = [40000 + (i * 7919) % 20000 for i in range(N)]
EPOCH = [1_700_000_000 + 3 * i for i in range(N)]


def resolve(columns, **fields):
    spec = Spec(k=2, **fields)
    frame = pl.DataFrame(columns)
    frame = frame.with_columns(size=pl.Series(SIZES[: frame.height]))
    return resolve_columns(from_frame(frame, keep_text=text_columns(spec)), spec)


def each(template):
    return [template.format(i) for i in range(10, 10 + N)]


@pytest.mark.parametrize(
    ("name", "values", "kind", "role"),
    [
        ("uid", each("C{}x"), "identifier", "id"),
        ("flowId", SCATTERED, "identifier", "id"),
        ("user_id", SMALL, "category", "feature"),
        ("session_id", SMALL, "identifier", "ignored"),
        ("a", [f"{i % 9:032x}" + "a" * 8 for i in range(N)], "hash", "ignored"),
        ("a", each("10.0.0.{}"), "ip_address", "ignored"),
        ("a", each("fe80::{}"), "ip_address", "ignored"),
        ("a", each("00:1b:44:11:3a:{}"), "mac_address", "ignored"),
        ("a", each("2024-01-02T03:04:{}Z"), "timestamp", "ignored"),
        ("a", each("7/7/2017 3:{}"), "timestamp", "ignored"),
        ("a", EPOCH, "timestamp", "ignored"),
        ("last_seen", [0] + [1000 * t for t in EPOCH[1:]], "timestamp", "ignored"),
        ("ts", SIZES, "timestamp", "ignored"),
        ("a", each("user {} could not log in"), "text", "feature"),
        ("a", list(range(1, N + 1)), "row_number", "ignored"),
        ("Unnamed: 0", SCATTERED, "row_number", "ignored"),
        ("Source Port", SCATTERED, "port", "ignored"),
        ("id.orig_p", SCATTERED, "port", "ignored"),
        ("dport", SCATTERED, "port", "ignored"),
        ("id.resp_p", SMALL, "port", "feature"),
        ("Protocol", SMALL, "protocol", "feature"),
        ("status_code", SMALL, "category", "feature"),
        ("a", ["tcp", "udp"] * 20, "category", "feature"),
        ("a", ["T", "F"] * 20, "boolean", "feature"),
        ("Label", SMALL, "number", "label"),
        ("attack_cat", ["dos", "scan"] * 20, "category", "ignored"),
        ("a", [7] * N, "constant", "ignored"),
        ("a", [math.nan, math.inf] * 20, "empty", "ignored"),
    ],
)
def test_default_roles(name, values, kind, role):
    roles = resolve({name: values})
    assert (roles.columns[0].kind, roles.columns[0].role) == (kind, role)
    if role == "feature":
        assert not roles.features[name].dtype.is_numeric()


@pytest.mark.parametrize(
    "name",
    [
        "handles.nport", "Flow IAT Max", "Idle Mean", "Total Time", "time", "support", "x1", "valid", "humid",
        "SizeOfCode", "same_src_port_rate", "orig_ip_bytes", "e_ip", "index", "getDeviceId count",
    ],
)  # fmt: skip
def test_measurements_stay_numbers(name):
    for values in (SMALL, SCATTERED, SIZES):
        assert resolve({name: values}).features[name].to_list() == values


def test_sorted_or_large_measurements_and_flags_stay_numbers():
    columns = {"weight": sorted(SCATTERED), "bytes": EPOCH, "getDeviceId": ["0", "1"] * 20}
    assert [column.kind for column in resolve(columns).columns] == ["number"] * 4


@pytest.mark.parametrize("fields", [{}, {"id_column": "id"}])
def test_ids_come_back_as_sent(tmp_path, fields):
    ids = ["007", "9007199254740993", "1.10", "=SUM(A1)"]
    (tmp_path / "a").write_text("id,x\n" + "".join(f"{id},{len(id)}\n" for id in ids))
    spec = Spec(k=2, **fields)
    assert (
        resolve_columns(read_table(tmp_path / "a", keep_text=text_columns(spec)), spec).ids.to_list() == ids
    )


def test_a_label_is_held_out_with_whatever_gives_it_away():
    roles = resolve({"class": [0, 1] * 20, "family": list("abcd") * 10, "category": list("aabb") * 10})
    assert roles.truth.to_list() == ["0", "1"] * 20
    assert roles.features.columns == ["category", "size"]
    assert [notice.code for notice in roles.warnings] == ["label_held_out"] + ["label_like_column"] * 2


def test_overrides():
    columns = {"ts": EPOCH, "grade": SMALL, "label": SMALL, "x": SIZES, "y": SMALL}
    roles = resolve(columns, numeric=["ts", "label"], categorical=["grade"], ignore=["x"], label_column="y")
    assert roles.features.row(1) == (1_700_000_003, "2", 2, SIZES[1])
    assert resolve(columns, features=["x", "ts"]).features.columns == ["ts", "x"]


def test_one_value_beside_missing_cells_counts_only_when_missing_is_zero():
    columns = {"a": [1, None] * 20}
    assert "`missing`" in resolve(columns).columns[0].reason
    roles = resolve(columns, missing="zero")
    assert (roles.columns[0].role, roles.columns[0].missing) == ("feature", 20)


def test_a_constant_named_as_a_feature_is_left_out_with_a_warning():
    roles = resolve({"a": [1] * N}, features=["a", "size"])
    assert (roles.features.columns, roles.warnings[0].code) == (["size"], "constant_feature")


@pytest.mark.parametrize(
    ("fields", "code", "detail"),
    [
        ({"ignore": ["Protto"]}, "unknown_column", "Did you mean 'proto'"),
        (
            {"features": ["size"], "label_column": "size"},
            "conflicting_roles",
            "`label_column` and `features`",
        ),
        ({"numeric": ["proto"]}, "not_numeric", "'tcp'"),
        ({"ignore": ["proto", "size"]}, "no_features", "No column"),
        ({"features": []}, "no_features", "empty"),
    ],
)
def test_faulty_overrides(fields, code, detail):
    with pytest.raises(InputError, match=detail) as raised:
        resolve({"proto": ["tcp", "udp"]}, **fields)
    assert raised.value.code == code


def test_a_preview_of_records_does_not_refuse_a_column_it_has_not_seen():
    frame, spec = pl.DataFrame({"a": [1]}), Spec(k=1, ignore=["b"])
    check_columns(Table(frame, "jsonl", records=True, sampled=True), spec)
    with pytest.raises(InputError):
        check_columns(Table(frame, "jsonl", records=True), spec)


def test_features_share_the_memory_of_the_frame():
    values = np.array(SIZES, dtype=np.float32)
    assert np.shares_memory(resolve({"x": values}).features["x"].to_numpy(), values)


@pytest.mark.parametrize("port", [443, 443.0, "443", " 443.0"])
@pytest.mark.parametrize("keep_text", [[], ["port"]])
def test_new_rows_are_converted_as_at_fit(port, keep_text):
    table = from_frame(
        pl.DataFrame({"x": ["oops"], "extra": [1], "up": [1], "port": [port]}), keep_text=keep_text
    )
    frame, [notice] = match_columns(table, {"port": "category", "up": "boolean", "x": "number"})
    assert frame.rows() == [("443", True, None)]
    assert notice.code == "unreadable_cells"


def test_an_absent_column_is_an_error_unless_rows_are_records():
    frame, kinds = pl.DataFrame({"a": [1]}), {"a": "number", "b": "category"}
    with pytest.raises(InputError, match="'b'"):
        match_columns(Table(frame, "csv"), kinds)
    matched, [notice] = match_columns(Table(frame, "json", records=True), kinds)
    assert (matched.rows(), matched["b"].dtype, notice.code) == ([(1, None)], pl.String, "absent_column")


@pytest.mark.skipif("SHARK_TEST_DATA" not in os.environ, reason="SHARK_TEST_DATA is not set")
def test_real_flows():
    path = Path(os.environ["SHARK_TEST_DATA"]) / "security/cicids2017_raw_friday_head.csv"
    roles = resolve_columns(read_table(path), Spec(k=2))
    unused = [c.name for c in roles.columns if c.role != "feature" and c.kind != "constant"]
    assert unused == ["Flow ID", "Source IP", "Source Port", "Destination IP"]
