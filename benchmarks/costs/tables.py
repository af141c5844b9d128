"""Delimited text and specs that grow in their columns, tables, conditions and groups."""

from collections.abc import Callable, Iterable
from functools import partial
from random import Random
from typing import Any

from benchmarks.costs.dimension import Dimension, Request

_ROWS = 10
_WORDS = ("alpha", "beta", "gamma", "delta", "server", "failed", "login", "user", "disk")
#: By a kind of column, how one of its cells is drawn.
_CELLS: dict[str, Callable[[Random], str]] = {
    "numbers": lambda draw: f"{draw.uniform(0, 100):.2f}",
    "numbers and NA": lambda draw: draw.choice(["NA", "1.5", "2", "7.25"]),
    "decimal commas": lambda draw: f'"{draw.randint(1, 999)},5"',
    "money": lambda draw: f"${draw.randint(1, 999)}.50",
    "sizes": lambda draw: f"{draw.randint(1, 999)} KB",
    "dates": lambda draw: f"2024-0{draw.randint(1, 9)}-{draw.randint(10, 28)}",
    "dates with short years": lambda draw: ".".join(str(draw.randint(10, 12)) for _ in range(3)),
    "times without years": lambda draw: f"Mar {draw.randint(1, 28)} 10:{draw.randint(10, 59)}:00",
    "categories": lambda draw: draw.choice(_WORDS),
    "addresses": lambda draw: f"10.0.{draw.randint(0, 9)}.{draw.randint(1, 200)}",
    "free text": lambda draw: " ".join(draw.choices(_WORDS, k=6)),
    "nothing": lambda draw: "",
}


def _request(lines: Iterable[str], **spec: Any) -> Request:
    return Request({"table.csv": "".join(f"{line}\n" for line in lines).encode()}, spec)


def _names(count: int) -> list[str]:
    return [f"c{index}" for index in range(count)]


def _lines(kind: str, names: list[str], rows: int = _ROWS) -> list[str]:
    """Return a table of a number `x`, a category `g`, and columns of this kind."""
    draw = Random(0)
    lines = [",".join(["x", "g", *names])]
    for row in range(rows):
        cells = [_CELLS[kind](draw) for _ in names]
        lines.append(",".join([f"{row * row % 97}.5", "abc"[row % 3], *cells]))
    return lines


def _columns(kind: str, count: int, rows: int = _ROWS, **spec: Any) -> Request:
    return _request(_lines(kind, _names(count), rows), **spec)


def _repeated_names(count: int) -> Request:
    return _request(_lines("numbers", ["same"] * count))


def _named_features(count: int) -> Request:
    return _columns("numbers", count, group_by=["g"], features=_names(count))


def _keys(count: int) -> Request:
    return _columns("numbers", count, group_by=_names(count))


def _stacked_tables(count: int) -> Request:
    return _request(f"a,b,c{index}\n1,2,3\n4,5,6\n" for index in range(count))


def _like_tables(count: int) -> Request:
    return _request(f"a,b,c{index % 5}\n1,2,3\n4,5,6\n" for index in range(count))


def _tables_with_totals(count: int) -> Request:
    return _request(f"Day {index}\nitem,n,price\nx,2,$3\ny,5,$6\nTotal,7,$9\n" for index in range(count))


def _comments_and_empty_rows(count: int) -> Request:
    header, *rows = _lines("numbers", ["y"], 100)
    return _request([*["# note"] * count, header, *rows[1:], *[""] * count, rows[0]])


