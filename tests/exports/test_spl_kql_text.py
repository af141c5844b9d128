"""The text of SPL and KQL: names and values stay text, and what cannot be said is refused by name."""

import re

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import Source, export_all, export_one, tree
from shark_engine.exports.languages import kql as kql_writer
from shark_engine.exports.languages import spl as spl_writer
from shark_engine.exports.source import Column
from tests.engines.kusto import parse_kql
from tests.exports import kql_interpreter, spl_interpreter
from tests.exports.cases import case, rule
from tests.exports.values import NASTY, WORDS

BOTH = ("spl", "kql")
PLAIN_TYPES = {"s": "text", "n": "number", "b": "boolean", "tags": "list"}
AWKWARD = [*WORDS, '") | take 1 //', '\\" OR true() | delete', "``` a", "1+1%20"]
#: KQL has no literal for the others.
AWKWARD_IN_KQL = [word for word in AWKWARD if word and not re.search("[\x1b\x85\u2028]", word)]


def source_of(types):
    """Return a source with these columns, whose text may have cells such as 443.0."""
    return Source(columns={name: Column(type=held, zeros=True) for name, held in types.items() if held})


PLAIN = source_of(PLAIN_TYPES)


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
            r"""match('s', "^(443|(443)[.]0+)\\z")""",
            """(['s'] == "443" or ['s'] matches regex "^(443)[.]0+$")""",
        ),
        ({"s": {"not_in": "a"}}, """(isnull('s') OR NOT ('s'="a"))""", """not(['s'] == "a")"""),
        ({"n": {"not_in": 1}}, "(isnull('n') OR NOT ('n'=1))", "(isnull(['n']) or not(['n'] == 1))"),
        ({"n": [80, 443.0]}, "('n'=80 OR 'n'=443)", "['n'] in (80, 443)"),
        ({"n": [1, 0.5]}, "('n'=1 OR 'n'=0.5)", "(['n'] == 1 or ['n'] == 0.5)"),
        (
            {"s": {"network": "10.0.0.0/8"}},
            """cidrmatch("10.0.0.0/8", 's')""",
            """(ipv4_is_in_range(['s'], "10.0.0.0/8") and ['s'] !contains_cs "/")""",
        ),
        ({"b": True}, """in(lower('b'), "true", "t", "yes", "y", "1")""", "['b'] == true"),
        (
            [{"n": {"gte": -1e-7, "lt": 5}}, {"s": {"missing": True}}, {"n": {"missing": False}}],
            "('n'>=-0.0000001 AND 'n'<5) OR isnull('s') OR isnotnull('n')",
            "(['n'] >= -1e-07 and ['n'] < 5) or isempty(['s']) or isnotnull(['n'])",
        ),
        ({"tags": "a"}, """isnotnull(mvfilter('tags'="a"))""", """set_has_element(['tags'], "a")"""),
        (
            {"tags": {"not_in": "7"}},
            r"""isnull(mvfilter(match('tags', "^(7|(7)[.]0+)\\z")))""",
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
        (BOTH, "events", None, {"gt": 1}, "no such column"),
        (BOTH, "a", "text", {"regex": "x"}, "no operator"),
        (BOTH, "ts", "text", {"gt": "2024-01-02"}, "ISO 8601"),
        (BOTH, "a", "number", {"contains": "4"}, "holds numbers"),
        (BOTH, "a", "number", 2**64 + 1, str(2**64 + 1)),
        (BOTH, "", "number", 1, "name"),
        (BOTH, "a|re", "text", "x", "name"),
        *((BOTH, f"a{mark}", "text", "x", "name") for mark in "'\"\\$`[\n"),
        (["spl"], "a", "number", 2**53 + 1, str(2**53 + 1)),
        (["spl"], "a", "text", "x\0", "NUL"),
        (["spl"], "a", "text", {"contains": "x\0"}, "NUL"),
        (["spl"], "a", "list", {"missing": True}, "empty list"),
        (["kql"], "a", "text", {"not_in": ["x", ""]}, "empty text"),
        (["kql"], "a", "text", "x\0", "escape"),
        (["kql"], "a", "list", {"gt": 1}, "each item"),
        (["kql"], "a", "list", {"network": "10.0.0.0/8"}, "each item"),
        (["kql"], "a", "list", {"contains": "\n"}, "each item"),
    ],
)
def test_what_a_language_cannot_say_is_refused(languages, name, held, test, cause):
    types = source_of({**PLAIN_TYPES, name: held})
    for language in languages:
        with pytest.raises(InputError, match=cause) as caught:
            export_one(rule({name: test}), language, types)
        assert (caught.value.code, caught.value.column) == ("rule_not_exportable", name)
        assert repr(name) in caught.value.detail
        text = export_all([rule({name: test}), rule({"n": 1}, "c2")], language, types)
        assert text.count("Not exported.") == 1
        assert export_one(rule({"n": 1}, "c2"), language, types) in text


