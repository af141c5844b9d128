import operator
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address, ip_network

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shark_engine.errors import InputError
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import check_condition, condition_columns, matches

BIG = 2**53
NUMBERS = [0, 1, -3, 80, 443, 443.0, 0.5, -2.5, BIG, BIG + 1, 1e300]
WORDS = ["tcp", "TCP", "a.c", "abc", "", "(é"]
ADDRESSES = ["10.0.0.1", "10.255.255.255", "11.0.0.0", "0.0.0.0", "::1", "2001:DB8:0::1", "ffff::1"]
ADDRESSES += ["::ffff:10.0.0.1", "::FFFF:b00:0", "fe80::1%eth0", "10.0.0", "10.0.0.256", "010.0.0.1", "a:b"]
NETWORKS = ["10.0.0.0/8", "10.0.0.1", "10.1.0.0/16", "0.0.0.0/0", "::/0", "2001:db8::/32", "fe80::/10"]
TIMES = ["2024-01-02T00:00:00Z", "2024-01-02T01:00:00+01:00", "2024-01-02T10:11:12.5Z", "2024-01-03"]
MOMENTS = [pd.to_datetime(text, utc=True) for text in TIMES]
COLUMNS = {
    "whole": (pl.Int64, [0, 1, -3, 443, BIG, BIG + 1]),
    "^real.*$": (pl.Float64, [0.0, 443.0, 0.5, -2.5, float(BIG), float("nan"), float("inf")]),
    "port": (pl.String, ["80", "443", "443.0", "0.5", str(BIG + 1), "http"]),
    "*": (pl.String, WORDS),
    "flag": (pl.Boolean, [True, False]),
    "ip": (pl.String, ADDRESSES),
    "ips": (pl.List(pl.String), [[], [None], ADDRESSES[:2], ADDRESSES[2:6]]),
    "time": (pl.Datetime("ns", "UTC"), [moment.to_pydatetime() for moment in MOMENTS]),
    "epoch": (pl.Float64, [moment.timestamp() for moment in MOMENTS]),
    "date": (pl.String, TIMES),
}
ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def some(values):
    return st.sampled_from(values) | st.lists(st.sampled_from(values), max_size=3)


def operations(equal=None, ordered=None, **others):
    ops = {"missing": st.booleans(), **others}
    ops |= dict.fromkeys(("in", "not_in"), some(equal)) if equal else {}
    ops |= dict.fromkeys(ORDERS, st.sampled_from(ordered)) if ordered else {}
    objects = one_or_two(ops)
    return objects | some(equal) if equal else objects


def one_or_two(choices):
    keys = st.lists(st.sampled_from(list(choices)), min_size=1, max_size=2, unique=True)
    return keys.flatmap(lambda keys: st.fixed_dictionaries({key: choices[key] for key in keys}))


BRANCHES = one_or_two(
    dict.fromkeys(("whole", "^real.*$", "port"), operations([*NUMBERS, "443", str(BIG + 1)], NUMBERS))
    | dict.fromkeys(("*", "absent"), operations(WORDS, contains=st.sampled_from([".", "c", "(", ""])))
    | dict.fromkeys(("ip", "ips"), operations(ADDRESSES, network=some(NETWORKS), contains=st.just("10.")))
    | dict.fromkeys(("epoch", "date"), operations(ordered=TIMES))
    | {"flag": operations([True, False, "true"]), "time": operations(TIMES, TIMES)}
)


def plain(name, value):
    """A cell or an operand as the Python value that it stands for."""
    if name in ("time", "epoch", "date"):
        return pd.to_datetime(value, utc=True, unit="s" if isinstance(value, float) else None)
    if name in ("whole", "^real.*$", "port") and isinstance(value, str):
        return float("nan") if value == "http" else float(value) if "." in value else int(value)
    if name in ("ip", "ips"):
        with suppress(ValueError):
            return getattr(ip_address(value), "ipv4_mapped", None) or ip_address(value)
    return True if value == "true" else value


def holds(name, cell, op, operand):
    missing = not isinstance(cell, list) and (pd.isna(cell) or cell == float("inf"))
    operands = operand if isinstance(operand, list) else [operand]
    if op == "missing":
        return missing == operand
    if op == "not_in":
        return not holds(name, cell, "in", operand)
    if missing or isinstance(cell, list):
        return not missing and any(holds(name, item, op, operand) for item in cell)
    if op == "in":
        return any(plain(name, cell) == plain(name, value) for value in operands)
    if op == "contains":
        return operand in cell
    if op == "network":
        try:
            address = ip_address(cell)
        except ValueError:
            return False
        return any((getattr(address, "ipv4_mapped", None) or address) in ip_network(n) for n in operands)
    return ORDERS[op](plain(name, cell), plain(name, operand))


