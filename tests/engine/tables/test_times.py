from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.times import read_times, rfc3339

MOMENT = "2024-01-02T10:11:12Z"
SPELLINGS = {
    MOMENT: [
        *(MOMENT, "2024-01-02 10:11:12", "2024-01-02T11:11:12+01:00", "2024-01-02T04:41:12-0530"),
        *("2024-01-02 11:11:12+01", "2024-01-02 10:11:12 UTC", "2024-01-02 11:11:12 +0100 CET"),
        *("2024-01-02 11:11:12.000 CET", "2024-01-02T11:11:12+01:00[Europe/Prague]", "20240102T101112Z"),
        *("20240102101112", "[02/Jan/2024:11:11:12 +0100]", "Tue, 02 Jan 2024 10:11:12 GMT"),
        *("Tue Jan  2 10:11:12 2024", "Tue Jan  2 10:11:12 UTC 2024", "Jan 2, 2024 @ 10:11:12.000"),
        *("January 2nd, 2024 at 10:11:12 AM", "02/01/2024-10:11:12", " 1704190272 ", "1704190272000"),
        *("1704190272000000", "1704190272000000000", "1.704190272e9", "2024 Jan 2 10:11:12"),
    ],
    "2024-01-02T10:11:12.123456Z": [
        *("2024/01/02 10:11:12.123456", "2024-01-02T10:11:12.123456789Z", "2024-01-02 10:11:12,123456"),
        *("1704190272.123456", "1704190272123456999"),
    ],
    "2024-01-02T10:11:00Z": ["02/01/2024 10:11", "2. 1. 2024 10:11"],
    "2024-01-02T15:04:05Z": ["2/1/24 3:04:05 PM"],
    "2024-01-02T00:00:00Z": ["02.01.2024", "02-Jan-2024", "2024-01-02", "20240102", "2/1/24 12:00 AM"],
    "2000-01-02T10:11:12Z": ["Jan  2 10:11:12"],
    "2017-01-01T00:00:00Z": ["2016-12-31T23:59:60Z"],
    None: [
        "10:11:12",
        "2024-02-30",
        "2024-02-30T10:11:12Z",
        "2024-01-02 25:00",
        "soon",
        "1e30",
        "31/31/2024",
    ],
}
CELLS = [cell for cells in SPELLINGS.values() for cell in cells]


def read(cells, **options):
    times = read_times(pl.Series("ts", cells), ReadOptions(**options))
    assert (times.values.dtype, times.values.name) == (pl.Datetime("us"), "ts")
    return rfc3339(times.values).to_list(), {w.code: w for w in times.warnings}, times.day_first


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_a_column_may_mix_spellings(case):
    values, warnings, _ = read([case(cell) for cell in CELLS], day_first=True)
    expected = {cell: moment for moment, cells in SPELLINGS.items() for cell in cells}
    assert dict(zip(CELLS, values, strict=True)) == expected
    assert set(warnings) == {"year_assumed", "time_zone_assumed", "unreadable_times"}
    assert warnings["unreadable_times"].count == len(SPELLINGS[None])
    assert "'10:11:12'" in warnings["unreadable_times"].message


@pytest.mark.parametrize(
    "column",
    [
        *([1704190272 * 1000**power] for power in range(4)),
        *([1704190272.0 * 1000**power] for power in range(4)),
        [Decimal("1704190272.0")],
        pl.Series([1704190272], dtype=pl.UInt32),
        pl.Series([MOMENT], dtype=pl.Categorical),
        pl.Series([datetime(2024, 1, 2, 10, 11, 12)], dtype=pl.Datetime("ms")),
        pl.Series([datetime(2024, 1, 2, 19, 11, 12)], dtype=pl.Datetime("ns")).dt.replace_time_zone("Japan"),
    ],
)
def test_typed_columns(column):
    assert read(column) == ([MOMENT], {}, None)


def test_a_name_is_no_pattern():
    times = read_times(pl.Series("^a.*$", [MOMENT, "x"]), ReadOptions())
    assert (rfc3339(times.values).to_list(), times.warnings[0].column) == ([MOMENT, None], "^a.*$")


def test_zero_is_never_unless_the_capture_starts_there():
    assert read([0, -1, 1704190272, None]) == ([None, None, MOMENT, None], {}, None)
    assert read([0.0, 1.5, float("nan")])[:2] == (
        ["1970-01-01T00:00:00Z", "1970-01-01T00:00:01.500Z", None],
        {},
    )


@pytest.mark.parametrize("cells", [[time(10, 11)], [True], [[1]], [{"a": 1}], [b"\xff"], [2**64 - 1]])
def test_what_is_no_time_is_counted(cells):
    values, warnings, _ = read(cells)
    assert (values, warnings["unreadable_times"].count) == ([None], 1)


@pytest.mark.parametrize("cells", [[], [None], ["", "-"], ["0001-01-01T00:00:00Z"], [date.max]])
def test_missing_cells_give_no_warning(cells):
    assert read(cells) == ([None] * len(cells), {}, None)


@pytest.mark.parametrize(
    ("cells", "day_first", "warned"),
    [
        (["02/01/2024", "13/01/2024"], True, False),
        (["02/01/2024", "01/13/2024"], False, False),
        (["02/01/2024", "03/01/2024"], True, True),
        (["02/01/2024", "02/03/2024"], False, True),
        (["02/01/2024"], False, True),
        (["02.01.2024"], True, True),
        (["02/01/2024", "13/01/2024", "14/01/2024", "01/15/2024"], True, True),
    ],
)
def test_the_order_of_day_and_month(cells, day_first, warned):
    values, warnings, found = read(cells, time_zone="UTC")
    assert (found, list(warnings)) == (day_first, ["ambiguous_date"] * warned)
    assert values[0][:10] == ("2024-01-02" if day_first else "2024-02-01")
    assert read(cells, time_zone="UTC", day_first=found) == (values, {}, found)


def test_a_time_zone_and_its_changes_of_clocks():
    cells = ["2024-03-31 02:30:00", "2024-10-27 02:30", "2024-07-01 12:00:00", MOMENT]
    expected = ["2024-03-31T01:30:00Z", "2024-10-27T00:30:00Z", "2024-07-01T10:00:00Z", MOMENT]
    assert read(cells, time_zone="Europe/Prague") == (expected, {}, None)
    assert read([date(2024, 1, 2)], time_zone="Europe/Prague")[0] == ["2024-01-01T23:00:00Z"]


@pytest.mark.parametrize("zone", ["Europe/Prag", "", "*", "../x"])
def test_an_unknown_time_zone_is_refused(zone):
    with pytest.raises(ValidationError, match="Did you mean 'Europe/Prague'" if "Prag" in zone else "zone"):
        ReadOptions(time_zone=zone)


@pytest.mark.slow
@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*CELLS, "-1", None]) | st.text("0123456789-/:. TZ"), max_size=8), st.data())
def test_a_slice_reads_as_the_whole_does(cells, data):
    cells = pl.Series([cell for cell in cells if cell is None or cell.strip("0-. ")], dtype=pl.String)
    cut, options = data.draw(st.integers(0, len(cells))), {"day_first": False, "time_zone": "Europe/Prague"}
    assert read(cells[:cut], **options)[0] + read(cells[cut:], **options)[0] == read(cells, **options)[0]
