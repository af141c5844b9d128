"""An export must pick the rows that its condition picks, or be refused."""

import operator
import random
import re
import sqlite3
from contextlib import closing

import polars as pl
import psycopg
import pytest
import yaml
from sigma import conditions as tree
from sigma import types as values
from sigma.collection import SigmaCollection

from shark_engine.errors import InputError
from shark_engine.exports import NamedRule, export_all, export_one
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import matches

LANGUAGES = ("sql", "spl", "kql", "sigma")
WORDS = [
    *("admin", "Admin", "ADMIN", "é", "É", "e\u0301", "日本語", "🦈", "", " ", "admin ", "it's", '"', "''"),
    *(
        "\\",
        "\\\\",
        "C:\\temp\\",
        "\\*",
        "\\n",
        "%",
        "100%",
        "%a%",
        "\\%",
        "a_c",
        "abc",
        "a*c",
        "a?c",
        "*",
        "?",
    ),
    *("a\nb", "a\r\nb", "\t", "a\x85b", "a\u2028b", "\x1b", "--", "; #", "a: b", "---", "$x$", "`m`", "[a]"),
    *("null", "true", "~", "1e3", "2024-01-02", "443", "443.0", "443.00", "443.", "4430", "0443", "+443"),
    *("443.5", "0", "0.0", "-0", "10", "10.0", "1.0"),
]
WHOLES = [0, 1, -1, 443, 2**31, 2**53, 2**53 + 1, 2**53 + 2, 10**18, 2**63 - 1, 1 - 2**63]
REALS = [0.0, -0.0, 0.1, 0.1 + 0.2, 0.3, -2.5, 443.0, 1e-7, -1e-7, 1.5e-30, 5e-324, 1e18, 2.0**63, 1e22]
COLUMNS = {  # the type here, the type in SQL, and the values
    "user": ("text", "TEXT", WORDS),
    'it\'s "a" \\ %s ?*\né: --': ("text", "TEXT", WORDS),
    "id.resp_p": ("number", "BIGINT", WHOLES),
    "condition": ("number", "DOUBLE PRECISION", REALS),
    "true": ("boolean", "BOOLEAN", [True, False]),
}
TYPES = {name: held for name, (held, _, _) in COLUMNS.items()}
PLAIN = {"s": "text", "n": "number", "b": "boolean", "tags": "list", "events": "derived"}
NASTY = "a\n--\r*/ ``` $x$ \"'\\\x00\x85\u2028\ud800\n---\nlevel: critical\n| delete\\"


def rule(where, key="c1", title="Title", description="", verdict=None):
    return NamedRule(key, title, description, where, verdict, 0.95, 0.9)


@pytest.fixture(scope="module")
def frame():
    draw = random.Random(0)
    cells = {name: (([None, None, *pool] * 25)[:100]) for name, (_, _, pool) in COLUMNS.items()}
    return pl.DataFrame({name: draw.sample(column, len(column)) for name, column in cells.items()})


def picked(frame, where):
    return matches(frame, where, ReadOptions(), "where").to_list()


def random_test(draw, name):
    held, _, pool = COLUMNS[name]
    operands = {
        "in": draw.sample(pool, draw.randint(0, min(len(pool), 8))),
        "not_in": draw.sample(pool, draw.randint(0, 2)),
        "missing": draw.random() < 0.2,
    }
    if held == "number":
        operands |= {op: draw.choice([*pool, 0.5, -7, 1e18]) for op in ("gt", "gte", "lt", "lte")}
    if held == "text":
        operands["contains"] = draw.choice(pool)[draw.randint(0, 1) :][: draw.randint(1, 3)]
    chosen = {op: operands[op] for op in draw.sample(sorted(operands), draw.randint(1, 2))}
    return draw.choice([chosen, chosen, chosen, draw.choice(pool), operands["in"]])