@pytest.mark.parametrize("language", BOTH)
def test_every_export_carries_the_caution_on_a_line_of_its_own(language):
    cautious = rule({"n": 1}, caution=NASTY.replace("\ud800", ""))
    first, rest = export_one(cautious, language, PLAIN).split("\n", 1)
    assert "Caution: a" in first
    assert rest == export_one(rule({"n": 1}), language, PLAIN)
    assert first in export_all([cautious], language, PLAIN).splitlines()


def test_a_count_for_each_host_is_short():
    source = case("windows").source
    busy = rule({"events": {"gte": 5}})
    assert export_one(busy, "kql", source).splitlines() == [
        "| extend window_start = bin(todatetime(['ts']), 30m)",
        "| summarize events = count() by ['host name'], ['port'], ['window_start']",
        "| where ['events'] >= 5",
    ]
    assert export_one(busy, "spl", source).splitlines()[1:] == [
        '| fillnull value="(field is absent)" "host name" port window_start',
        '| stats count AS events BY "host name" port window_start',
        "| where 'events'>=5",
    ]


def counted(key, spelling):
    window = tree.Window("window_start", tree.Time(tree.Field("ts", "text"), spelling), 60)
    keys = (tree.Key(key, tree.Field(key, "text")),)
    aggregation = tree.Aggregation(keys, window, (tree.Measure("events", "count"),), tree.EVERY_ROW)
    return tree.Query(tree.EVERY_ROW, aggregation, (key, "ts"))


def test_a_time_of_unknown_spelling_is_only_the_events_own_in_splunk():
    for spelling in ("other", "typed"):
        text = spl_writer.write(rule({}), counted("s", spelling), "standard")
        assert text.startswith("| eval window_start=floor(exact(_time / 60)) * 60\n")
    with pytest.raises(InputError, match=r"'ts'.*ISO 8601"):
        kql_writer.write(rule({}), counted("s", "other"), "standard")
    typed = Source(columns={"ts": Column(type="time", time="typed")})
    with pytest.raises(InputError, match=r"'ts'.*spelling"):
        export_one(rule({"ts": {"gt": "2024-01-02"}}), "spl", typed)


@pytest.mark.parametrize("key", ["a*", "{a}"])
def test_a_key_that_splunk_would_expand_is_refused(key):
    with pytest.raises(InputError, match="quote this name"):
        spl_writer.write(rule({}), counted(key, "iso"), "standard")


@pytest.mark.parametrize(
    ("language", "interpreter", "words"),
    [("spl", spl_interpreter, AWKWARD), ("kql", kql_interpreter, AWKWARD_IN_KQL)],
)
def test_awkward_text_finds_only_itself(language, interpreter, words):
    frame = pl.DataFrame({"é. -": words})
    column = tree.Field("é. -", "text")
    writer = spl_writer if language == "spl" else kql_writer
    for word in filter(None, words):
        tests = {
            tree.Equals(column, (word,)): [word],
            tree.Like(column, ("", word, "")): [each for each in words if word in each],
            tree.Like(column, (word[0], word[1:])): [
                each for each in words if each[:1] == word[0] and each[1:].endswith(word[1:])
            ],
        }
        for test, expected in tests.items():
            text = writer.write(rule({}), tree.Query(test, None, ()), "standard")
            assert [row["é. -"] for row in interpreter.run(text, frame)] == expected, text


@pytest.mark.slow
def test_microsofts_parser_decodes_awkward_names_and_values():
    names = ["where", "a b", "id.resp_p", "é-1", "日本語", "1"]
    source = source_of(dict.fromkeys(names, "text"))
    pairs = [(names[place % len(names)], word) for place, word in enumerate(AWKWARD_IN_KQL)]
    caution = NASTY.replace("\ud800", "")
    rules = [rule({name: {"contains": word}}, caution=caution) for name, word in pairs]
    queries = [f"events {export_one(each, 'kql', source)}" for each in rules]
    parsed = parse_kql("events", dict.fromkeys(names, pl.String()), queries)
    assert parsed == [([], [], [word], ["events", name]) for name, word in pairs]
