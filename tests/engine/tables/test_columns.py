import math
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.tables import ReadOptions, from_frame
from shark_engine.tables.typing.meanings import with_meanings


def typed(cells, name="x", keep_text=(), **options):
    return with_meanings(from_frame(pl.DataFrame({name: cells}), ReadOptions(**options), keep_text=keep_text))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5", " 7 ", "Infinity", "-", "?", "N/A", ""], [5, 7, math.inf, None, None, None, None]),
        (["1,234.5", "−2", "(3.5)", "$4", "1e3"], [1234.5, -2, -3.5, 4, 1000]),
        (["5%", "12.5 %", "7"], [5, 12.5, 7]),
        (["1.234,5", "2,25", "1.000", "1 000,5"], [1234.5, 2.25, 1000, 1000.5]),
        (["9007199254740993", "-", "9007199254740993"], [9007199254740993, None, 9007199254740993]),
        (["1", "2", "3", "v1,234"], [1, 2, 3, None]),
        (["01", "02", "01"], [1, 2, 1]),
        (["007", "008", "120"], ["007", "008", "120"]),
        (["TRUE", "false", "-"], [True, False, None]),
        (["yes", "No"], [True, False]),
        (["F", "N"], ["F", "N"]),
        ([" tcp", "None", "NA", "?"], [" tcp", "None", "NA", "?"]),
        (["2", "3", "4", "more", "more"], ["2", "3", "4", "more", "more"]),
        (["192.168.100.101", "192.168.100.102"], ["192.168.100.101", "192.168.100.102"]),
        (["1b", None, "1f"] + ["02"] * 40, ["1b", None, "1f"] + ["02"] * 40),
    ],
)
def test_text_becomes_what_it_spells(cells, expected):
    assert typed(cells).frame["x"].to_list() == expected


def test_one_typo_leaves_a_column_numeric_and_is_quoted():
    table = typed([*map(str, range(500)), "12O"])
    assert table.frame["x"].to_list() == [*range(500), None]
    [notice] = table.warnings
    assert (notice.code, notice.column, notice.count) == ("unreadable_cells", "x", 1)
    assert "'12O' in row 500" in notice.message


def test_other_columns_settle_an_ambiguous_mark(read):
    table = read("a;b\n1.234;0,5\n5.678;1,25\n")
    assert table.frame["a"].to_list() == [1234, 5678]
    assert [notice.code for notice in table.warnings] == ["decimal_guessed"]
    assert read("a;b\n1.234;0.5\n5.678;1.25\n").frame["a"].to_list() == [1.234, 5.678]
    assert read("a\tb\n1,234\t1\n", decimal=",").frame["a"].to_list() == [1.234]


@pytest.mark.parametrize("cells", [["-1", "-1.0", "5"], [-1, -1, 5], [-1.0, -1.0, 5.0]])
@pytest.mark.parametrize("markers", [[-1], ["-1", "none"], {"x": [-1]}])
def test_missing_values(cells, markers):
    assert typed(cells, missing_values=markers).frame["x"].to_list() == [None, None, 5]


def test_missing_values_for_an_unknown_column_are_refused():
    with pytest.raises(InputError, match="Did you mean 'window'"):
        typed([1], "window", missing_values={"windw": [-1]})


def test_kept_text_is_untouched():
    cells = ["007", " 1.10", "N/A", "-1"]
    assert typed(cells, keep_text=["x"], missing_values=[-1]).frame["x"].to_list() == cells


def test_native_types_are_reduced():
    frame = pl.DataFrame(
        {
            "flow": [{"bytes": 5}],
            "grade": pl.Series(["1"], dtype=pl.Categorical),
            "cost": [Decimal("1.50")],
            "wait": [timedelta(seconds=2)],
            "day": [date(2024, 1, 2)],
        }
    )
    table = from_frame(frame)
    assert table.frame.columns[0] == "flow.bytes"
    assert table.frame.row(0) == (5, "1", 1.5, 2.0, date(2024, 1, 2))
    assert table.categories == ["grade"]


def test_numbers_are_not_copied():
    values = np.arange(9, dtype=np.float32)
    assert np.shares_memory(typed(values).frame["x"].to_numpy(), values)
