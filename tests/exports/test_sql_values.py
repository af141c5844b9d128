"""Awkward text, numbers, times and addresses in each engine, against the plain meaning of the query."""

import math
import random

import polars as pl
import pytest

from shark_engine.exports import tree
from shark_engine.exports.languages import sql
from tests.engines.fixtures import on_engines
from tests.exports import reference
from tests.exports.cases import rule
from tests.exports.sql_running import values_of
from tests.exports.values import WORDS

CELL = tree.Field("cell", "text")
ODD_TEXTS = [*WORDS, "${x}", "a${env:HOME}b", "{cell:String}", "!", "!%", "a\\", "^a", "\\u0041", "443.0\n"]
ADDRESSES = """
10.0.0.1 10.0.0.0 10.0.0.15 10.0.0.16 10.0.15.255 10.0.16.0 10.255.255.255 110.0.0.1 172.31.0.1 172.32.0.1
0.0.0.0 200.1.1.1 10.0.0.256 10.300.0.1 300.0.0.1 10.0.0 10.0.0.1.5 10.0.0.01 010.0.0.1 10..0.1 10.0.0.1:80
10.0.0.x 10.0.0.1.example.com 10.0.0.99999999999999999999 10 - :: ::1 ::2 1:: 2001:db8::1
2001:DB8:0:0:0:0:0:1 2001:0db8::ffff:1 2001:db80::1 2001:db8:1 2001:db8::g 2001:db8::12345 2001:db8:::1
2001:db8::1::2 2001::db8:1:2:3:4::5 2001:db8:1:2::3:4:5:6 2001:db8:1:2:3:4:5:6:7 :2001:db8::1 2001:db8::1:
fe80::1 febf::1 fec0::1 fe8::1 ::ffff:10.0.0.1 ::ffff:a00:1 ::ffff:11.0.0.1 ::ffff:10.0.0.256 12:30:00
"""
NETWORKS = """
10.0.0.0/8 10.0.0.0/20 10.0.0.0/28 10.0.0.1/32 172.16.0.0/12 128.0.0.0/1 0.0.0.0/0 ::/0 ::1/128
2001:db8::/32 fe80::/10 ::ffff:0:0/96 ::ffff:10.0.0.0/104
"""
AMOUNTS = """
0 5 -5 +5 5. .5 007 1e3 1E-3 1.7091 1e-400 - . e5 5e 5e+ .e5 --5 +-5 5- 1.2.3 1e1.5 5x 0x10 1d NaN inf
Infinity 1,5 1_0 ５ 3.4KB 3.4kb 2B KB 1KBB 1e3KB
"""


def written(engine, where, aggregation=None):
    return sql.write(rule({}), tree.Query(where, aggregation, ("cell",)), engine.dialect)


def check(engine, cells, nodes, held=None):
    """Assert that each node is true or false as it should be. The table may have `held` for the cells."""
    frame = pl.DataFrame({"i": range(len(cells) + 1), "cell": [*cells, None]})
    engine.load("events", frame.with_columns(cell=pl.Series([*held, None])) if held else frame)
    rows = frame.to_dicts()
    for node, found in zip(nodes, values_of(engine, [written(engine, node) for node in nodes]), strict=True):
        wrong = [
            row["cell"] for row, holds in zip(rows, found, strict=True) if holds != reference.holds(node, row)
        ]
        assert not wrong, node


def check_texts(engine):
    texts = ODD_TEXTS if engine.dialect == "standard" else [*ODD_TEXTS, "a\0b"]
    nodes = [tree.Equals(CELL, tuple(texts[start::15]), zeros=True) for start in range(15)]
    nodes += [
        tree.Like(CELL, ("", text, "")) for text in ("${", "{cell", "\\", "!", "%", "_", "é", "\r", " ")
    ]
    nodes += [tree.Like(CELL, parts) for parts in (("C:\\", "\\"), ("", "\\"), ("!", "%"), ("a", "c"))]
    check(engine, texts, nodes)


def test_text_stays_text(sql_engine):
    check_texts(sql_engine)


@on_engines("mariadb")
def test_mysql_means_the_same_in_other_modes(sql_engine):
    sql_engine.query("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY,PIPES_AS_CONCAT'")
    try:
        check_texts(sql_engine)
        groups = tree.Aggregation((tree.Key("cell", CELL),), None, (), tree.Like(CELL, ("admin", "")))
        assert sorted(sql_engine.query(written(sql_engine, tree.EVERY_ROW, groups))) == [
            ("admin",),
            ("admin ",),
        ]
    finally:
        sql_engine.query("SET sql_mode = DEFAULT")


def test_a_pattern_keeps_letter_case_and_order(sql_engine):
    draw = random.Random(0)

    def word(least, most):
        return "".join(draw.choices("aabAB ^", k=draw.randint(least, most)))

    count = 300 if sql_engine.dialect == "standard" else 20
    patterns = [
        (word(0, 2), *(word(1, 3) for _ in range(draw.randint(0, 2))), word(0, 2)) for _ in range(count)
    ]
    patterns.append(("", *"abcdefghijkl", ""))
    cells = [word(0, 2).join(parts) for parts in patterns] + [word(0, 9) for _ in range(100)]
    cells += [cell.replace("a", "A", 1) for cell in cells[: count + 1 : 3]]
    check(sql_engine, cells, [tree.Like(CELL, parts) for parts in patterns])


