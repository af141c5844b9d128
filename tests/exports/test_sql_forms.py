"""The forms of SQL exports: random conditions, the CASE of several rules, comments, names and refusals."""

import random

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import Source, export_all, export_one
from shark_engine.exports.languages.sql.dialects import DIALECTS
from shark_engine.exports.source import Column
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import matches
from tests.engines.fixtures import on_engines
from tests.exports.cases import rule
from tests.exports.sql_running import values_of
from tests.exports.values import NASTY, REALS, WHOLES, WORDS, drawn

COLUMNS = {
    "user": ("text", WORDS),
    'it\'s "a" `b` \\ %s ?*\né: -- {x:String}': ("text", WORDS),
    "id.resp_p": ("number", WHOLES),
    "condition": ("number", REALS),
    "true": ("boolean", [True, False]),
}
FRAME = drawn({name: [None, None, *pool] for name, (_, pool) in COLUMNS.items()}, 100)
PLAIN_TYPES = {"s": "text", "n": "number", "x" * 63 + "a": "text"}


def source_of(types):
    """Return a source with these columns, whose text may have cells such as 443.0."""
    return Source(columns={name: Column(type=held, zeros=True) for name, held in types.items() if held})


SOURCE = source_of({name: held for name, (held, _) in COLUMNS.items()})


@pytest.fixture
def select(sql_engine):
    """Gives the value of each expression in each row."""
    sql_engine.load("events", FRAME.with_columns(i=pl.int_range(pl.len())))
    return lambda *texts: values_of(sql_engine, texts)


def picked(where):
    return matches(FRAME, where, ReadOptions(), "where").to_list()


def random_test(draw, name):
    held, pool = COLUMNS[name]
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


def conditions():
    found = [{}, [], [{}, {"user": "admin"}], {"user": []}, {"user": {"not_in": []}}]
    for name in ("user", "id.resp_p", "condition", "true"):
        held, pool = COLUMNS[name]
        ops = {"text": ["contains"], "number": ["gt", "lte"], "boolean": []}[held]
        found += [{name: {op: value}} for op in ("in", *ops) for value in pool]
        found += [{name: {"not_in": value}} for value in pool[-12:]]
    found += [{name: {"missing": missing}} for name in COLUMNS for missing in (True, False)]
    draw = random.Random(1)
    for _ in range(80):
        names = [draw.sample(list(COLUMNS), draw.randint(1, 3)) for _ in range(draw.randint(1, 4))]
        found.append([{name: random_test(draw, name) for name in branch} for branch in names])
    return found


@pytest.mark.slow
def test_sql_picks_the_same_rows_and_is_never_null(sql_engine, select):
    wheres = conditions()[:: 4 if sql_engine.name == "spark" else 1]  # Spark is slow to plan
    texts = [export_one(rule(where), "sql", SOURCE, sql_engine.dialect) for where in wheres]
    found = zip(wheres, texts, select(*texts), select(*(f"NOT {text}" for text in texts)), strict=True)
    for where, text, cells, others in found:
        assert cells == picked(where), text
        assert others == [not holds for holds in cells], text


def test_all_rules_give_the_key_of_the_first_that_holds(sql_engine, select):
    first = {"true": True}
    second = {"id.resp_p": {"gt": 0}}
    refused = rule({NASTY.replace("\ud800", ""): 1}, title=NASTY)
    last = rule(second, "${c2}\\", caution="${java.version} \\")
    rules = [rule(first, "it's", NASTY, NASTY, NASTY), refused, last, refused]
    keys, *nulls = select(
        *(export_all(some, "sql", SOURCE, sql_engine.dialect) for some in (rules, [refused], []))
    )
    holds = zip(picked(first), picked(second), strict=True)
    assert keys == ["it's" if a else last.key if b else None for a, b in holds]
    assert nulls == [[None] * FRAME.height] * 2


def test_sql_with_a_caution_is_still_an_expression(sql_engine, select):
    where = {"true": True}
    texts = [
        export_one(rule(where, caution=text), "sql", SOURCE, sql_engine.dialect)
        for text in ("a\n*/ b", "a\\")
    ]
    assert select(*texts) == [picked(where)] * 2


@on_engines("sqlite", "postgresql", "spark")
def test_a_column_may_have_a_name_that_the_sql_uses_itself(sql_engine):
    names = ["t", "raw", "rest", "part", "met", "digits", "tail", "address", "spelt", "head"]
    sql_engine.load(
        "events", pl.DataFrame({"i": [0, 1, 2]} | {name: ["7", "::ffff:10.0.0.1", "x"] for name in names})
    )
    source = source_of(dict.fromkeys(names, "text"))
    wheres = [[{name: {"gt": 1}}, {name: {"network": "::/0"}}] for name in names]
    texts = [export_one(rule(where), "sql", source, sql_engine.dialect) for where in wheres]
    assert values_of(sql_engine, texts) == [[True, True, False]] * len(names)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_caution_is_on_a_line_of_its_own(dialect):
    where = {"n": 1}
    source = source_of(PLAIN_TYPES)
    cautious = rule(where, caution=NASTY.replace("\ud800", ""))
    first, rest = export_one(cautious, "sql", source, dialect).split("\n", 1)
    assert first.startswith("-- Caution: a")
    assert rest == export_one(rule(where), "sql", source, dialect)
    assert first in export_all([cautious], "sql", source, dialect).splitlines()


@pytest.mark.parametrize(
    ("dialects", "name", "held", "test", "cause"),
    [
        (DIALECTS, "events", None, {"gt": 1}, "no such column"),
        (DIALECTS, "a", "text", {"regex": "x"}, "no operator"),
        (DIALECTS, "ts", "text", {"gt": "2024-01-02"}, "ISO 8601"),
        (DIALECTS, "a", "number", {"contains": "4"}, "holds numbers"),
        (DIALECTS, "a", "number", 2**64 + 1, str(2**64 + 1)),
        (DIALECTS, "", "number", 1, "name"),
        (DIALECTS, "a\0", "text", "x", "NUL"),
        (["standard", "mysql"], "a", "list", "x", "lists"),
        (["clickhouse"], "a", "list", {"missing": False}, "empty list"),
        (["standard"], "a", "text", "x\0", "NUL"),
        (["standard", "mysql", "spark"], "S", "text", "x", "from 's'"),
        (["standard"], "x" * 63 + "b", "text", "x", "cannot tell"),
        *((["mysql"], name, "text", "x", "at most 64") for name in ("y" * 65, "a ", "🦈")),
        (["spark"], "${a}", "text", "x", "variable"),
    ],
)
def test_what_a_dialect_cannot_say_is_refused(dialects, name, held, test, cause):
    source = source_of({**PLAIN_TYPES, name: held})
    for dialect in dialects:
        with pytest.raises(InputError, match=cause) as caught:
            export_one(rule({name: test}), "sql", source, dialect)
        assert (caught.value.code, caught.value.column) == ("rule_not_exportable", name)
        assert repr(name) in caught.value.detail
        text = export_all([rule({name: test}), rule({"n": 1}, "c2")], "sql", source, dialect)
        assert text.count("Not exported.") == 1
        assert export_one(rule({"n": 1}, "c2"), "sql", source, dialect) in text
