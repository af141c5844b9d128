"""A query picks from the source table what its condition picks here, or is refused by name."""

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import Source, query_of, tree
from shark_engine.exports.source import Column, Derived
from shark_engine.exports.translation.describing import describe_source
from shark_engine.exports.translation.remembering import with_job
from shark_engine.tables import ReadOptions
from tests.exports import cases, conditions, reference, values
from tests.exports.cases import case, shaped_from


def source_of(frame, suffix="csv", options=None, **fields):
    shaped = shaped_from(frame, suffix, options, **fields)
    return describe_source(shaped.source, shaped.recipe)


def stored(source):
    return Source.model_validate_json(source.model_dump_json())


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.NAMES)
def test_a_query_picks_what_its_condition_picks(name):
    frame, source, checks = case(name)
    for where, expected in checks:
        assert reference.picked(query_of(where, source), frame) == expected, where
    assert sum(any(expected) for _, expected in checks) > 0.75 * len(checks)


@pytest.mark.parametrize("name", ["spellings", "templates", "networks", "groups"])
def test_a_series_still_exports_after_a_job_with_other_columns(name):
    frame, source, checks = case(name)
    later = source_of(pl.DataFrame({"x": [1.5, 2.5, 4.0]}))
    remembered = stored(with_job(stored(with_job(None, source)), later, ["c-0"])).for_rule("c-0")
    for where, expected in checks:
        assert reference.picked(query_of(where, remembered), frame) == expected, where


def test_a_series_knows_the_spellings_of_all_its_jobs():
    first = pl.DataFrame({"ok": ["Y", "N", "N"], "size": ["1.5 kB", "2 kB", "30 kB"]})
    second = pl.DataFrame({"ok": ["true", "false", "true"], "size": ["1MiB", "2.5MiB", "17MiB"]})
    query = query_of({"ok": True, "size": {"gte": 1500}}, with_job(source_of(first), source_of(second)))
    assert reference.picked(query, pl.concat([first, second])) == [True, False, False, True, False, True]


def test_a_series_keeps_few_of_many_messages():
    messages = [f"job {row} ended {'well ' * (row % 50)}at last" for row in range(5000)]
    source = source_of(pl.DataFrame({"message": messages}), text=["message"])
    examples = with_job(None, source).derived["message.template"].examples
    assert examples.height < 100
    assert set(examples["value"]) == set(source.derived["message.template"].examples["value"])


def test_a_series_keeps_the_messages_that_patterns_get_wrong():
    hosts = [f"10.0.0.{last}" for last in range(30, 36)]
    messages = [f"copied {one} to {other} today" for one in hosts for other in hosts[:3]]
    frame = pl.DataFrame({"message": messages})
    source = stored(with_job(None, source_of(frame, text=["message"])))
    for host in hosts:
        expected = frame["message"].str.starts_with(f"copied {host} ").to_list()
        assert reference.picked(query_of({"message.ip": host}, source), frame) == expected, host


def test_a_series_keeps_the_messages_of_one_layout_that_another_template_would_take():
    texts = [f"user {user} left {how}" for user in values.USERS for how in ("early", "late")]
    templates = ["user root left <*>" if "root" in text else "user <*> left <*>" for text in texts]
    templates[-1] = "user <*> left late"
    examples = pl.DataFrame({"text": texts, "value": templates})
    job = Source(columns={"m": Column(type="text")}, derived={"m.template": Derived(examples=examples)})
    for template in set(templates):
        query = query_of({"m.template": template}, with_job(None, job))
        assert reference.picked(query, pl.DataFrame({"m": texts})) == [each == template for each in templates]


def test_a_template_is_a_pattern_without_the_templates_that_it_would_take():
    message = tree.Field("message", "text")
    own = tree.Like(message, ("Failed password for ", " from ", " port ", ""))
    other = tree.Like(message, ("Failed password for invalid user ", " from ", " port ", ""))
    query = query_of(
        {"message.template": "Failed password for <*> from <*> port <*>"}, case("templates").source
    )
    assert query.where == tree.And((own, tree.Not(other)))


def test_an_address_needs_no_regular_expression():
    for where in conditions.on("message.ip", "10.0.0.1", {"network": "10.0.0.0/8"}, conditions.MISSING):
        assert "Extract" not in repr(query_of(where, case("addresses").source).where.by_patterns)


def test_a_size_may_be_in_a_unit_that_the_job_did_not_have():
    query = query_of({"size": {"gt": 2**39}}, case("spellings").source)
    assert reference.picked(query, pl.DataFrame({"size": ["1 TB", "1 GB"]})) == [True, False]


@pytest.mark.parametrize(
    ("name", "where", "cause"),
    [
        ("spellings", {"uptime": {"gt": 60}}, "one number with a unit"),
        ("spellings", {"ok": {"gt": "2024-01-02"}}, "ISO 8601"),
        ("spellings", {"absent": 1}, "no such column"),
        ("spellings", {"size.template": "x"}, "not text"),
        ("times", {"ts.age_days": {"gt": 1}}, "no query repeats"),
        ("groups", {"regularity": {"gt": 0.5}}, "no query repeats"),
        ("groups", {"bytes.mean": 1}, "no query repeats"),
        ("groups", {"user.sum": 1}, "no query repeats"),
        ("groups", {"user": "root", "events": 1}, "column of events"),
        ("epoch windows", {"events": {"lt": 5}}, "without events"),
    ],
)
def test_what_no_query_says_is_refused_by_name(name, where, cause):
    with pytest.raises(InputError, match=cause) as caught:
        query_of(where, case(name).source)
    assert (caught.value.code, caught.value.column) == ("rule_not_exportable", next(iter(where)))


@pytest.mark.parametrize("where", [{"events": {"gt": 1}}, {"ts.hour": 3}])
def test_the_clocks_of_another_zone_are_refused(where):
    options = ReadOptions(time_zone="Europe/Prague")
    source = source_of(values.events(), "csv", options, group_by=["port"], window="1d")
    with pytest.raises(InputError, match="Europe/Prague"):
        query_of(where, source)
