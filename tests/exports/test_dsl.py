"""The query DSL must pick in a real OpenSearch what its condition picks, under either mapping."""

import json

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import Source, export_all, export_one
from shark_engine.exports.source import Column
from tests.exports import cases
from tests.exports.cases import rule
from tests.exports.searching import explicit, hits, load, numbers, post
from tests.exports.values import NASTY

TYPES = {"s": "text", "a.b": "text", "n": "number", "tags": "list", "": "text", "t*": "text"}
PLAIN = Source(columns={name: Column(type=held) for name, held in TYPES.items()})
GROUPS_REFUSED = "not by their start|cannot derive"
REFUSED = {"lists": "empty list", "addresses": "cannot derive"} | dict.fromkeys(cases.GROUPED, GROUPS_REFUSED)


def body_of(where, source=PLAIN):
    return json.loads(export_one(rule(where), "dsl", source))


def groups_in(aggregation):
    keys = [bucket["key"] for bucket in aggregation["groups"]["buckets"]]
    return {tuple(key) if isinstance(key, list) else (key,) for key in keys}


def as_keys(groups):
    return {tuple("(null)" if key is None else str(key) for key in keys) for keys in groups}


@pytest.mark.slow
@pytest.mark.parametrize("mapping", ["dynamic", "explicit"])
@pytest.mark.parametrize("name", cases.NAMES)
def test_it_picks_the_same_rows_and_groups(opensearch, name, mapping):
    frame, source, checks = cases.case(name)
    properties = explicit(frame) if mapping == "explicit" else {}
    if name == "plain":  # its numbers differ beyond the digits of a dynamic `float`
        properties["condition"] = {"type": "double"}
    index = load(opensearch, frame.to_dicts(), properties)
    exported = 0
    for where, expected in checks:
        try:
            body = body_of(where, source)
        except InputError:
            with pytest.raises(InputError, match=REFUSED[name]):
                body_of(where, source)
            continue
        exported += 1
        if isinstance(expected, set):
            assert groups_in(post(f"{index}/_search", body)["aggregations"]) == as_keys(expected), where
        else:
            assert set(hits(index, body)) == numbers(expected), where
            assert post(f"{index}/_count", body)["count"] == sum(expected), where
    assert exported


@pytest.mark.slow
@pytest.mark.parametrize("properties", [{}, {"a.b": {"type": "keyword"}}])
def test_text_too_long_for_a_dynamic_keyword_is_still_exact(opensearch, properties):
    texts = ["admin", "admin " + "x " * 200, "x" * 300 + " Admin", "-" * 300, "🦈" * 200, "an admin", None]
    rows = [{"a.b": text} if at % 2 else {"a": {"b": text}} for at, text in enumerate(texts)]
    index = load(opensearch, rows, properties)
    for test, expected in [
        ("admin", {0}),
        (texts[1], {1}),
        (texts[4], {4}),
        ({"contains": "admin"}, {0, 1, 5}),
        ({"contains": "x Ad"}, {2}),
        ({"contains": "--"}, {3}),
        ({"not_in": "admin"}, {1, 2, 3, 4, 5, 6}),
        ({"missing": True}, {6}),
    ]:
        assert set(hits(index, body_of({"a.b": test}))) == expected, test


@pytest.mark.slow
def test_networks_on_a_field_of_addresses(opensearch):
    frame, source, checks = cases.case("networks")
    frame = frame.with_columns(pl.col("src").replace("gateway", None))
    index = load(opensearch, frame.to_dicts(), {"src": {"type": "ip"}})
    for where, expected in [*checks, ({"src": {"network": "192.168.0.0/23"}}, frame["src"] == "192.168.1.5")]:
        assert set(hits(index, body_of(where, source))) == numbers(expected), where
    assert set(hits(index, body_of({"s": {"network": "10.0.0.0/8"}}))) == set()
    plain = Source(columns={"src": Column(type="text")})
    found = hits(index, body_of({"src": {"network": "10.0.0.0/28"}}, plain))
    assert set(found) == numbers(frame["src"].is_in(["10.0.0.1", "::ffff:10.0.0.1"]))


@pytest.mark.slow
@pytest.mark.parametrize("properties", [{}, {"s": {"type": "keyword"}}])
def test_ipv4_networks_in_text(opensearch, properties):
    texts = ["10.0.0.1", "10.0.0.16", "110.0.0.1", "from 10.0.0.1", "10.0.0.1.5", "10.0.0.15", None]
    index = load(opensearch, [{"s": text} for text in texts], properties)
    assert set(hits(index, body_of({"s": {"network": "10.0.0.0/28"}}))) == {0, 5}
    assert set(hits(index, body_of({"s": {"network": ["10.0.0.16", "96.0.0.0/4"]}}))) == {1, 2}


@pytest.mark.slow
def test_several_rules_are_one_search_whose_hits_name_them(opensearch):
    frame, source, checks = cases.case("groups")
    index = load(opensearch, frame.to_dicts())
    busy = next(check for check in checks if list(check.where) == ["events"])
    refused = rule({"absent": 1}, "c0", NASTY, NASTY, NASTY, NASTY.replace("\ud800", ""))
    rules = [refused, rule({"port": 22}, "c1", NASTY, NASTY), rule({"message": {"contains": "ron"}}, "c2")]
    body = json.loads(export_all([*rules, rule(busy.where, "c3")], "dsl", source).encode())
    expected = {}
    for at, row in enumerate(frame.to_dicts()):
        keys = ["c1"] * (row["port"] == 22) + ["c2"] * ("ron" in (row["message"] or ""))
        if keys:
            expected[at] = keys
    assert {at: sorted(hit["matched_queries"]) for at, hit in hits(index, body).items()} == expected
    assert groups_in(post(f"{index}/_search", body)["aggregations"]["c3"]["events"]) == as_keys(busy.expected)
    for none in ([], [refused]):
        assert not hits(index, json.loads(export_all(none, "dsl", source)))


def test_a_plain_rule_is_short_and_carries_its_caution():
    cautious = rule({"s": 'a"b', "n": {"gt": 5}}, caution="It is\nnoisy.")
    notes = ["c1: Title", "Precision 95.0%, recall 90.0%.", "Caution: It is noisy."]
    query = {
        "_name": "c1",
        "must_not": [{"match_none": {"_name": note}} for note in notes],
        "filter": [
            {"query_string": {"default_field": "s", "query": r'"a\"b"', "quote_field_suffix": ".keyword"}},
            {"range": {"n": {"gt": 5}}},
        ],
    }
    assert json.loads(export_one(cautious, "dsl", PLAIN)) == {"query": {"bool": query}}
    assert json.loads(export_all([cautious], "dsl", PLAIN)) == {
        "query": {"bool": {"should": [{"bool": query}]}}
    }


@pytest.mark.parametrize(
    ("name", "test", "cause"),
    [("", "x", "name"), ("t*", "x", "name"), ("tags", {"missing": True}, "empty list")],
)
def test_what_it_cannot_say_is_refused(name, test, cause):
    with pytest.raises(InputError, match=cause) as caught:
        body_of({name: test})
    assert (caught.value.code, caught.value.column) == ("rule_not_exportable", name)
    assert export_all([rule({name: test}), rule({"n": 1}, "c2")], "dsl", PLAIN).count("Not exported.") == 1