ROWS = {name: ([None, *values] * 30)[:30] for name, (_, values) in COLUMNS.items()}
FRAME = pl.DataFrame([pl.Series(name, ROWS[name], dtype) for name, (dtype, _) in COLUMNS.items()])


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None)
@given(BRANCHES | st.lists(BRANCHES, max_size=3), st.integers(0, 30))
def test_conditions_agree_with_pandas(condition, cut):
    table = pd.DataFrame(ROWS | {"absent": None}, dtype=object)
    expected = pd.Series(False, table.index)
    for branch in condition if isinstance(condition, list) else [condition]:
        kept = pd.Series(True, table.index)
        for name, test in branch.items():
            for op, operand in (test if isinstance(test, dict) else {"in": test}).items():
                kept &= pd.Series([holds(name, cell, op, operand) for cell in table[name]])
        expected |= kept
    parts = [matches(part, condition, ReadOptions(), "where") for part in (FRAME[:cut], FRAME[cut:])]
    assert pl.concat(parts).to_list() == expected.to_list()


def rows(cells, test, **options):
    return (
        matches(pl.DataFrame({"a": cells}), {"a": test}, ReadOptions(**options), "where").arg_true().to_list()
    )


@pytest.mark.parametrize(
    ("cells", "test", "expected"),
    [
        (["007", "7", "7.0"], "7", [1, 2]),
        (["true", "false", "x"], True, [0]),
        (["true", "1", "x", "y"], [True, 1, "x"], [0, 1, 2, 3]),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), 0.1, [0]),
        (pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64), {"gte": 2**64 - 1}, [0]),
        (pl.Series([1, 200], dtype=pl.UInt8), {"gt": -1, "not_in": [1000, 1]}, [1]),
        (pl.Series(["a", "b"], dtype=pl.Categorical), "b", [1]),
        ([[80, 443], [22], None], {"not_in": ["443"]}, [1, 2]),
        (["10.0.0.1", "11.0.0.1", "[::1]"], {"network": ["::ffff:10.0.0.0/104", "0:0::1"]}, [0, 2]),
        ([0, 5, 1704190272], {"gt": "0001-01-01", "lt": "9999-12-31"}, [1, 2]),
        (["02/01/2024", "13/01/2024", "02.01.2024"], {"lt": "2024-01-20"}, [1, 2]),
    ],
)
def test_a_value_matches_however_it_arrived(cells, test, expected):
    assert rows(cells, test) == expected


def test_the_reader_options_apply():
    day = {"gte": "2024-01-01T23:00:00Z", "lt": "2024-01-02T00:00:00Z"}
    assert rows(["02/01/2024", "01/02/2024"], day, day_first=True, time_zone="Europe/Prague") == [0]
    assert rows(["x", "unset"], {"missing": True}, missing_values=["unset"]) == [1]


def test_empty_conditions_and_named_columns():
    assert matches(FRAME, {}, ReadOptions(), "where").sum() == len(FRAME)
    assert matches(FRAME, [], ReadOptions(), "where").to_list() == [False] * len(FRAME)
    assert condition_columns([{"b": 1, "a": 2}, {"b": 3}]) == ["b", "a"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("a = 1", "must be an object"),
        ([[{"a": 1}]], "must be an object"),
        ({"a": {}}, "empty"),
        ({"a": {"contians": "x"}}, "Did you mean 'contains'"),
        ({"a": {">=": 1}}, "Did you mean 'gte'"),
        ({"a": None}, "missing"),
        ({"a": [[1]]}, "not a list"),
        ({"a": float("nan")}, "finite"),
        ({"a": 10**400}, "finite"),
        ({"a": "\ud800"}, "Unicode"),
        *(({"a": {"gt": value}}, "a number or a time") for value in ("abc", True, [1], "2024-02-30")),
        *(({"a": {"network": value}}, "10.0.0.0/8") for value in ("10.0.0.0/33", "10.0.0/8", 5)),
        ({"a": {"contains": 5}}, "takes text"),
        ({"a": {"missing": "yes"}}, "true or false"),
        ([{"a": 1}] * 201, "200 comparisons"),
        ([{}] * 201, "200 comparisons"),
        ({"a": [1] * 10_001}, "10,000 values"),
    ],
)
def test_a_bad_condition_names_its_fault(condition, words):
    with pytest.raises(InputError, match="`exclude`") as raised:
        check_condition(condition, "exclude")
    assert raised.value.code == "invalid_condition"
    assert words in raised.value.detail


@pytest.mark.parametrize(
    ("cells", "test"),
    [
        ([1], {"network": "10.0.0.0/8"}),
        ([1], "abc"),
        ([True], {"gt": 0}),
        ([datetime(2024, 1, 2)], {"gt": 5}),
    ],
)
def test_an_operand_that_cannot_fit_names_the_column(cells, test):
    with pytest.raises(InputError, match=r"column 'a'.*can never fit"):
        rows(cells, test)
