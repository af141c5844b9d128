"""In each engine, the SQL of a rule picks the rows or the groups that its condition picks."""

import re

import pytest

from shark_engine.errors import InputError
from shark_engine.exports import export_all, export_one, query_of
from tests.exports import cases
from tests.exports.cases import rule
from tests.exports.sql_running import values_of

#: By case, the refusals that a dialect is expected to give, and how many of them.
REFUSALS = {
    ("clickhouse", "lists"): ("a missing list", 1),
    ("standard", "addresses"): ("regular expression", 2),
    ("standard", "windows"): ("regular expression", 2),
    ("standard", "address groups"): ("regular expression", 2),
    ("standard", "lists"): ("holds lists", 7),
    ("mysql", "lists"): ("holds lists", 7),
}


def exported(name, dialect):
    """Return a case's checks that can be exported, each with its text."""
    case = cases.case(name)
    cause, count = REFUSALS.get((dialect, name), ("", 0))
    found = []
    for check in case.checks:
        try:
            found.append((check, export_one(rule(check.where), "sql", case.source, dialect)))
        except InputError as error:
            assert cause and cause in error.detail
    assert len(found) == len(case.checks) - count
    return found


def load(engine, frame):
    if engine.dialect in ("standard", "mysql"):
        frame = frame.drop("tags", strict=False)
    engine.load("events", frame.with_row_index("i").cast({"i": int}))


@pytest.mark.parametrize("name", cases.NAMES)
def test_a_rule_picks_the_same_rows_or_groups(sql_engine, name):
    found = exported(name, sql_engine.dialect)
    load(sql_engine, cases.case(name).frame)
    of_rows = [(check, text) for check, text in found if isinstance(check.expected, list)]
    for (check, text), cells in zip(
        of_rows, values_of(sql_engine, [text for _, text in of_rows]), strict=True
    ):
        assert cells == check.expected, text
    for check, text in of_rows[1::20]:
        for clause, wanted in ((text, True), (f"NOT {text}", False)):
            rows = sql_engine.query(f"SELECT i FROM events WHERE {clause} ORDER BY i")
            assert rows == [(i,) for i, holds in enumerate(check.expected) if holds == wanted], text
    for check, text in found:
        if isinstance(check.expected, set):
            groups = sql_engine.query(text)
            assert (set(groups), len(groups)) == (check.expected, len(check.expected)), text


def first_keys(engine, checks, source):
    text = export_all(
        [rule(check.where, f"c{i}") for i, check in enumerate(checks)], "sql", source, engine.dialect
    )
    assert "Not exported" not in text
    rows = engine.query(text)
    keys = {row[:-1]: row[-1] for row in rows}
    assert len(keys) == len(rows)
    return {group: key for group, key in keys.items() if key}


@pytest.mark.parametrize("name", cases.GROUPED)
def test_several_grouped_rules_give_each_group_the_first_that_holds(sql_engine, name):
    case = cases.case(name)
    load(sql_engine, case.frame)
    checks = [check for check, _ in exported(name, sql_engine.dialect) if isinstance(check.expected, set)]
    checks.sort(key=lambda check: len(check.expected))  # so that few are hidden by an earlier one
    for some in filter(None, (checks[::2], checks[1::2], checks[:2])):
        expected = {
            group: f"c{i}" for i, check in reversed(list(enumerate(some))) for group in check.expected
        }
        assert first_keys(sql_engine, some, case.source) == expected


def test_rules_on_keys_and_on_events_join_the_grouped_ones(sql_engine):
    case = cases.case("groups")
    load(sql_engine, case.frame)
    busy = next(check for check in case.checks if check.where == {"events": {"gte": 38}})
    by_key = cases.Check({"host name": "Web"}, {("Web",)})
    # The job's filter leaves out port 80, but a rule on events knows no filter.
    row = case.frame.filter(port=80).drop_nulls().row(0, named=True)
    by_event = cases.Check({"epoch": row["epoch"]}, {(row["host name"],)})
    for checks in ([by_key, busy], [busy, by_key, by_event], [by_event, by_key, busy]):
        expected = {
            group: f"c{i}" for i, check in reversed(list(enumerate(checks))) for group in check.expected
        }
        assert first_keys(sql_engine, checks, case.source) == expected


def test_a_count_for_each_host_is_a_plain_statement():
    source = cases.case("epoch windows").source
    assert export_one(rule({"events": {"gte": 20}}), "sql", source, "clickhouse").splitlines() == [
        "-- Replace `events` after FROM with the name of your table.",
        "SELECT toInt64(floor((`epoch_ms` / 1e+03) / 600)) * 600 AS window_start",
        "FROM events",
        "GROUP BY window_start",
        "HAVING count(*) >= 20",
    ]


def test_a_rule_whose_groups_the_statement_cannot_name_is_left_out():
    case = cases.case("template groups")
    wheres = [case.checks[0].where, case.checks[3].where]
    assert [bool(query_of(where, case.source).aggregation) for where in wheres] == [False, True]
    text = export_all([rule(where, f"c{i}") for i, where in enumerate(wheres)], "sql", case.source)
    assert re.findall("THEN '(c[0-9])'", text) == ["c1"]
    assert "export this rule alone" in text