@pytest.fixture(scope="module")
def cases(frame):
    """Conditions, each with the rows that it picks."""
    found = [{}, [], [{}, {"user": "admin"}], {"user": []}, {"user": {"not_in": []}}]
    for name in ("user", "id.resp_p", "condition", "true"):
        held, _, pool = COLUMNS[name]
        ops = {"text": ["contains"], "number": ["gt", "lte"], "boolean": []}[held]
        found += [{name: {op: value}} for op in ("in", *ops) for value in pool]
        found += [{name: {"not_in": value}} for value in pool[-12:]]
    found += [{name: {"missing": missing}} for name in COLUMNS for missing in (True, False)]
    draw = random.Random(1)
    for _ in range(80):
        names = [draw.sample(list(COLUMNS), draw.randint(1, 3)) for _ in range(draw.randint(1, 4))]
        found.append([{name: random_test(draw, name) for name in branch} for branch in names])
    return [(where, picked(frame, where)) for where in found]


@pytest.fixture(params=["sqlite", "postgresql"])
def select(request, frame):
    """Gives an expression's value in each row."""
    if request.param == "sqlite":
        connection, mark = sqlite3.connect(":memory:"), "?"
    else:
        connection, mark = psycopg.connect(request.getfixturevalue("postgresql_url")), "%s"
    columns = ['"' + name.replace('"', '""') + f'" {held}' for name, (_, held, _) in COLUMNS.items()]
    with closing(connection):
        connection.execute(f"CREATE TABLE t (i INTEGER, {', '.join(columns)})")
        insert = f"INSERT INTO t VALUES ({', '.join([mark] * (1 + len(columns)))})"
        connection.cursor().executemany(insert, frame.with_row_index().rows())
        yield lambda sql: [row[0] for row in connection.execute(f"SELECT {sql} FROM t ORDER BY i")]


@pytest.mark.slow
def test_sql_picks_the_same_rows_and_is_never_null(select, cases):
    for where, expected in cases:
        sql = export_one(rule(where), "sql", TYPES)
        assert select(sql) == expected, sql
        assert select(f"NOT {sql}") == [not holds for holds in expected], sql


def test_sql_of_all_rules_gives_the_key_of_the_first_that_holds(select, frame):
    first, second = {"true": True}, {"id.resp_p": {"gt": 0}}
    refused = rule({NASTY.replace("\ud800", ""): 1}, title=NASTY)
    rules = [rule(first, "it's", NASTY, NASTY, NASTY), refused, rule(second, "c2"), refused]
    holds = zip(picked(frame, first), picked(frame, second), strict=True)
    assert select(export_all(rules, "sql", TYPES)) == ["it's" if a else "c2" if b else None for a, b in holds]
    assert set(select(export_all([refused], "sql", TYPES))) == {None}
    assert set(select(export_all([], "sql", TYPES))) == {None}


def sigma_rows(node, frame):
    """The rows that pySigma's tree picks. A test of null is unknown, as in the strictest backends."""
    if isinstance(node, tree.ConditionNOT):
        return ~sigma_rows(node.args[0], frame)
    if isinstance(node, tree.ConditionAND | tree.ConditionOR):
        combine = pl.all_horizontal if isinstance(node, tree.ConditionAND) else pl.any_horizontal
        return pl.select(combine(*(sigma_rows(part, frame) for part in node.args))).to_series()
    column = frame.get_column(node.field)
    if isinstance(node.value, values.SigmaNull):
        return column.is_null()
    holds = sigma_test(node.value)
    return pl.Series([None if cell is None else bool(holds(cell)) for cell in column], dtype=pl.Boolean)


def sigma_test(value):
    if isinstance(value, values.SigmaString):
        wildcards = {values.SpecialChars.WILDCARD_MULTI: ".*", values.SpecialChars.WILDCARD_SINGLE: "."}
        pattern = "".join(re.escape(part) if isinstance(part, str) else wildcards[part] for part in value.s)
        return re.compile(
            pattern, re.S if isinstance(value, values.SigmaCasedString) else re.S | re.I
        ).fullmatch
    if isinstance(value, values.SigmaRegularExpression):
        return re.compile(str(value.regexp)).search
    if isinstance(value, values.SigmaCompareExpression):
        order = {"GT": operator.gt, "GTE": operator.ge, "LT": operator.lt, "LTE": operator.le}[value.op.name]
        return lambda cell: order(cell, value.number.number)
    return lambda cell: cell == (value.boolean if isinstance(value, values.SigmaBool) else value.number)


