"""Amounts with units, and cells that hold several numbers."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shark_engine.tables import from_frame, read_table
from shark_engine.tables.typing.meanings import with_meanings
from shark_engine.tables.typing.sizes_and_durations import to_amounts


def typed(cells, name="value", **others):
    table = with_meanings(from_frame(pl.DataFrame({name: cells, **others})))
    return table.frame[name].to_list(), [warning.code for warning in table.warnings]


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["61.4 M", "512", "1.2 G", "7 K"], [61.4e6, 512, 1.2e9, 7000]),  # nfdump
        (["3.4KB", "12B", "1.5 MiB", "2gb"], [3.4 * 1024, 12, 1.5 * 2**20, 2 * 2**30]),
        (["648kB", "1.5kB", "0B"], [648_000, 1500, 0]),  # docker stats
        (["250Mi", "1Gi", "64Ki"], [250 * 2**20, 2**30, 65_536]),  # kubectl
        (["94.1 Mbits/sec", "1.1 Gbits/sec"], [94.1e6, 1.1e9]),  # iperf
        (["15ms", "1.5s", "250µs", "2m3s", "1h30m"], [0.015, 1.5, 0.00025, 123, 5400]),  # Go
        (["1,5 MB", "2,25 KB", "3 B"], [1.5 * 2**20, 2.25 * 1024, 3]),
        (["00:01:02.5", "00:00:00.25", "26:00:01"], [62.5, 0.25, 93_601]),
        (["1.02:00:00", "00:00:30", "2.00:00:01.5"], [93_600, 30, 172_801.5]),  # .NET
        (["0 days 00:00:05", "1 days 02:00:00"], [5, 93_600]),  # pandas
        (["3-01:00:00", "05:10", "01:00:00"], [262_800, 310, 3600]),  # ps
        (["PT1M2.5S", "P1DT2H", "PT0S"], [62.5, 93_600, 0]),
    ],
)
def test_amounts_are_read_in_bytes_and_seconds(cells, amounts):
    assert typed(cells) == (pytest.approx(amounts), [])


@pytest.mark.parametrize(
    "cells",
    [
        ["3G", "4G", "5G", "4G"],
        ["1b", "2d", "10", "3d"],
        ["09:15:00", "13:40:10", "17:05:59", "23:00:00"],
        ["00:00:01", "00:00:07", "00:01:30", "00:02:00"],  # a log that starts at midnight
        ["1st", "2nd", "3rd", "4th"],
        ["2xx", "4xx", "5xx", "2xx"],
    ],
)
def test_names_and_times_of_day_are_not_amounts(cells):
    assert typed(cells) == (cells, [])


def test_a_clock_under_the_name_of_a_duration_is_one():
    assert typed(["01:00:00", "02:30:00", "13:00:05"], "Session Duration")[0] == [3600, 9000, 46_805]


def test_an_unknown_unit_among_known_ones_is_reported():
    amounts, warnings = typed([f"{i} KB" for i in range(30)] + ["7 furlongs"])
    assert (amounts[-2:], warnings) == ([29 * 1024, None], ["unreadable_cells"])


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789.,:-+ PTDHMSdhmskKGBµ", max_size=14), min_size=1, max_size=8))
def test_any_cell_is_an_amount_or_null(cells):
    amounts = to_amounts(pl.Series("^a.*$", cells), ".")
    assert (amounts.dtype, len(amounts), amounts.name) == (pl.Float64, len(cells), "^a.*$")
    assert len(typed(cells)[0]) == len(cells)


@pytest.mark.parametrize(
    ("name", "cells", "last"),
    [
        ("ip.proto", ["6", "17", "6", "1,17"], ["1", "17"]),  # tshark, for an ICMP error
        ("x", ["6", "17", "1", "6", "1,17"], ["1", "17"]),
        ("open", ["22", "80,443", "21,22,80"], ["21", "22", "80"]),
        ("Ports", ["22", "53", "80,443"], ["80", "443"]),
        ("groups", ["4", "4;24;27", "100;998"], ["100", "998"]),
    ],
)
def test_several_numbers_in_a_cell_are_a_list(name, cells, last):
    assert typed(cells, name)[0][-1] == last


def test_numbers_that_go_with_a_list_of_addresses_are_a_list():
    hosts = ["10.0.0.1", "10.0.0.2", "10.0.0.1,10.0.0.9"]
    assert typed(["60", "1500", "88,60"], "ip.len", src=hosts)[0] == [["60"], ["1500"], ["88", "60"]]


def test_decimal_commas_and_grouped_digits_stay_numbers(tmp_path):
    assert typed(["1,17", "2,5", "3,05"])[0] == [1.17, 2.5, 3.05]
    assert typed(["1,234,567", "12,000", "5"])[0] == [1_234_567, 12_000, 5]
    (path := tmp_path / "a.csv").write_text("a;b\n1,17;x\n6;y\n2,5;x\n")
    assert read_table(path).frame["a"].to_list() == [1.17, 6, 2.5]


def test_a_rare_comma_that_could_be_either_is_reported():
    assert typed(["60", "1500", "72", "90", "88,61"]) == ([60, 1500, 72, 90, 88.61], ["decimal_guessed"])
