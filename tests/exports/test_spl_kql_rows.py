"""SPL and KQL pick the rows that `where` picks, in our own interpreters. The KQL also parses."""

import re
from datetime import datetime

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import export_one, query_of, tree
from shark_engine.exports.languages import kql, spl
from shark_engine.exports.languages.spl.groups import ABSENT
from tests.engines.kusto import parse_kql
from tests.exports import cases, kql_interpreter, reference, spl_interpreter
from tests.exports.pipelines import key_names
from tests.exports.values import ODD_NAME, START, drawn

#: The refusals that are expected, by language and case.
REFUSALS = {
    ("spl", "plain"): f"{re.escape(repr(ODD_NAME))}.*name|'(id.resp_p|condition)'.*from its neighbours",
    ("spl", "lists"): "empty list",
    ("kql", "plain"): f"{re.escape(repr(ODD_NAME))}.*name|'user'.*(empty text|no escape)",
}
CASES = [
    pytest.param(name, marks=[] if name in ("plain", "markers", "networks", "lists") else pytest.mark.slow)
    for name in cases.NAMES
]


def exports(language, name):
    """Return each check that the language can say, with its text."""
    case = cases.case(name)
    found = []
    for check in case.checks:
        try:
            found.append((check, export_one(cases.rule(check.where, caution="a\nb"), language, case.source)))
        except InputError as error:
            assert re.search(REFUSALS[language, name], error.detail)
    assert len(found) > len(case.checks) / 2
    return found


def picked(language, text, query, frame):
    interpreter = spl_interpreter if language == "spl" else kql_interpreter
    rows = interpreter.run(text, frame)
    if query.aggregation is None:
        places = {row[interpreter.ROW] for row in rows}
        return [place in places for place in range(frame.height)]
    numbers = {key.name for key in query.aggregation.keys if tree.type_of(key.operand) == "number"}
    names = key_names(query.aggregation)
    groups = [tuple(as_key(row[name], name in numbers) for name in names) for row in rows]
    assert len(set(groups)) == len(groups)
    return set(groups)


def as_key(cell, is_number):
    if cell in (None, "", ABSENT):
        return None
    if isinstance(cell, datetime):
        return cell.timestamp()
    return float(cell) if is_number else cell


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("language", ["spl", "kql"])
def test_the_same_rows_are_picked(language, name):
    case = cases.case(name)
    for check, text in exports(language, name):
        query = query_of(check.where, case.source)
        frame = case.frame
        expected = check.expected
        if (language, name) == ("kql", "plain"):  # Kusto holds empty text as it holds a missing cell
            is_held = frame["user"].ne_missing("")
            frame = frame.filter(is_held)
            expected = pl.Series(expected).filter(is_held).to_list()
        assert picked(language, text, query, frame) == expected, text


def odd_table():
    pools = {
        "host": ["a", "b", "a", None, "c"],
        "group_rank": [1, 2, 3],
        "iso": [
            *("2024-01-02T03:04:05.678+01:00", "2024-01-02 02:04:05", "2024-01-07T23:59:59.999999Z"),
            *("2024-01-03T21:00:00-0330", "2024-01-02T02:04:05.5", None, "2024-01-04T00:00:00Z"),
        ],
        "micros": [str((START + step) * 10**6 + 250) for step in (0, 1, 7, 4000)],
        "n": ["9", "10", "NaN", "-", " 10", "9", "-1", None, "2.5", "7", "8"],
        "src": ["10.0.0.1", "10.0.0.0/8", "::1", "::ffff:10.0.0.1", "x", None, "192.168.0.9", "fe80::1"],
        "line": ["a$b\nc", "a$b", "a$bc\n", "x a$b c", "ac", "a`%_c", None],
    }
    return drawn(pools, 77)


def odd_queries():
    """Return queries with forms that the cases lack."""
    text = {name: tree.Field(name, "text") for name in odd_table().columns}
    iso = tree.Time(text["iso"], "iso")
    micros = tree.Time(text["micros"], "microseconds")
    amount = tree.Amount(tree.Field("n", "number"))
    tests = [
        *(tree.Compare(iso, order, 1704161045.678) for order in ("gt", "gte")),
        tree.Equals(iso, (1704161045, 1704326400)),
        tree.Equals(tree.Time(text["iso"], "iso", "weekday"), (4, 7)),
        tree.Equals(tree.Time(text["iso"], "iso", "hour"), (0, 23)),
        tree.Compare(micros, "gt", START + 1),
        tree.Missing(amount),
        tree.Compare(amount, "gt", 8),
        tree.InNetwork(text["src"], ("10.0.0.0/8", "192.168.0.0/24")),
        tree.InNetwork(text["src"], ("::/1", "fe80::/10")),
        *(tree.Like(text["line"], parts) for parts in [("a$b", "c"), ("a", ""), ("", "c"), ("a`%_", "c")]),
        tree.And((tree.Compare(amount, "lt", 10), tree.Like(text["line"], ("", "b", "")))),
    ]
    columns = tuple(text)
    queries = [tree.Query(node, None, columns) for test in tests for node in (test, tree.Not(test))]
    only = tree.Not(tree.Equals(amount, (-1,)))
    measures = [
        tree.Measure("m_0", "count", None, tree.Compare(amount, "gt", 8)),
        *(tree.Measure(f"m_{each}", each, amount, only) for each in ("sum", "median", "distinct")),
        *(tree.Measure(f"m_{each}", each, micros) for each in ("span", "gap")),
        tree.Measure("m_top", "top", tree.Field("group_rank", "number")),
    ]
    keys = (tree.Key("host", text["host"]),)
    for seconds in (5 * 3600, 7 * 86_400):
        for measure, bound in zip(measures, (1, 20, 8, 2, 3999.5, 0.5, 1), strict=True):
            having = tree.Not(tree.Compare(tree.Field(measure.name, "number"), "gt", bound))
            aggregation = tree.Aggregation(keys, tree.Window("w_0", iso, seconds), tuple(measures), having)
            queries.append(tree.Query(tree.EVERY_ROW, aggregation, columns))
    return queries


@pytest.mark.parametrize(("language", "writer"), [("spl", spl), ("kql", kql)])
def test_rare_forms_mean_what_the_tree_does(language, writer):
    frame = odd_table()
    for query in odd_queries():
        text = writer.write(cases.rule({}), query, "standard")
        assert picked(language, text, query, frame) == reference.picked(query, frame), text


def assert_parsed(schema, texts):
    queries = [f"events\n{text}" for text in texts] + [f"events {texts[0]}"]
    for query, parsed in zip(queries, parse_kql("events", schema, queries), strict=True):
        assert parsed.syntax + parsed.semantic == [], query


@pytest.mark.slow
def test_microsofts_parser_accepts_every_case():
    by_schema = {}
    for name in cases.NAMES:
        columns = tuple(cases.case(name).frame.schema.items())
        by_schema.setdefault(columns, []).extend(text for _, text in exports("kql", name))
    for columns, texts in by_schema.items():
        assert_parsed(dict(columns), texts)


@pytest.mark.slow
def test_microsofts_parser_accepts_rare_forms_and_times_of_either_type():
    texts = [kql.write(cases.rule({}), query, "standard") for query in odd_queries()]
    assert_parsed(odd_table().schema, texts)
    assert_parsed(dict(odd_table().schema) | {"iso": pl.Datetime(), "n": pl.Float64()}, texts)