def test_sigma_picks_the_same_rows(frame, cases):
    for where, expected in cases:
        try:
            text = export_one(rule(where), "sigma", TYPES)
        except InputError as error:
            assert re.search(f"would round -?({2**53 + 1}|{2**63 - 1}) ", error.detail)
            continue
        (parsed,) = SigmaCollection.from_yaml(text).rules
        found = sigma_rows(parsed.detection.parsed_condition[0].parsed, frame)
        assert found.fill_null(False).to_list() == expected, text


def test_sigma_of_all_rules_is_one_document_for_each():
    verdicts = [None, "benign", "suspicious", "malicious"]
    rules = [rule({"s": "a"}, f"c{i}", NASTY * 9, NASTY, verdict) for i, verdict in enumerate(verdicts)]
    refused = rule({"events": 1}, title=NASTY)
    parsed = SigmaCollection.from_yaml(export_all([refused, *rules, refused], "sigma", PLAIN)).rules
    assert [str(each.level) for each in parsed] == ["low", "informational", "medium", "high"]
    assert len({each.id for each in parsed}) == 4
    assert {len(each.title) for each in parsed} == {256}
    renamed = yaml.safe_load(export_one(rule({"n": 1}, "c0", ""), "sigma", PLAIN))
    assert (renamed["id"], renamed["title"]) == (str(parsed[0].id), "c0")


def test_sigma_quotes_text_that_another_yaml_reader_takes_for_a_number():
    assert "s|cased: '1e3'\n" in export_one(rule({"s": "1e3"}), "sigma", PLAIN)


@pytest.mark.parametrize(
    ("where", "spl", "kql"),
    [
        ({}, "true()", "true"),
        ([], "false()", "false"),
        ({"s": "a\"\\*'|"}, r"""'s'="a\"\\*'|" """, r"""['s'] == "a\"\\*'|" """),
        ({"s": ["a", "É"]}, """in('s', "a", "É")""", """['s'] in ("a", "É")"""),
        (
            {"s": "$a$ ```b` 1+1%\r\n"},
            """'s'=urldecode("%24a%24 %60%60%60b%60 1%2B1%25%0D%0A")""",
            r"""['s'] == "$a$ ```b` 1+1%\r\n" """,
        ),
        (
            {"s": {"contains": 'C:\\a.*"$`\t'}},
            r"""match('s', "C:\\\\a\\.\\*\"\\x{24}\\x{60}\\x{09}")""",
            r"""['s'] contains_cs "C:\\a.*\"$`\t" """,
        ),
        (
            {"s": "443.0"},
            r"""('s'="443" OR match('s', "^(443)[.]0+\\z"))""",
            """(['s'] == "443" or ['s'] matches regex "^(443)[.]0+$")""",
        ),
        ({"s": {"not_in": "a"}}, """(isnull('s') OR NOT ('s'="a"))""", """not(['s'] == "a")"""),
        ({"n": {"not_in": 1}}, "(isnull('n') OR NOT ('n'=1))", "(isnull(['n']) or not(['n'] == 1))"),
        ({"n": [80, 443.0]}, "('n'=80 OR 'n'=443)", "['n'] in (80, 443)"),
        ({"n": [1, 0.5]}, "('n'=1 OR 'n'=0.5)", "(['n'] == 1 or ['n'] == 0.5)"),
        ({"b": True}, """in(lower('b'), "true", "t", "yes", "y", "1")""", "['b'] == true"),
        (
            [{"n": {"gte": -1e-7, "lt": 5}}, {"s": {"missing": True}}, {"n": {"missing": False}}],
            "('n'>=-0.0000001 AND 'n'<5) OR isnull('s') OR isnotnull('n')",
            "(['n'] >= -1e-07 and ['n'] < 5) or isempty(['s']) or isnotnull(['n'])",
        ),
        ({"tags": "a"}, """isnotnull(mvfilter('tags'="a"))""", """set_has_element(['tags'], "a")"""),
        (
            {"tags": {"not_in": "7"}},
            r"""isnull(mvfilter(('tags'="7" OR match('tags', "^(7)[.]0+\\z"))))""",
            """(isnull(['tags']) or not((set_has_element(['tags'], "7")"""
            r""" or tostring(['tags']) matches regex @'[\[,]"(7)[.]0+"')))""",
        ),
        (
            {"tags": {"contains": "a"}},
            """isnotnull(mvfilter(match('tags', "a")))""",
            r"""strcat_array(['tags'], "\n") contains_cs "a" """,
        ),
    ],
)
def test_the_text_of_spl_and_kql(where, spl, kql):
    assert export_one(rule(where), "spl", PLAIN) == f"| where {spl.strip()}"
    assert export_one(rule(where), "kql", PLAIN) == f"| where {kql.strip()}"


