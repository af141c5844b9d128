"""Source tables, each really read and shaped, with conditions and what they pick. Use `case(name)`."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from shark_engine.columns.roles import text_columns
from shark_engine.exports import NamedRule, Source
from shark_engine.exports.translation.describing import describe_source
from shark_engine.result import Rule
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, read_table
from shark_engine.transform.conditions import condition_columns, matches
from shark_engine.transform.shape import shape
from tests.exports import conditions, values


class Check(NamedTuple):
    where: dict | list
    #: Whether each row is picked. Of an aggregation, the set of the picked groups, each a tuple of its keys
    #: and then its window's start in seconds since 1970.
    expected: list[bool] | set[tuple]


class Case(NamedTuple):
    frame: pl.DataFrame  # the table as a user's database holds it
    source: Source
    checks: list[Check]

    def some(self, count):
        """Return at most so many of the checks, from all over the list."""
        return self.checks[:: -(-len(self.checks) // count)]


def rule(where, key="c1", title="Title", description="", verdict=None, caution=None):
    return NamedRule(
        key, title, description, verdict, Rule(where=where, precision=0.95, recall=0.9, caution=caution)
    )


def write(frame, path):
    if path.suffix == ".jsonl":
        frame.write_ndjson(path)
    elif path.suffix == ".csv":
        frame.write_csv(path)
    else:
        header = "#separator \\x09\n#fields\t" + "\t".join(frame.columns) + "\n"
        types = "#types\taddr\tstring\tbool\tcount\ttime\n"
        path.write_text(header + types + frame.write_csv(separator="\t", include_header=False))


def shaped_from(frame, suffix, options=None, **fields):
    spec = Spec(**fields)
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"table.{suffix}"
        write(frame, path)
        return shape(read_table(path, options or ReadOptions(), keep_text=text_columns(spec)), spec)


def _case(frame, suffix, wheres, options=None, **fields):
    shaped = shaped_from(frame, suffix, options, **fields)
    wheres = wheres(shaped.rows.frame) if callable(wheres) else wheres
    checks = [Check(where, _expected(shaped, where)) for where in wheres]
    return Case(frame, describe_source(shaped.source, shaped.recipe), checks)


def _expected(shaped, where):
    rows = shaped.rows
    assert set(condition_columns(where)) <= set(rows.frame.columns)
    holds = matches(rows.frame, where, shaped.source.options, "where")
    rollup = shaped.recipe.rollup
    if rollup is None:
        return holds.to_list()
    if set(condition_columns(where)) <= set(rollup.keys):
        return holds.gather(rows.members).fill_null(False).to_list()
    return {tuple(map(_as_key, keys)) for keys in rows.frame[shaped.recipe.keys].filter(holds).rows()}


def _as_key(key):
    return int(key.replace(tzinfo=UTC).timestamp()) if isinstance(key, datetime) else key


def _events(suffix, wheres, time="ts", **fields):
    return _case(values.events(), suffix, wheres, time_column=time, text=["message"], **fields)


def _zeek_with_nulls():
    """Return Zeek's log as a database holds it whose loader knows the markers."""
    marked = case("markers")
    frame = marked.frame.with_columns(pl.col("service", "orig_bytes").replace(["-", "(empty)"], None))
    return marked._replace(frame=frame.cast({"orig_bytes": pl.Int64}))


def _later_night():
    """Return a night's table and what is picked from it, with the source of the night before."""
    first = _case(values.first_night(), "csv", [], text=["message"])
    later = _case(values.later_night(), "csv", conditions.LATER, text=["message"])
    return later._replace(source=first.source)


def _truths_as_booleans():
    """Return a file of True and False as a database holds it whose loader makes them booleans."""
    spelt = _case(values.drawn({"tf": ["True", "False", None], "n": [1, 2]}, 30), "csv", conditions.TRUTHS)
    return spelt._replace(frame=spelt.frame.with_columns(pl.col("tf") == "True"))


_MARKED = ReadOptions(missing_values={"retries": ["-1"], "state": ["unknown"]})
_FILTER = {"where": {"port": {"not_in": 80}}, "exclude": {"user": "guest", "ok": True}}
_BUILDERS = {
    "plain": lambda: _case(values.plain(), "jsonl", conditions.plain()),
    "spellings": lambda: _case(values.spelt(), "csv", conditions.SPELLINGS, _MARKED),
    "markers": lambda: _case(values.zeek(), "log", conditions.MARKERS),
    "nulls": _zeek_with_nulls,
    "networks": lambda: _case(values.networks(), "jsonl", conditions.NETWORKS),
    "lists": lambda: _case(values.networks(), "jsonl", conditions.LISTS),
    "templates": lambda: _events("csv", conditions.templates),
    "addresses": lambda: _events("csv", conditions.ADDRESSES),
    "later": _later_night,
    "booleans": _truths_as_booleans,
    "times": lambda: _events("jsonl", conditions.TIMES, features=["ts.hour", "epoch_ms.weekday", "bytes"]),
    "groups": lambda: _events("csv", conditions.GROUPS, group_by=["host name"], **_FILTER),
    "windows": lambda: _events("csv", conditions.WINDOWS, group_by=["host name", "port"], window="30m"),
    "epoch windows": lambda: _events("jsonl", conditions.BUSY, time="epoch_ms", window="10m"),
    "address groups": lambda: _events("csv", conditions.BY_ADDRESS, time="epoch", group_by=["message.ip"]),
    "template groups": lambda: _events("csv", conditions.BY_TEMPLATE, group_by=["message.template"]),
}
NAMES = list(_BUILDERS)
#: The cases that have aggregations.
GROUPED = [name for name in NAMES if name.endswith(("groups", "windows"))]


@cache
def case(name):
    return _BUILDERS[name]()
