"""The engines hold what the tests load, so that a wrong row is an export's fault."""

from datetime import UTC, datetime

import polars as pl

from tests.engines.fixtures import on_engines

NAMES = ["it's", 'a"b', "a`b", "a\\b", "a\\", "a\nb", "a.b", "a", "%s", "{x}", "${x}", "a b;--", "?", "é日"]
TEXTS = [*NAMES, "", " a ", "A", "\r\n\t", "\\N", "NULL", "🦈", "\x1a", "x" * 70_000, None]


def names_of(engine, table):
    """Return the column names in the engine's own catalog."""
    listed = f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'"
    questions = {"sqlite": f"SELECT name FROM pragma_table_info('{table}')", "spark": f"DESCRIBE {table}"}
    return [row[0] for row in engine.query(questions.get(engine.name, listed))]


def test_awkward_names_and_texts_arrive_as_they_are(sql_engine):
    frame = pl.DataFrame(dict.fromkeys(NAMES, TEXTS)).insert_column(0, pl.Series("id", range(len(TEXTS))))
    sql_engine.load("awkward", frame)
    assert sql_engine.query("SELECT * FROM awkward ORDER BY id") == frame.rows()
    assert sorted(names_of(sql_engine, "awkward")) == sorted(frame.columns)


def test_numbers_and_booleans_arrive_as_they_are(sql_engine):
    numbers = {"n": [-(2**63), 2**63 - 1, None], "x": [0.1 + 0.2, 1.7976931348623157e308, None]}
    frame = pl.DataFrame({"id": [0, 1, 2], **numbers, "b": [True, False, None]})
    sql_engine.load("events", frame)
    assert sql_engine.query("SELECT * FROM events ORDER BY id") == frame.rows()


def test_times_are_compared_in_utc(sql_engine):
    times = pl.Series([datetime(2026, 3, 1, 2, 3, 4, 567891, UTC), datetime(2026, 3, 1, tzinfo=UTC), None])
    times = times.dt.cast_time_unit("ns")
    zones = {"plain": times.dt.replace_time_zone(None), "zoned": times.dt.convert_time_zone("Asia/Tokyo")}
    sql_engine.load("events", pl.DataFrame({"id": [0, 1, 2], **zones}))
    for column in zones:
        assert sql_engine.query(f"SELECT id FROM events WHERE {column} = '2026-03-01 02:03:04.567891'") == [
            (0,)
        ]
        assert sql_engine.query(f"SELECT id FROM events WHERE {column} IS NULL") == [(2,)]


@on_engines("postgresql", "clickhouse", "spark")
def test_lists_arrive_as_they_are(sql_engine):
    frame = pl.DataFrame({"id": [0, 1], "texts": [TEXTS, []], "numbers": [[1, None], [2]]})
    sql_engine.load("events", frame)
    assert sql_engine.query("SELECT * FROM events ORDER BY id") == frame.rows()


def test_a_table_is_replaced_even_by_an_empty_one(sql_engine):
    sql_engine.load("events", pl.DataFrame({"old": [1]}))
    sql_engine.load("events", pl.DataFrame(schema={"fresh": pl.String}))
    assert sql_engine.query("SELECT fresh FROM events") == []


def test_no_driver_formats_a_query(sql_engine):
    assert sql_engine.query("SELECT '%s %% {x} {{ ? :x $1', 1, 1") == [("%s %% {x} {{ ? :x $1", 1, 1)]


@on_engines("mariadb")
def test_mariadb_ignores_letter_case_as_it_does_on_debian(sql_engine):
    sql_engine.load("events", pl.DataFrame({"name": ["Root"]}))
    assert sql_engine.query("SELECT name FROM events WHERE name = 'root'") == [("Root",)]