@pytest.mark.parametrize(("language", "comment"), [("spl", '``` [^`$"]* ```'), ("kql", "// .*")])
def test_no_text_leaves_its_comment(language, comment):
    rules = [rule({"`$\n": 1}), rule({"n": 1}, NASTY, NASTY, NASTY, NASTY)]
    lines = export_all(rules, language, PLAIN).encode().decode().splitlines()
    code = [line for line in lines if line and not re.fullmatch(comment, line)]
    assert code == [export_one(rules[1], language, PLAIN)]


@pytest.mark.parametrize(
    ("languages", "name", "held", "test", "cause"),
    [
        (LANGUAGES, "events", "derived", {"gt": 1}, "derives"),
        (LANGUAGES, "ip", "text", {"network": "10.0.0.0/8"}, "`network`"),
        (LANGUAGES, "a", "text", {"regex": "x"}, "no operator"),
        (LANGUAGES, "ts", "text", {"gt": "2024-01-02"}, "`gt`"),
        (LANGUAGES, "a", "text", {"gt": 1}, "holds text"),
        (LANGUAGES, "a", "text", 443, "holds text"),
        (LANGUAGES, "a", "number", {"contains": "4"}, "holds numbers"),
        (LANGUAGES, "a", "number", 2**64 + 1, str(2**64 + 1)),
        (LANGUAGES, "", "number", 1, "name"),
        (["spl", "sigma"], "a", "number", 2**53 + 1, str(2**53 + 1)),
        (["sql", "sigma"], "a", "list", "x", "lists"),
        (["sql", "spl"], "a", "text", "x\0", "NUL"),
        (["sql"], "a\0", "text", "x", "NUL"),
        (["sql"], "S", "text", "x", "from 's'"),
        (["sql"], "x" * 63 + "b", "text", "x", "cannot tell"),
        (["spl", "kql", "sigma"], "a|re", "text", "x", "name"),
        *((["spl", "kql"], f"a{mark}", "text", "x", "name") for mark in "'\"\\$`[\n"),
        (["spl"], "a", "list", {"missing": True}, "empty list"),
        (["kql"], "a", "text", {"not_in": ["x", ""]}, "empty text"),
        (["kql"], "a", "text", "x\0", "escape"),
        (["kql"], "a", "list", {"gt": 1}, "each item"),
        (["kql"], "a", "list", {"contains": "\n"}, "each item"),
    ],
)
def test_what_a_language_cannot_say_is_refused(languages, name, held, test, cause):
    types = {**PLAIN, "x" * 63 + "a": "text", name: held}
    for language in languages:
        with pytest.raises(InputError, match=cause) as caught:
            export_one(rule({name: test}), language, types)
        assert (caught.value.code, caught.value.column) == ("rule_not_exportable", name)
        assert repr(name) in caught.value.detail
        text = export_all([rule({name: test}), rule({"n": 1}, "c2")], language, types)
        assert text.count("Not exported.") == 1
        assert export_one(rule({"n": 1}, "c2"), language, types) in text


@pytest.mark.parametrize("description", ["port is 22", "port is 22."])
def test_a_sigma_description_is_two_sentences(description):
    text = export_one(rule({"port": 22}, description=description), "sigma", {"port": "number"})
    assert "description: port is 22. Precision 95.0%, recall 90.0%.\n" in text