def test_only_an_address_is_in_a_network(sql_engine):
    cells = ADDRESSES.split()
    networks = NETWORKS.split()
    nodes = [tree.InNetwork(CELL, (network,)) for network in networks]
    nodes.append(tree.InNetwork(CELL, ("10.0.0.0/24", "172.16.0.0/12", "fe80::/10")))
    check(sql_engine, [*cells, "", " 10.0.0.1", "10.0.0.1 ", "10.0.0.1\n", "::1\n"], nodes)


def test_text_that_is_no_number_is_neither_zero_nor_an_error(sql_engine):
    cells = AMOUNTS.split()
    nodes = []
    for amount in (tree.Amount(CELL), tree.Amount(CELL, ((",", "."),), (("KB", 1024.0), ("B", 1.0)))):
        nodes += [tree.Missing(amount), tree.Compare(amount, "lt", 1), tree.Compare(amount, "gte", 5)]
        nodes.append(tree.Equals(amount, (0, 1.5, 1.7091, 3.4 * 1024, 0.001)))
    check(sql_engine, [*cells, "", " 5 ", "5\n", "5 5", "\t5"], nodes)


def test_an_id_that_looks_like_a_huge_number_is_none(sql_engine):
    sql_engine.load("events", pl.DataFrame({"i": [0, 1], "cell": ["12e456", "1e9999999"]}))
    assert values_of(sql_engine, [written(sql_engine, tree.Missing(tree.Amount(CELL)))]) == [[True, True]]


def test_an_amount_may_be_held_as_a_number(sql_engine):
    amount = tree.Amount(tree.Field("cell", "number"))
    check(
        sql_engine,
        [0.3, 0.1 + 0.2, 1e22, 1e-7],
        [tree.Equals(amount, (0.3, 1e22)), tree.Compare(amount, "lt", 0.3)],
    )


@pytest.mark.parametrize("is_typed", [False, True])
def test_true_and_false_may_be_held_as_text_or_as_booleans(sql_engine, is_typed):
    held = [True, False] if is_typed else ["true", "false"]
    nodes = [tree.Equals(CELL, ("true",)), tree.Equals(CELL, ("false",)), tree.Missing(CELL, ("",))]
    check(sql_engine, ["true", "false"], nodes, held)
    check(sql_engine, [True, False], [tree.Equals(tree.Field("cell", "boolean"), (False,))], held)


def test_true_with_a_capital_may_be_held_as_a_boolean(sql_engine):
    nodes = [tree.Equals(CELL, ("TRUE", "True")), tree.Equals(CELL, ("False",))]
    check(sql_engine, ["True", "False"], nodes, [True, False])


def test_the_text_1_is_not_the_text_true(sql_engine):
    check(sql_engine, ["true", "1", "0"], [tree.Equals(CELL, ("true", "false"))])


@pytest.mark.parametrize("spelling", ["iso", "iso as typed", "typed"])
def test_times_are_read_with_their_zones(sql_engine, spelling):
    cells = ["2024-01-02T03:04:05Z", "2024-02-29 23:59:59.999999", "2024-03-01T00:10:00.25+01:30"]
    cells += ["1999-12-31T23:00:00-0130", "2040-12-31T00:00:00+00:00", "1969-07-20T20:17:40Z"]
    time = tree.Time(CELL, "iso")
    seconds = [reference.time_part(time, cell) for cell in cells]
    typed = pl.Series([round(each * 1e6) for each in seconds]).cast(pl.Datetime("us")).to_list()
    read = "typed" if spelling == "typed" else "iso"
    time = tree.Time(CELL, read)
    nodes = [tree.Equals(time, (each,)) for each in seconds if each == math.floor(each * 4) / 4]
    nodes += [
        tree.Equals(tree.Time(CELL, read, "hour"), (20, 22, 23)),
        tree.Equals(tree.Time(CELL, read, "weekday"), (4, 7)),
    ]
    check(sql_engine, typed if spelling == "typed" else cells, nodes, None if spelling == "iso" else typed)


@on_engines("sqlite", "postgresql")
def test_a_tie_for_the_commonest_goes_by_bytes_in_any_collation(sql_engine):
    sql_engine.load("events", pl.DataFrame({"k": [1, 1, 2, 2], "cell": ["a", "B", "a", "a!"]}))
    top = tree.Measure("cell_top", "top", CELL)
    keys = (tree.Key("k", tree.Field("k", "number")),)
    groups = tree.Aggregation(keys, None, (top,), tree.Equals(tree.Field("cell_top", "text"), ("B", "a")))
    assert sorted(sql_engine.query(written(sql_engine, tree.EVERY_ROW, groups))) == [(1,), (2,)]
    if sql_engine.name == "postgresql":
        order = sql.DIALECTS["standard"].in_byte_order("cell")
        assert sql_engine.query(f"SELECT DISTINCT pg_collation_for({order}) FROM events") == [('"C"',)]


@on_engines("clickhouse", "spark")
def test_the_items_of_a_list_are_tested_like_cells(sql_engine):
    items = tree.Field("cell", "list")
    lists = [["10.0.0.1", None], ["::1"], [None], []]
    check(sql_engine, lists, [tree.InNetwork(items, (network,)) for network in ("10.0.0.0/8", "::/0")])
    check(sql_engine, [[1, 5], [2], []], [tree.Compare(items, "gt", 2), tree.Equals(items, (2, 3))])
