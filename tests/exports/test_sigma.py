"""A Sigma rule must convert, pass the validators, and pick what its condition picks in any letter case."""

import random
from dataclasses import is_dataclass

import polars as pl
import pytest
import yaml
from sigma.collection import SigmaCollection

from shark_engine.errors import InputError
from shark_engine.exports import Source, export_all, export_one, query_of, tree
from shark_engine.exports.source import Column
from shark_engine.result import Figures
from shark_engine.rules.caseless import CaselessMatcher
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import Matcher
from tests.exports import cases, reference
from tests.exports.cases import rule
from tests.exports.searching import explicit, hits, load, numbers
from tests.exports.sigma_rules import BACKENDS, ORDERS, converted, issues, rows_of
from tests.exports.values import NASTY, ODD_NAME, REALS, WHOLES, WORDS, drawn

TEXTS = [*WORDS, "OR", ">5", "<a>", "a\u3000b", "/a?b=c&d", "1_000", "^a$"]
POOLS = {"user name": TEXTS, ODD_NAME: TEXTS, "id.resp_p": WHOLES, "condition": REALS, "true": [True, False]}
TYPES = dict(zip(POOLS, ["text", "text", "number", "number", "boolean"], strict=True))
FRAME = drawn({name: [None, None, *pool] for name, pool in POOLS.items()}, 100)
ROUNDED = f"would round -?({2**53 + 1}|{2**63 - 1}) "
GROUPS_REFUSED = "have no `(sum|median|top|span|gap)`|Sigma cannot (group|take|compare)|all missing"
REFUSED = {
    "spellings": "read a number from text",
    "later": "read a number from text",
    "lists": "holds lists",
    "addresses": "take an address",
    "times": "compare times",
} | dict.fromkeys(cases.GROUPED, GROUPS_REFUSED)


def source_of(types):
    return Source(columns={name: Column(type=held, zeros=True) for name, held in types.items() if held})


PLAIN_TYPES = {"s": "text", "n": "number", "tags": "list"}
PLAIN = source_of(PLAIN_TYPES)


def sigma(where, source=PLAIN):
    return export_one(rule(where), "sigma", source)


def exported(wheres, source, refusal):
    """Yield each condition's number and rule. Any that has none must be refused for the expected cause."""
    for at, where in enumerate(wheres):
        try:
            yield at, sigma(where, source)
        except InputError:
            with pytest.raises(InputError, match=refusal or "^$"):
                sigma(where, source)


def random_test(draw, name):
    pool = POOLS[name]
    operands = {
        "in": draw.sample(pool, draw.randint(0, min(len(pool), 8))),
        "not_in": draw.sample(pool, draw.randint(0, 2)),
        "missing": draw.random() < 0.2,
    }
    if TYPES[name] == "number":
        operands |= {op: draw.choice([*pool, 0.5, -7, 1e18]) for op in ("gt", "gte", "lt", "lte")}
    if TYPES[name] == "text":
        operands["contains"] = draw.choice(pool)[draw.randint(0, 1) :][: draw.randint(1, 3)]
    chosen = {op: operands[op] for op in draw.sample(sorted(operands), draw.randint(1, 2))}
    return draw.choice([chosen, chosen, chosen, draw.choice(pool), operands["in"]])


def awkward_rules(names):
    """Yield rules on these columns, each with the rows that it must pick."""
    wheres = [{}, [], [{}, {"user name": "admin"}], {"user name": []}, {"user name": {"not_in": []}}]
    for name in ("user name", "id.resp_p", "condition", "true"):
        ops = {"text": ["contains"], "number": ["gt", "lte"], "boolean": []}[TYPES[name]]
        wheres += [{name: {op: value}} for op in ("in", *ops) for value in POOLS[name]]
        wheres += [{name: {"not_in": value}} for value in POOLS[name][-19:]]
    wheres += [{name: {"missing": missing}} for name in names for missing in (True, False)]
    draw = random.Random(1)
    for _ in range(80):
        branches = [draw.sample(names, draw.randint(1, 3)) for _ in range(draw.randint(1, 4))]
        wheres.append([{name: random_test(draw, name) for name in branch} for branch in branches])
    matcher = CaselessMatcher(Matcher(FRAME, ReadOptions()))
    for at, text in exported(wheres, source_of(TYPES), ROUNDED):
        yield text, matcher.flags(wheres[at]).tolist()


@pytest.mark.slow
def test_awkward_rules_pick_the_same_rows_convert_and_are_valid():
    for text, expected in awkward_rules(list(POOLS)):
        (parsed,) = SigmaCollection.from_yaml(text).rules
        assert rows_of(parsed, FRAME).to_list() == expected, text
        assert not issues(text), text
        queries = {backend: converted(text, backend) for backend in BACKENDS}
        assert {len(each) for each in queries.values()} == {1}
        assert "| search OR " not in queries["splunk"][0], text