def _blank_lines_in_a_wide_table(count: int) -> Request:
    *lines, last = _lines("numbers", _names(count // 100))
    return _request([*lines, *[""] * count, last])


def _long_cell(words: int) -> Request:
    return _request([*_lines("free text", ["message"], 30), "1.5,a," + "word 1 " * words])


def _dots_in_a_name(count: int) -> Request:
    return _request(_lines("numbers", ["a." * count]))


def _cells_with_line_breaks(count: int) -> Request:
    return _request(["x,note", *(f'{row % 7},"one\ntwo {row % 9}"' for row in range(count))])


def _conditions(count: int) -> Request:
    where = [{"c0": {"gt": f"{1800 + index}-01-01"}} for index in range(count)]
    return _columns("dates", 1, 2000, where=where)


def _tested_columns(count: int) -> Request:
    return _columns("dates", count, where={name: {"gt": "2001-01-01"} for name in _names(count)})


def _listed_networks(count: int) -> Request:
    networks = [f"11.{index // 256}.{index % 256}.0/24" for index in range(count)]
    return _columns("addresses", 1, 2000, exclude={"c0": {"network": networks}})


def _groups(count: int) -> Request:
    rows = (f"h{row // 2},{row * row % 97},{_WORDS[row % len(_WORDS)]}" for row in range(2 * count))
    return _request(["host,x,action", *rows], group_by=["host"])


def _windows(count: int) -> Request:
    rows = (f"{1_700_000_000 + 600 * row},{row * row % 97}" for row in range(count // 10))
    return _request(["ts,x", *rows], window="1m")


def _time_parts(count: int) -> Request:
    return _columns("dates", count, features=[f"{name}.weekday" for name in _names(count)])


DIMENSIONS = [
    Dimension("Columns", 8000, partial(_columns, "numbers")),
    Dimension("Date columns", 1000, partial(_columns, "dates")),
    Dimension("Columns of numbers and NA", 1000, partial(_columns, "numbers and NA")),
    Dimension("Columns of decimal commas", 800, partial(_columns, "decimal commas")),
    Dimension("Columns of money", 800, partial(_columns, "money")),
    Dimension("Columns of sizes", 500, partial(_columns, "sizes")),
    Dimension("Columns of short years", 500, partial(_columns, "dates with short years")),
    Dimension("Columns of times without years", 500, partial(_columns, "times without years")),
    Dimension("Columns of categories", 1000, partial(_columns, "categories")),
    Dimension("Columns of addresses", 1000, partial(_columns, "addresses")),
    Dimension("Columns of free text", 200, partial(_columns, "free text")),
    Dimension("Empty columns", 4000, partial(_columns, "nothing")),
    Dimension("Repeated names", 8000, _repeated_names),
    Dimension("Dots in a name", 50_000, _dots_in_a_name),
    Dimension("Stacked tables", 600, _like_tables),
    Dimension("Stacked tables with columns of their own", 300, _stacked_tables),
    Dimension("Stacked tables with totals", 100, _tables_with_totals),
    Dimension("Comments and empty rows", 10_000, _comments_and_empty_rows),
    Dimension("Blank lines and columns", 80_000, _blank_lines_in_a_wide_table),
    Dimension("Words in a cell", 100_000, _long_cell),
    Dimension("Cells with line breaks", 50_000, _cells_with_line_breaks),
    Dimension("Conditions", 200, _conditions),
    Dimension("Columns in a condition", 40, _tested_columns),
    Dimension("Values in a condition", 10_000, _listed_networks),
    Dimension("Groups", 25_000, _groups),
    Dimension("Windows", 100_000, _windows),
    Dimension("Keys of a group", 1000, _keys),
    Dimension("Aggregates of numbers", 1000, _named_features),
    Dimension("Aggregates of categories", 200, partial(_columns, "categories", group_by=["g"])),
    Dimension("Parts of times", 40, _time_parts),
]


def costliest() -> dict[str, Request]:
    return {
        "A thousand stacked tables": _stacked_tables(1000),
        "A thousand stacked tables with totals": _tables_with_totals(1000),
        "A thousand date columns": _columns("dates", 1000),
        "19,000 columns of sizes": _columns("sizes", 19_000, rows=5),
        "9,000 categories in groups": _columns("categories", 9000, group_by=["g"]),
        "2,500 columns of free text": _columns("free text", 2500),
        "The weekdays of 5,000 columns": _time_parts(5000),
    }