@pytest.mark.slow
def test_lucene_picks_the_same_rows_in_opensearch(opensearch):
    # An index tells -0.0 from 0, and Sigma has no way to.
    frame = FRAME.with_columns(condition=pl.when(pl.col("condition") == 0).then(0.0).otherwise("condition"))
    index = load(opensearch, frame.to_dicts(), explicit(FRAME, normalizer="lowercase"))
    # Lucene's backend escapes only the spaces of a name.
    for text, expected in awkward_rules([name for name in POOLS if name != ODD_NAME]):
        (query,) = converted(text, "lucene")
        assert set(hits(index, {"query": {"query_string": {"query": query}}})) == numbers(expected), query


def found_by_lucene(index, text):
    (query,) = converted(text, "lucene")
    return set(hits(index, {"query": {"query_string": {"query": query}}}))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["later", "booleans", "markers", "nulls"])
def test_lucene_picks_the_same_rows_however_a_column_is_held(opensearch, name):
    frame, source, checks = cases.case(name)
    index = load(opensearch, frame.to_dicts(), explicit(frame, normalizer="lowercase"))
    for at, text in exported([check.where for check in checks], source, REFUSED.get(name)):
        if name == "markers" and checks[at].where == {"orig_bytes": {"lt": 100}}:
            assert "and not as text: orig_bytes" in yaml.safe_load(text)["logsource"]["definition"]
        else:
            assert found_by_lucene(index, text) == numbers(checks[at].expected), text


@pytest.mark.slow
@pytest.mark.parametrize("held", ["ip", "keyword"])
def test_lucene_finds_a_network_under_a_name_with_a_space(opensearch, held):
    cells = ["10.0.0.1", "10.0.1.200", "10.0.2.1", "110.0.0.1", "2001:db8::1"]
    index = load(opensearch, [{"src ip": cell} for cell in cells], {"src ip": {"type": held}})
    networks = {"10.0.0.0/23": {0, 1}, "10.0.0.0/8": {0, 1, 2}, "10.0.1.128/25": {1}}
    for network, expected in (networks | ({"2001:db8::/32": {4}} if held == "ip" else {})).items():
        text = sigma({"src ip": {"network": network}}, source_of({"src ip": "text"}))
        assert not issues(text)
        assert all(converted(text, backend) for backend in BACKENDS)
        assert found_by_lucene(index, text) == expected, text


def groups_of(events, correlation, frame):
    """Return the groups that a correlation finds, with fixed windows as the backends have them."""
    keys = list(correlation.group_by or [])
    frame = frame.filter(rows_of(events, frame))
    if correlation.timespan.spec != "1d":
        seconds = correlation.timespan.seconds
        keys.append(pl.col("epoch") // seconds * seconds)
    condition = correlation.condition
    count = pl.col(condition.fieldref).drop_nulls().n_unique() if condition.fieldref else pl.len()
    counts = frame.group_by(*keys, constant=pl.lit(0)).agg(count=count)
    return {row[:-2] for row in counts.rows() if ORDERS[condition.op.name](row[-1], condition.count)}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in cases.NAMES if name != "plain"])
def test_rules_of_real_sources_pick_the_same_rows_and_groups(name):
    frame, source, checks = cases.case(name)
    found = list(exported([check.where for check in checks], source, REFUSED.get(name)))
    assert found
    for at, text in found:
        where, expected = checks[at]
        assert not issues(text), text
        parsed = SigmaCollection.from_yaml(text).rules
        if isinstance(expected, set):
            assert len(converted(text, "splunk")) == len(converted(text, "esql")) == len(parsed) / 2
            pairs = [(each.rules[0].rule, each) for each in parsed if hasattr(each, "timespan")]
            groups = set().union(*(groups_of(*pair, in_lower_case(frame)) for pair in pairs))
            expected = caseless(where, source, frame)
            if name == "template groups":  # its one template needs no key
                expected = {keys[1:] for keys in expected}
            assert groups == expected, text
            continue
        assert all(converted(text, backend) for backend in BACKENDS)
        picked = rows_of(parsed[0], frame).to_list()
        if name not in ("spellings", "lists", "templates", "groups", "template groups"):
            assert picked == expected, text
        else:
            assert picked == caseless(where, source, frame), text


def caseless(where, source, frame):
    """Return what the condition's query picks once all its text, and the table's, is in lower case."""
    return reference.picked(lowered(query_of(where, source)), in_lower_case(frame))


def in_lower_case(frame):
    return pl.DataFrame({name: lowered(frame[name].to_list()) for name in frame.columns}).with_columns(
        frame.select(pl.col("^ts$"))
    )


def lowered(value):
    if isinstance(value, str):
        return value.lower()
    if isinstance(value, list | tuple):
        return type(value)(lowered(item) for item in value)
    if is_dataclass(value) and not isinstance(value, tree.Field):
        return type(value)(*(lowered(item) for item in vars(value).values()))
    return value


def test_a_count_for_each_host_is_a_correlation():
    source = cases.case("windows").source
    text = sigma({"port": 22, "events": {"gt": 3.5}}, source)
    assert converted(text, "splunk") == [
        'port=22\n\n| bin _time span=30m\n| stats count as event_count by _time "host name" port\n\n'
        "| search event_count >= 4"
    ]
    assert "set `timespan`" not in text
    assert "set `timespan`" in sigma({"events": 5}, cases.case("groups").source)
    for where in ({"events": {"gt": 3, "lt": 9}}, {"events": 3, "user.distinct": 2}):
        with pytest.raises(InputError, match="one bound on one count"):
            sigma(where, source)
    rules = [rule([{"events": 3}, {"user.distinct": 2}], key) for key in ("c1", "c2")]
    assert not issues(export_all(rules, "sigma", source))


def test_several_rules_are_one_document_each():
    verdicts = [None, "benign", "suspicious", "malicious"]
    rules = [rule({"s": "a"}, f"c{i}", NASTY * 9, NASTY, verdict) for i, verdict in enumerate(verdicts)]
    refused = rule({"events": 1}, title=NASTY)
    text = export_all([refused, *rules, refused], "sigma", PLAIN)
    parsed = SigmaCollection.from_yaml(text).rules
    assert [str(each.level) for each in parsed] == ["low", "informational", "medium", "high"]
    assert len({each.id for each in parsed}) == 4
    assert {len(each.title) for each in parsed} == {256}
    assert not issues(text)
    renamed = yaml.safe_load(export_one(rule({"n": 1}, "c0", ""), "sigma", PLAIN))
    assert (renamed["id"], renamed["title"]) == (str(parsed[0].id), "c0")
    for none in ([], [refused]):
        assert not SigmaCollection.from_yaml(export_all(none, "sigma", PLAIN)).rules


def test_text_that_another_yaml_reader_takes_for_a_number_is_quoted():
    assert "tags: '1e3'\n" in sigma({"tags": "1e3"})


@pytest.mark.parametrize(
    ("name", "held", "test", "cause"),
    [
        ("events", None, {"gt": 1}, "no such column"),
        ("a", "text", {"regex": "x"}, "no operator"),
        ("ts", "text", {"gt": "2024-01-02"}, "ISO 8601"),
        ("a", "text", {"gt": 1}, "number from text"),
        ("a", "text", 443, "number from text"),
        ("a", "number", {"contains": "4"}, "holds numbers"),
        ("a", "number", 2**64 + 1, str(2**64 + 1)),
        ("a", "number", 2**53 + 1, str(2**53 + 1)),
        ("", "number", 1, "name"),
        ("a|re", "text", "x", "name"),
        ("a", "list", {"missing": True}, "lists"),
        ("a", "list", {"gt": 1}, "lists"),
    ],
)
def test_what_it_cannot_say_is_refused(name, held, test, cause):
    source = source_of({**PLAIN_TYPES, name: held})
    with pytest.raises(InputError, match=cause) as caught:
        sigma({name: test}, source)
    assert (caught.value.code, caught.value.column) == ("rule_not_exportable", name)
    assert repr(name) in caught.value.detail
    text = export_all([rule({name: test}), rule({"n": 1}, "c2")], "sigma", source)
    assert text.count("Not exported.") == 1
    assert export_one(rule({"n": 1}, "c2"), "sigma", source) in text


@pytest.mark.parametrize("description", ["n is 22", "n is 22."])
def test_a_description_is_two_sentences(description):
    text = export_one(rule({"n": 22}, description=description), "sigma", PLAIN)
    assert "description: n is 22. Precision 95.0%, recall 90.0%.\n" in text


def test_the_figures_are_those_without_letter_case():
    named = rule({"s": "a"})
    measured = named.rule.model_copy(update={"ignoring_case": Figures(precision=0.5, recall=1)})
    text = export_all([named._replace(rule=measured)], "sigma", PLAIN)
    assert text.count("Precision 50.0%, recall 100.0%. Measured with letter case ignored.") == 2
    assert "95.0%" not in text


def test_the_caution_is_a_comment_and_is_in_the_description():
    cautious = rule({"n": 1}, caution=NASTY.replace("\ud800", ""))
    first, rest = export_one(cautious, "sigma", PLAIN).split("\n", 1)
    assert first.startswith("# Caution: a")
    plain = yaml.safe_load(sigma({"n": 1}))
    assert yaml.safe_load(rest) == plain | {"description": f"{plain['description']} {first[2:]}"}
    assert first in export_all([cautious], "sigma", PLAIN).splitlines()
